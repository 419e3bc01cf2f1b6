"""From the short form's options to the manifest that `kops create cluster` would store."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import refuse
from ..channel import DEFAULT_CHANNEL, Channel
from ..cluster import API_VERSION, Cluster, Group
from ..defaults import with_defaults
from ..flags import FeatureFlags
from ..lookup import Lookup
from ..machines import with_machine
from ..parse import parse_documents
from ..subnets import subnet_names
from .choices import choices_from, version_problems
from .groups import etcd_clusters, group_specs
from .network import main_subnets, network_fields
from .overrides import overridden
from .settings import settings, with_calico_as_proxy


def build(
    name: str,
    options: Json,
    state_store: str,
    open_lookup: Callable[[Cluster], Lookup],
    channel_at: Callable[[str], Channel],
    flags: FeatureFlags,
) -> Cluster:
    """A new cluster, with its defaults. `amend` changes one that is stored."""
    choices = choices_from(options, state_store)
    spec = settings(name, choices)
    lookup = open_lookup(_parsed(name, {**spec, "subnets": main_subnets(choices)}, {}))
    spec |= network_fields(choices, lookup)
    spec["etcdClusters"] = etcd_clusters(choices)
    spec["configBase"] = f"{state_store.rstrip('/')}/{name}"
    spec = overridden(spec, choices.get("set", {}), choices.get("unset", ()))
    cluster = _parsed(name, spec, group_specs(choices, flags))
    cluster = replace(cluster, spec=with_calico_as_proxy(cluster.spec))
    refuse(version_problems(cluster))
    channel = channel_at(cluster.get("channel", DEFAULT_CHANNEL))
    cluster = with_defaults(cluster, None, lookup, channel)

    def settled(group: Group) -> Group:
        group = replace(group, spec={**group.spec, "subnets": subnet_names(cluster, group)})
        return with_machine(cluster, group, lookup, channel)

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
