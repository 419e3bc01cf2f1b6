"""Containers, with their variables, ports, probes and volumes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._common.data import Json
from ..._spec.cluster import Cluster
from .objects import fields, text


def container(name: str, image: str, *, env: Mapping[str, Any] | None = None, **rest: Any) -> Json:
    """`env` maps names to plain values, or to what `from_field` and its like give."""
    return fields(name=name, image=image, env=None if env is None else variables(env), **rest)


def variables(env: Mapping[str, Any]) -> list[Json]:
    return [
        {"name": name, "valueFrom": value} if isinstance(value, dict) else {"name": name, "value": text(value)}
        for name, value in env.items()
        if value is not None
    ]


def from_field(path: str, api_version: str | None = None) -> Json:
    return {"fieldRef": fields(apiVersion=api_version, fieldPath=path)}


def from_resource(resource: str, **rest: Any) -> Json:
    return {"resourceFieldRef": fields(resource=resource, **rest)}


def from_config_map(name: str, key: str, optional: bool | None = None) -> Json:
    return {"configMapKeyRef": fields(name=name, key=key, optional=optional)}


def from_secret(name: str, key: str, optional: bool | None = None) -> Json:
    return {"secretKeyRef": fields(name=name, key=key, optional=optional)}


def resources(
    cpu: Any = None, memory: Any = None, *, cpu_limit: Any = None, memory_limit: Any = None, as_numbers: bool = True
) -> Json:
    """Most of kOps's add-ons hold a quantity without a suffix as a number."""

    def amounts(**given: Any) -> Json | None:
        whole = {name: int(amount) for name, amount in given.items() if as_numbers and str(amount).isdigit()}
        return fields(**given) | whole or None

    return fields(requests=amounts(cpu=cpu, memory=memory), limits=amounts(cpu=cpu_limit, memory=memory_limit))


def port(name: str | None, number: int, protocol: str | None = "TCP", **rest: Any) -> Json:
    return fields(name=name, containerPort=number, protocol=protocol, **rest)


def timing(
    delay: int | None = None,
    period: int | None = None,
    timeout: int | None = None,
    failures: int | None = None,
    successes: int | None = None,
) -> Json:
    return fields(
        initialDelaySeconds=delay,
        periodSeconds=period,
        timeoutSeconds=timeout,
        failureThreshold=failures,
        successThreshold=successes,
    )


def http_probe(
    path: str,
    on_port: int | str,
    *,
    host: str | None = None,
    scheme: str | None = None,
    headers: list[Json] | None = None,
    **times: int | None,
) -> Json:
    """`times` are the arguments of `timing`."""
    return {
        "httpGet": fields(path=path, port=on_port, host=host, scheme=scheme, httpHeaders=headers),
        **timing(**times),
    }


def exec_probe(*command: str, **times: int | None) -> Json:
    """Without `times`, it is also a lifecycle hook."""
    return {"exec": {"command": list(command)}, **timing(**times)}


def capabilities(add: str = "", drop: str = "") -> Json:
    return fields(add=add.split() or None, drop=drop.split() or None)


def selinux_options(cluster: Cluster) -> Json | None:
    """What lets a container use the host's files, if containerd enforces SELinux."""
    return {"type": "spc_t", "level": "s0"} if cluster.get("containerd.selinuxEnabled") else None


def mount(name: str, path: str, read_only: bool | None = None, **rest: Any) -> Json:
    return fields(name=name, mountPath=path, readOnly=read_only, **rest)


def host_volume(name: str, path: str, kind: str | None = None) -> Json:
    return {"name": name, "hostPath": fields(path=path, type=kind)}


def config_volume(name: str, config_map: str, **rest: Any) -> Json:
    return {"name": name, "configMap": fields(name=config_map, **rest)}


def secret_volume(name: str, secret: str, **rest: Any) -> Json:
    return {"name": name, "secret": fields(secretName=secret, **rest)}


def empty_volume(name: str, **rest: Any) -> Json:
    return {"name": name, "emptyDir": fields(**rest)}


def scrape(metrics_port: int) -> Json:
    """The annotations that Prometheus looks for."""
    return {"prometheus.io/port": str(metrics_port), "prometheus.io/scrape": "true"}
