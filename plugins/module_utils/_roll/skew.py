"""Kubernetes does not support a kubelet that is newer than an API server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from .._common.errors import Problem
from .._spec.cluster import Cluster, Group, version_tuple
from .selection import Target
from .survey import Survey


def skew_problems(
    cluster: Cluster, survey: Survey, targets: Iterable[Target], boot_version: Callable[[Group], str | None]
) -> list[Problem]:
    """The groups of workers among `targets` that would boot a later minor version than an API server then runs."""
    going = {target.instance.id: target.instance for target in targets}
    servers = [
        (instance, boot_version(group) if instance.id in going else survey.kubelet_version(instance))
        for group in cluster.groups
        if group.has_api_server and group.name in survey.groups
        for instance in survey.groups[group.name].instances
        if instance.state != "warm"
    ]
    workers = [each for each in going.values() if cluster.groups_by_name[each.group].role == "Node"]
    changing = {instance.group for instance in workers if instance.outdated}

    def problems() -> Iterator[Problem]:
        for name in sorted({instance.group for instance in workers}):
            new = boot_version(cluster.groups_by_name[name])
            for server, running in servers:
                if new and running and version_tuple(new)[:2] > version_tuple(running)[:2]:
                    cause = f"runs {running}"
                elif survey.nodes is None and not running and server.outdated and name in changing:
                    cause = "is outdated, and without the API its version is unknown"
                else:
                    continue
                where = f"{server.name or server.id} of {server.group}"
                remedy = "roll the control plane and the API servers first"
                yield Problem(f"instance group {name}", f"would boot Kubernetes {new}, but {where} {cause}; {remedy}")
                break

    return list(problems())
