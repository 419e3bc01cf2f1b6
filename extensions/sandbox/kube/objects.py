"""The Kubernetes objects that a kubelet and the cloud controller would report."""

from __future__ import annotations

import hashlib
import time

from ..cloud import Machine
from .boot import Json
from .endpoints import deletes_leases

MIRROR = "kubernetes.io/config.mirror"
# A pod with this annotation runs, but never becomes ready.
UNHEALTHY = "sandbox.kopsible.io/unhealthy"
_CAPACITY = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "110"}
_SIGNALS = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _conditions(states: dict[str, bool]) -> list[Json]:
    return [{"type": kind, "status": str(state), "lastTransitionTime": _now()} for kind, state in states.items()]


def _taint(text: str) -> Json:
    pair, _colon, effect = text.rpartition(":")
    key, _equals, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def node(machine: Machine, config: Json) -> Json:
    kubelet = config.get("KubeletConfig") or {}
    labels = {
        "kubernetes.io/hostname": machine.node_name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        **machine.labels,
        **(kubelet.get("nodeLabels") or {}),
    }
    addresses = {
        "InternalIP": machine.private_address,
        "ExternalIP": machine.public_address,
        "Hostname": machine.node_name,
    }
    return {
        "metadata": {"name": machine.node_name, "labels": labels},
        "spec": {"providerID": machine.provider_id, "taints": [_taint(text) for text in kubelet.get("taints") or ()]},
        "status": {
            "addresses": [{"type": kind, "address": address} for kind, address in addresses.items() if address],
            "capacity": _CAPACITY,
            "allocatable": _CAPACITY,
            "conditions": _conditions({**dict.fromkeys(_SIGNALS, False), "Ready": True}),
            "nodeInfo": {
                "kubeletVersion": "v" + config["KubernetesVersion"].removeprefix("v"),
                "operatingSystem": "linux",
                "architecture": labels["kubernetes.io/arch"],
            },
        },
    }


def built_in_pods(config: Json) -> list[Json]:
    """The static pods that nodeup writes itself, as opposed to those whose manifests are in the state store."""
    settings = {**config, **(config.get("APIServerConfig") or {}), **(config.get("ControlPlaneConfig") or {})}
    programs = {
        "kube-apiserver": "KubeAPIServer",
        "kube-controller-manager": "KubeControllerManager",
        "kube-scheduler": "KubeScheduler",
        "kube-proxy": "KubeProxy",
    }
    return [
        {
            "metadata": {"name": name, "labels": {"k8s-app": name}},
            "spec": {
                "priorityClassName": "system-node-critical" if name == "kube-proxy" else "system-cluster-critical",
                "containers": [{"name": name, "image": settings[key].get("image") or name}],
            },
        }
        for name, key in programs.items()
        if settings.get(key) and settings[key].get("enabled") is not False
    ]


def mirror_pod(static: Json, owner: Json, healthy: bool) -> Json:
    metadata, spec, node_name = static["metadata"], static["spec"], owner["metadata"]["name"]
    digest = hashlib.sha256(repr(static).encode()).hexdigest()[:32]
    annotations = {MIRROR: digest, "kubernetes.io/config.hash": digest, "kubernetes.io/config.source": "file"}
    reference = {"apiVersion": "v1", "kind": "Node", "name": node_name, "uid": owner["metadata"]["uid"]}
    return {
        "metadata": {
            "name": f"{metadata['name']}-{node_name}",
            "labels": metadata.get("labels", {}),
            "annotations": annotations if healthy else {**annotations, UNHEALTHY: "true"},
            "ownerReferences": [{**reference, "controller": True}],
        },
        "spec": {
            "nodeName": node_name,
            "hostNetwork": True,
            "priorityClassName": spec.get("priorityClassName"),
            "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": item["name"], "image": item["image"]} for item in spec["containers"]],
        },
    }


def wanted_state(pod: Json) -> tuple[str, bool]:
    """The phase, and whether the pod is ready."""
    if any(owner["kind"] == "Job" for owner in pod["metadata"].get("ownerReferences", ())) or deletes_leases(pod):
        return "Succeeded", False
    return "Running", UNHEALTHY not in pod["metadata"].get("annotations", {})


def reported_state(pod: Json) -> tuple[str, bool]:
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", ())}
    return pod["status"]["phase"], conditions.get("Ready") == "True"


def pod_status(pod: Json, host_address: str, pod_address: str) -> Json:
    phase, ready = wanted_state(pod)
    running = {"running": {"startedAt": _now()}}
    ended = {"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": _now()}}
    state = {"ready": ready, "restartCount": 0, "state": running if phase == "Running" else ended}
    return {
        "phase": phase,
        "hostIP": host_address,
        "podIP": pod["status"].get("podIP") or (host_address if pod["spec"].get("hostNetwork") else pod_address),
        "startTime": pod["status"].get("startTime") or _now(),
        "conditions": _conditions(
            {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
        ),
        "containerStatuses": [{"name": c["name"], "image": c["image"], **state} for c in pod["spec"]["containers"]],
    }
