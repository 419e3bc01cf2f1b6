"""What sits in a subnet or security group and so holds up its deletion: some of it drains, some of it is to stay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ..._common.concurrency import parallel, wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError
from ..._plan.resource import Found, Resource, Scope
from ..account import Account
from ..lag import once_shown
from ..tags import GROUP_TAG, LEGACY_KEY, filter_by, is_owned, owned_filter, tags_of, to_map
from . import guard_duty
from .tagged import GONE, TaggedKind, side_by_side

_LIVE = ("pending", "running", "stopping", "stopped")
# A load balancer's interfaces can outlive it by many minutes.
_DRAINS_WITHIN = 20 * 60
# With nothing in sight that drains, a refusal is either a lagging view or here to stay. These take two minutes.
_UNEXPLAINED_REFUSALS = 32
# A security group may be refused with either code (terraform-provider-aws, vpc_security_group.go).
_OCCUPIED = ("DependencyViolation", "InvalidGroup.InUse")
# How Amazon's VPC plugin and Cilium mark the interfaces that they make.
_PLUGIN_KEYS = ("cluster.k8s.amazonaws.com/name", "io.cilium/cluster-name")


def live_instances(account: Account, where: Json) -> list[Json]:
    filters = [where, filter_by("instance-state-name", *_LIVE)]
    reservations = account.api("ec2").items("describe_instances", "Reservations", Filters=filters)
    return [instance for reservation in reservations for instance in reservation["Instances"]]


def reason_to_stay(account: Account, where: Json) -> str | None:
    """Instances keep their subnet and security groups until a rolling update replaces them."""
    tags = [tags_of(instance) for instance in live_instances(account, where)]
    groups = {tag.get(GROUP_TAG, "") for tag in tags if is_owned(tag, account.cluster.name)}
    staying = sorted(groups & account.cluster.groups_by_name.keys())
    return f"instances of {', '.join(staying)} use it until they are rolled" if staying else None


def interfaces(account: Account, *filters: Json) -> list[Json]:
    return account.api("ec2").items("describe_network_interfaces", "NetworkInterfaces", Filters=list(filters))


def delete_when_vacant(
    account: Account,
    operation: str,
    occupied: Json | None,
    others: Callable[[], Iterable[str]] = tuple,
    **params: Any,
) -> None:
    """Waits for the interfaces that `occupied` selects to drain, but not for what stays, which `others` adds to."""
    refusals: list[CloudError] = []
    draining: list[Json] = []
    blockers: list[str] = []

    def is_being_vacated() -> bool:
        draining[:], named = side_by_side(lambda: interfaces(account, occupied) if occupied else [], others)
        blockers[:] = [*filter(None, parallel(lambda item: _blocker(account, item, occupied), draining)), *named]
        return not blockers

    def attempt() -> bool:
        if not once_shown(is_being_vacated):
            raise KopsError(f"it is still used by {', '.join(blockers)}; remove that and run the task again")
        try:
            account.api("ec2").optional(operation, GONE | {"Gateway.NotAttached"}, **params)
        except CloudError as error:
            refusals.extend([] if draining else [error])
            if error.code not in _OCCUPIED or len(refusals) > _UNEXPLAINED_REFUSALS:
                raise
            return False
        return True

    wait_until(
        attempt, f"network interfaces to drain before {operation} of {', '.join(params.values())}", _DRAINS_WITHIN
    )


def _is_ours(account: Account, interface: Json) -> bool:
    tags, name = to_map(interface.get("TagSet")), account.cluster.name
    return is_owned(tags, name) or any(tags.get(key) == name for key in _PLUGIN_KEYS)


def _blocker(account: Account, interface: Json, occupied: Json | None) -> str | None:
    """None if it is on its way out. One that the cluster has left lying is deleted here."""
    identity, description = interface["NetworkInterfaceId"], interface.get("Description") or ""
    if instance := dig(interface, "Attachment.InstanceId"):
        alive = live_instances(account, filter_by("instance-id", instance))
        return f"instance {instance} (network interface {identity})" if alive else None
    if description.startswith("ELB "):
        stays = _balancer_exists(account, description.removeprefix("ELB "))
    elif _is_ours(account, interface):
        account.api("ec2").optional(
            "delete_network_interface", GONE | {"InvalidNetworkInterface.InUse"}, NetworkInterfaceId=identity
        )
        stays = False
    elif endpoint := guard_duty.endpoint_of(account.api("ec2"), interface):
        # It has no public address, so it holds up nothing but its subnet.
        if occupied == filter_by("subnet-id", interface["SubnetId"]):
            guard_duty.leave_subnet(account.api("ec2"), endpoint, interface["SubnetId"])
        stays = False
    else:
        stays = interface["Status"] != "detaching" and not _of_ending_nat_gateway(account, interface)
    return f"network interface {identity}" + (f" ({description})" if description else "") if stays else None


def _of_ending_nat_gateway(account: Account, interface: Json) -> bool:
    filters = [filter_by("subnet-id", interface["SubnetId"]), filter_by("state", "deleting", "deleted", "failed")]
    return any(
        address.get("NetworkInterfaceId") == interface["NetworkInterfaceId"]
        for gateway in account.api("ec2").items("describe_nat_gateways", "NatGateways", Filter=filters)
        for address in gateway.get("NatGatewayAddresses", ())
    )


def _balancer_exists(account: Account, path: str) -> bool:
    """`path` is `net/<name>/<id>` or `app/<name>/<id>`, or the bare name of a classic balancer."""
    if "/" in path:
        service, params = "elbv2", {"Names": [path.split("/")[1]]}
    else:
        service, params = "elb", {"LoadBalancerNames": [path]}
    return account.api(service).optional("describe_load_balancers", ["LoadBalancerNotFound"], **params) is not None


class NetworkInterfaces(TaggedKind):
    """Those that network plugins leave behind when their instance ends. They are looked for only at teardown."""

    name = "network-interface"
    transient = True
    uses = ("subnet", "security-group")

    def observe(self, scope: Scope) -> Iterable[Found]:
        if not self.account.teardown:
            return []
        name = self.cluster.name
        marks = [owned_filter(name), *(filter_by(f"tag:{key}", name) for key in (LEGACY_KEY, *_PLUGIN_KEYS))]
        pages = parallel(lambda mark: interfaces(self.account, mark), marks)
        marked = {item["NetworkInterfaceId"]: item for page in pages for item in page}
        return [
            Found(identity)
            for identity, item in marked.items()
            if _is_ours(self.account, item)
            and not item.get("RequesterManaged")
            and not dig(item, "Attachment.DeleteOnTermination")
        ]

    def create(self, resource: Resource) -> Json:
        raise NotImplementedError("only the cluster's nodes make network interfaces")

    def delete(self, found: Found) -> None:
        attached = ["InvalidNetworkInterface.InUse", "InvalidParameterValue"]
        self.api.optional("delete_network_interface", GONE, retry_on=attached, NetworkInterfaceId=found.name)
