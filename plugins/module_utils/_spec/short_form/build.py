"""From the short form's options to the manifest that `kops create cluster` would store."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from ..._common.concurrency import parallel
from ..._common.data import Json, merged
from ..._common.errors import Problem, Refused
from ..channel import DEFAULT_CHANNEL, Channel
from ..cluster import API_VERSION, Cluster, Group
from ..defaults import with_defaults
from ..flags import FeatureFlags
from ..lookup import Lookup
from ..machines import keeping_machine, with_machine
from ..parse import parse_documents
from ..subnets import subnet_names
from .choices import choices_from
from .groups import etcd_clusters, group_specs
from .network import main_subnets, network_fields
from .overrides import overridden
from .settings import settings


def build(
    name: str,
    options: Json,
    stored: Cluster | None,
    state_store: str,
    open_lookup: Callable[[Cluster], Lookup],
    channel_at: Callable[[str], Channel],
    flags: FeatureFlags,
) -> Cluster:
    """The result has its defaults. Versions, images, machine types and ranges that no option names stay as stored."""
    choices = choices_from(options, stored, state_store)
    spec = settings(name, choices)
    lookup = open_lookup(_parsed(name, {**spec, "subnets": main_subnets(choices)}, {}))
    spec |= network_fields(choices, stored, lookup)
    spec["etcdClusters"] = etcd_clusters(choices, stored)
    spec["configBase"] = stored.get("configBase") if stored else f"{state_store.rstrip('/')}/{name}"
    spec = overridden(spec, choices.get("set", {}), choices.get("unset", ()))
    cluster = _parsed(name, spec, group_specs(choices, flags))
    if cluster.get("networking.calico.bpfEnabled"):
        # The eBPF data plane replaces kube-proxy.
        cluster = replace(cluster, spec=merged({"kubeProxy": {"enabled": False}}, cluster.spec))
    if cluster.has("kubernetesVersion") and not re.search(r"\d+\.\d+\.\d+", cluster.spec["kubernetesVersion"]):
        raise Refused([Problem("kubernetes_version", 'must be a full version in quotes, such as "1.34.3"')])
    channel = channel_at(cluster.get("channel", DEFAULT_CHANNEL))
    cluster = with_defaults(cluster, stored, lookup, channel)
    # A group in a new zone gets the machines that its role already runs on.
    by_role = {group.role: group.spec for group in reversed(stored.groups)} if stored else {}

    def settled(group: Group) -> Group:
        group = replace(group, spec={**group.spec, "subnets": subnet_names(cluster, group)})
        return with_machine(cluster, keeping_machine(group, by_role.get(group.role, {}), lookup), lookup, channel)

    keys = (choices["ssh_public_key"].strip(),) if "ssh_public_key" in choices else ()
    return replace(cluster, groups=tuple(parallel(settled, cluster.groups)), ssh_keys=keys)


def _parsed(name: str, spec: Json, groups: dict[str, Json]) -> Cluster:
    """The parser checks types and gives everything its stored form."""
    parts = [("Cluster", name, spec), *(("InstanceGroup", *group) for group in groups.items())]
    manifest = parse_documents(
        [
            {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": own}, "spec": body}
            for kind, own, body in parts
        ]
    )
    return replace(cast("Cluster", manifest.cluster), groups=manifest.groups)
