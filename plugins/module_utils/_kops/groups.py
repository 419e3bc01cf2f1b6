"""Telling from the name that kops gives a resource which instance group it is for."""

from __future__ import annotations

import re

from .._model.gce_names import group_manager_name, template_prefix
from .._spec.cluster import Cluster


def _folded(name: str) -> str:
    return name.replace(".", "-")


class GroupNames:
    def __init__(self, cluster: Cluster) -> None:
        self._groups: dict[str, str] = {}
        zones = {subnet.get("name"): subnet.get("zone") for subnet in cluster.subnets}
        for group in cluster.groups:
            infix = {"ControlPlane": ".masters", "APIServer": ".apiservers"}.get(group.role, "")
            names = [group.name, f"{group.name}{infix}.{cluster.name}", f"{cluster.name}-{group.name}"]
            if cluster.cloud == "gce":
                places = filter(None, [*group.get("zones", ()), *map(zones.get, group.get("subnets", ()))])
                names += [template_prefix(cluster, group.name)]
                names += [group_manager_name(cluster, group, zone) for zone in places]
            self._groups |= dict.fromkeys(map(_folded, names), group.name)
        self._server = re.compile(rf"(.+)-\d+-{re.escape(_folded(cluster.name))}")

    def group_of(self, resource_name: str) -> str | None:
        name = _folded(resource_name)
        server = self._server.fullmatch(name)  # OpenStack's are numbered
        return self._groups.get(name) or (self._groups.get(server[1]) if server else None)
