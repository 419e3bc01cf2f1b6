"""The short form on a stored cluster: each option changes what depends on it, and all else stays."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ...._common.concurrency import parallel
from ...._common.data import Json, without_none
from ...._common.errors import Problem, refuse
from ...channel import DEFAULT_CHANNEL, Channel
from ...cluster import Cluster, Group
from ...flags import FeatureFlags
from ...lookup import Lookup
from ...machines import keeping_machine, with_machine
from ...parse import Manifest, as_stored
from ..choices import choice_problems, version_problems
from ..overrides import overridden
from ..settings import with_calico_as_proxy
from .control_plane import change_control_plane, change_etcd
from .draft import Draft
from .groups import change_groups
from .machines import change_machines
from .network import PRIVATE_TYPES, change_network, change_topology
from .settings import change_api, change_settings, stored_networking


def amend(
    stored: Cluster,
    given: Json,
    open_lookup: Callable[[Cluster], Lookup],
    channel_at: Callable[[str], Channel],
    flags: FeatureFlags,
    purges: bool,
) -> Manifest:
    """Holds only the documents that change. `purges` says whether the task allows groups to be removed."""
    draft = Draft(stored, given)
    refuse(_option_problems(draft))
    change_settings(draft)
    lookup = open_lookup(draft.cluster())
    change_topology(draft)
    change_control_plane(draft)
    change_etcd(draft)
    change_groups(draft, flags)
    change_network(draft, lookup)
    change_machines(draft)
    change_api(draft)
    draft.spec = overridden(draft.spec, given.get("set", {}), given.get("unset", ()))
    if not stored.get("networking.calico.bpfEnabled"):
        draft.spec = with_calico_as_proxy(draft.spec)
    cluster = draft.cluster()
    cluster = replace(cluster, spec=as_stored(cluster.document())["spec"])
    if cluster.get("kubernetesVersion") != stored.get("kubernetesVersion"):
        refuse(version_problems(cluster))
    remedy = "set purge_instance_groups to drain and remove it, or remove it first with kops_instance_group"
    if not purges:
        refuse(
            Problem(option, f"leaves no place for the group {name}; {remedy}") for name, option in draft.dropped.items()
        )

    channel = channel_at(cluster.get("channel", DEFAULT_CHANNEL))
    groups = (replace(group, spec=as_stored(group.document())["spec"]) for group in cluster.groups)
    changed = [group for group in groups if group != stored.groups_by_name.get(group.name)]
    versioned = replace(cluster, spec=stored.spec | cluster.spec)
    changed = parallel(lambda group: _with_fitting_machine(draft, versioned, group, lookup, channel), changed)
    return Manifest(
        None if cluster.spec == stored.spec else replace(cluster, groups=(), ssh_keys=(), objects=()),
        tuple(changed),
        cluster_name=stored.name,
        # Only a task that names the zones describes the groups, and so omits those that were added beside them.
        implied_groups=frozenset(draft.usual_groups() if "zones" in given and draft.workers() else draft.groups),
    )


def _option_problems(draft: Draft) -> Iterator[Problem]:
    """The rules for a new cluster hold, with the stored values in place of the options that are omitted."""
    stored, given = draft.stored, draft.given
    for option, value in (("cloud", stored.cloud), ("ipv6", stored.is_ipv6_only)):
        if given.get(option, value) != value:
            remedy = "remove the option, or make a new cluster"
            yield Problem(option, f"cannot change from {str(value).lower()} in a stored cluster; {remedy}")
    balancer = "cloudConfig.openstack.loadbalancer"
    implied = {
        "networking": stored_networking(stored),
        "topology": "private" if any(each.get("type") in PRIVATE_TYPES for each in stored.subnets) else "public",
        "discovery_store": stored.get("serviceAccountIssuerDiscovery.discoveryStore"),
        "bastion": bool(draft.in_role("Bastion")),
        "api_loadbalancer_type": stored.has(balancer),
        "os_octavia": stored.get(f"{balancer}.useOctavia"),
    }
    # A rule between two options reports under one of them, which may be the omitted one.
    blamed = {*given, "discovery_store", *["networking"] * (given.get("topology") not in (None, implied["topology"]))}
    choices = without_none(implied) | given | {"cloud": stored.cloud}
    yield from (problem for problem in choice_problems(choices) if problem.path in blamed)
    if stored.cloud == "aws":
        regions = {subnet["zone"][:-1] for subnet in stored.subnets if "zone" in subnet}
        for option in ("zones", "control_plane_zones"):
            if regions and any(zone[:-1] not in regions for zone in given.get(option, ())):
                yield Problem(option, f"must lie in the cluster's region; name zones of {min(regions)}")


def _with_fitting_machine(draft: Draft, cluster: Cluster, group: Group, lookup: Lookup, channel: Channel) -> Group:
    """A group gets the channel's image if it has none yet, or if its new machine type has another processor."""
    former = draft.stored.groups_by_name.get(group.name)
    if former and former.get("machineType") == group.get("machineType"):
        return group
    model = former or next(iter(draft.stored.groups_in_role(group.role)), None)
    own_option = "control_plane_image" if group.is_control_plane else f"{group.role.lower()}_image"
    if model and model.get("image") == group.get("image") and not draft.given.keys() & {"image", own_option}:
        group = keeping_machine(replace(group, spec=without_none(group.spec | {"image": None})), model.spec, lookup)
        if not model.has("image"):
            return group
    return with_machine(cluster, group, lookup, channel)
