"""Kubernetes objects as plain data.

In all builders, a keyword in camelCase is the Kubernetes field of that name. A field or list item that is None is left
out, so `x if wanted else None` makes it optional. `NULL` writes a real null.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._common.data import Json

SYSTEM = "kube-system"
NULL: Any = object()

Labels = Mapping[str, str]


def _without_none(value: Any) -> Any:
    return [item for item in value if item is not None] if isinstance(value, list) else value


def fields(**given: Any) -> Json:
    return {name: None if value is NULL else _without_none(value) for name, value in given.items() if value is not None}


def text(value: Any) -> str:
    """A value as Go prints it."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def flags(options: Mapping[str, Any], dashes: str = "--") -> list[str]:
    """`--name=value` for each option that is not None."""
    return [f"{dashes}{name}={text(value)}" for name, value in options.items() if value is not None]


def metadata(labels: Labels | None = None, annotations: Labels | None = None, **identity: str | None) -> Json:
    return fields(**identity, labels=dict(labels or {}) or None, annotations=dict(annotations or {}) or None)


def kube_object(
    api_version: str,
    kind: str,
    name: str,
    /,
    *,
    namespace: str | None = None,
    labels: Labels | None = None,
    annotations: Labels | None = None,
    **body: Any,
) -> Json:
    """The builders of single kinds pass `namespace`, `labels` and `annotations` on to this one."""
    meta = metadata(labels, annotations, name=name, namespace=namespace)
    return fields(apiVersion=api_version, kind=kind, metadata=meta, **body)


def namespaced(api_version: str, kind: str, name: str, /, namespace: str | None = SYSTEM, **rest: Any) -> Json:
    return kube_object(api_version, kind, name, namespace=namespace, **rest)


def labelled(labels: Labels, objects: Iterable[Json | None]) -> list[Json]:
    """Give all the objects these labels, below their own."""
    return [
        {**item, "metadata": {**item["metadata"], "labels": {**labels, **item["metadata"].get("labels", {})}}}
        for item in objects
        if item
    ]


def matching(labels: Labels) -> Json:
    return {"matchLabels": dict(labels)}


def config_map(name: str, data: Mapping[str, Any], **rest: Any) -> Json:
    """Booleans and numbers become text."""
    content = {
        key: text(value) if isinstance(value, int) else value for key, value in data.items() if value is not None
    }
    return namespaced("v1", "ConfigMap", name, data=content, **rest)


def service_port(name: str | None, port: int, target: int | str | None = None, protocol: str | None = None) -> Json:
    return fields(name=name, port=port, targetPort=target, protocol=protocol)


def service(name: str, selector: Labels, ports: list[Json], spec: Json | None = None, **rest: Any) -> Json:
    return namespaced("v1", "Service", name, spec=fields(selector=dict(selector), ports=ports, **(spec or {})), **rest)


def disruption_budget(name: str, selector: Labels, max_unavailable: int | str = 1, **rest: Any) -> Json:
    spec = {"selector": matching(selector), "maxUnavailable": max_unavailable}
    return namespaced("policy/v1", "PodDisruptionBudget", name, spec=spec, **rest)


def certificate(name: str, issuer: str, spec: Json, **rest: Any) -> Json:
    """Signed by cert-manager. An add-on that `needs_pki` has an issuer of its own name."""
    issued = {"issuerRef": {"kind": "Issuer", "name": issuer}, **spec}
    return namespaced("cert-manager.io/v1", "Certificate", name, spec=issued, **rest)


def storage_class(name: str, provisioner: str, **rest: Any) -> Json:
    return kube_object("storage.k8s.io/v1", "StorageClass", name, provisioner=provisioner, **rest)


def csi_driver(name: str, **spec: Any) -> Json:
    return kube_object("storage.k8s.io/v1", "CSIDriver", name, spec=fields(**spec))
