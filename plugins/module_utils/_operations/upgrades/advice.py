"""What one stored cluster could be upgraded to, and what stands in the way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._common.data import Json
from ..._common.errors import KopsError, Problem
from ..._plan.redact import shown, shown_text
from ..._plan.risks import described_risks
from ..._spec.channel import is_full_version, newest
from ..._spec.cluster import Cluster, version_tuple
from ..._spec.lookup import Lookup
from ..._spec.pins import with_pins
from ..._spec.support import refusals
from ..._spec.validation.changes import change_problems
from ..._spec.validation.input import input_problems
from ..._store.stored import read_settings
from ..access import Access
from ..orchestration.release import last_release
from ..orchestration.upgrade import AppliedVersions
from ..risks.upgrade import upgrade_blockers
from . import recommendations

# Unlike the other blockers it is no risk, as nothing approves it.
_SPEC_REFUSED = "spec-refused"


@dataclass(frozen=True, kw_only=True)
class Question:
    # Without them, the cluster's own channel and the version that it recommends count.
    channel: str | None = None
    kubernetes_version: str | None = None
    cloud_only: bool = False


def with_pinned_machines(access: Access) -> Cluster:
    return with_pins(access.cluster, read_settings(access.folder).pins, access.workspace.state_store, Lookup())


def upgrade_advice(access: Access, question: Question) -> Json:
    cluster, workspace = with_pinned_machines(access), access.workspace
    channel = workspace.channel(question.channel or cluster.get("channel")).for_cluster(cluster)
    current, release = _version_of(cluster), last_release(access.home)
    patch, following = recommendations.latest_patch(channel, current), recommendations.next_version(channel, current)
    target = question.kubernetes_version or newest(patch, following)
    wanted = replace(cluster, spec=cluster.spec | {"kubernetesVersion": target})
    unnamed = {group.name for group in access.cluster.groups if not group.get("image")}
    return {
        "channel": shown(channel.location),
        "latest_patch": patch,
        "next_version": following,
        "target_version": None if target == current else target,
        "images": recommendations.newer_images(channel, wanted, unnamed, lambda: workspace.lookup(cluster)),
        "newer_kops_version": recommendations.newer_kops(channel, release) if is_full_version(release) else None,
        **_obstacles(access, cluster, wanted, question),
    }


def _version_of(cluster: Cluster) -> str:
    """Also of a spec that names its version by a URL."""
    given = str(cluster.get("kubernetesVersion", ""))
    try:
        numbers = version_tuple(given)
    except ValueError:
        raise KopsError("spec.kubernetesVersion is no version. Store one such as 1.34.3.") from None
    return ".".join(map(str, numbers)) if "://" in given else given.removeprefix("v")


def _obstacles(access: Access, cluster: Cluster, wanted: Cluster, question: Question) -> Json:
    """The way starts at the version that was applied, whatever has been stored since."""
    applied = AppliedVersions(access.home, cluster) if access.is_provisioned else None
    running = applied.as_applied() if applied else cluster
    if version_tuple(_version_of(running)) == version_tuple(_version_of(wanted)):
        return {"blockers": [], "unchecked": {}}
    blockers = upgrade_blockers(
        access, wanted, _version_of(running), asks_api=bool(applied) and not question.cloud_only
    )
    refused = [
        {"name": _SPEC_REFUSED, "resource": problem.path, "message": shown_text(problem.message)}
        for problem in _refusals(access, wanted, applied)
    ]
    risks = described_risks(blockers.found, allowed=())["risks"]
    return {
        "blockers": [*refused, *({key: risk[key] for key in ("name", "resource", "message")} for risk in risks)],
        "unchecked": shown(blockers.unchecked),
    }


def _refusals(access: Access, wanted: Cluster, applied: AppliedVersions | None) -> Iterator[Problem]:
    """What `kops_cluster` would say to the stored spec with the new version."""
    workspace = access.workspace
    yield from input_problems(wanted, workspace.flags)
    if not workspace.task.uses_kops:
        yield from refusals(wanted, workspace.flags)
    if applied:
        yield from list(applied.problems(wanted)) or change_problems(applied.as_applied(), wanted)
