"""The load balancers in front of the API and the bastions."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused
from ..._model.aws_names import load_balancer_name
from ..._model.cloud import Addresses
from ..._model.context import Context
from ..._plan.resource import Resource
from ..._plan.values import Key, Ref
from ..._spec.cluster import Cluster, Group
from ..tags import cluster_tags
from .balancer_layout import BASTION_PORT, Port, api_ports, balancer_subnets, has_classic_balancer, is_internal
from .firewall import balancer_security_groups
from .network import subnet_ref, vpc_id

_DEFAULT_TLS_POLICY = "ELBSecurityPolicy-2016-08"


def balancer_output(cluster: Cluster, balancer: str, output: str, many: bool = False) -> Ref:
    kind = "classic-load-balancer" if balancer == "api" and has_classic_balancer(cluster) else "load-balancer"
    return Ref(kind, f"{balancer}.{cluster.name}", output, many)


def target_groups(context: Context, group: Group) -> list[Ref]:
    """They resolve to ARNs."""
    cluster = context.cluster
    ports = [BASTION_PORT] if group.is_bastion else []
    if group.has_api_server and cluster.get("api.loadBalancer.class") == "Network":
        ports = [port for port in api_ports(cluster) if port.inner == 443 or group.is_control_plane]
    return [Ref("target-group", load_balancer_name(cluster, port.target_group)) for port in ports]


def classic_load_balancers(context: Context, group: Group) -> list[Ref]:
    """They resolve to names."""
    attached = group.has_api_server and has_classic_balancer(context.cluster)
    return [balancer_output(context.cluster, "api", "id")] if attached else []


def addresses(context: Context) -> Addresses:
    cluster = context.cluster
    if not cluster.has("api.loadBalancer"):
        return Addresses()
    found: tuple[Ref, ...] = (balancer_output(cluster, "api", "dns_name"),)
    if not cluster.balances_kops_controller:
        return Addresses(api_server=found)
    if not has_classic_balancer(cluster):
        found = (balancer_output(cluster, "api", "addresses", many=True), *found)
    return Addresses(api_server=found, kops_controller=found)


def load_balancer_resources(cluster: Cluster) -> Iterator[Resource]:
    if has_classic_balancer(cluster):
        yield _classic_balancer(cluster)
    elif cluster.has("api.loadBalancer"):
        yield from _network_balancer(cluster, "api", api_ports(cluster), _api_attributes(cluster))
    if cluster.groups_in_role("Bastion"):
        yield from _network_balancer(cluster, "bastion", [BASTION_PORT], {})


def _balancer(cluster: Cluster, balancer: str, subnets: list[Json], fields: Json, settings: Json) -> Resource:
    """Adds what both classes have in common."""
    key, internal = balancer_output(cluster, balancer, "id").key, is_internal(cluster, balancer)
    if not subnets:
        message = f"none suits the {balancer} load balancer; add a {'Private' if internal else 'Utility'} subnet"
        raise Refused([Problem("spec.subnets", message)])
    common = {
        "scheme": "internal" if internal else "internet-facing",
        "subnets": frozenset(subnet_ref(cluster, subnet) for subnet in subnets),
        "security_groups": balancer_security_groups(cluster, balancer),
        "tags": cluster_tags(cluster, key.name),
    }
    settings = {"name": load_balancer_name(cluster, balancer), **settings}
    # AWS refuses a public balancer in a VPC without an internet gateway.
    return Resource(*key, common | fields, settings, after=(Key("internet-gateway", cluster.name),))


def _crosses_zones(cluster: Cluster) -> bool:
    return cluster.balances_kops_controller or bool(cluster.get("api.loadBalancer.crossZoneLoadBalancing"))


def _api_attributes(cluster: Cluster) -> Json:
    log = cluster.get("api.loadBalancer.accessLog")
    attributes = {
        "load_balancing.cross_zone.enabled": str(_crosses_zones(cluster)).lower(),
        "access_logs.s3.enabled": str(log is not None).lower(),
    }
    if log is not None:
        attributes["access_logs.s3.bucket"] = log.get("bucket", "")
        attributes["access_logs.s3.prefix"] = log.get("bucketPrefix", "")
    return attributes


def _network_balancer(cluster: Cluster, balancer: str, ports: list[Port], attributes: Json) -> Iterator[Resource]:
    subnets = balancer_subnets(cluster, balancer)
    fixed = [
        without_none(
            {"AllocationId": subnet.get("allocationId"), "PrivateIPv4Address": subnet.get("privateIPv4Address")}
        )
        for subnet in subnets
    ]
    fields: Json = {
        "address_type": "dualstack" if all(subnet.get("ipv6CIDR") for subnet in subnets) else "ipv4",
        "attributes": attributes,
    }
    if any(fixed):
        fields["fixed_addresses"] = frozenset(address for entry in fixed for address in entry.values())
    settings = {
        "placement": {
            subnet["zone"]: {"SubnetId": subnet_ref(cluster, subnet), **entry}
            for subnet, entry in zip(subnets, fixed, strict=True)
        },
        "needs_addresses": balancer == "api" and cluster.balances_kops_controller,
    }
    resource = _balancer(cluster, balancer, subnets, fields, settings)
    yield resource
    for port in ports:
        group = _target_group(cluster, port)
        yield group
        ends_tls = port.target_group == "tls"
        listener = {
            "protocol": "TLS" if ends_tls else "TCP",
            "target_group": group.ref(),
            "certificate": cluster.get("api.loadBalancer.sslCertificate") if ends_tls else None,
            "tls_policy": cluster.get("api.loadBalancer.sslPolicy", _DEFAULT_TLS_POLICY) if ends_tls else None,
        }
        place = {"load_balancer": resource.ref(), "port": port.outer}
        yield Resource("listener", f"{resource.name}:{port.outer}", listener, place)


def _target_group(cluster: Cluster, port: Port) -> Resource:
    name = load_balancer_name(cluster, port.target_group)
    health_check = {
        "HealthCheckProtocol": "TCP",
        "HealthCheckIntervalSeconds": 10,
        "HealthyThresholdCount": 2,
        "UnhealthyThresholdCount": 2,
    }
    if port.target_group == "kops-controller":
        health_check |= {"HealthCheckProtocol": "HTTPS", "HealthCheckPath": "/healthz"}
    fields = {
        "vpc": vpc_id(cluster),
        "protocol": "TLS" if port.target_group == "tls" else "TCP",
        "port": port.inner,
        "health_check": health_check,
        "attributes": {
            "deregistration_delay.connection_termination.enabled": "true",
            "deregistration_delay.timeout_seconds": "30",
        },
        "tags": cluster_tags(cluster, name),
    }
    return Resource("target-group", name, fields)


def _classic_balancer(cluster: Cluster) -> Resource:
    spec = cluster.get("api.loadBalancer")
    protocol = "SSL" if spec.get("sslCertificate") else "TCP"
    access_log: Json = {"Enabled": False}
    if (log := spec.get("accessLog")) is not None:
        access_log = {
            "Enabled": True,
            "EmitInterval": log.get("interval") or 60,
            "S3BucketName": log.get("bucket"),
            "S3BucketPrefix": log.get("bucketPrefix") or None,
        }
    fields = {
        "listener": {
            "Protocol": protocol,
            "LoadBalancerPort": 443,
            "InstanceProtocol": protocol,
            "InstancePort": 443,
            "SSLCertificateId": spec.get("sslCertificate") or None,
        },
        "health_check": {
            "Target": "SSL:443",
            "Timeout": 5,
            "Interval": 10,
            "HealthyThreshold": 2,
            "UnhealthyThreshold": 2,
        },
        "attributes": {
            "AccessLog": access_log,
            "ConnectionDraining": {"Enabled": True, "Timeout": 300},
            "ConnectionSettings": {"IdleTimeout": spec.get("idleTimeoutSeconds", 300)},
            "CrossZoneLoadBalancing": {"Enabled": _crosses_zones(cluster)},
        },
    }
    return _balancer(cluster, "api", balancer_subnets(cluster, "api"), fields, {})
