"""A rolling update by `kops rolling-update cluster`."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ..._common.data import Json, dig
from ..._common.errors import KopsError, Problem, refuse
from ..._common.log import log
from ..._kops.kops import Kops, Machine
from ..._kube.drain import spare_unmanaged
from ..._kube.errors import KubeError
from ..._kube.objects import PODS, is_unmanaged
from ..._roll.budget import is_held
from ..._roll.selection import ROLES
from ..access import Access
from ..identity.check import check_before_roll
from ..orchestration.roll import PlannedRoll, RollTask
from ..risks.pods import drain_options, unmanaged_pod_risks
from .status import OUTDATED, marked_groups

_COMMAND = "rolling-update cluster"
_BUILT_IN_ONLY = {
    "instances": None,
    "max_nodes": None,
    "max_duration": None,
    "deadline": None,
    "soak_time": 0,
    "parallel_groups": 1,
}
# The pause between two looks for new pods is this many seconds, or this many times as long as the last one took.
_LOOK_EVERY, _LOOK_SPACING = 1, 5


def _option_problems(task: RollTask) -> Iterator[Problem]:
    for option, neutral in _BUILT_IN_ONLY.items():
        if getattr(task, option) != neutral:
            yield Problem(option, "has no counterpart in kops rolling-update; leave it out, or use the built-in engine")
    if task.boot_ahead is not None:
        gates = "cluster_before_node, cluster_after_node and cluster_after_group"
        yield Problem("boot_ahead", f"kops cannot pause between nodes, which {gates} need too; use the built-in engine")


class KopsRoll(PlannedRoll):
    def __init__(self, access: Access, task: RollTask) -> None:
        refuse(_option_problems(task))
        super().__init__(access, task)
        cluster, selection, cloud_only = access.cluster, task.selection, task.applying.cloud_only
        self._groups = {group.name: group for group in cluster.groups if selection.takes(group)}
        marked = self._marked = marked_groups(access) & self._groups.keys()
        with access.kops() as kops:
            counts = kops.counts(cloud_only)
            due = {name for name in self._groups.keys() & counts if selection.force or counts[name]["NEEDUPDATE"]}
            machines = [machine for machine in kops.machines() if machine.group in due | marked] if due | marked else []
            # Without the API, kops counts only the instances that are detached or have an old template.
            by_cloud = kops.counts() if machines and not cloud_only else counts
        self._known = {machine.id for machine in machines}
        self._old_templates = {name: numbers["NEEDUPDATE"] for name, numbers in by_cloud.items()}
        # kops can be forced only as a whole, and one run keeps the order of roles.
        self._force = selection.force or bool(marked - self._unapproved_groups(machines))
        self._selected = [each for each in machines if self._force or each.needs_update or each.group in marked]
        if self._selected or not counts:
            check_before_roll(access)
        self._selected.sort(key=lambda machine: self._rank(self._groups[machine.group].role))
        unapproved = self._unapproved_groups(self._selected)
        spared = unapproved | {name for name, group in self._groups.items() if is_held(cluster, group)}
        self.targets = [machine for machine in self._selected if machine.group not in spared]
        self.has_work = bool(self.targets)
        self._nodes = set() if cloud_only else {each.node for each in self.targets if each.node}
        self._check_approval([machine.id for machine in self._selected if machine.group in unapproved])

    def _wholly_old_groups(self, machines: list[Machine]) -> set[str]:
        """The groups in which all of these machines can be put down to an old template."""
        counts = Counter(machine.group for machine in machines)
        return {name for name, count in counts.items() if count <= self._old_templates.get(name, 0)}

    def _unapproved_groups(self, machines: list[Machine]) -> set[str]:
        """kops cannot spare single instances, so one that is not approved keeps its whole group as it is."""
        all_old = self._wholly_old_groups(machines)
        return {
            each.group for each in machines if not self._approval.covers(each.id, each.group, each.group in all_old)
        }

    def _check_approval(self, left_out: list[str]) -> None:
        risks = unmanaged_pod_risks(self.access.client, self._nodes) if self._nodes else []
        groups = {machine.group for machine in self.targets}
        mixed = set() if self._force else groups - self._wholly_old_groups(self.targets)
        self._approval.describe(groups, (machine.id for machine in self.targets if machine.group in mixed), risks)
        self._approval.check([machine.id for machine in self.targets], left_out, self.result([]))

    def _watching_pods(self, guard: Callable[[], None]) -> Callable[[], None]:
        """kops evicts any pod, so this guard stops it once one appears that must not be lost."""
        may_lose, next_look = drain_options(self._task, self._task.applying, self._approval.risks).may_lose, 0.0

        def watch() -> None:
            nonlocal next_look
            guard()
            if self._nodes and (started := time.monotonic()) >= next_look:
                with contextlib.suppress(KubeError):  # The API is away while its only server is replaced.
                    pods = self.access.client.with_patience(0).items(PODS, keep=is_unmanaged)
                    spare_unmanaged((pod for pod in pods if dig(pod, "spec.nodeName") in self._nodes), may_lose)
                next_look = time.monotonic() + max(_LOOK_EVERY, _LOOK_SPACING * (time.monotonic() - started))

        return watch

    @staticmethod
    def _rank(role: str) -> int:
        return ROLES.index(role) if role in ROLES else len(ROLES)

    def _flags(self, kops: Kops) -> list[str]:
        task = self._task
        renamed = kops.program.accepts(_COMMAND, "--control-plane-interval")
        return [
            *(f"--instance-group={name}" for name in sorted({machine.group for machine in self.targets})),
            *(["--cloudonly"] if task.applying.cloud_only else kops.login(_COMMAND)),
            *(["--force"] if self._force else []),
            f"--drain-timeout={max(task.applying.drain_timeout, 1):f}s",  # 0 would mean for ever
            f"--validation-timeout={task.health_timeout:f}s",
            f"--{'control-plane' if renamed else 'master'}-interval={task.control_plane_stable_time:f}s",
        ]

    def intended(self) -> Json:
        return self.result(self.targets)

    def carry_out(self, guard: Callable[[], None], deadline: float) -> Json:
        guard()
        self._approval.remember()
        with self.access.kops() as kops:
            try:
                kops.program.act(self._watching_pods(guard), _COMMAND, *self._flags(kops))
            except KopsError as error:
                error.result["changed"] = True
                with contextlib.suppress(KopsError):
                    left = {(machine.id, machine.needs_update) for machine in kops.machines()}
                    gone = [machine for machine in self.targets if (machine.id, machine.needs_update) not in left]
                    error.result = self.result(gone) | error.result
                raise
            return self.result(self.targets, self._newcomers(kops))

    def _newcomers(self, kops: Kops) -> list[Machine]:
        """The roll has succeeded, even if they cannot be listed."""
        try:
            return [machine for machine in kops.machines() if machine.id not in self._known]
        except KopsError as error:
            log.warning("The replacements could not be listed: %s", error)
            return []

    def _report(self, machine: Machine) -> Json:
        place = {"group": machine.group, "role": self._groups[machine.group].role, "node": machine.node}
        is_outdated = machine.needs_update or machine.group in self._marked
        return {"id": machine.id, **place, "reasons": [OUTDATED if is_outdated else "its group is forced"]}

    def result(self, replaced: list[Machine], newcomers: Sequence[Machine] = ()) -> Json:
        gone = {machine.id for machine in replaced}
        remaining = [self._report(machine) for machine in self._selected if machine.id not in gone]
        lines = [f"{machine.group} {machine.id}" for machine in replaced]
        new = {
            name: iter([{"id": each.id, "node": each.node} for each in newcomers if each.group == name])
            for name in self._groups
        }
        reports = [self._report(machine) | {"replacement": next(new[machine.group], None)} for machine in replaced]
        return self._result(reports, remaining, lines)
