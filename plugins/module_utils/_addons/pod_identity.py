"""Giving a pod its service account's IAM role."""

from __future__ import annotations

from typing import Any

from .._common.data import Json
from .._model.aws_names import service_account_role_arn
from .._model.context import Context
from .._spec.schema.units import canonical_quantity
from .builders.containers import mount, timing, variables

_VOLUME = "token-amazonaws-com"
_FOLDER = "/var/run/secrets/amazonaws.com/"
_READERS_GROUP = 10001
# Fields of a pod for which false, zero and "" mean the same as unset.
_ZERO_IS_UNSET = frozenset(
    ("hostIPC", "hostNetwork", "hostPID", "hostPort", "nodeSelector", "priorityClassName", "readOnly", "value")
).union(timing(0, 0, 0, 0, 0))


def with_role(context: Context, pod_spec: Json, account: str) -> Json:
    """The pod gets a token, which the AWS SDKs exchange for the role."""
    token = {"audience": "amazonaws.com", "expirationSeconds": 86400, "path": "token"}
    volume = {"name": _VOLUME, "projected": {"defaultMode": 0o644, "sources": [{"serviceAccountToken": token}]}}
    env = {"AWS_ROLE_ARN": service_account_role_arn(context, account), "AWS_WEB_IDENTITY_TOKEN_FILE": f"{_FOLDER}token"}
    spec: Json = _as_kops_writes(pod_spec)
    spec.setdefault("volumes", []).append(volume)
    spec.setdefault("securityContext", {}).setdefault("fsGroup", _READERS_GROUP)
    for item in spec["containers"]:
        item.setdefault("volumeMounts", []).append(mount(_VOLUME, _FOLDER, True))
        item.setdefault("env", []).extend(variables(env))
    return spec


def _as_kops_writes(value: Any, key: str = "") -> Any:
    """A copy with the changes that kOps makes in passing, by reading the pod into Kubernetes's types."""
    if isinstance(value, list):
        return [_as_kops_writes(item, key) for item in value]
    if not isinstance(value, dict):
        return value
    if key in ("requests", "limits"):
        return {name: canonical_quantity(str(amount)) for name, amount in value.items()}
    always: Json = (
        {"resources": {}}
        if key in ("containers", "initContainers")
        else {"divisor": "0"}
        if key == "resourceFieldRef"
        else {}
    )
    return always | {
        name: _as_kops_writes(item, name)
        for name, item in value.items()
        if item or not (item is None or item == [] or name in _ZERO_IS_UNSET)
    }
