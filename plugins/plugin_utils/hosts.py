"""From what was read of a store to hosts, their groups and the way to reach them."""

from __future__ import annotations

import hashlib
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..module_utils._common.data import Json
from .tunnels import Tunnel

_ROLES = {"ControlPlane": "control_plane", "APIServer": "api_server", "Node": "node", "Bastion": "bastion"}


@dataclass(frozen=True)
class Host:
    name: str
    # Without the prefix `kops_`.
    groups: list[str]
    facts: Json
    connection: Json = field(default_factory=dict)


def cluster_hosts(found: Json) -> Iterator[Host]:
    """An unreadable one is listed too, so that a play for the whole fleet fails there rather than skip it."""
    for name, cluster in found["clusters"].items():
        facts = {"cluster": name, "connection": found["connection"], **cluster["variables"]}
        yield Host(name, ["clusters", f"cloud_{facts['cloud']}"], facts)
    for name, error in found["unreadable"].items():
        yield Host(
            name, ["clusters", "unreadable"], {"cluster": name, "connection": found["connection"], "error": error}
        )


def instance_hosts(
    found: Json, from_outside: bool, bastion_user: str | None, tunnel: Tunnel | None = None
) -> Iterator[Host]:
    for cluster_name, cluster in found["clusters"].items():
        shared = {"cluster": cluster_name, "connection": found["connection"], **cluster["variables"]}
        for instance in cluster["instances"]:
            name = f"{instance['instance_name']}.{cluster_name}"
            facts = shared | instance | {"bastion": cluster["bastion"]}
            kinds = {
                "cloud": facts["cloud"],
                "cluster": cluster_name,
                "role": _ROLES.get(instance["role"]),
                "group": instance["instance_group"],
                "zone": instance["zone"],
            }
            groups = ["instances", *(f"{kind}_{value}" for kind, value in kinds.items() if value)]
            if command := tunnel and tunnel.proxy_command(facts, cluster.get("project")):
                connection = _indirect(name, facts, facts["instance_name"], f"ProxyCommand={command}")
            else:
                connection = _ssh(name, facts, from_outside, bastion_user)
            yield Host(name, groups, facts, connection)


def _ssh(name: str, facts: Json, from_outside: bool, bastion_user: str | None) -> Json:
    public, private, bastion = facts["public_ip"], facts["private_ip"], facts["bastion"]
    is_entrance = facts["role"] == "Bastion" and public
    if not (from_outside and bastion and private) or is_entrance:
        return {"ansible_host": (public or private) if from_outside else (private or public)}
    jump = f"{bastion_user or '%r'}@{f'[{bastion}]' if ':' in bastion else bastion}"  # to ssh, %r is the user
    return _indirect(name, facts, private, f"ProxyJump={jump}")


def _indirect(name: str, facts: Json, host: str, way: str) -> Json:
    # Clusters reuse each other's private addresses and machine names. Known by those alone, two machines would share a
    # host key, and even one open connection.
    return {
        "ansible_host": host,
        "ansible_ssh_common_args": shlex.join(["-o", way, "-o", f"HostKeyAlias={name}"]),
        "ansible_control_path": f"%(directory)s/{_digest(name + facts['instance_id'], 12)}-%%r",
    }


def group_names(groups: Iterable[str]) -> dict[str, str]:
    """Valid names for Ansible. Those that would coincide, such as of `a-b` and `a.b`, stay apart."""
    valid = {group: "kops_" + re.sub(r"\W", "_", group, flags=re.ASCII) for group in groups}
    uses = Counter(valid.values())
    return {group: name if uses[name] == 1 else f"{name}_{_digest(group, 6)}" for group, name in valid.items()}


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]
