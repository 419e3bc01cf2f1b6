"""Everything that carries a cluster's traffic."""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.context import Context
from ..._plan.resource import Resource
from .dns import dns_resources
from .firewall import firewall_resources
from .load_balancers import load_balancer_resources
from .network import network_resources
from .routing import routing_resources


def connectivity_resources(context: Context) -> Iterator[Resource]:
    yield from network_resources(context)
    for build in (routing_resources, firewall_resources, load_balancer_resources, dns_resources):
        yield from build(context.cluster)
