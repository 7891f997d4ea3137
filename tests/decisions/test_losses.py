"""What was acknowledged holds after each loss, or the answer says that it is degraded."""

from contextlib import ExitStack

import pytest

from tests.harness import losses

MARKS = {
    losses.a_replica_that_lagged_takes_over: [pytest.mark.extended],
    losses.a_host_with_unsent_decisions_returns_after_redis_was_emptied: [pytest.mark.extended],
    losses.the_disk_is_full_and_then_redis_emptied: [pytest.mark.extended, pytest.mark.mounts],
}


@pytest.mark.parametrize("loss", [pytest.param(each, marks=MARKS.get(each, ())) for each in losses.LOSSES])
def test_no_answer_is_wrong_in_silence_and_no_decision_is_lost(tmp_path, clickhouse, loss):
    with ExitStack() as stack:
        promises = loss(losses.Scene(stack, tmp_path, clickhouse, size=4))
        assert (promises.wrong, promises.unrecorded()) == ([], 0)
        assert promises.checks["right"] >= 2 * len(promises.allowed) >= 8
