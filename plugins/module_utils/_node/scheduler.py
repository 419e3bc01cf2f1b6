"""kube-scheduler's configuration file."""

from __future__ import annotations

import contextlib
from decimal import Decimal
from typing import Any

from .._common import yaml_text
from .._common.data import Json, merged
from .._common.errors import Problem, Refused
from .._spec.cluster import Cluster

SCHEDULER_CONFIG = "/var/lib/kube-scheduler/config.yaml"
_GROUP, _KIND = "kubescheduler.config.k8s.io", "KubeSchedulerConfiguration"
# Fields of the spec that the scheduler takes only from its file.
_IN_THE_FILE = ("qps", "burst")
_EXPONENTS = {"n": "e-9", "u": "e-6", "m": "e-3", "k": "e3", "M": "e6", "G": "e9"}


def with_parsed_scheduler_file(config: Any) -> Any:
    """In a nodeup configuration, the file is YAML within YAML, so its layout is no difference either."""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        *others, last = config["FileAssets"]
        if last["path"] == SCHEDULER_CONFIG:
            return config | {"FileAssets": [*others, last | {"content": yaml_text.load(last["content"])}]}
    return config


def scheduler_flags(cluster: Cluster) -> Json:
    return {key: value for key, value in cluster.get("kubeScheduler", {}).items() if key not in _IN_THE_FILE}


def scheduler_file(cluster: Cluster) -> Json:
    """As a file asset. The user's own object in the manifest is the base."""
    own = [item for item in cluster.objects if item["kind"] == _KIND and item["apiVersion"].startswith(f"{_GROUP}/")]
    if len(own) > 1:
        raise Refused([Problem(_KIND, "the manifest has several; merge them into one")])
    connection: Json = {"kubeconfig": "/var/lib/kube-scheduler/kubeconfig"}
    if burst := cluster.get("kubeScheduler.burst"):
        connection["burst"] = burst
    if cluster.has("kubeScheduler.qps"):
        connection["qps"] = _number(str(cluster.get("kubeScheduler.qps")))
    base = own[0] if own else {"apiVersion": f"{_GROUP}/v1", "kind": _KIND}
    return {"path": SCHEDULER_CONFIG, "content": yaml_text.dump(merged(base, {"clientConnection": connection}))}


def _number(quantity: str) -> float:
    try:
        value = Decimal(quantity[:-1] + _EXPONENTS.get(quantity[-1], quantity[-1]))
    except ArithmeticError:
        raise Refused([Problem("spec.kubeScheduler.qps", f"{quantity} is no decimal number; use one")]) from None
    return int(value) if value == int(value) else float(value)
