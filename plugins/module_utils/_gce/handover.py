"""What a spec hands over on GCE, and what each thing needs in order to work."""

from __future__ import annotations

from collections.abc import Iterator

from .._common.data import Json
from .._common.errors import Problem, refuse
from .._common.names import truncated
from .._model.gce_names import LONGEST_NAME, dashed, suffixed
from .._plan.handover import LEFT_BY_EGRESS, Handover, named_in
from .._plan.resource import Scope
from .._plan.values import Key
from .._spec.handover import is_external, newly_named_subnets, other_network, other_subnet
from .model.identities import given_account, own_accounts
from .model.network import network_key, subnet_key
from .place import Place, last
from .project import Project


def translated_subnets(router: Json) -> list[str]:
    return [last(subnet["name"]) for nat in router.get("nats", ()) for subnet in nat.get("subnetworks", ())]


def handover_of(project: Project, scope: Scope) -> Handover:
    cluster, handover = project.cluster, Handover()
    if not project.teardown:
        refuse(_moves(project, scope))
    network = network_key(cluster)
    if cluster.shares_network and network.name == truncated(dashed(cluster.name), LONGEST_NAME):
        handover.given[network] = named_in("networkID")
    if given_account(cluster) in own_accounts(cluster).values():
        handover.given[Key("service-account", given_account(cluster))] = named_in("cloudConfig.gceServiceAccount")
    for found in scope.found("subnetwork"):
        handover.needs[Key("subnetwork", found.name)] = [network]
    for subnet in cluster.subnets:
        if subnet.get("id") == suffixed(cluster, subnet["name"]):
            handover.given[subnet_key(cluster, subnet)] = named_in("a subnet's id")
        elif subnet.get("id"):
            handover.borrowed.append(subnet_key(cluster, subnet))
    for router in (found for found in scope.found("router") if found.owned):
        key, served = Key("router", router.name), translated_subnets(router.fields)
        handover.needs[key] = [network, *(Key("subnetwork", name) for name in served)]
        for subnet in (subnet for subnet in cluster.subnets if subnet_key(cluster, subnet).name in served):
            if is_external(subnet):
                handover.given[key] = LEFT_BY_EGRESS
            elif subnet.get("id"):
                handover.needs.setdefault(subnet_key(cluster, subnet), []).append(key)
    return handover


def _moves(project: Project, scope: Scope) -> Iterator[Problem]:
    """An ID that is new in the spec must name what the cluster already runs in."""
    cluster = project.cluster
    for spec in project.specs:
        own = Place.of(spec)
        names_another = cluster.shares_network and not spec.shares_network and own.network != project.place.network
        if names_another and project.compute.get(own.network):
            yield other_network(own.network_name, cluster.get("networkID"))
    existing = {found.name for found in scope.found("subnetwork")}
    for subnet in newly_named_subnets(cluster, project.specs):
        name = suffixed(cluster, subnet["name"])
        if name in existing and name != subnet["id"]:
            yield other_subnet(cluster, subnet, name)
