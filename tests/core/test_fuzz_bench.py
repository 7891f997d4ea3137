"""The fuzzer plays Redis, and finds nothing once its replies no longer take a visit through the pipeline."""

import json

from tests.fuzz.bench import FIRST, Bench, empty_redis, post


def test_the_fuzzers_bench_identifies_a_first_contact():
    bench = Bench()
    head, _, body = bench.serve([post(FIRST)], empty_redis).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200 ")
    assert json.loads(body)["visitor_found"] is False
    assert [count for _, count in bench.batcher.take(True)[0]] == [1]


def test_a_count_of_arrivals_that_is_no_string_does_not_fail_the_visit():
    written = Bench().serve([post(FIRST)], lambda name: b":1\r\n" if name == b"arrive.lua" else empty_redis(name))
    assert written.startswith(b"HTTP/1.1 200 ")
