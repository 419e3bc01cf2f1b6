"""What can be found wrong from the spec alone."""

from __future__ import annotations

from typing import Any

from ..._common.errors import Problem
from ..cluster import Cluster, Group
from ..flags import FeatureFlags
from ..schema.types import LIST, MAP, STRUCTS, fields_of
from .cluster import check_cluster
from .components import check_components
from .fields import CLUSTER_NAME, FORMATS, GROUP_NAME, REQUIRED
from .formats import Format, ssh_public_key
from .group import check_group
from .network import check_network
from .section import Section, path_of, rule
from .shared import check_shared


def input_problems(cluster: Cluster, flags: FeatureFlags) -> list[Problem]:
    """For a spec with its stored defaults, on any cloud, with or without groups."""
    problems: list[Problem] = []
    _check_name(Section(cluster.metadata, "metadata", problems), cluster)
    spec = Section(cluster.spec, "spec", problems)
    spec.require("kubernetesVersion")
    _check_fields(cluster.spec, "ClusterSpec", "spec", None, problems)
    check_cluster(spec, cluster)
    check_network(spec, cluster)
    check_components(spec, cluster, flags)
    check_shared(spec, cluster, None)
    for group in cluster.groups:
        problems += group_problems(group, cluster)
    for index, key in enumerate(cluster.ssh_keys):
        if fault := ssh_public_key(key):
            problems.append(Problem(f"SSHCredential[{index}].spec.publicKey", fault))
    for document in cluster.objects:
        connection = document.get("clientConnection") if document.get("kind") == "KubeSchedulerConfiguration" else None
        if isinstance(connection, dict) and connection.get("kubeconfig"):
            problems.append(
                Problem("KubeSchedulerConfiguration.clientConnection.kubeconfig", "is set by kOps; remove it")
            )
    return problems


def group_problems(group: Group, cluster: Cluster) -> list[Problem]:
    problems: list[Problem] = []
    if fault := GROUP_NAME(group.name):
        problems.append(Problem(f"{path_of(group)}.metadata.name", fault))
    spec = Section(group.spec, f"{path_of(group)}.spec", problems)
    _check_fields(group.spec, "InstanceGroupSpec", spec.path, None, problems)
    check_group(spec, group, cluster)
    check_shared(spec, cluster, group.name)
    return problems


@rule
def _check_name(metadata: Section, cluster: Cluster) -> None:
    if fault := CLUSTER_NAME(cluster.name):
        metadata.report("name", fault)
    elif "." not in cluster.name and cluster.dns != "None":
        metadata.report("name", f"needs a domain, as in {cluster.name}.k8s.local, or DNS of type None")


def _check_fields(value: Any, kind: str, path: str, check: Format | None, problems: list[Problem]) -> None:
    if kind in STRUCTS:
        Section(value, path, problems).require(REQUIRED.get(kind, ""))
        fields = fields_of(kind)
        for name, item in value.items():
            if name in fields:
                _check_fields(item, fields[name].type, f"{path}.{name}", FORMATS.get((kind, name)), problems)
    elif kind.startswith((LIST, MAP)):
        for key, item in (value or {}).items() if kind.startswith(MAP) else enumerate(value or ()):
            _check_fields(item, kind[2:], f"{path}[{key}]", check, problems)
    elif check and (fault := check(value)):
        problems.append(Problem(path, fault))
