"""Carrying out a rolling update: look, start what the schedule allows, and look again as soon as something ends."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from .._common.concurrency import background, parallel, pause, stopping
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .._model.fleet import Instance
from .._spec.cluster import Cluster, Group
from .deadline import Window
from .health import Failure, failures_to_await
from .launches import LAUNCH_REMEDY, LaunchWatch
from .marks import note_of
from .retire import Retirer
from .schedule import Stage, Steps, next_steps
from .selection import ROLES, Target, Work
from .skew import skew_problems
from .soak import Soak
from .survey import Survey, Surveyor

# The pause between looks is this share of the time since the last progress, within these bounds.
_PAUSE_SHARE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 0.2, 5.0
_REPORT_EVERY = 30


@dataclass(frozen=True)
class Pace:
    health_timeout: float = 900
    control_plane_stable_time: float = 10
    parallel_groups: int = 1
    # On the monotonic clock. After it, only what has been started on is finished.
    deadline: float = math.inf
    soak_time: float = 0
    # No drain starts that is not expected to end within it.
    window: Window = field(default_factory=Window)


@dataclass
class Roll:
    cluster: Cluster
    retirer: Retirer
    surveyor: Surveyor
    pace: Pace
    # The Kubernetes version that a group's next instance would boot.
    boot_version: Callable[[Group], str | None]
    # Creates the missing instances, for a fleet that does not heal.
    replenish: Callable[[], None]

    def __post_init__(self) -> None:
        self.replaced: list[Target] = []
        # The latest.
        self.survey = Survey({})
        self.changed = False
        self.has_missed_window = False
        # Nodes that may carry a mark that must not outlast the run, by instance ID.
        self.marked: dict[str, Json] = {}

    def run(self, work: Work, survey: Survey) -> None:
        self.survey = survey
        going = {target.instance.id for target in work.targets}
        self.marked = {key: node for key, node in survey.node_of.items() if key in going and note_of(node)}
        with self.retirer.restoring(self._staying):
            self.changed = bool(work.leftovers or work.is_short or self.marked)
            self.retirer.restore((survey.instance_of[node["metadata"]["name"]], node) for node in work.leftovers)
            if work.is_short:
                self.replenish()
            for role in ROLES:
                targets, held = (
                    [each for each in some if each.role == role] for some in (work.targets, work.to_prepare)
                )
                if (targets or held) and not self.is_late:
                    _StageRun(self, role, targets, held, work).run()

    @property
    def is_late(self) -> bool:
        return self.has_missed_window or time.monotonic() >= self.pace.deadline

    def _staying(self) -> Iterator[tuple[Instance | None, Json]]:
        instances = self.survey.instances
        return ((instances[key], node) for key, node in list(self.marked.items()) if key in instances)


def stopped(head: str, awaited: list[Failure], remedy: str) -> KopsError:
    lines = [f"- {failure.message}" for failure in awaited]
    return KopsError("\n".join([head, *lines, remedy]), failures=list(map(asdict, awaited)))


class _StageRun:
    def __init__(self, roll: Roll, role: str, targets: list[Target], held: list[Target], work: Work) -> None:
        self._roll, self._retirer = roll, roll.retirer
        ahead = {target.instance.id: target for target in work.ahead if target.role == role}
        self._targets = {target.instance.id: target for target in [*targets, *held]} | ahead
        budgets = {target.instance.group: work.budgets[target.instance.group] for target in self._targets.values()}
        held_ids = {target.instance.id for target in held}
        self._stage = Stage(role, budgets, set(self._targets), held_ids, roll.pace.parallel_groups, set(ahead))
        self._soak = Soak(roll.pace.soak_time)
        # A job drains and terminates an instance. It ends with a second one, which waits for the pods to settle.
        self._jobs: dict[Future[Any], Instance] = {}
        self._begun = self._has_waited = False
        self._progressed = self._reported = time.monotonic()
        self._allowed_since: float | None = None
        self._launches = LaunchWatch()

    def run(self) -> None:
        try:
            self._empty_warm_pools()
            while not self._advance():
                self._rest()
        except BaseException:
            self._wind_down()
            raise

    def _empty_warm_pools(self) -> None:
        """First, or the groups would take their replacements from there."""
        roll = self._roll
        if not any(target.instance.state == "warm" for target in self._targets.values()):
            return
        roll.survey = roll.surveyor.look()
        warm = [each for each in roll.survey.instances.values() if each.id in self._targets and each.state == "warm"]
        roll.changed |= bool(warm)
        parallel(lambda instance: self._retire(instance, None), warm)
        for instance in warm:
            roll.surveyor.note_terminated(instance, None)

    def _advance(self) -> bool:
        """Whether the stage is done."""
        roll = self._roll
        self._collect()  # before the look, which then cannot be older than a job's end
        survey = roll.survey = roll.surveyor.look()
        self._mind_the_clock(survey)
        awaited = failures_to_await(roll.cluster, survey)
        steps = next_steps(roll.cluster, self._stage, survey, awaited, self._jobs.values())
        if self._soak.is_pending and self._soak.observe(steps.unsettled, time.monotonic()):
            self._progressed = time.monotonic()
        steps.retire = self._soak.admitted(steps.retire)
        steps.done &= roll.is_late or not self._soak.is_pending
        if steps.done and self._stage.ahead:  # The next run cannot know how new the replacement is.
            return self._is_steady()
        if not (steps.detach or steps.retire):
            self._allowed_since, self._has_waited = None, True
        elif self._is_steady():
            self._start(steps, survey)
        if steps.done and self._stage.held and not self._begun:  # only the taints were missing
            self._start(steps, survey)
        if not steps.done:
            self._mind_the_wait(steps.waiting_for)
        return steps.done

    def _mind_the_clock(self, survey: Survey) -> None:
        """Time is kept for the detached instances, as each would otherwise run on beside its replacement."""
        roll, window, now = self._roll, self._roll.pace.window, time.monotonic()
        running = {instance.id for instance in self._jobs.values()}
        waiting = [each for key, each in survey.instances.items() if key in self._stage.targets and key not in running]
        due = [each for each in waiting if each.id not in self._stage.held and each.id not in self._stage.ahead]
        if due and not window.fits(min(len(due), 1 + sum(each.detached for each in due)), now):
            roll.has_missed_window = True
        if roll.is_late:
            self._give_up_untouched(survey)
        if roll.has_missed_window and not window.fits(1, now):
            self._stage = replace(self._stage, targets=running)

    def _give_up_untouched(self, survey: Survey) -> None:
        def is_touched(instance_id: str) -> bool:
            instance, note = survey.instances.get(instance_id), note_of(survey.node_of.get(instance_id))
            return bool(instance and instance.detached) or bool(note and note.is_draining)

        running = {instance.id for instance in self._jobs.values()}
        self._stage = replace(self._stage, targets=running.union(filter(is_touched, self._stage.targets)))

    def _is_steady(self) -> bool:
        """A new control-plane node must stay healthy for a while before quorum rests on it."""
        if self._stage.role != "ControlPlane" or not self._has_waited:
            return True
        self._allowed_since = self._allowed_since or time.monotonic()
        return time.monotonic() - self._allowed_since >= self._roll.pace.control_plane_stable_time

    def _start(self, steps: Steps, survey: Survey) -> None:
        roll = self._roll
        self._check_skew(survey)
        roll.changed = True
        if not self._begun:
            self._begun = True
            nodes = {key: survey.node_of[key] for key in self._stage.targets if key in survey.node_of}
            roll.marked |= {key: node for key, node in nodes.items() if key not in self._stage.held}
            self._retirer.taint((survey.instances[key], node) for key, node in nodes.items())
        parallel(self._detach, steps.detach)
        self._soak.note_started(steps.retire)
        for instance in steps.retire:
            if node := survey.node_of.get(instance.id):
                roll.marked[instance.id] = node
            self._jobs[background(functools.partial(self._retire, instance, node))] = instance
        self._progressed, self._allowed_since = time.monotonic(), None

    def _check_skew(self, survey: Survey) -> None:
        """Again, as the control plane may not have come up in the version that was expected."""
        targets = self._targets.values()
        if problems := skew_problems(self._roll.cluster, survey, targets, self._roll.boot_version):
            raise KopsError("\n".join(["The roll stopped before the workers:", *(f"- {each}" for each in problems)]))

    def _detach(self, instances: list[Instance]) -> None:
        log.info("surging %s by %d", instances[0].group, len(instances))
        self._retirer.guard()
        self._retirer.fleet.detach(instances)
        self._roll.surveyor.note_detached(instances)

    def _retire(self, instance: Instance, node: Json | None) -> Callable[[], None]:
        started = time.monotonic()
        settle = self._retirer.retire(instance, node)
        self._roll.pace.window.note_drain(time.monotonic() - started)
        self._roll.marked.pop(instance.id, None)
        self._roll.replaced.append(self._targets[instance.id])
        return settle

    def _collect(self) -> None:
        for job in [job for job in self._jobs if job.done()]:
            instance = self._jobs.pop(job)
            self._progressed = time.monotonic()
            if settle := job.result():
                self._roll.surveyor.note_terminated(instance, self._targets[instance.id].node)
                if not self._retirer.fleet.heals:
                    self._roll.replenish()
                self._jobs[background(settle)] = instance

    def _mind_the_wait(self, awaited: list[Failure]) -> None:
        now, timeout = time.monotonic(), self._roll.pace.health_timeout
        if self._jobs or self._allowed_since or self._soak.is_counting:
            return
        groups = {failure.group for failure in awaited if failure.group}
        if self._launches.is_in_vain(self._roll.survey, groups, self._stage.targets):
            raise stopped("The roll stopped, as an instance cannot be launched:", awaited, LAUNCH_REMEDY)
        if now - self._progressed > timeout + self._soak.allowance:
            head = f"The roll stopped, as the cluster did not become healthy within {timeout:g} s:"
            raise stopped(head, awaited, "Mend that, or raise health_timeout, and run the task again.")
        if awaited and now - max(self._reported, self._progressed) > _REPORT_EVERY:
            log.info("waiting, as %s", "; ".join(failure.message for failure in awaited[:3]))
            self._reported = now

    def _rest(self) -> None:
        seconds = min(max((time.monotonic() - self._progressed) * _PAUSE_SHARE, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if self._jobs:
            wait(self._jobs, seconds, FIRST_COMPLETED)
        pause(0 if self._jobs else seconds)

    def _wind_down(self) -> None:
        """The drains that are under way finish, so that none of them writes after the nodes are restored."""
        ended = wait(self._jobs).done
        terminated = any(not job.exception() and job.result() for job in ended)
        if terminated and not self._retirer.fleet.heals and not stopping.is_set():
            self._roll.replenish()
