"""Security groups: kOps's, borrowed ones and, at teardown, those of the cluster's controllers."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._plan.resource import Found, Resource, Scope
from ..lag import once_shown
from ..model.firewall import additional_groups, main_group_name, overrides, own_group_names
from ..tags import LEGACY_KEY, filter_by, is_owned, tagged_filter, tags_of
from .occupants import delete_when_vacant, reason_to_stay
from .tagged import GONE, LOAD_BALANCER_CONTROLLER_KEY, Ec2Kind, side_by_side

_DIRECTIONS = {"ingress": "IpPermissions", "egress": "IpPermissionsEgress"}


class SecurityGroups(Ec2Kind):
    name, tag_type = "security-group", "security-group"
    describe, listing = "describe_security_groups", "SecurityGroups"
    uses = ("vpc",)
    immutable = ("vpc",)

    def tagged(self) -> list[Json]:
        if not self.account.teardown:
            return super().tagged()
        name = self.cluster.name
        filters = [tagged_filter(name)]
        filters += [filter_by(f"tag:{key}", name) for key in (LEGACY_KEY, LOAD_BALANCER_CONTROLLER_KEY)]
        return list(itertools.chain(*parallel(self.listed, filters)))

    def observe(self, scope: Scope) -> Iterable[Found]:
        borrowed = overrides(self.cluster) | additional_groups(self.cluster)

        def once_borrowed() -> list[Json]:
            """They may still hold the cluster's rules."""
            return self.listed_by("group-id", set().union(*map(overrides, self.account.earlier())) - borrowed)

        pages = side_by_side(lambda: self.tagged_or_named("GroupId", "group-id", borrowed), once_borrowed)
        in_use = {main_group_name(self.cluster, group) for group in self.cluster.groups}
        items = {item["GroupId"]: item for item in itertools.chain(*pages)}
        found = [self._found(item, item["GroupId"] in borrowed, item["GroupName"] in in_use) for item in items.values()]
        # The spec may name a group by its ID while that still plays its part as the cluster's own.
        named = [item for item in items.values() if item["GroupId"] in borrowed and self._is_by_kops(item)]
        wanted = {resource.name for resource in scope.wanted(self.name)} if named else set()
        return [*found, *(self._found(item, False, True) for item in named if item["GroupName"] in wanted)]

    def _is_by_kops(self, item: Json) -> bool:
        return item["GroupName"] in own_group_names(self.cluster) and is_owned(tags_of(item), self.cluster.name)

    def _found(self, item: Json, borrowed: bool, in_use: bool) -> Found:
        identity, name, tags = item["GroupId"], item["GroupName"], tags_of(item)
        by_kops = self._is_by_kops(item)
        by_controller = not by_kops and (is_owned(tags, self.cluster.name) or LOAD_BALANCER_CONTROLLER_KEY in tags)
        fields = {"vpc": item.get("VpcId"), "tags": tags}
        outputs = {"id": identity, "by_kops": by_kops, "by_controller": by_controller, "item": item}
        if borrowed or name == "default" or not (by_kops or (self.account.teardown and self.owns(tags))):
            return Found(identity, fields, outputs, owned=False)
        may_stay = not (in_use or self.account.teardown or name.split(".")[0].endswith("-elb"))
        keep = reason_to_stay(self.account, filter_by("instance.group-id", identity)) if may_stay else None
        return Found(name, fields, outputs, keep=keep)

    def create(self, resource: Resource) -> Json:
        vpc, description = resource.fields["vpc"], resource.settings["description"]
        group = self.create_once(
            "create_security_group", None, resource, VpcId=vpc, GroupName=resource.name, Description=description
        )
        return {"id": group["GroupId"]}

    def delete(self, found: Found) -> None:
        group = found.outputs["id"]
        if self.account.teardown:
            self._release_other_groups(found.outputs["item"])
        occupied = filter_by("group-id", group)
        delete_when_vacant(
            self.account, "delete_security_group", occupied, lambda: self._referrers(group), GroupId=group
        )

    def _release_other_groups(self, item: Json) -> None:
        """Groups that name each other cannot be deleted. Controllers may have changed the rules since the plan."""
        if not self._revoke_naming(item):
            once_shown(lambda: all(map(self._revoke_naming, self.listed_by("group-id", [item["GroupId"]]))))

    def _revoke_naming(self, item: Json) -> bool:
        """One call for each direction. If one of its rules is gone already, AWS revokes none, and this is false."""
        outcomes = []
        for direction, listing in _DIRECTIONS.items():
            naming = [
                {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort", "UserIdGroupPairs") if key in rule}
                for rule in item.get(listing, ())
                if rule.get("UserIdGroupPairs")
            ]
            if naming:
                operation, absent = f"revoke_security_group_{direction}", GONE | {"InvalidPermission.NotFound"}
                reply = self.api.optional(operation, absent, GroupId=item["GroupId"], IpPermissions=naming)
                outcomes.append(reply is not None)
        return all(outcomes)

    def _referrers(self, group: str) -> list[str]:
        """Other people's groups that name this one. Those of the cluster let go of it by themselves."""
        return [
            f"a rule of security group {item['GroupId']} ({item['GroupName']})"
            for item in self.listed(filter_by("ip-permission.group-id", group))
            if item["GroupId"] != group and not (self.account.teardown and self.owns(tags_of(item)))
        ]
