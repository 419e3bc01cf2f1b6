"""A nodeup configuration in outline: enough to say how another one differs, and no value that could be secret."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._common import yaml_text
from .._common.data import Json, dig
from .._model.blueprint import Settings, named
from .._plan.diff import Path
from .scheduler import with_parsed_scheduler_file

LABELS, TAINTS = "nodeLabels", "taints"
_DIGEST = "NodeupConfigHash"
# A NoExecute taint would evict a whole group's pods at once, and heeds no disruption budget.
_HARMLESS_EFFECTS = (":NoSchedule", ":PreferNoSchedule")
# nodeup loads a kernel module for these at each boot (loadKernelModules in upup/pkg/fi/nodeup/command.go).
_NETWORKS_WITH_MODULE = ("flannel", "kindnet", "kubeRouter")


@dataclass(frozen=True)
class Outline:
    # As a boot script names it.
    digest: str
    # A short digest of each field that only a new instance can take up.
    fields: Mapping[str, str]
    # The node's labels, and its taints by `key:effect`.
    settings: Settings
    # What would be missing after a reboot, as nodeup refuses a configuration whose digest has changed.
    # It is empty if nothing would: systemd starts the kubelet and containerd without nodeup.
    needs_nodeup_for: str = ""

    def boot_differences(self, other: Outline) -> list[str]:
        names = self.fields.keys() | other.fields.keys()
        return sorted(name for name in names if self.fields.get(name) != other.fields.get(name))


def outline_of(data: bytes) -> Outline | None:
    """None if the file is damaged."""
    try:
        config = dict(with_parsed_scheduler_file(yaml_text.load(data)))
        kubelet = dict(config.get("KubeletConfig") or {})
        labels, taints = kubelet.pop(LABELS, None) or {}, kubelet.pop(TAINTS, None) or []
        harmless = [taint for taint in taints if taint.endswith(_HARMLESS_EFFECTS)]
        config["KubeletConfig"] = kubelet | {TAINTS: sorted(set(taints).difference(harmless))}
        settings = named(LABELS, labels) | named(TAINTS, dict(map(_name_and_value, harmless)))
        digest = base64.b64encode(hashlib.sha256(data).digest()).decode()
        return Outline(digest, dict(_field_digests(config)), settings, _lost_at_reboot(config))
    except (ValueError, TypeError, AttributeError):
        return None


def _name_and_value(taint: str) -> tuple[str, str]:
    pair, _colon, effect = taint.rpartition(":")
    key, _equals, value = pair.partition("=")
    return f"{key}:{effect}", value


def _field_digests(config: Json) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        for path, part in (named(name, value) if value and isinstance(value, dict) else {name: value}).items():
            yield path, hashlib.sha256(json.dumps(part, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _lost_at_reboot(config: Json) -> str:
    if config.get("VolumeMounts"):
        return "mount its volumes"
    has_module = any(dig(config, f"Networking.{name}") is not None for name in _NETWORKS_WITH_MODULE)
    return "load its network's kernel module" if has_module or config.get("UsesKubenet") else ""


def split_config_digest(boot_facts: Json) -> tuple[str, Json]:
    """Parts the meaning of a boot script into the digest that it insists on, and all the rest."""
    if not isinstance(boot_facts.get("kube_env"), dict):
        return "", boot_facts
    others = dict(boot_facts["kube_env"])
    return others.pop(_DIGEST, ""), boot_facts | {"kube_env": others}


def may_spare_instances(path: Path) -> bool:
    """For a difference in a configuration's file, or in a template that holds its digest."""
    steps: tuple[Any, ...] = path[1:3]
    return path[-1] == _DIGEST or steps in (("KubeletConfig", LABELS), ("KubeletConfig", TAINTS))
