"""The fuzzer plays Redis, and finds nothing once its replies no longer take a visit through the pipeline."""

import json

from tests.fuzz.bench import FIRST, NIL, Bench, empty_redis, post


def test_the_fuzzers_bench_identifies_a_first_contact():
    bench = Bench()
    head, _, body = bench.serve([post(FIRST)], empty_redis).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200 ")
    assert json.loads(body)["visitor_found"] is False
    assert [count for _, count in bench.batcher.take(True)[0]] == [1]


def test_a_count_of_arrivals_that_is_no_string_does_not_fail_the_visit():
    def answer(name, size):
        return {b"SET": NIL, b"arrive.lua": b":1\r\n"}.get(name) or empty_redis(name, size)

    written = Bench().serve([post(FIRST)], answer)
    assert written.startswith(b"HTTP/1.1 200 ")
