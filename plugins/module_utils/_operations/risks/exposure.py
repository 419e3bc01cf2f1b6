"""Changes to who can reach a cluster, where, and what they may do there."""

from __future__ import annotations

import ipaddress
from collections.abc import Collection, Iterator
from typing import Any

from ..._model.node_ports import node_port_range
from ..._plan.plan import Plan
from ..._plan.risks import Hazard, Risk
from ..._spec.cluster import Cluster, Group
from ..._spec.subnets import subnet_names
from ..._spec.validation.formats import address, network
from .network import has_public_addresses
from .transition import Transition

_DOORS = {"kubernetesApiAccess": "The API", "sshAccess": "SSH", "nodePortAccess": "The range of NodePorts"}


def uncovered(sources: Collection[str], former: Collection[str]) -> list[str]:
    """The sources that admit an address which the former ones, taken together, did not."""
    ranges: list[Any] = list(filter(None, map(network, former)))
    families = ([each for each in ranges if each.version == version] for version in (4, 6))
    admitted: list[Any] = [merged for family in families for merged in ipaddress.collapse_addresses(family)]

    def is_covered(source: str) -> bool:
        # What a prefix list holds is not known, so it counts as all of IPv4.
        wanted = network(source) or ipaddress.ip_network("0.0.0.0/0")
        return any(wanted.version == each.version and wanted.subnet_of(each) for each in admitted)

    return [source for source in sources if source not in former and not is_covered(source)]


def access_widened(move: Transition) -> Iterator[Risk]:
    for resource, message in (*_opened_doors(move), *_public_addresses(move)):
        yield Risk(Hazard.ACCESS_WIDENED, resource, message)


def _opened_doors(move: Transition) -> Iterator[tuple[str, str]]:
    before, after = move.before, move.after
    for field, door in _DOORS.items():
        if added := uncovered(after.get(field, ()), before.get(field, ())):
            yield f"spec.{field}", f"{door} opens to {', '.join(added)}."
    if after.get("nodePortAccess"):
        (old_first, old_last), (first, last) = node_port_range(before), node_port_range(after)
        if first < old_first or last > old_last:
            yield "spec.kubeAPIServer.serviceNodePortRange", f"The open NodePorts grow to {first}-{last}."


def _public_addresses(move: Transition) -> Iterator[tuple[str, str]]:
    before, after = move.before, move.after
    if _api_balancer(after) == "Public" and _api_balancer(before) != "Public" and not _has_public_servers(before):
        yield "spec.api.loadBalancer.type", "The API gets a public load balancer."
    bastion = "topology.bastion.loadBalancer.type"
    has_public_bastion = [
        side.groups_in_role("Bastion") and side.get(bastion) != "Internal" for side in (before, after)
    ]
    if has_public_bastion[1] and not has_public_bastion[0]:
        yield "spec.topology.bastion", "The cluster gets a bastion with a public address."
    for former, group in move.lasting_groups():
        if has_public_addresses(after, group) and not has_public_addresses(before, former):
            yield f"InstanceGroup[{group.name}]", "Its instances get public addresses."


def _has_public_servers(cluster: Cluster) -> bool:
    """Whether the API is public without a load balancer."""
    servers = (group for group in cluster.groups if group.has_api_server)
    return not _api_balancer(cluster) and any(has_public_addresses(cluster, group) for group in servers)


def _api_balancer(cluster: Cluster) -> str | None:
    """Its type. Where the spec leaves `api` out, kOps gives a private control plane a public one."""
    if cluster.has("api.loadBalancer"):
        return str(cluster.get("api.loadBalancer.type") or "Public")
    used = {name for group in cluster.groups if group.has_api_server for name in subnet_names(cluster, group)}
    is_private = any(each.get("name") in used and each.get("type") == "Private" for each in cluster.subnets)
    return "Public" if is_private and not (cluster.has("api.dns") or cluster.has("cloudConfig.openstack")) else None


def api_address_changed(move: Transition) -> Iterator[Risk]:
    old, new = _api_address(move.before), _api_address(move.after)
    advice = "Kubeconfigs and whatever else holds the old address must be renewed."
    changed = [field for field in old if old[field] and new[field] and old[field] != new[field]]
    for field in changed:
        yield Risk(
            Hazard.API_ADDRESS_CHANGED, f"spec.{field}", f"It changes from {old[field]} to {new[field]}. {advice}"
        )
    if not changed and _loses_api_address(move.situation.plan):
        yield Risk(Hazard.API_ADDRESS_CHANGED, "spec.api", f"An address of the API is replaced. {advice}")


