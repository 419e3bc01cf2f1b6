"""What AWS can tell about a cluster that is not well."""

from __future__ import annotations

import base64
from types import MappingProxyType

from .._common.concurrency import parallel
from .._common.data import Json, dig
from .._common.errors import CloudError
from .._model.dns import placeholder_values
from .._model.fleet import Instance
from .._model.inspector import Inspector, Target, Vital, config_digest
from .._node.boot_script import meaning
from .._plan.resource import Found, Scope
from .account import Account
from .tags import filter_by

_SSH_PORT = 22
_VITALS = {
    **dict.fromkeys(("vpc", "subnet", "route-table", "nat-gateway", "egress-only-gateway"), Vital("route")),
    "internet-gateway": Vital("route", ["vpc"]),
    "route": Vital("route", ["target"]),
    "route-table-association": Vital("route", ["route_table"]),
    **dict.fromkeys(("security-group", "security-group-rule"), Vital("firewall")),
    **dict.fromkeys(("load-balancer", "classic-load-balancer"), Vital("balancer", ["security_groups", "subnets"])),
    **dict.fromkeys(("listener", "target-group"), Vital("balancer")),
    "dns-record": Vital("dns", ["alias"]),
    **dict.fromkeys(("dns-zone", "dns-zone-association"), Vital("dns")),
    "iam-role": Vital("permission", ["trustPolicy", "policies", "attachedPolicies"]),
    "instance-profile": Vital("permission", ["role"]),
    "launch-template": Vital("machines"),
    "autoscaling-group": Vital("machines", ["targetGroups", "loadBalancers"]),
}


class AwsInspector(Inspector):
    vitals = MappingProxyType(_VITALS)

    def __init__(self, account: Account) -> None:
        self._account = account

    def console(self, instance: Instance) -> str:
        """Without `Latest`, EC2 gives what it buffered shortly after the start. Only Nitro instances take it."""
        api = self._account.api("ec2")
        try:
            reply = api.call("get_console_output", InstanceId=instance.id, Latest=True)
        except CloudError as error:
            if error.code != "UnsupportedOperation":
                raise
            reply = api.call("get_console_output", InstanceId=instance.id)
        return str(reply.get("Output") or "")  # botocore has decoded it

    def targets(self, seen: Scope) -> dict[str, list[Target]]:
        groups = [each for each in seen.found("target-group") if each.fields["port"] != _SSH_PORT]
        classic = [each for each in seen.found("classic-load-balancer") if each.fields["listener"]]
        listed = [*parallel(self._of_target_group, groups), *map(self._of_classic, classic)]
        return dict(zip((each.name for each in (*groups, *classic)), listed, strict=True))

    def _of_target_group(self, group: Found) -> list[Target]:
        reply = self._account.api("elbv2").call("describe_target_health", TargetGroupArn=group.outputs["id"])
        healths = ((entry["Target"]["Id"], entry["TargetHealth"]) for entry in reply["TargetHealthDescriptions"])
        # A draining one is on its way out, as in a roll.
        return [
            Target(name, health["State"] == "healthy", _described(health))
            for name, health in healths
            if health["State"] != "draining"
        ]

    def _of_classic(self, balancer: Found) -> list[Target]:
        reply = self._account.api("elb").call("describe_instance_health", LoadBalancerName=balancer.outputs["id"])
        return [
            Target(each["InstanceId"], each["State"] == "InService", _described(each))
            for each in reply["InstanceStates"]
        ]

    def attachments(self, seen: Scope) -> dict[str, list[str]]:
        names = {volume.outputs["id"]: volume.name for volume in seen.found("volume")}
        if not names:
            return {}
        volumes = self._account.api("ec2").items(
            "describe_volumes", "Volumes", Filters=[filter_by("volume-id", *names)]
        )
        return {
            names[volume["VolumeId"]]: [
                each["InstanceId"] for each in volume.get("Attachments", ()) if each["State"] != "detached"
            ]
            for volume in volumes
        }

    def placeholders(self, seen: Scope) -> list[str]:
        dummies = [[{"Value": value}] for value in placeholder_values(self._account.cluster).values()]
        records = seen.found("dns-record")
        return [record.name for record in records if dig(record.outputs, "record.ResourceRecords") in dummies]

    def group_digests(self, seen: Scope) -> dict[str, str | None]:
        templates = seen.found("launch-template")
        return {each.group: config_digest(each.fields["userData"]) for each in templates if each.group and each.owned}

    def instance_digest(self, instance: Instance) -> str | None:
        api = self._account.api("ec2")
        reply = api.call("describe_instance_attribute", InstanceId=instance.id, Attribute="userData")
        return config_digest(meaning(base64.b64decode(dig(reply, "UserData.Value", ""))))


def _described(health: Json) -> str:
    return ": ".join(filter(None, (health["State"], health.get("Description"))))
