"""Everything that a cluster's instances are made from, and what must be there before they boot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..._model.context import Context
from ..._plan.resource import Resource
from .autoscaling_groups import autoscaling_group
from .etcd_volumes import etcd_volumes
from .iam import iam_resources
from .launch_templates import key_pair, launch_template
from .termination_queue import termination_queue

# An instance that boots without these cannot download its programs, reach its peers or look up their names.
_NEEDED_TO_BOOT = ("dhcp-options", "dns-zone-association", "route", "route-table-association", "security-group-rule")


def compute_resources(
    context: Context, user_data: Mapping[str, Any], connectivity: Sequence[Resource]
) -> Iterator[Resource]:
    cluster = context.cluster
    hosted_zone = next((resource.ref() for resource in connectivity if resource.kind == "dns-zone"), None)
    key, volumes = key_pair(cluster), list(etcd_volumes(cluster))
    yield from iam_resources(context, hosted_zone)
    yield from termination_queue(context)
    yield from volumes
    if key:
        yield key
    network = tuple(resource.key for resource in connectivity if resource.kind in _NEEDED_TO_BOOT)
    for group in cluster.groups:
        if not group.is_karpenter:
            # The template waits for its instance profile, which waits for its role's policies.
            template = launch_template(context, group, user_data[group.name], key)
            disks = tuple(volume.key for volume in volumes) if group.is_control_plane else ()
            yield template
            yield autoscaling_group(context, group, template, network + disks)
