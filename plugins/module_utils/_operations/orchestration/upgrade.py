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
from ..._plan.plan import Plan
from ..._spec.cluster import Cluster, version_tuple
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import COMPLETED, read_config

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

    def explained_in(self, plan: Plan) -> Plan:
        because = f", as {self.reason}" if self.reason else ""
        warning = (
            f"The upgrade waits for the control plane{because}. These groups stay as they are: "
            f"{', '.join(sorted(self.groups))}. Roll the control plane and apply again, as the cluster role does."
        )
        return plan.adding(warnings=[warning]) if self.groups else plan


class Upgrade:
    """`earlier` holds the specs that were in force before the wanted one."""

    def __init__(self, wanted: Cluster, applied: AppliedVersions, earlier: Iterable[Cluster]) -> None:
        self._applied, self.target = applied, _version_of(wanted)
        known = applied.below(_SERVERS + _WORKERS)
        known += (_version_of(each) for each in earlier if each.has("kubernetesVersion"))
        is_under_way = any(version < self.target for version in known)
        workers = wanted.groups_in_role("Node") if is_under_way else []
        versions = {group.name: applied.by_folder.get(config_folder(group)) for group in workers}
        self._behind = {name for name, version in versions.items() if version is None or version < self.target}
        self._new = {name for name, version in versions.items() if version is None}

    def hold(self, laggards: Iterator[str]) -> Hold:
        """`laggards` may ask the cloud and the API, so it is read only in the middle of an upgrade."""
        if not self._behind:
            return Hold()
        if any(version < self.target for version in self._applied.below(_SERVERS)):
            return Hold(self._behind, self._new, f"it does not run {_text(self.target)} yet")
        reason = next(laggards, None)
        return Hold(self._behind, self._new, reason) if reason else Hold()
