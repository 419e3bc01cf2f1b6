"""Security groups and their rules."""

from __future__ import annotations

import ipaddress
from typing import ClassVar

from ..emulation import Json
from .neutron import NAMED, NeutronTable
from .table import conflict
from .wire import Ask, bad_request

_PROTOCOL_NUMBERS = {"icmp": "1", "ipip": "4", "tcp": "6", "udp": "17", "esp": "50", "ah": "51", "sctp": "132"}


class SecurityGroups(NeutronTable):
    path, singular, plural = "security-groups", "security_group", "security_groups"
    fields: ClassVar[Json] = {**NAMED, "stateful": True}
    outputs: ClassVar[Json] = {"tags": [], "shared": False}

    def added(self, item: Json) -> None:
        for ethertype in ("IPv4", "IPv6"):
            self.world["security_group_rules"].add(
                security_group_id=item["id"], direction="egress", ethertype=ethertype
            )

    def shown(self, item: Json, ask: Ask) -> Json:
        rules = self.world["security_group_rules"]
        own = [rules.shown(rule, ask) for rule in rules.where(security_group_id=item["id"])]
        return super().shown(item, ask) | {"security_group_rules": own}

    def delete(self, item: Json, ask: Ask) -> None:
        if any(item["id"] in port["security_groups"] for port in self.world["ports"].where()):
            raise conflict("SecurityGroupInUse", f"Security Group {item['id']} in use.")
        rules = self.world["security_group_rules"]
        for rule in (*rules.where(security_group_id=item["id"]), *rules.where(remote_group_id=item["id"])):
            rules.remove(rule)
        self.remove(item)


def _meaning(rule: Json) -> tuple[object, ...]:
    anywhere = rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0")
    plain = (rule[name] for name in ("direction", "ethertype", "port_range_min", "port_range_max", "remote_group_id"))
    return (
        *plain,
        _PROTOCOL_NUMBERS.get(rule["protocol"], rule["protocol"]),
        None if anywhere else rule["remote_ip_prefix"],
    )


class SecurityGroupRules(NeutronTable):
    path, singular, plural = "security-group-rules", "security_group_rule", "security_group_rules"
    fields: ClassVar[Json] = {
        **dict.fromkeys(("security_group_id", "direction", "protocol", "port_range_min", "port_range_max")),
        **dict.fromkeys(("remote_group_id", "remote_ip_prefix")),
        "description": "",
        "ethertype": "IPv4",
    }
    outputs: ClassVar[Json] = {"tags": []}
    required = ("security_group_id", "direction")
    references: ClassVar[Json] = dict.fromkeys(("security_group_id", "remote_group_id"), "security_groups")
    verbs = ("list", "get", "create", "delete")

    def settle(self, item: Json, before: Json | None) -> None:
        item["protocol"] = None if item["protocol"] is None else str(item["protocol"]).lower()
        low, high, prefix = item["port_range_min"], item["port_range_max"], item["remote_ip_prefix"]
        if item["direction"] not in ("ingress", "egress") or item["ethertype"] not in ("IPv4", "IPv6"):
            raise bad_request("Invalid input for direction or ethertype.")
        if prefix and item["remote_group_id"]:
            raise bad_request("Only remote_ip_prefix or remote_group_id may be provided.")
        if prefix and f"IPv{ipaddress.ip_network(prefix, strict=False).version}" != item["ethertype"]:
            raise bad_request(f"Conflicting value ethertype {item['ethertype']} for CIDR {prefix}")
        if (low, high) != (None, None) and item["protocol"] not in ("icmp", "1", "ipv6-icmp", "58"):
            if _PROTOCOL_NUMBERS.get(item["protocol"], item["protocol"]) not in ("6", "17", "132"):
                raise bad_request(f"Port ranges are not allowed for protocol {item['protocol']}.")
            if not 0 < (low or 0) <= (high or 0) <= 65535:
                raise bad_request("For TCP/UDP protocols, port_range_min must be <= port_range_max, and not 0")
        for other in self.others(item, "security_group_id"):
            if _meaning(other) == _meaning(item):
                raise conflict(
                    "SecurityGroupRuleExists", f"Security group rule already exists. Rule id is {other['id']}."
                )
