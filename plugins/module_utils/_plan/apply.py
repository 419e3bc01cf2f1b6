"""Carrying a plan out. Each change starts as soon as what it needs is done."""

from __future__ import annotations

import functools
import graphlib
import itertools
import logging
import queue
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor

from .._common.concurrency import WORKERS, pause, stopping
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import DETAIL, log
from .plan import Change, Plan, changed_fields, resolved
from .resource import Found, Resource
from .settling import NEW_FOR, write_patiently
from .values import Key

_SPEC_STORED, _ALL_WRITTEN, _CLOUD_DELETED = "spec stored", "all written", "cloud deleted"
_PROGRESS_EVERY = 1.0


def apply_plan(plan: Plan, guard: Callable[[], None] = lambda: None) -> None:
    """`guard` runs before each write and raises if writing is no longer allowed."""
    outputs_of_applying(plan, guard)


def outputs_of_applying(plan: Plan, guard: Callable[[], None]) -> dict[Key, Json]:
    """Applies the plan, and gives what references resolve to afterwards."""
    run = _Run(plan, guard)
    run.run()
    return run.outputs


class _Run:
    def __init__(self, plan: Plan, guard: Callable[[], None]) -> None:
        self.plan = plan
        self.guard = guard
        self.outputs = dict(plan.outputs)
        self.done: list[Change] = []
        self.made_at: dict[Key, float] = {}
        self.failed = False
        self.reported = time.monotonic()
        self.graph: graphlib.TopologicalSorter[Hashable] = graphlib.TopologicalSorter()
        self.jobs: dict[Hashable, Callable[[], None]] = {}
        self._order_writes()
        self._order_deletes()

    def _order_writes(self) -> None:
        for key, needs in self.plan.needs.items():
            self.graph.add(key, *needs)
            self.graph.add(_ALL_WRITTEN, key)
            if self.plan.kinds[key.kind].foundation:
                self.graph.add(_SPEC_STORED, key)
            else:
                self.graph.add(key, _SPEC_STORED)
        for change in self.plan.changes:
            if change.resource:
                self._add_job(change.key, change, functools.partial(self._write, change.resource, change.found))

    def _order_deletes(self) -> None:
        """Deletes come last, so that nothing is gone before what replaces it is there."""
        gone: dict[str, list[Found]] = defaultdict(list)
        for index, change in enumerate(self.plan.changes):
            if change.action == "delete" and change.found:
                kind = self.plan.kinds[change.key.kind]
                gone[kind.name].append(change.found)
                self._add_job(index, change, functools.partial(kind.delete, change.found))
                self.graph.add(index, ("start", kind.name))
                self.graph.add(("end", kind.name), index)
        for name, kind in self.plan.kinds.items():
            self.graph.add(("start", name), _ALL_WRITTEN)
            self.graph.add(("end", name), ("start", name))
            for used in kind.uses:
                self.graph.add(("start", used), ("end", name))
            if kind.foundation:
                self.graph.add(("start", name), _CLOUD_DELETED)
            else:
                self.graph.add(_CLOUD_DELETED, ("end", name))
            if name in gone:
                self.jobs["end", name] = functools.partial(kind.await_deleted, gone[name])

    def _add_job(self, node: Hashable, change: Change, write: Callable[[], None]) -> None:
        def job() -> None:
            if self.failed:
                return
            pause(0)
            self.guard()
            try:
                write()
            except KopsError as error:
                raise KopsError(f"Failed to {change.action} {change.key}: {error}") from error
            self.done.append(change)
            self._report(change)

        self.jobs[node] = job

    def _report(self, change: Change) -> None:
        level, now = DETAIL, time.monotonic()
        if now - self.reported >= _PROGRESS_EVERY:
            level, self.reported = logging.INFO, now
        log.log(level, "[%d/%d] %sd %s", len(self.done), len(self.plan.changes), change.action, change.key)

    def _write(self, wanted: Resource, found: Found | None) -> None:
        started, attempts = time.monotonic(), itertools.count()

        def attempt() -> None:
            if next(attempts):
                self.guard()
            self._attempt(wanted, found)

        write_patiently(attempt, lambda: not self.failed and self._needs_any_made_after(wanted.key, started - NEW_FOR))
        if found is None:
            self.made_at[wanted.key] = time.monotonic()

    def _needs_any_made_after(self, key: Key, moment: float) -> bool:
        """Also through others: a group needs a new instance profile through its template."""
        needed, pending = set[Key](), {key}
        while pending:
            pending = {each for user in pending for each in self.plan.needs.get(user, ())} - needed
            needed |= pending
        return any(self.made_at.get(each, moment) > moment for each in needed)

    def _attempt(self, wanted: Resource, found: Found | None) -> None:
        kind, resource = self.plan.kinds[wanted.kind], resolved(wanted, self.outputs)
        if found is None:
            self.outputs[resource.key] = kind.create(resource)
            return
        # With the real values in place of the stand-ins, there may be nothing left to change.
        changed = changed_fields(kind.compare(resource, found))
        renewed = kind.update(resource, found, changed) if changed else None
        self.outputs[resource.key] = found.outputs | (renewed or {})

    def run(self) -> None:
        errors = self._schedule()
        for error in errors:
            if not isinstance(error, KopsError):
                raise error
        if errors:
            raise KopsError(
                "\n".join(dict.fromkeys(map(str, errors))),
                changed=True,
                done=[f"{change.action} {change.key}" for change in self.done],
            )

    def _schedule(self) -> list[BaseException]:
        """After a failure nothing new starts, and what is under way may finish."""
        finished: queue.SimpleQueue[Future[None]] = queue.SimpleQueue()
        running: dict[Future[None], Hashable] = {}
        errors: list[BaseException] = []
        self.graph.prepare()
        with ThreadPoolExecutor(WORKERS) as pool:
            while True:
                while not errors and (ready := self.graph.get_ready()):
                    for node in ready:
                        if node in self.jobs:
                            future = pool.submit(self.jobs[node])
                            running[future] = node
                            future.add_done_callback(finished.put)
                        else:
                            self.graph.done(node)
                if not running:
                    return errors
                try:
                    future = finished.get()
                except BaseException:  # a signal, or the task's time-out
                    stopping.set()
                    raise
                self.graph.done(running.pop(future))
                if error := future.exception():
                    self.failed = True
                    errors.append(error)
