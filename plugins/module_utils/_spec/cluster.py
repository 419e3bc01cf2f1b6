"""A cluster and its instance groups as v1alpha2 data, with the questions that kOps's rules ask of them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._common.data import Json, dig
from .._release.known import NEWEST, RELEASES
from .._release.release import Release

API_VERSION = "kops.k8s.io/v1alpha2"
CLUSTER_LABEL = "kops.k8s.io/cluster"


def version_tuple(text: str) -> tuple[int, int, int]:
    """Of `1.34`, `v1.34.3-rc.1`, or a URL that holds such a version. Raises ValueError if there is none."""
    match = re.match(r"v?(\d+)\.(\d+)(?:\.(\d+))?", text) or re.search(r"/v(\d+)\.(\d+)\.(\d+)", text)
    if not match:
        raise ValueError(f"{text!r} is not a version")
    return int(match[1]), int(match[2]), int(match[3] or 0)


@dataclass(frozen=True)
class _Document:
    metadata: Json
    spec: Json
    # By path, the keys that a task wrote in another spelling. kOps reads only the exact one, and ignores these.
    respelled: dict[str, str] = field(default_factory=dict, compare=False, kw_only=True)

    @property
    def name(self) -> str:
        return str(self.metadata["name"])

    def get(self, path: str, default: Any = None) -> Any:
        """A value of the spec by its dotted path; `default` only if it is unset."""
        return dig(self.spec, path, default)

    def has(self, path: str) -> bool:
        """Whether it is set, even to false or `{}`."""
        return self.get(path) is not None


@dataclass(frozen=True)
class Group(_Document):
    @property
    def role(self) -> str:
        """ControlPlane, APIServer, Node or Bastion. The stored spec spells the first one Master."""
        role = str(self.spec.get("role", ""))
        return "ControlPlane" if role == "Master" else role

    @property
    def is_control_plane(self) -> bool:
        return self.role == "ControlPlane"

    @property
    def has_api_server(self) -> bool:
        return self.role in ("ControlPlane", "APIServer")

    @property
    def is_bastion(self) -> bool:
        return self.role == "Bastion"

    @property
    def is_karpenter(self) -> bool:
        return self.spec.get("manager") == "Karpenter"

    def document(self) -> Json:
        return {"apiVersion": API_VERSION, "kind": "InstanceGroup", "metadata": self.metadata, "spec": self.spec}


@dataclass(frozen=True)
class Cluster(_Document):
    # In order of name.
    groups: tuple[Group, ...] = ()
    ssh_keys: tuple[str, ...] = ()
    # Other Kubernetes objects in the manifest.
    objects: tuple[Json, ...] = field(default=())
    # The release that it is applied as, which is no part of the spec.
    kops_version: str = field(default=NEWEST.version, compare=False)

    def document(self) -> Json:
        return {"apiVersion": API_VERSION, "kind": "Cluster", "metadata": self.metadata, "spec": self.spec}

    @cached_property
    def groups_by_name(self) -> dict[str, Group]:
        return {group.name: group for group in self.groups}

    def groups_in_role(self, role: str) -> list[Group]:
        return [group for group in self.groups if group.role == role]

    @property
    def cloud(self) -> str:
        return str(self.spec.get("cloudProvider", ""))

    @property
    def config_base(self) -> str:
        return str(self.spec["configBase"]).rstrip("/")

    @property
    def subnets(self) -> list[Json]:
        return list(self.get("subnets", ()))

    def subnets_of(self, group: Group) -> list[Json]:
        by_name = {subnet["name"]: subnet for subnet in self.subnets}
        return [by_name[name] for name in group.get("subnets", ())]

    def zones_of(self, group: Group) -> list[str]:
        of_subnets = {subnet["zone"] for subnet in self.subnets_of(group) if subnet.get("zone")}
        return sorted(of_subnets.union(group.get("zones", ())))

    @property
    def etcd_clusters(self) -> list[Json]:
        return list(self.get("etcdClusters", ()))

    def kubernetes_at_least(self, version: str) -> bool:
        return version_tuple(self.spec["kubernetesVersion"]) >= version_tuple(version)

    @property
    def release(self) -> Release:
        return RELEASES[self.kops_version]

    def for_kubernetes(self, name: str) -> str:
        """What the release chooses for the cluster's version of Kubernetes."""
        choices = self.release.by_kubernetes[name]
        return choices[max(filter(self.kubernetes_at_least, choices), key=version_tuple, default=min(choices))]

    @property
    def api_internal_name(self) -> str:
        return f"api.internal.{self.name}"

    @property
    def shares_network(self) -> bool:
        return bool(self.get("networkID"))

    @property
    def is_ipv6_only(self) -> bool:
        return ":" in self.get("nonMasqueradeCIDR", "")

    @property
    def service_range(self) -> str:
        return str(self.get("serviceClusterIPRange", "fd00:5e4f:ce::/108" if self.is_ipv6_only else "100.64.0.0/13"))

    @property
    def dns(self) -> str:
        """Public, Private, None or Gossip."""
        kind = str(self.get("topology.dns.type") or "Public")
        return "Gossip" if kind != "None" and self.name.rstrip(".").endswith(".k8s.local") else kind

    @property
    def publishes_dns_records(self) -> bool:
        return self.dns in ("Public", "Private")

    @property
    def balances_kops_controller(self) -> bool:
        """Whether nodes reach kops-controller through the API's load balancer."""
        if self.dns == "Gossip" and self.has("api.loadBalancer"):
            return self.cloud != "aws" or self.get("api.loadBalancer.class") == "Network"
        return self.dns == "None"

    @property
    def serves_node_config(self) -> bool:
        """Whether workers get their configuration from kops-controller rather than from the state store."""
        return self.dns != "Gossip" or self.balances_kops_controller

    @property
    def uses_cilium_etcd(self) -> bool:
        return self.has("networking.cilium") and any(etcd["name"] == "cilium" for etcd in self.etcd_clusters)

    @property
    def uses_service_account_roles(self) -> bool:
        return self.cloud == "aws" and bool(self.get("iam.useServiceAccountExternalPermissions"))
