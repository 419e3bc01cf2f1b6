"""What a change of keysets means for a running cluster: whether it is safe yet, and which instances it outdates.

An instance has the keys that are stored if the stored spec is applied and the instance fits its group's template.
"""

from __future__ import annotations

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._common.concurrency import Memo
from ..._common.data import Json
from ..._common.errors import Problem
from ..._node.resources import signing_keysets
from ..._pki.keyset import Keyset, parse_time
from ..._pki.kinds import SERVICE_ACCOUNT
from ..._pki.resources import DISCOVERY_CA, WEB_KEYS_FILE
from ..._plan.plan import Plan
from ..._roll.survey import Surveyor
from ..._spec.cluster import Group
from ..._store.outdated import read_marks
from ..access import Access
from ..engine import planner_to_look
from ..task import Applying
from ..workspace import Workspace
from .change import Reasons, instances

# A kubelet has renewed its pods' tokens by then.
_TOKEN_LIFETIME = datetime.timedelta(hours=1)
_CATCH_UP = "apply and roll the cluster first, as the cluster role does"


@dataclass(frozen=True)
class Step:
    before: Keyset
    after: Keyset

    @property
    def name(self) -> str:
        return self.after.name

    @property
    def promotes(self) -> bool:
        return self.after.primary_id != self.before.primary_id

    @property
    def distrusts(self) -> bool:
        return not set(self.before.trusted) <= set(self.after.trusted)

    @property
    def reason(self) -> str:
        if self.distrusts:
            return _distrust_reason(self.name)
        return f"the keyset {self.name} has another {'primary' if self.promotes else 'trusted keypair'}"


def _distrust_reason(keyset: str) -> str:
    return f"a keypair of {keyset} was distrusted"


class Rotation:
    def __init__(self, access: Access, lifecycle_overrides: Json | None) -> None:
        self._lifecycle_overrides = lifecycle_overrides
        self._access, self._cluster = access, access.cluster
        self._listed = Memo(instances)

    def is_due(self, keyset: Keyset, hours: float) -> bool:
        """Whether its last rotation is finished, and long enough ago."""
        if keyset.predecessors:
            return False
        ended = keyset.last_rotation
        if ended and (datetime.datetime.now(datetime.timezone.utc) - ended).total_seconds() < hours * 3600:
            return False
        reason = _distrust_reason(keyset.name)
        trusting = {instance for instance, reasons in read_marks(self._access.folder).items() if reason in reasons}
        return not (trusting and any(instance.id in trusting for instance in self._listed(self._access)))

    def consequences(self, steps: Sequence[Step]) -> tuple[Reasons, Reasons]:
        """The groups that must roll, and those of them whose instances need a mark."""
        rolls: defaultdict[str, list[str]] = defaultdict(list)
        marked: defaultdict[str, list[str]] = defaultdict(list)
        for step in (step for step in steps if step.promotes or step.name != DISCOVERY_CA):
            for group in self._users(step.name, with_pods=step.promotes):
                rolls[group.name].append(step.reason)
                # After a distrust, the marks tell a later run that the rotation is not finished.
                if step.distrusts or group.is_karpenter or step.name not in signing_keysets(self._cluster, group):
                    marked[group.name].append(step.reason)
        return rolls, marked

    def _users(self, keyset: str, with_pods: bool) -> list[Group]:
        """Pods on any node hold tokens that the primary key for service accounts signed."""
        everywhere = with_pods and keyset == SERVICE_ACCOUNT
        nodes = (group for group in self._cluster.groups if not group.is_bastion)
        return [group for group in nodes if everywhere or keyset in signing_keysets(self._cluster, group)]

    def hazards(self, steps: Sequence[Step]) -> Iterator[Problem]:
        for step in (step for step in steps if step.before.items and (step.promotes or step.distrusts)):
            if step.promotes and step.after.primary not in step.before.trusted:
                remedy = "add it with state: staged, and run the cluster role before you promote it"
                yield Problem("state", f"no instance trusts the new keypair of {step.name} yet; {remedy}")
            elif lag := next(self._lags(step), None):
                risk = (
                    "may not trust the keypair to promote"
                    if step.promotes
                    else "may still use what is to be distrusted"
                )
                yield Problem("state", f"the cluster {risk} in {step.name}, as {lag}; {_CATCH_UP}")
            elif step.distrusts and step.name == SERVICE_ACCOUNT:
                yield from self._old_tokens()

    def _old_tokens(self) -> Iterator[Problem]:
        """A worker that the autoscaler added during the control plane's roll has no mark."""
        survey = Surveyor(self._access.fleet, self._access.client).look()
        if survey.api_error:
            cause = f"the API must tell whether pods hold old tokens, and does not answer ({survey.api_error})"
            yield Problem("api_server", f"{cause}; check it, or set force")
        servers = {group.name for group in self._cluster.groups if group.has_api_server}
        joined = {key: parse_time(node["metadata"]["creationTimestamp"]) for key, node in survey.node_of.items()}
        workers = {key for key in joined if survey.instances[key].group not in servers}
        newest = max((joined[key] for key in joined.keys() - workers), default=None)
        if newest and (renewed := newest + _TOKEN_LIFETIME) > datetime.datetime.now(datetime.timezone.utc):
            for key in sorted(key for key in workers if joined[key] < newest):
                cause = f"{key} is older than the newest API server, so its pods may hold tokens from the former key"
                remedy = f"replace it with kops_rolling_update, or run this again after {renewed:%H:%M} UTC"
                yield Problem("state", f"{cause}; {remedy}")

    def _lags(self, step: Step) -> Iterator[str]:
        listing = self._listed.start(self._access)
        groups = {group.name for group in self._users(step.name, with_pods=step.distrusts)}
        held_back = (change for change in self._pending.skipped if change.resource and change.resource.rolls)
        for change in (*self._pending.changes, *held_back):
            if change.group in groups or (step.name == SERVICE_ACCOUNT and change.key.name.endswith(WEB_KEYS_FILE)):
                yield f"{change.key} is not applied"
        marks = read_marks(self._access.folder)
        for instance in listing.result():
            if instance.group in groups and (instance.outdated or instance.detached or instance.id in marks):
                yield f"{instance.name or instance.id} of {instance.group} is outdated"

    @cached_property
    def _pending(self) -> Plan:
        """What applying the stored spec would change."""
        from ..orchestration.converge import whole_plan

        task, overrides = self._access.workspace.task, self._lifecycle_overrides
        options = Applying(
            cloud_only=True, lifecycle_overrides=overrides, allow_kops_upgrade=True, allow_kops_downgrade=True
        )
        return whole_plan(planner_to_look(Workspace(task), self._access.folder, options))
