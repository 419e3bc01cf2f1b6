"""Keys that kOps ignored for their spelling, and that take effect once this collection reads the same file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..._common.data import Json
from ..._plan.risks import Hazard, Risk
from ..._spec.cluster import Cluster, Group
from ..._spec.normalise import as_stored
from .situation import Situation

# What the lists of address ranges open.
_OPENS = {
    "spec.kubernetesApiAccess": "the Kubernetes API",
    "spec.sshAccess": "SSH",
    "spec.nodePortAccess": "the node ports",
}


def ignored_key_risks(situation: Situation) -> Iterator[Risk]:
    stored, after = situation.stored, situation.after
    if stored is None:
        return
    yield from _in_document(stored, after, "")
    for group in after.groups:
        if former := stored.groups_by_name.get(group.name):
            yield from _in_document(former, group, f"InstanceGroup[{group.name}].")


def _in_document(before: Cluster | Group, after: Cluster | Group, prefix: str) -> Iterator[Risk]:
    """kOps stored nothing for such a key, or its default. Any other stored value shows that the key had its effect."""
    for path, key in after.respelled.items():
        defaults = as_stored(before.document() | {"spec": {}})
        old, new, default = (_value_at(each, path) for each in (before.document(), after.document(), defaults))
        if old != new and old in (None, default):
            cause = f"kOps ignores the key {key} because of its spelling, but here it counts as {path}"
            yield Risk(Hazard.IGNORED_KEY_HONOURED, prefix + path, f"{cause}. {_effect(path, new)}")


def _effect(path: str, value: Any) -> str:
    """Text may be a secret, so only address ranges, numbers and switches are shown."""
    if path in _OPENS:
        return f"It opens {_OPENS[path]} to {', '.join(value)}."
    shown = f" to {str(value).lower()}" if isinstance(value, (bool, int)) else ""
    return f"It sets that field{shown}, and the cluster has run without it."


def _value_at(document: Json, path: str) -> Any:
    value: Any = document
    for key, name in re.findall(r"\[([^\]]*)\]|([^.\[]+)", path):
        if isinstance(value, list):
            value = value[int(key)] if key.isdecimal() and int(key) < len(value) else None
        else:
            value = value.get(key or name) if isinstance(value, dict) else None
    return value
