"""Load balancers and their DNS names, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._plan.resource import Found, Resource
from ..._plan.values import Key, Ref
from ..._terraform.module import Module, Translation
from .network import in_vpc, tags


def _network_balancer(module: Module, balancer: Resource) -> Json:
    fields, attributes = balancer.fields, balancer.fields["attributes"]
    log = {
        "enabled": True,
        "bucket": attributes.get("access_logs.s3.bucket"),
        "prefix": attributes.get("access_logs.s3.prefix") or None,
    }
    return {
        "name": balancer.settings["name"],
        "load_balancer_type": "network",
        "internal": fields["scheme"] == "internal",
        "ip_address_type": "dualstack" if fields["address_type"] == "dualstack" else None,
        "enable_cross_zone_load_balancing": attributes.get("load_balancing.cross_zone.enabled") == "true",
        "security_groups": module.links(fields["security_groups"]),
        "access_logs": log if attributes.get("access_logs.s3.enabled") == "true" else None,
        "subnet_mapping": [
            {
                "subnet_id": module.link(place["SubnetId"]),
                "allocation_id": place.get("AllocationId"),
                "private_ipv4_address": place.get("PrivateIPv4Address"),
            }
            for place in balancer.settings["placement"].values()
        ],
        **tags(balancer),
    }


def _listener(module: Module, listener: Resource) -> Json:
    fields = listener.fields
    return {
        "load_balancer_arn": module.link(listener.settings["load_balancer"]),
        "port": listener.settings["port"],
        "protocol": fields["protocol"],
        "certificate_arn": fields["certificate"],
        "ssl_policy": fields["tls_policy"] or None,
        "default_action": {"type": "forward", "target_group_arn": module.link(fields["target_group"])},
    }


def _target_group(module: Module, group: Resource) -> Json:
    fields, check = group.fields, group.fields["health_check"]
    return {
        "name": group.name,
        "port": fields["port"],
        "protocol": fields["protocol"],
        "connection_termination": fields["attributes"]["deregistration_delay.connection_termination.enabled"],
        "deregistration_delay": fields["attributes"]["deregistration_delay.timeout_seconds"],
        "health_check": {
            "protocol": check["HealthCheckProtocol"],
            "path": check.get("HealthCheckPath"),
            "interval": check["HealthCheckIntervalSeconds"],
            "healthy_threshold": check["HealthyThresholdCount"],
            "unhealthy_threshold": check["UnhealthyThresholdCount"],
        },
        **in_vpc(module, group),
    }


def _classic_balancer(module: Module, balancer: Resource) -> Json:
    fields = balancer.fields
    listener, check, attributes = fields["listener"], fields["health_check"], fields["attributes"]
    log = attributes["AccessLog"]
    access_logs = {
        "enabled": True,
        "bucket": log.get("S3BucketName"),
        "bucket_prefix": log.get("S3BucketPrefix"),
        "interval": log.get("EmitInterval"),
    }
    return {
        "name": balancer.settings["name"],
        "internal": fields["scheme"] == "internal" or None,
        "subnets": module.links(fields["subnets"]),
        "security_groups": module.links(fields["security_groups"]),
        "connection_draining": attributes["ConnectionDraining"]["Enabled"],
        "connection_draining_timeout": attributes["ConnectionDraining"]["Timeout"],
        "cross_zone_load_balancing": attributes["CrossZoneLoadBalancing"]["Enabled"],
        "idle_timeout": attributes["ConnectionSettings"]["IdleTimeout"],
        "access_logs": access_logs if log["Enabled"] else None,
        "listener": {
            "lb_port": listener["LoadBalancerPort"],
            "lb_protocol": listener["Protocol"],
            "instance_port": listener["InstancePort"],
            "instance_protocol": listener["InstanceProtocol"],
            "ssl_certificate_id": listener["SSLCertificateId"],
        },
        "health_check": {
            "target": check["Target"],
            "interval": check["Interval"],
            "timeout": check["Timeout"],
            "healthy_threshold": check["HealthyThreshold"],
            "unhealthy_threshold": check["UnhealthyThreshold"],
        },
        **tags(balancer),
    }


def _existing_zone(module: Module, key: Key) -> str:
    """As Route53 spells its ID."""
    if (zone := module.evidence.found.get(key)) is None:
        raise Refused([Problem("spec.dnsZone", "the Terraform output makes no hosted zone; create the zone first")])
    return f"/hostedzone/{zone.outputs['id']}"


def _zone_of(module: Module, resource: Resource) -> str:
    zone: Ref = resource.settings["zone"]
    return _existing_zone(module, zone.key)


def _zone_association(module: Module, association: Resource) -> Json | None:
    """A shared VPC that somebody else has tied to the zone stays their concern."""
    is_ours = association.key in module.evidence.managed_before or not module.cluster.shares_network
    if module.found(association) and not is_ours:
        return None
    return {"zone_id": _zone_of(module, association), "vpc_id": module.link(association.fields["vpc"])}


def _association_identity(module: Module, association: Resource, found: Found) -> str:
    return f"{_zone_of(module, association)}:{found.fields['vpc']}"


def _record(module: Module, record: Resource) -> Json | None:
    """Placeholders are left out, since the cluster's DNS controller overwrites them."""
    if (balancer := record.fields["alias"]) is None:
        return None
    name, record_type = record.name.split()
    alias = {
        "name": module.link(balancer, "dns_name"),
        "zone_id": module.link(record.settings["alias_zone"], "zone_id"),
        "evaluate_target_health": False,
    }
    return {"zone_id": _zone_of(module, record), "name": name, "type": record_type, "alias": alias}


def _record_identity(module: Module, record: Resource, found: Found) -> str:
    return "_".join([_zone_of(module, record), *record.name.split()])


BALANCERS: dict[str, Translation | None] = {
    "load-balancer": Translation("aws_lb", _network_balancer),
    "listener": Translation(
        "aws_lb_listener", _listener, lambda module, each: each.name.replace(":", "-"), goes_when_unwanted=True
    ),
    "target-group": Translation("aws_lb_target_group", _target_group),
    "classic-load-balancer": Translation("aws_elb", _classic_balancer),
    "dns-zone": None,
    "dns-zone-association": Translation(
        "aws_route53_zone_association",
        _zone_association,
        lambda module, association: str(module.cluster.get("dnsZone")),
        identity=_association_identity,
    ),
    "dns-record": Translation(
        "aws_route53_record",
        _record,
        lambda module, record: record.name.removesuffix(" A").replace(" ", "-"),
        identity=_record_identity,
        goes_when_unwanted=True,
    ),
}
