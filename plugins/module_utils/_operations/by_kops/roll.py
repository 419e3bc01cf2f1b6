"""A rolling update by `kops rolling-update cluster`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused, refuse
from ..._kops.kops import Kops, Machine
from ..._roll.budget import is_held
from ..._roll.selection import ROLES, Selection
from ..._store.lease import Lease
from ..access import Access, open_access
from ..workspace import Workspace
from .session import kops_for
from .status import OUTDATED, marked_groups

_COMMAND = "rolling-update cluster"
_BUILT_IN_ONLY = {"instances": None, "max_nodes": None, "max_duration": None, "parallel_groups": 1}


def roll(workspace: Workspace, selection: Selection) -> Json:
    params = workspace.task.params
    refuse(_option_problems(params))
    planned = _Planned(open_access(workspace, params["name"]), selection)
    if workspace.task.check_mode or not planned.targets:
        return planned.result(planned.targets)
    with Lease(planned.access.folder, "a rolling update", params["lock_timeout"]) as lease:
        if lease.others_wrote:
            planned = _Planned(open_access(workspace, params["name"]), selection)
        return planned.carry_out(lease.check) if planned.targets else planned.result([])


def _option_problems(params: Json) -> Iterator[Problem]:
    for option, neutral in _BUILT_IN_ONLY.items():
        if params[option] != neutral:
            yield Problem(option, "has no counterpart in kops rolling-update; leave it out, or use the built-in engine")


class _Planned:
    def __init__(self, access: Access, selection: Selection) -> None:
        self.access, self._params, cluster = access, access.workspace.task.params, access.cluster
        refuse(selection.problems(cluster))
        if not access.is_provisioned:
            raise Refused([Problem("name", f"{cluster.name} is only stored; apply it with kops_cluster first")])
        self._groups = {group.name: group for group in cluster.groups if selection.takes(group)}
        marked = self._marked = marked_groups(access) & self._groups.keys()
        # kops can be forced only as a whole, and one run keeps the order of roles.
        self._force = selection.force or bool(marked)
        with kops_for(access) as kops:
            counts = kops.counts(self._params["cloud_only"])
            due = {name for name in self._groups.keys() & counts if selection.force or counts[name]["NEEDUPDATE"]}
            machines = [machine for machine in kops.machines() if machine.group in due | marked] if due | marked else []
        self._selected = [machine for machine in machines if self._force or machine.needs_update]
        self._selected.sort(key=lambda machine: self._rank(self._groups[machine.group].role))
        self.targets = [machine for machine in self._selected if not is_held(cluster, self._groups[machine.group])]

    @staticmethod
    def _rank(role: str) -> int:
        return ROLES.index(role) if role in ROLES else len(ROLES)

    def _flags(self, kops: Kops) -> list[str]:
        params = self._params
        renamed = kops.program.accepts(_COMMAND, "--control-plane-interval")
        return [
            *(f"--instance-group={name}" for name in sorted({machine.group for machine in self.targets})),
            *(["--cloudonly"] if params["cloud_only"] else kops.login(_COMMAND)),
            *(["--force"] if self._force else []),
            f"--drain-timeout={max(params['drain_timeout'], 1):f}s",  # 0 would mean for ever
            f"--validation-timeout={params['health_timeout']:f}s",
            f"--{'control-plane' if renamed else 'master'}-interval={params['control_plane_stable_time']:f}s",
        ]

    def carry_out(self, guard: Callable[[], None]) -> Json:
        with kops_for(self.access) as kops:
            try:
                kops.program.act(guard, _COMMAND, *self._flags(kops))
            except KopsError as error:
                error.result["changed"] = True
                with contextlib.suppress(KopsError):
                    left = {(machine.id, machine.needs_update) for machine in kops.machines()}
                    gone = [machine for machine in self.targets if (machine.id, machine.needs_update) not in left]
                    error.result = self.result(gone) | error.result
                raise
        return self.result(self.targets)

    def _report(self, machine: Machine) -> Json:
        place = {"group": machine.group, "role": self._groups[machine.group].role, "node": machine.node}
        is_outdated = machine.needs_update or machine.group in self._marked
        return {"id": machine.id, **place, "reasons": [OUTDATED if is_outdated else "its group is forced"]}

    def result(self, replaced: list[Machine]) -> Json:
        gone = {machine.id for machine in replaced}
        result = {
            "changed": bool(replaced),
            "name": self.access.cluster.name,
            "replaced": list(map(self._report, replaced)),
            "remaining": [self._report(machine) for machine in self._selected if machine.id not in gone],
            "restored": [],
        }
        if self.access.workspace.task.diff and replaced:
            result["diff"] = {"prepared": "".join(f"-{machine.group} {machine.id}\n" for machine in replaced)}
        return result