def _api_address(cluster: Cluster) -> dict[str, str | None]:
    return {
        "masterPublicName": cluster.get("masterPublicName") or f"api.{cluster.name}",
        "topology.dns.type": cluster.dns,
        "api.loadBalancer.type": _api_balancer(cluster) or "no load balancer",
        "api.loadBalancer.class": cluster.get("api.loadBalancer.class"),
    }


def _loses_api_address(plan: Plan) -> bool:
    """The API servers' boot configuration lists the addresses, so it tells of a load balancer that is made anew."""
    differences = (item for change in plan.changes for item in change.differences)
    for item in (item for item in differences if item.path == ("content", "ApiserverAdditionalIPs") and item.before):
        lost = set(item.before) - set(item.after or ())
        # Private addresses come and go with the zones, so they count only if nothing else is left.
        if lost == set(item.before) or not all(map(_is_private, lost)):
            return True
    return False


def _is_private(host: str) -> bool:
    parsed = address(host)
    return parsed is not None and parsed.is_private


def authorization_loosened(move: Transition) -> Iterator[Risk]:
    before, after = move.before, move.after
    # A request passes if any one authorizer allows it.
    added = _authorizers(after) - _authorizers(before) - {"Node", "RBAC", "AlwaysDeny"}
    if added and "AlwaysAllow" not in _authorizers(before):
        field = "authorization" if after.has("authorization.alwaysAllow") else "kubeAPIServer.authorizationMode"
        message = f"The API admits what {' or '.join(sorted(added))} allows, whatever RBAC says."
        yield Risk(Hazard.AUTHORIZATION_LOOSENED, f"spec.{field}", message)
    if _restricts_nodes(before) and not _restricts_nodes(after):
        message = "Without the admission plugin NodeRestriction, a node can change other nodes and their pods."
        yield Risk(Hazard.AUTHORIZATION_LOOSENED, "spec.kubeAPIServer", message)
    for name in _kubelets_that_turn(move, "authorizationMode", "AlwaysAllow", default="Webhook"):
        yield Risk(Hazard.AUTHORIZATION_LOOSENED, f"InstanceGroup[{name}]", "Its kubelets allow every request.")


def _authorizers(cluster: Cluster) -> set[str]:
    default = "AlwaysAllow" if cluster.has("authorization.alwaysAllow") else "Node,RBAC"
    return {mode.strip() for mode in (cluster.get("kubeAPIServer.authorizationMode") or default).split(",")}


def _restricts_nodes(cluster: Cluster) -> bool:
    enabled = cluster.get("kubeAPIServer.enableAdmissionPlugins") or ["NodeRestriction"]
    return "NodeRestriction" in set(enabled) - set(cluster.get("kubeAPIServer.disableAdmissionPlugins", ()))


def anonymous_access_allowed(move: Transition) -> Iterator[Risk]:
    field = "kubeAPIServer.anonymousAuth"
    if move.after.get(field) and not move.before.get(field):
        yield Risk(Hazard.ANONYMOUS_ACCESS_ALLOWED, f"spec.{field}", "The API accepts requests without credentials.")
    for name in _kubelets_that_turn(move, "anonymousAuth", True, default=True):
        message = "The spec no longer sets kubelet.anonymousAuth to false for its nodes."
        yield Risk(Hazard.ANONYMOUS_ACCESS_ALLOWED, f"InstanceGroup[{name}]", message)


def _kubelets_that_turn(move: Transition, setting: str, loose: object, default: object) -> Iterator[str]:
    """The groups in which the kubelet's setting becomes `loose`."""

    def is_loose(cluster: Cluster, group: Group) -> bool:
        value = cluster.get(f"kubelet.{setting}", default)
        if group.is_control_plane:
            value = cluster.get(f"masterKubelet.{setting}", value)
        return bool(group.get(f"kubelet.{setting}", value) == loose)

    for former, group in move.lasting_groups():
        if not group.is_bastion and is_loose(move.after, group) and not is_loose(move.before, former):
            yield group.name
