"""Moving a network load balancer. Within a zone, AWS changes neither its subnet nor its address in one call.

See https://docs.aws.amazon.com/elasticloadbalancing/latest/network/availability-zones.html
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._common.data import Json

# A subnet mapping, as `set_subnets` takes it, for each zone.
Placement = Mapping[str, Json]


def placement_of(balancer: Json) -> Placement:
    placement = {}
    for zone in balancer["AvailabilityZones"]:
        addresses = zone.get("LoadBalancerAddresses", ())
        fixed = [
            {key: each[key]} for key in ("AllocationId", "PrivateIPv4Address") for each in addresses if key in each
        ]
        placement[zone["ZoneName"]] = {"SubnetId": zone["SubnetId"], **(fixed[0] if fixed else {})}
    return placement


def moving_zones(before: Placement, after: Placement) -> list[str]:
    """An address that the spec does not mention stays as it is."""
    return sorted(zone for zone in before.keys() & after.keys() if before[zone] | after[zone] != before[zone])


def steps(before: Placement, after: Placement) -> Iterator[Placement]:
    """New zones come first and old ones go last. Between them, one zone at a time is left and entered again."""
    current = {**after, **before}
    if len(current) > len(before):
        yield current
    for zone in moving_zones(before, after):
        yield {other: mapping for other, mapping in current.items() if other != zone}
        current = current | {zone: after[zone]}
        yield current
    if len(current) > len(after):
        yield {zone: current[zone] for zone in after}
