"""What a spec hands over on AWS, and what each thing needs in order to work."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import IPv4Network

from .._model.aws_names import shared_profile_names
from .._plan.handover import LEFT_BY_EGRESS, Handover, named_in
from .._plan.resource import Found, Scope
from .._plan.values import Key
from .._spec.cluster import Cluster
from .._spec.handover import is_external, named_resources
from .account import Account
from .model.network import PUBLIC_TYPES, subnet_ref
from .model.routing import route_table_name, table_role
from .resources.occupants import live_instances
from .tags import LEGACY_KEY, filter_by, is_owned, is_shared

# The kinds that a spec can name by ID, or that those can need.
_KINDS = (
    "vpc",
    "dhcp-options",
    "subnet",
    "internet-gateway",
    "egress-only-gateway",
    "nat-gateway",
    "elastic-ip",
    "route-table",
    "security-group",
    "target-group",
    "classic-load-balancer",
)


def handover_of(account: Account, scope: Scope) -> Handover:
    cluster = account.cluster
    handover, named = Handover(), named_resources(cluster)
    everything = [(Key(kind, found.name), found) for kind in _KINDS for found in scope.found(kind)]
    for key, found in everything:
        tags = found.fields.get("tags", {})
        # Being named turns the owner's tag into `shared`. The older tag still tells who made it.
        given_before = is_shared(tags, cluster.name) and tags.get(LEGACY_KEY) == cluster.name
        if field := named.get(found.outputs["id"]) or named.get(found.name):
            if found.owned or given_before or is_owned(tags, cluster.name):
                handover.given[key] = named_in(field)
            else:
                handover.borrowed.append(key)
        elif given_before:
            handover.given[key] = "an earlier spec handed it over"
    existing = {key for key, found in everything if found.owned}
    handover.given |= {key: LEFT_BY_EGRESS for key in _external_routing(cluster, scope) if key in existing}
    for subnet, table in _external_associations(cluster, scope):
        handover.given[Key("route-table", table)] = LEFT_BY_EGRESS
        handover.given[Key("route-table-association", subnet)] = LEFT_BY_EGRESS
    if account.teardown:
        _add_nat_instances(handover, account, everything)
    if handover.given or handover.borrowed:
        handover.needs |= _Needs(scope, everything).of_all()
    for key in handover.given:
        handover.needs.setdefault(key, []).append(Key("shared-tags", key.name))
    _add_identities(handover, cluster, scope)
    return handover


def _external_routing(cluster: Cluster, scope: Scope) -> Iterator[Key]:
    """What served the `External` subnets, unless it is there for the other subnets alone."""
    external = [subnet for subnet in cluster.subnets if is_external(subnet)]
    routed = [subnet for subnet in cluster.subnets if not is_external(subnet)]
    if not external:
        return
    if not routed:
        yield Key("internet-gateway", cluster.name)
    if all(subnet.get("type") in PUBLIC_TYPES for subnet in routed):
        yield Key("egress-only-gateway", cluster.name)
    routed_roles = {table_role(cluster, subnet) for subnet in routed}
    for subnet in external:
        role = table_role(cluster, subnet)
        if role not in routed_roles:
            yield Key("route-table", route_table_name(cluster, role))
        if role != "public" and routed_roles.isdisjoint(f"{side}-{subnet['zone']}" for side in ("private", "public")):
            yield Key("nat-gateway", f"{subnet['zone']}.{cluster.name}")


def _external_associations(cluster: Cluster, scope: Scope) -> Iterator[tuple[str, str]]:
    """Each `External` subnet that one of the cluster's route tables serves, with that table."""
    names = {subnet_ref(cluster, subnet).name for subnet in cluster.subnets if is_external(subnet)}
    for found in (found for found in scope.found("subnet") if found.name in names):
        for table in scope.found("route-table"):
            if found.outputs["id"] in table.outputs["subnets"]:
                yield found.name, table.name


def _add_nat_instances(handover: Handover, account: Account, everything: list[tuple[Key, Found]]) -> None:
    """One that the spec routes through may run in the cluster's subnet and security group."""
    ids = [name for name in named_resources(account.cluster) if name.startswith("i-")]
    for instance in live_instances(account, filter_by("instance-id", *ids)) if ids else ():
        used = {instance.get("SubnetId"), *(group["GroupId"] for group in instance.get("SecurityGroups", ()))}
        user = Key("NAT instance", instance["InstanceId"])
        handover.borrowed.append(user)
        handover.needs[user] = [key for key, found in everything if found.outputs["id"] in used]


def _add_identities(handover: Handover, cluster: Cluster, scope: Scope) -> None:
    for pair in scope.found("key-pair"):
        if pair.owned and pair.name == cluster.get("sshKeyName"):
            handover.given[Key("key-pair", pair.name)] = named_in("sshKeyName")
    for profile in scope.found("instance-profile"):
        if profile.name in shared_profile_names(cluster):
            key = Key("instance-profile", profile.name)
            handover.needs[key] = [Key("iam-role", profile.fields["role"])]
            if profile.owned:
                handover.given[key] = named_in("iam.profile")
            else:
                handover.borrowed.append(key)


class _Needs:
    def __init__(self, scope: Scope, everything: list[tuple[Key, Found]]) -> None:
        self.scope = scope
        self.everything = everything
        self.by_id = {found.outputs["id"]: key for key, found in everything}
        self.managed_tables = {table.name for table in scope.wanted("route-table")}

    def of_all(self) -> dict[Key, list[Key]]:
        needs: dict[Key, list[Key]] = {}
        for key, found in self.everything:
            ids = [found.fields.get(field) for field in ("vpc", "subnet", "elastic_ip", "dhcp_options")]
            ids += [*found.outputs.get("routes", {}).values(), *found.outputs.get("relies_on", ())]
            needs[key] = [self.by_id[identity] for identity in ids if identity in self.by_id]
            needs[key] += self._parts(key, found)
            if key.kind == "subnet":
                needs[Key("route-table-association", key.name)] = [key]
        return needs

    def _parts(self, key: Key, found: Found) -> Iterator[Key]:
        scope, identity = self.scope, found.outputs["id"]
        if key.kind == "subnet":
            for table in scope.found("route-table"):
                if identity in table.outputs["subnets"]:
                    yield from (Key("route-table", table.name), Key("route-table-association", key.name))
            for extra in scope.found("vpc-cidr") if found.fields["cidr"] else ():
                if IPv4Network(extra.name).overlaps(IPv4Network(found.fields["cidr"])):
                    yield Key("vpc-cidr", extra.name)
        elif key.kind == "nat-gateway":
            notes = scope.found("nat-gateway-tag")
            yield from (Key("nat-gateway-tag", note.name) for note in notes if note.fields["nat_gateway"] == identity)
        elif key.kind == "route-table" and key.name not in self.managed_tables:
            yield from (Key("route", f"{key.name} {destination}") for destination in found.outputs["routes"])
