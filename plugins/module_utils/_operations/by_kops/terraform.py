"""Terraform's output as the user's kops writes it. It goes to a private folder first, and from there to `out`."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..._common.errors import Problem, Refused
from ..._plan.apply import apply_plan
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster
from ..._store.kinds import SPEC
from ..._store.ownership import Ownership, read_ownership
from ..._store.stored import read_cluster
from ..._terraform.files import OutputFile
from ..._terraform.kops_output import awaited_addresses, holding_back, read_output
from ..orchestration.upgrade import Hold
from ..terraform.delegation import Delegation, with_undrained
from .drains import shrinking_groups
from .planner import SSH_KEYS, KopsPlanner

# kops writes these to the state store even when its target is Terraform.
_STORED_BY_KOPS = ("Keypair", "Secret", "MirrorKeystore", "MirrorSecrets")
_NO_IMPORTS = (
    "kops writes no import blocks. If this cluster was applied directly, write its output with the built-in engine, "
    "or import its resources yourself."
)


class KopsTerraformPlanner(KopsPlanner):
    def feasible(self, hold: Hold) -> Hold:
        return hold

    def plan(self, hold: Hold) -> Plan:
        """kops is not told to leave the workers out, since Terraform would then destroy them."""
        self._hold, flags = hold, list(self._flags)
        plan = super().plan(Hold())
        self._flags = flags
        return plan.skipping([each for each in plan.changes if each.group in hold.groups and each.key.kind != SPEC])

    def with_drains(self, plan: Plan, hold: Hold) -> Plan:
        shrinking = shrinking_groups(self.cluster, self._steps, ())
        return with_undrained(self, plan, hold, [*self.update.removed, *shrinking])

    def finished(self, plan: Plan, hold: Hold) -> Plan:
        if not self.options.out:
            return plan
        if not self.workspace.flags.enabled("TerraformManagedFiles"):
            cause = "with -TerraformManagedFiles, kops cannot show its output without changing the state store"
            raise Refused([Problem("feature_flags", f"{cause}; leave the flag out, or use the built-in engine")])
        former = read_ownership(self.folder)
        self._delegation = Delegation(self, former, former or Ownership())
        made = ((step.kind, step.name) for step in self._steps if step.action == "create")
        first = awaited_addresses(made, self.cluster)
        self.result = {"needs_second_pass": bool(first), "apply_first": first}
        delegated = [change for change in plan.changes if change.key.kind not in (SPEC, *_STORED_BY_KOPS)]
        # The output can be known only once all keys are stored.
        can_preview = not any(each.key.kind in _STORED_BY_KOPS or SSH_KEYS in each.key.name for each in plan.changes)
        files = self._output(self.cluster) if can_preview else None
        plan = self._delegation.added_to(plan, delegated, files, hold)
        return plan.adding(warnings=[_NO_IMPORTS] if self.applied and former is None else [])

    def _output(self, cluster: Cluster, guard: Callable[[], None] | None = None) -> dict[str, OutputFile]:
        """Without `guard`, kops must have nothing to store."""
        with tempfile.TemporaryDirectory(prefix="kopsible-") as folder, self.access.kops(cluster) as kops:
            flags = [*self._flags, "--target=terraform", f"--out={folder}"]
            if guard:
                kops.update(guard, flags)
            else:
                kops.program.ask("update cluster", "--create-kube-config=false", *flags)
            files = read_output(Path(folder), cluster)
        return files | holding_back(files, cluster, self._hold.groups)

    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        def store() -> dict[str, OutputFile]:
            apply_plan(replace(plan, changes=tuple(each for each in plan.changes if each.key.kind == SPEC)), guard)
            # Storing the spec has given it new stamps, which kops copies.
            return self._output(read_cluster(self.workspace.folder(self.cluster.name)) or self._to_store, guard)

        self._delegation.carry_out(store, guard)
