"""Drains that run side by side, but take turns in a seeded order, so that a run with a kill can be repeated."""

import threading
from concurrent.futures import Future, wait

from ansible_collections.kopsible.kops.plugins.module_utils._kube import drain
from ansible_collections.kopsible.kops.plugins.module_utils._roll import retire, roll, survey


def _settle(future, work):
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)
    return future


class Turns:
    """One thread runs at a time. A job gives up its turn before each write, if `guard` is the roll's guard."""

    def __init__(self, chance, monkeypatch):
        self._chance, self._own = chance, threading.local()
        self._turn_of, self._handed_back = {}, threading.Semaphore(0)
        monkeypatch.setattr(roll, "background", self._start)
        monkeypatch.setattr(roll, "wait", self._wait)
        monkeypatch.setattr(survey, "background", lambda work: _settle(Future(), work))
        for module in (roll, retire, survey, drain):
            monkeypatch.setattr(module, "parallel", lambda work, items: list(map(work, items)))

    def guard(self):
        if turn := getattr(self._own, "turn", None):
            self._handed_back.release()
            turn.acquire()

    def _start(self, work):
        job, turn = Future(), threading.Semaphore(0)

        def run():
            self._own.turn = turn
            turn.acquire()
            _settle(job, work)
            self._handed_back.release()

        self._turn_of[job] = turn
        threading.Thread(target=run, daemon=True).start()
        return job

    def _wait(self, jobs, timeout=None, return_when=None):
        """With a timeout, the roll gets its turn back after a few of the jobs' writes."""
        turns_left = self._chance.randint(1, 6) if timeout else float("inf")
        while turns_left and (running := [job for job in jobs if not job.done()]):
            self._turn_of[self._chance.choice(running)].release()
            self._handed_back.acquire()
            turns_left -= 1
        return wait(jobs, 0)
