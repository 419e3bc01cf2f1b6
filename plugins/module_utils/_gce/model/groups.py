"""Each instance group is a template, and a managed instance group in each of its zones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._model.gce_names import group_manager_name, suffixed, zone_shares
from ..._model.surplus import size_limits
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.cluster import Cluster, Group
from ..place import Place
from .load_balancers import is_public
from .templates import instance_template


def group_resources(cluster: Cluster, user_data: Mapping[str, Any], ground: tuple[Key, ...]) -> Iterator[Resource]:
    # No worker may boot with a newer Kubernetes than the control plane would.
    control_plane = tuple(
        Key("group-manager", group_manager_name(cluster, group, zone))
        for group in cluster.groups_in_role("ControlPlane")
        for zone in cluster.zones_of(group)
    )
    for group in cluster.groups:
        template = instance_template(cluster, group, user_data[group.name])
        yield template
        yield from _managers(cluster, group, template, ground if group.is_control_plane else control_plane)


def _managers(cluster: Cluster, group: Group, template: Resource, after: tuple[Key, ...]) -> Iterator[Resource]:
    zones, link = cluster.zones_of(group), Place.of(cluster).link
    pools = [Key("target-pool", suffixed(cluster, "api"))] if group.has_api_server and is_public(cluster) else []
    shares = (zone_shares(limit, len(zones)) for limit in size_limits(group))
    for zone, least, most in zip(zones, *shares, strict=True):
        fields = {
            "baseInstanceName": group.name,
            "instanceTemplate": template.ref("link"),
            "targetSize": least,
            "targetPools": [link("targetPools", pool.name) for pool in pools],
            # A new template must wait for the rolling update, which drains each node first.
            "updatePolicy": {"type": "OPPORTUNISTIC", "minimalAction": "REPLACE"},
            "listManagedInstancesResults": "PAGINATED",
        }
        name, settings = group_manager_name(cluster, group, zone), {"zone": zone, "most": most}
        yield Resource("group-manager", name, fields, settings, (*after, *pools), group=group.name)
