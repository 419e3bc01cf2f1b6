import random
import threading

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import threads
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import Memo, parallel


def test_no_job_is_lost_while_idle_threads_end(monkeypatch):
    monkeypatch.setattr(threads, "_IDLE_SECONDS", 0.00001)
    for size in random.Random(1).choices(range(40), k=200):
        assert parallel(lambda number: -number, range(size), workers=8) == [-number for number in range(size)]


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
