import threading

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import (
    Memo,
    background,
    end_background_calls,
    parallel,
    pause,
    stopping,
)


def test_calls_may_wait_for_calls_of_their_own():
    def nested(depth):
        return depth and background(lambda: nested(depth - 1)).result() + 1

    assert parallel(nested, range(20), workers=2) == list(range(20))


def test_a_call_that_nobody_collects_is_stopped_at_the_end():
    forgotten = background(lambda: pause(600))
    end_background_calls()
    assert "stopped" in str(forgotten.exception(0))
    assert not stopping.is_set()


def test_a_failure_waits_for_the_jobs_under_way():
    started, failing, finished = threading.Event(), threading.Event(), []

    def job(number):
        if number == 0:
            started.wait()
            failing.set()
            raise IndexError("first")
        started.set()
        failing.wait()
        finished.append(sum(range(200_000)))

    with pytest.raises(IndexError, match="first"):
        parallel(job, range(2))
    assert len(finished) == 1


def test_a_memo_asks_once_for_each_key():
    asked = []
    memo = Memo(lambda key: asked.append(key) or key * 2)
    assert parallel(memo, [1, 2] * 50) == [2, 4] * 50
    assert sorted(asked) == [1, 2]
