"""A Kubernetes upgrade in stages: workers keep what they boot from until the control plane runs the new version.

The stage is stored nowhere. It follows from the versions in the nodeup configs, which every run reads anyway.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ..._common.errors import Problem
from ..._node.resources import config_folder
from ..._plan.plan import Change, Plan
from ..._plan.resource import Lifecycle, Resource
from ..._spec.cluster import Cluster, version_tuple
from ..._store.cluster_folder import ClusterFolder
from ..._store.files import FILE
from ..._store.stored import COMPLETED, read_config
from ..access import Access

Version = tuple[int, int, int]

# Parsing hundreds of configs for this one line would slow down every run.
_VERSION_LINE = re.compile(rb"^KubernetesVersion: *[\"']?([^\s\"']+)", re.MULTILINE)
_WORKERS, _SERVERS = ("igconfig/node/",), ("igconfig/control-plane/", "igconfig/apiserver/")


def _text(version: Version) -> str:
    return ".".join(map(str, version))


def _version_of(cluster: Cluster) -> Version:
    return version_tuple(cluster.spec["kubernetesVersion"])


class AppliedVersions:
    """What instances would boot now, whatever has been stored since with `apply: false`."""

    def __init__(self, home: ClusterFolder, stored: Cluster) -> None:
        self._home, self._stored = home, stored
        # kOps leaves the configs of removed groups behind.
        self._paths = [f"{config_folder(group)}/nodeupconfig.yaml" for group in stored.groups]

    @cached_property
    def by_folder(self) -> dict[str, Version]:
        lines = {path: _VERSION_LINE.search(data) for path, data in self._home.read_all(self._paths).items()}
        return {path.rpartition("/")[0]: version_tuple(line[1].decode()) for path, line in lines.items() if line}

    def below(self, folders: tuple[str, ...]) -> list[Version]:
        return [version for folder, version in self.by_folder.items() if folder.startswith(folders)]

    def as_applied(self) -> Cluster:
        """The stored spec, with the version that a change has to start from."""
        stored = self._stored
        versions = self.below(_SERVERS) or list(map(_version_of, filter(None, [read_config(self._home, COMPLETED)])))
        return replace(stored, spec=stored.spec | {"kubernetesVersion": _text(max(versions))}) if versions else stored

    def problems(self, wanted: Cluster) -> Iterator[Problem]:
        """Until the workers have followed, the control plane may still run their version."""
        servers = self.below(_SERVERS)
        oldest, newest = min([*servers, *self.below(_WORKERS)], default=None), max(servers, default=None)
        if oldest and newest and oldest[1] < newest[1] and wanted.kubernetes_at_least(f"1.{newest[1] + 1}"):
            cause = f"the upgrade from {_text(oldest)} to {_text(newest)} is not finished"
            remedy = f"finish it first, for example by running the cluster role with {_text(newest)}"
            yield Problem("spec.kubernetesVersion", f"{cause}; {remedy}")


@dataclass(frozen=True)
class Hold:
    """The groups of workers that wait for the control plane."""

    groups: Collection[str] = ()
    # Those of them that do not exist yet.
    new_groups: Collection[str] = ()
    reason: str = ""

    def applied_to(self, resources: Iterable[Resource]) -> Iterator[Resource]:
        """A group that exists can still be resized."""
        for resource in resources:
            boots_from = resource.rolls or resource.kind == FILE
            waits = resource.group in (self.groups if boots_from else self.new_groups)
            yield replace(resource, lifecycle=Lifecycle.IGNORE) if waits else resource

    def explain(self, plan: Plan, resources: Iterable[Resource]) -> None:
        """A template differs only once its config does, but it waits all the same."""
        if not self.groups:
            return
        skipped = {change.key for change in plan.skipped}
        for resource in resources:
            follows = resource.key not in skipped and not skipped.isdisjoint(plan.needs[resource.key])
            if follows and resource.rolls and resource.group in self.groups:
                plan.skipped.append(Change("update", resource.key, resource))
        plan.warnings.append(
            f"The upgrade waits for the control plane, as {self.reason}. These groups stay as they are: "
            f"{', '.join(sorted(self.groups))}. Roll the control plane and apply again, as the cluster role does."
        )


class Upgrade:
    """`access` holds the wanted spec, and `earlier` those that were in force before it."""

    def __init__(self, access: Access, applied: AppliedVersions, earlier: Iterable[Cluster]) -> None:
        self._access, self._applied = access, applied
        self._target = _version_of(access.cluster)
        known = [
            *applied.below(_SERVERS + _WORKERS),
            *(_version_of(each) for each in earlier if each.has("kubernetesVersion")),
        ]
        workers = access.cluster.groups_in_role("Node") if min(known, default=self._target) < self._target else []
        versions = {group.name: applied.by_folder.get(config_folder(group)) for group in workers}
        self._behind = {name for name, version in versions.items() if version is None or version < self._target}
        self._new = {name for name, version in versions.items() if version is None}
        self._servers = [group.name for group in access.cluster.groups if group.has_api_server]
        self._cloud_only = access.workspace.task.params["cloud_only"]

    def hold(self) -> Hold:
        """Asks the cloud and the API only in the middle of an upgrade."""
        if not self._behind:
            return Hold()
        if min(self._applied.below(_SERVERS), default=self._target) < self._target:
            return self._because(f"it does not run {_text(self._target)} yet")
        return self._because(next(self._laggards(), ""))

    def hold_after_all(self, outdated: Collection[str]) -> Hold:
        """Without the API, an instance counts as new if it fits its template, so that template must not be pending."""
        pending = self._cloud_only and any(name in outdated for name in self._servers)
        return self._because("its templates are changing, and cloud_only hides its version" if pending else "")

    def _because(self, reason: str) -> Hold:
        return Hold(self._behind, self._new, reason) if reason and self._behind else Hold()

    def _laggards(self) -> Iterator[str]:
        from ..._roll.survey import Surveyor

        survey = Surveyor(self._access.fleet, None if self._cloud_only else self._access.client).look(health=False)
        if survey.api_error:
            yield f"its API does not answer ({survey.api_error}); check api_server, or go by the cloud with cloud_only"
        for group in (survey.groups[name] for name in self._servers if name in survey.groups):
            members = [instance for instance in group.instances if instance.state != "warm"]
            if len(members) < group.target_size:
                yield f"{group.name} lacks an instance"
            for instance in members:
                label, running = f"{instance.name or instance.id} of {group.name}", survey.kubelet_version(instance)
                if self._cloud_only:
                    yield from [f"{label} is outdated"] if survey.reasons(instance) else []
                elif not running:
                    yield f"{label} has not joined"
                elif version_tuple(running) < self._target:
                    yield f"{label} runs {running}"
