"""Converging a cluster through Terraform. We store the spec and the keys, and write the rest down for it.

The cloud is compared with the wanted resources as for a direct apply. That gives the risks and the stage of an
upgrade, and says what Terraform will have to do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._pki.kinds import KEYSET, SECRET
from ..._plan.apply import outputs_of_applying
from ..._plan.plan import Change, Plan
from ..._plan.resource import Lifecycle
from ..._plan.values import Key
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.files import FILE
from ..._store.kinds import SPEC
from ..._store.ownership import Ownership, read_ownership
from ..._terraform.evidence import Evidence
from ..._terraform.layout import output_files
from ..._terraform.module import Dialect, Module
from ..._terraform.pending import pending_changes
from ..._terraform.translate import translated
from ..builtin.planner import BuiltinPlanner
from ..builtin.provision import Provisioner
from ..changes import is_cloud_resource
from ..orchestration.lifecycles import lifecycle_overrides
from ..orchestration.spec_update import Intent
from ..orchestration.upgrade import Hold
from ..workspace import Workspace
from .delegation import Delegation, with_undrained
from .record import next_ownership


def _dialect(cluster: Cluster) -> Dialect:
    if cluster.cloud == "aws":
        from ..._aws.terraform.dialect import AWS

        return AWS
    from ..._gce.terraform.dialect import GOOGLE

    return GOOGLE


class TerraformPlanner(BuiltinPlanner):
    """Without `out`, it only says what a cluster that Terraform owns still lacks."""

    def __init__(self, workspace: Workspace, folder: ClusterFolder, intent: Intent) -> None:
        super().__init__(workspace, folder, intent)
        self._dialect = _dialect(self.cluster)
        self._former = read_ownership(folder)
        self._uploads = workspace.flags.enabled("TerraformManagedFiles")
        self._own_kinds = {SPEC, KEYSET, SECRET, *([] if self._uploads else [FILE])}

    @property
    def provisioning(self) -> Provisioner:
        if self.provisioner is None:
            raise Refused([Problem("spec.cloudProvider", "is not known to the built-in engine; use engine: kops")])
        return self.provisioner

    def _problems(self) -> list[Problem]:
        problems = super()._problems()
        if not problems and self.cluster.cloud not in ("aws", "gce"):
            return [Problem("target", f"there is no Terraform output for {self.cluster.cloud}; leave it out")]
        return problems

    def plan(self, hold: Hold) -> Plan:
        plan = super().plan(hold)
        self._evidence = self._gather_evidence(plan)
        self._module = self._translated(self._evidence.outputs)
        return replace(plan, changes=pending_changes(self._module))

    def _gather_evidence(self, plan: Plan) -> Evidence:
        seen, former = self._seen, self._former
        wanted = {resource.key: resource for kind in seen.kinds for resource in seen.wanted(kind)}
        found = {Key(kind, each.name): each for kind in seen.kinds for each in seen.found(kind)}
        lifecycles = lifecycle_overrides(self.options.lifecycle_overrides, seen.kinds.values())
        shows_direct_apply = any(self._dialect.shows_direct_apply(key, each) for key, each in found.items())
        return Evidence(
            self.provisioning.context,
            wanted,
            found,
            dict(plan.outputs),
            plan,
            held={key for key, resource in wanted.items() if resource.lifecycle is Lifecycle.IGNORE},
            overridden={key for key in wanted if lifecycles.get(key.kind, Lifecycle.SYNC) is not Lifecycle.SYNC},
            managed_before=set(former.managed.values()) if former else (),
            was_direct=former.was_direct if former else shows_direct_apply,
        )

    def _translated(self, outputs: dict[Key, Json]) -> Module:
        evidence = replace(self._evidence, outputs=dict(outputs))
        return translated(self._dialect, evidence, self.provisioning.home, self._uploads)

    @cached_property
    def _record(self) -> Ownership:
        return next_ownership(self._former, self._module)

    def with_drains(self, plan: Plan, hold: Hold) -> Plan:
        strays = [change for change in plan.changes if self._is_unknown_to_terraform(change)]
        reason = "Terraform does not know it, so delete it yourself"
        plan = plan.without(strays).adding(kept=[(change.key, reason) for change in strays])
        return with_undrained(self, plan, hold, self._losing_groups(plan))

    def _is_unknown_to_terraform(self, change: Change) -> bool:
        is_its_to_delete = change.action == "delete" and change.key.kind not in self._own_kinds
        return is_its_to_delete and change.key not in self._record.leaving

    def _losing_groups(self, plan: Plan) -> Iterator[str]:
        before = self.earlier_specs()[0].groups_by_name if self.applied else {}
        for change in filter(is_cloud_resource, plan.changes):
            old, new = before.get(change.group or ""), self.cluster.groups_by_name.get(change.group or "")
            shrinks = old and new and plan.resizes(change) and new.get("maxSize", 0) < old.get("maxSize", 0)
            if old and (new is None or shrinks):
                yield old.name

    def finished(self, plan: Plan, hold: Hold) -> Plan:
        if not self.options.out:
            return plan
        module = self._module
        self._delegation = Delegation(self, self._former, self._record)
        self.result |= {"needs_second_pass": bool(module.awaited), "apply_first": sorted(module.awaited)}
        delegated = [change for change in plan.changes if change.key.kind not in self._own_kinds]
        plan = self._delegation.added_to(plan, delegated, output_files(module, self._record), hold)
        return plan.adding(warnings=module.warnings)

    def carry_out(self, plan: Plan, guard: Callable[[], None]) -> None:
        def store() -> Module:
            """New keys are known only now. Files that we store ourselves may hold them, and so come second."""
            first = tuple(change for change in plan.changes if change.key.kind in (SPEC, KEYSET, SECRET))
            outputs = outputs_of_applying(replace(plan, changes=first), guard)
            module = self._translated(outputs) if any(change.key.kind == KEYSET for change in first) else self._module
            files = tuple(change for change in plan.changes if change.key.kind == FILE)
            outputs_of_applying(replace(plan, changes=files, outputs=module.evidence.outputs), guard)
            return module

        self._delegation.carry_out(lambda: output_files(store(), self._record), guard)
