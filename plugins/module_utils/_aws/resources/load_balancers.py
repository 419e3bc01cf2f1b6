"""Network load balancers with their listeners and target groups."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from ..._common.concurrency import parallel, wait_until
from ..._common.data import Json
from ..._common.errors import CloudError, Problem, Refused
from ..._common.retries import persevere
from ..._model.aws_names import load_balancer_name
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource, Scope
from ..._plan.settling import only_once
from ..account import AwsKind
from ..model.balancer_layout import EVERY_PORT
from ..tags import LEGACY_KEY, filter_by, is_owned, to_list, to_map
from .balancer_moves import Placement, moving_zones, placement_of, steps
from .balancing import GONE, NOT_YET, BalancingKind
from .occupants import interfaces
from .tagged import side_by_side

_PROVISIONS_WITHIN = 15 * 60
_LOG_PLACE = ("access_logs.s3.bucket", "access_logs.s3.prefix")


class LoadBalancers(BalancingKind):
    name = "load-balancer"
    kops_names = ("NetworkLoadBalancer",)
    describe, listing, id_key, name_key = (
        "describe_load_balancers",
        "LoadBalancers",
        "LoadBalancerArn",
        "LoadBalancerName",
    )
    prefixes = ("api-", "bastion-")
    uses = ("subnet", "security-group", "target-group", "internet-gateway", "elastic-ip")
    immutable = ("scheme",)

    def observe(self, scope: Scope) -> Iterable[Found]:
        return parallel(lambda entry: self._found(*entry), self.owned_items())

    def _found(self, name: str, item: Json) -> Found:
        outputs, arn, zones = _outputs(item), item[self.id_key], item["AvailabilityZones"]
        if self.account.teardown:
            return Found(name, {}, outputs)
        subnets = frozenset(zone["SubnetId"] for zone in zones)
        pending = item.get("State", {}).get("Code") == "provisioning"
        attributes, outputs["listeners"], outputs["addresses"] = side_by_side(
            lambda: self.api.call("describe_load_balancer_attributes", LoadBalancerArn=arn)["Attributes"],
            lambda: self.api.items("describe_listeners", "Listeners", LoadBalancerArn=arn),
            lambda: self._addresses(arn, subnets if pending else None) if name.startswith("api.") else [],
        )
        outputs["placement"] = placement_of(item)
        fixed = [entry for zone in zones for entry in zone.get("LoadBalancerAddresses", ())]
        fields = {
            "scheme": item["Scheme"],
            "address_type": item.get("IpAddressType"),
            "subnets": subnets,
            "fixed_addresses": frozenset(
                filter(None, (e.get("AllocationId") or e.get("PrivateIPv4Address") for e in fixed))
            ),
            "security_groups": frozenset(item.get("SecurityGroups", ())),
            "attributes": to_map(attributes),
            "tags": item["Tags"],
        }
        return Found(name, fields, outputs, keep=self.reason_to_stay(item))

    def _addresses(self, arn: str, awaited: Collection[str] | None) -> list[str]:
        """Those inside the VPC. With `awaited`, not before the balancer sits in exactly these subnets."""
        described = filter_by("description", "/".join(["ELB net", *arn.split("/")[-2:]]))

        def placed() -> list[list[Json]]:
            found = interfaces(self.account, described)
            return [found] if awaited is None or {item["SubnetId"] for item in found} == set(awaited) else []

        found = wait_until(placed, f"the addresses of {arn}", _PROVISIONS_WITHIN)[0]
        ipv6 = [entry["Ipv6Address"] for item in found for entry in item.get("Ipv6Addresses", ())]
        return sorted([*filter(None, (item.get("PrivateIpAddress") for item in found)), *ipv6])

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        """Like kOps, this leaves an internal balancer without IPv6 as it is."""
        if not found.fields["security_groups"]:
            message = "it was made without security groups, and AWS cannot add any; have kOps 1.36 replace it first"
            raise Refused([Problem(str(resource.key), message)])
        before, after = found.outputs["placement"], resource.settings["placement"]
        # Another scheme brings other subnets with it, and is refused in its own right.
        keeps_scheme = found.fields["scheme"] == resource.fields["scheme"]
        if keeps_scheme and len({*before, *after}) == 1 and (zones := moving_zones(before, after)):
            cause = f"AWS cannot change its subnet or address in {zones[0]}, which is its only zone"
            remedy = "put that back, give it a second zone too, or delete the balancer so that it is made anew"
            raise Refused([Problem(str(resource.key), f"{cause}; {remedy}")])
        stays_ipv4 = (found.fields["scheme"], found.fields["address_type"]) == ("internal", "ipv4")
        return [d for d in super().compare(resource, found) if not (stays_ipv4 and d.path == ("address_type",))]

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return ["addresses"] if {"subnets", "fixed_addresses", "address_type"} & set(changed) else []

    def create(self, resource: Resource) -> Json:
        fields = resource.fields
        item = self.api.call(
            "create_load_balancer",
            retry_on=NOT_YET,
            Name=resource.settings["name"],
            Type="network",
            Scheme=fields["scheme"],
            IpAddressType=fields["address_type"],
            SubnetMappings=list(resource.settings["placement"].values()),
            SecurityGroups=sorted(fields["security_groups"]),
            Tags=to_list(fields["tags"]),
        )["LoadBalancers"][0]
        arn = item[self.id_key]
        placed, _set = side_by_side(
            lambda: self._placed(resource, arn), lambda: self._set_attributes(arn, fields["attributes"])
        )
        return {**_outputs(item), **placed}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        arn, fields = found.outputs["id"], resource.fields
        if "address_type" in changed and fields["address_type"] == "ipv4":
            self.api.call("set_ip_address_type", LoadBalancerArn=arn, IpAddressType="ipv4")
        if "subnets" in changed or "fixed_addresses" in changed:
            for placement in steps(found.outputs["placement"], resource.settings["placement"]):
                only_once(str(placement), partial(self._place, arn, placement))
        if "address_type" in changed and fields["address_type"] != "ipv4":
            self.api.call("set_ip_address_type", LoadBalancerArn=arn, IpAddressType=fields["address_type"])
        if "security_groups" in changed:
            self.api.call(
                "set_security_groups", NOT_YET, LoadBalancerArn=arn, SecurityGroups=sorted(fields["security_groups"])
            )
        if "attributes" in changed:
            forgotten = {key: "" for key in _LOG_PLACE if found.fields["attributes"].get(key)}
            self._set_attributes(arn, forgotten | fields["attributes"])
        return self._placed(resource, arn) if self.renewed(changed) else None

    def _place(self, arn: str, placement: Placement) -> None:
        """Leaving a zone takes up to three minutes, and the zone cannot be entered again before."""
        mappings = list(placement.values())
        self.api.call("set_subnets", NOT_YET, LoadBalancerArn=arn, SubnetMappings=mappings)
        self._addresses(arn, [mapping["SubnetId"] for mapping in mappings])

    def _placed(self, resource: Resource, arn: str) -> Json:
        """Provisioning takes minutes, so this waits only if the nodes are told the addresses."""
        needed = resource.settings["needs_addresses"]
        return {"addresses": self._addresses(arn, resource.fields["subnets"])} if needed else {}

    def _set_attributes(self, arn: str, attributes: Mapping[str, str]) -> None:
        if attributes:
            self.api.call(
                "modify_load_balancer_attributes", NOT_YET, LoadBalancerArn=arn, Attributes=to_list(attributes)
            )

    def delete(self, found: Found) -> None:
        self.api.optional("delete_load_balancer", GONE, LoadBalancerArn=found.outputs["id"])


def _outputs(item: Json) -> Json:
    return {"id": item["LoadBalancerArn"], "dns_name": item["DNSName"], "hosted_zone": item["CanonicalHostedZoneId"]}


class Listeners(AwsKind):
    """One that somebody has added on a port that kOps never uses stays."""

    name, service = "listener", "elbv2"
    kops_names = ("NetworkLoadBalancerListener",)
    uses = ("load-balancer", "target-group")

    def observe(self, scope: Scope) -> Iterator[Found]:
        for balancer in scope.found("load-balancer"):
            for item in balancer.outputs.get("listeners", ()):
                fields = {
                    "protocol": item["Protocol"],
                    "target_group": next((action.get("TargetGroupArn") for action in item["DefaultActions"]), None),
                    "certificate": next((entry["CertificateArn"] for entry in item.get("Certificates", ())), None),
                    "tls_policy": item.get("SslPolicy"),
                }
                owned = not balancer.keep and any(port.outer == item["Port"] for port in EVERY_PORT)
                yield Found(f"{balancer.name}:{item['Port']}", fields, {"id": item["ListenerArn"]}, owned=owned)

    def _request(self, resource: Resource) -> Json:
        fields = resource.fields
        return {
            "Port": resource.settings["port"],
            "Protocol": fields["protocol"],
            "DefaultActions": [{"Type": "forward", "TargetGroupArn": fields["target_group"]}],
            "Certificates": fields["certificate"] and [{"CertificateArn": fields["certificate"]}],
            "SslPolicy": fields["tls_policy"] or None,
        }

    def create(self, resource: Resource) -> Json:
        balancer = resource.settings["load_balancer"]
        self.api.call("create_listener", NOT_YET, LoadBalancerArn=balancer, **self._request(resource))
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        if "protocol" in changed:
            # Its connections end either way, and a new listener keeps nothing of the old one's TLS.
            self.delete(found)
            self.create(resource)
        else:
            self.api.call("modify_listener", NOT_YET, ListenerArn=found.outputs["id"], **self._request(resource))

    def delete(self, found: Found) -> None:
        self.api.optional("delete_listener", GONE, ListenerArn=found.outputs["id"])


def _misses_vpc(error: CloudError) -> bool:
    """A new VPC is unknown here for a moment, and the refusal has no code of its own."""
    return error.code == "ValidationError" and "is not found" in str(error)


class TargetGroups(BalancingKind):
    name = "target-group"
    describe, listing, id_key, name_key = "describe_target_groups", "TargetGroups", "TargetGroupArn", "TargetGroupName"
    prefixes = tuple(f"{port.target_group}-" for port in EVERY_PORT)
    uses = ("vpc",)
    immutable = ("vpc", "protocol", "port")

    def is_ours(self, tags: Mapping[str, str]) -> bool:
        if self.account.teardown:
            return self.owns(tags)
        names = {load_balancer_name(self.cluster, port.target_group) for port in EVERY_PORT}
        return is_owned(tags, self.cluster.name) and LEGACY_KEY in tags and tags.get("Name") in names

    def observe(self, scope: Scope) -> Iterable[Found]:
        return parallel(lambda entry: self._found(*entry), self.owned_items())

    def _found(self, name: str, item: Json) -> Found:
        arn = item[self.id_key]
        if self.account.teardown:
            return Found(name, {"vpc": item.get("VpcId")}, {"id": arn})
        fields = {
            "vpc": item.get("VpcId"),
            "protocol": item.get("Protocol"),
            "port": item.get("Port"),
            "health_check": {key: value for key, value in item.items() if "health" in key.lower()},
            "attributes": to_map(self.api.call("describe_target_group_attributes", TargetGroupArn=arn)["Attributes"]),
            "tags": item["Tags"],
        }
        return Found(name, fields, {"id": arn}, keep=self.reason_to_stay(item))

    def create(self, resource: Resource) -> Json:
        reply = persevere(lambda: self._request(resource), _misses_vpc)
        outputs = {"id": reply["TargetGroups"][0][self.id_key]}
        self.configure(resource, Found(resource.name, {}, outputs), ["attributes"])
        return outputs

    def _request(self, resource: Resource) -> Json:
        fields = resource.fields
        return self.api.call(
            "create_target_group",
            Name=resource.name,
            VpcId=fields["vpc"],
            Protocol=fields["protocol"],
            Port=fields["port"],
            Tags=to_list(fields["tags"]),
            **fields["health_check"],
        )

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        arn, fields = found.outputs["id"], resource.fields
        if "health_check" in changed:
            self.api.call("modify_target_group", TargetGroupArn=arn, **fields["health_check"])
        if "attributes" in changed:
            self.api.call(
                "modify_target_group_attributes", NOT_YET, TargetGroupArn=arn, Attributes=to_list(fields["attributes"])
            )

    def delete(self, found: Found) -> None:
        """A deleted balancer lets go of it only after some seconds."""
        self.api.optional("delete_target_group", GONE, retry_on=["ResourceInUse"], TargetGroupArn=found.outputs["id"])
