"""Security groups and their rules, in Terraform's terms."""

from __future__ import annotations

from ..._common.data import Json
from ..._plan.resource import Found, Resource
from ..._plan.values import Ref
from ..._terraform.hcl import label
from ..._terraform.module import Module, Translation
from ..model.firewall import ALL, ICMPV6, Traffic
from ..model.routing import canonical
from .network import in_vpc

# What kOps calls the rules from the API's load balancer to the control plane, by their first port.
_FROM_BALANCER = {
    3: "icmp-pmtu-elb-to-cp",
    443: "https-elb-to-master",
    3988: "kops-controller-elb-to-cp",
    4003: "etcd-cilium-elb-to-cp",
    8443: "tcp-api-cp",
}


def _group(module: Module, group: Resource) -> Json:
    return {"name": group.name, "description": group.settings["description"], **in_vpc(module, group)}


def _traffic(rule: Resource) -> Traffic:
    """Terraform wants ports even where the protocol has none."""
    traffic = Traffic(*rule.settings["traffic"])
    if traffic.first != -1 or traffic == ICMPV6:
        return traffic
    return Traffic(traffic.protocol, 0, 0 if traffic == ALL else 65535)


def _rule(module: Module, rule: Resource) -> Json:
    peer, traffic = rule.settings["peer"], _traffic(rule)
    source: Json
    if isinstance(peer, Ref):
        source = {"source_security_group_id": module.link(peer)}
    elif peer.startswith("pl-"):
        source = {"prefix_list_ids": [peer]}
    else:
        source = {"ipv6_cidr_blocks" if ":" in peer else "cidr_blocks": [canonical(peer)]}
    return {
        "type": "egress" if rule.settings["egress"] else "ingress",
        "security_group_id": module.link(rule.settings["group"]),
        "protocol": traffic.protocol,
        "from_port": traffic.first,
        "to_port": traffic.last,
        **source,
    }


def _suffix(group: Ref) -> str:
    return f"-{group.name}" if group.name.startswith("sg-") else ""


def _rule_name(module: Module, rule: Resource) -> str:
    """kOps's, from pkg/model/awsmodel. The rules that it tags go by their Name tag."""
    group, peer, traffic = rule.settings["group"], rule.settings["peer"], Traffic(*rule.settings["traffic"])
    if name := rule.fields.get("tags", {}).get("Name"):
        # kOps names every prefix list as if it were 0.0.0.0/0, and fails on the second.
        is_taken = f"aws_security_group_rule.{label(name)}" in module.blocks
        return f"{name}-{peer}" if is_taken and isinstance(peer, str) else str(name)
    if isinstance(peer, str):
        if traffic.protocol in ("tcp", "udp"):
            return f"nodeport-{traffic.protocol}-external-to-node-{peer}{_suffix(group)}"
        return f"{traffic.protocol}-pmtu-{'ssh-nlb' if group.name.startswith('bastion-elb.') else 'api-elb'}-{peer}"
    balancer = module.cluster.get("api.loadBalancer.securityGroupOverride") or f"api-elb.{module.cluster.name}"
    if traffic == ALL:
        return f"node{_suffix(peer)}-to-elb"
    if peer.name == balancer:
        return _FROM_BALANCER[traffic.first] + _suffix(group)
    return f"icmp-pmtu-cp{_suffix(peer)}-to-elb"


def _rule_identity(module: Module, rule: Resource, found: Found) -> str:
    traffic, direction = _traffic(rule), "egress" if rule.settings["egress"] else "ingress"
    protocol = "all" if traffic.protocol == ALL.protocol else traffic.protocol
    peer = canonical(module.value(rule.settings["peer"]))
    return f"{found.outputs['group']}_{direction}_{protocol}_{traffic.first}_{traffic.last}_{peer}"


FIREWALL = {
    "security-group": Translation("aws_security_group", _group),
    "security-group-rule": Translation(
        "aws_security_group_rule", _rule, _rule_name, identity=_rule_identity, goes_when_unwanted=True
    ),
}
