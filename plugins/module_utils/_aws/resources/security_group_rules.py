"""Firewall rules, and the question of whose a rule is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..._common.concurrency import Memo, wait_until
from ..._common.data import Json, dig, without_none
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..model.firewall import ALL, TOO_BIG, Traffic, managed_ports, overrides, rule_name
from ..model.routing import canonical
from ..tags import LEGACY_KEY, filter_by, is_owned, owner_key, tags_of
from .occupants import live_instances, reason_to_stay
from .tagged import GONE, NOT_YET, Ec2Kind

_PROTOCOL_NAMES = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6"}
# How the cloud controller and the load balancer controller describe the rules that they add for Services.
_CONTROLLER_DESCRIPTIONS = ("kubernetes.io/rule/", "elbv2.k8s.aws/")
_KOPS_NAME_TAG = re.compile(r"from-.+-(in|e)gress-\w+-\d+to\d+-.+")
_MARK = "kOps cluster "
_VISIBLE_WITHIN = 120


@dataclass(frozen=True)
class _Rule:
    id: str
    group: str
    egress: bool
    traffic: Traffic
    peer: str
    description: str
    tags: dict[str, str]

    @classmethod
    def read(cls, item: Json) -> _Rule:
        protocol = _PROTOCOL_NAMES.get(item["IpProtocol"]) or item["IpProtocol"]
        ports = (item.get("FromPort", -1), item.get("ToPort", -1)) if protocol in _PROTOCOL_NAMES.values() else ()
        peers = (dig(item, key) for key in ("CidrIpv4", "CidrIpv6", "PrefixListId", "ReferencedGroupInfo.GroupId"))
        return cls(
            item["SecurityGroupRuleId"],
            item["GroupId"],
            item["IsEgress"],
            Traffic(protocol, *ports),
            canonical(next(filter(None, peers), "")),
            item.get("Description") or "",
            tags_of(item),
        )


def _direction(egress: bool) -> str:
    return "egress" if egress else "ingress"


def _peer_entry(peer: str, description: str | None) -> Json:
    if peer.startswith("sg-"):
        listing, key = "UserIdGroupPairs", "GroupId"
    elif peer.startswith("pl-"):
        listing, key = "PrefixListIds", "PrefixListId"
    else:
        listing, key = ("Ipv6Ranges", "CidrIpv6") if ":" in peer else ("IpRanges", "CidrIp")
    return {listing: [without_none({key: peer, "Description": description})]}


class SecurityGroupRules(Ec2Kind):
    name, tag_type = "security-group-rule", "security-group-rule"
    describe, listing = "describe_security_group_rules", "SecurityGroupRules"
    uses = ("security-group",)
    # Only an earlier spec names the borrowed security group that a kept rule may be in.
    lingers = True

    def observe(self, scope: Scope) -> Iterable[Found]:
        groups = {group.outputs["id"]: group for group in scope.found("security-group")}
        borrowed = set().union(*map(overrides, (self.cluster, *self.account.earlier()))) & groups.keys()
        own = {identity for identity, group in groups.items() if group.owned}
        # At teardown the rules of the cluster's groups go with them, but others must stop naming those groups.
        holders = groups.keys() - own if self.account.teardown else own | borrowed
        rules = [_Rule.read(item) for item in self.listed_by("group-id", holders)]
        return _Attribution(self, scope, groups, borrowed).found(rules)

    def in_words(self, name: str, fields: Json) -> str:
        return name

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        return super().compare(resource, found) if found.outputs["taggable"] else []

    def create(self, resource: Resource) -> Json:
        settings, traffic = resource.settings, Traffic(*resource.settings["traffic"])
        # In a borrowed group, the description tells the cluster's rules from those that were there before.
        mark = _MARK + self.cluster.name if settings["shared"] else None
        permission = {"IpProtocol": traffic.protocol, **_peer_entry(settings["peer"], mark)}
        if traffic.protocol in _PROTOCOL_NAMES.values():
            permission |= {"FromPort": traffic.first, "ToPort": traffic.last}
        made = self.api.optional(
            f"authorize_security_group_{_direction(settings['egress'])}",
            ["InvalidPermission.Duplicate"],
            retry_on=NOT_YET,
            GroupId=settings["group"],
            IpPermissions=[permission],
            TagSpecifications=self.tagging(resource),
        )
        if made is None and "tags" in resource.fields:
            self._tag_existing(resource, traffic)
        return {}

    def _tag_existing(self, resource: Resource, traffic: Traffic) -> None:
        """AWS gives every new group its rules for outgoing traffic."""
        settings = resource.settings
        sought = (settings["egress"], traffic, canonical(settings["peer"]))

        def existing() -> list[_Rule]:
            rules = map(_Rule.read, self.listed_by("group-id", [settings["group"]]))
            return [rule for rule in rules if (rule.egress, rule.traffic, rule.peer) == sought]

        self.add_tags(wait_until(existing, f"{resource.key} to show", _VISIBLE_WITHIN)[0].id, resource.fields["tags"])

    def delete(self, found: Found) -> None:
        outputs = found.outputs
        if outputs["tags_only"]:
            own = ("Name", LEGACY_KEY, owner_key(self.cluster.name), *self.cluster.get("cloudLabels", ()))
            self.remove_tags(outputs["id"], [key for key in found.fields["tags"] if key in own or self.is_own_tag(key)])
            return
        self.api.optional(
            f"revoke_security_group_{_direction(outputs['egress'])}",
            GONE | {"InvalidPermission.NotFound"},
            GroupId=outputs["group"],
            SecurityGroupRuleIds=[outputs["id"]],
        )


class _Attribution:
    """Decides for each rule whether the cluster may remove it."""

    def __init__(self, kind: SecurityGroupRules, scope: Scope, groups: dict[str, Found], borrowed: set[str]) -> None:
        self.account = kind.account
        self.cluster_name = kind.cluster.name
        self.groups = groups
        self.borrowed = borrowed
        self.wanted = {resource.name for resource in scope.wanted(kind.name)}
        wanted_groups = {resource.name for resource in scope.wanted("security-group")}
        unwanted = {key: group for key, group in groups.items() if group.owned and group.name not in wanted_groups}
        self.staying = {identity: group for identity, group in unwanted.items() if group.keep}
        self.leaving = unwanted.keys() - self.staying.keys()
        self.ports = [managed_ports(cluster) for cluster in (kind.cluster, *kind.account.earlier())]
        self.other_users = Memo(self._other_users)

    def found(self, rules: list[_Rule]) -> Iterator[Found]:
        for rule in rules:
            group, peer = self.groups[rule.group], self.groups.get(rule.peer)
            name = rule_name(group.name, rule.egress, rule.traffic, peer.name if peer else rule.peer)
            ours = self._ours_in_own(rule) if group.owned else self._ours_in_borrowed(rule)
            # A borrowed group was born with its rule for outgoing traffic. kOps only tags that.
            native = not group.owned and rule.egress and not rule.description.startswith(_MARK)
            tags_only = native and rule.peer not in self.leaving
            outputs = {
                "id": rule.id,
                "group": rule.group,
                "egress": rule.egress,
                "taggable": group.owned or ours or (native and "Name" not in rule.tags),
                "tags_only": tags_only,
            }
            aliases = [alias for alias in self._names(rule) if alias in self.wanted and alias != name]
            for alias in aliases:
                yield Found(alias, {"tags": rule.tags}, outputs | {"taggable": False}, owned=False)
            if name in self.wanted or aliases or not ours:
                yield Found(name, {"tags": rule.tags}, outputs, owned=False)
            else:
                name += " (only its tags)" if tags_only else ""
                yield Found(name, {"tags": rule.tags}, outputs, keep=self._reason_to_stay(rule))

    def _names(self, rule: _Rule) -> Iterator[str]:
        """A group of the cluster's that the spec also names by its ID goes by both."""
        group, peer = ({end, self.groups[end].name if end in self.groups else end} for end in (rule.group, rule.peer))
        return (rule_name(one, rule.egress, rule.traffic, other) for one in group for other in peer)

    def _ours_in_own(self, rule: _Rule) -> bool:
        if self.leaving & {rule.group, rule.peer} or is_owned(rule.tags, self.cluster_name):
            return True
        peer = self.groups.get(rule.peer)
        if rule.description.startswith(_CONTROLLER_DESCRIPTIONS) or (peer and peer.outputs["by_controller"]):
            return False
        group = self.groups[rule.group].name
        if group.startswith(("api-elb.", "bastion-elb.")) and rule.traffic == ALL and not peer:
            return False  # kOps opens every port of a balancer only to the cluster's nodes
        ports = (rule.traffic.first, rule.traffic.last)
        return any(ports in by_group.get(group, ()) for by_group in self.ports)

    def _ours_in_borrowed(self, rule: _Rule) -> bool:
        if self.account.teardown and self.groups[rule.group].outputs["by_kops"]:
            return rule.peer in self.leaving  # it was handed over with its rules
        if rule.description.startswith(_MARK) and rule.description != _MARK + self.cluster_name:
            return False
        if rule.description.startswith(_MARK) or is_owned(rule.tags, self.cluster_name):
            return True
        if rule.group not in self.borrowed:
            return rule.peer in self.leaving and self.groups[rule.peer].outputs["by_controller"]
        # kOps leaves the cluster's name off the rules of an instance group's override.
        by_kops = _KOPS_NAME_TAG.fullmatch(rule.tags.get("Name", "")) and LEGACY_KEY not in rule.tags
        return bool(by_kops) or rule.peer in self.leaving or self._is_unmarked_remnant(rule)

    def _is_unmarked_remnant(self, rule: _Rule) -> bool:
        """kOps marks no rule between the API's balancer and the instances. One that names our group is not older."""
        peer = self.groups.get(rule.peer)
        if rule.group in overrides(self.account.cluster) or rule.description or not (peer and peer.owned):
            return False
        return rule.traffic in (ALL, TOO_BIG) or peer.name.startswith("api-elb.")

    def _reason_to_stay(self, rule: _Rule) -> str | None:
        if self.leaving & {rule.group, rule.peer}:
            return None
        for end in (rule.group, rule.peer):
            if end in self.staying:
                return f"security group {self.staying[end].name} stays, as {self.staying[end].keep}"
        if rule.group in self.borrowed and (users := self.other_users(rule.group)):
            return f"instances of {users} are in that group too, and may rely on it"
        return self._until_rolled(rule)

    def _until_rolled(self, rule: _Rule) -> str | None:
        """Instances stay in a dropped override until they are replaced."""
        dropped = set() if self.account.teardown else self.borrowed - overrides(self.account.cluster)
        reasons = (
            reason_to_stay(self.account, filter_by("instance.group-id", end))
            for end in dropped & {rule.group, rule.peer}
        )
        return next(filter(None, reasons), None)

    def _other_users(self, group: str) -> str:
        instances = live_instances(self.account, filter_by("instance.group-id", group))
        clusters = {tags_of(instance).get(LEGACY_KEY, self.cluster_name) for instance in instances}
        return ", ".join(sorted(clusters - {self.cluster_name}))
