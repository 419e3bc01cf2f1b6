"""What a spec hands over on OpenStack, and what each thing needs in order to work."""

from __future__ import annotations

from collections.abc import Iterator

from .._common.errors import Problem, refuse
from .._plan.handover import Handover, named_in
from .._plan.resource import Scope
from .._plan.values import Key
from .._spec.handover import named_resources, newly_named_subnets, newly_names_network, other_network, other_subnet
from . import api, names
from .project import Project


def handover_of(project: Project, scope: Scope) -> Handover:
    cluster, handover = project.cluster, Handover()
    if not project.teardown:
        refuse(_moves(project))
    named, network = named_resources(cluster), Key("network", names.network_name(cluster))
    if cluster.shares_network and any(item["name"] == cluster.name for item in project.networks()):
        handover.given[network] = named_in("networkID")
    for subnet in scope.found("subnet"):
        key = Key("subnet", subnet.name)
        handover.needs[key] = [network]
        if subnet.name in named and subnet.fields["name"].endswith(f".{cluster.name}"):
            handover.given[key] = named_in(named[subnet.name])
        elif subnet.name in named:
            handover.borrowed.append(key)
    for group in scope.found("security-group"):
        if group.name in named:
            handover.given[Key("security-group", group.name)] = named_in(named[group.name])
    for pair in scope.found("key-pair"):
        if pair.owned and pair.name == names.key_pair_name(cluster.get("sshKeyName", "")):
            handover.given[Key("key-pair", pair.name)] = named_in("sshKeyName")
    if not names.has_router(cluster):
        _add_router(handover, scope)
    return handover


def _add_router(handover: Handover, scope: Scope) -> None:
    """A spec without a router takes its subnets to be routed by somebody else."""
    for router in scope.found("router"):
        links = [link for link in scope.found("router-interface") if link.outputs["router"] == router.outputs["id"]]
        if links:
            key = Key("router", router.name)
            handover.given[key] = "the spec hands it over by leaving the routing of its subnets to others"
            handover.needs[key] = [Key(kind, link.name) for link in links for kind in ("router-interface", "subnet")]


def _moves(project: Project) -> Iterator[Problem]:
    """An ID that is new in the spec must name what the cluster already runs in."""
    cluster = project.cluster
    if newly_names_network(cluster, project.specs()):
        for network in project.listed(api.NETWORKS):
            if network["name"] == cluster.name and network["id"] != cluster.get("networkID"):
                yield other_network(network["id"], cluster.get("networkID"))
    for entry in newly_named_subnets(cluster, project.specs()):
        for subnet in project.subnets():
            if subnet["name"] == f"{entry['name']}.{cluster.name}" and subnet["id"] != entry["id"]:
                yield other_subnet(cluster, entry, subnet["id"])
