"""The pods that the control plane's kubelets run from files in the state store, apart from etcd's."""

from __future__ import annotations

from dataclasses import replace

from .._common.data import Json, without_none
from .._model.context import Context
from .._plan.resource import Resource
from .._store.files import stored_file
from .._store.formats import YAML
from .environment import concealed, container_env, system_variables

CHANNELS = "manifests/channels/kops-channels.yaml"
HEALTH_CHECK = "kube-apiserver-healthcheck"
HEALTH_CHECK_PATH = f"manifests/static/{HEALTH_CHECK}.yaml"
_MANIFEST = replace(YAML, meaning=concealed)


def kops_image(context: Context, name: str) -> str:
    return context.assets.image(f"registry.k8s.io/kops/{name}:{context.cluster.kops_version}")


def host_volume(name: str, path: str, kind: str) -> Json:
    return {"name": name, "hostPath": {"path": path, "type": kind}}


def mount(name: str, path: str, read_only: bool = False) -> Json:
    return without_none({"name": name, "mountPath": path, "readOnly": read_only or None})


def system_pod(name: str, priority_class: str, spec: Json, annotations: Json | None = None) -> Json:
    metadata = {"name": name, "namespace": "kube-system", "labels": {"k8s-app": name}, "annotations": annotations}
    critical = {
        "hostNetwork": True,
        "priorityClassName": priority_class,
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
    }
    return {"metadata": without_none(metadata), "spec": critical | spec}


def pod_file(location: str, pod: Json) -> Resource:
    return stored_file(location, {"apiVersion": "v1", "kind": "Pod", "metadata": {}, "status": {}} | pod, _MANIFEST)


def _probe(port: int, path: str, **timing: int) -> Json:
    return {"httpGet": {"host": "127.0.0.1", "port": port, "path": path}, **timing}


def health_check(context: Context) -> Resource:
    """A sidecar that lets probes reach an API server that admits no anonymous request."""
    volume = "healthcheck-secrets"
    container = {
        "name": "healthcheck",
        "image": kops_image(context, HEALTH_CHECK),
        "args": ["--ca-cert=/secrets/ca.crt", "--client-cert=/secrets/client.crt", "--client-key=/secrets/client.key"],
        "livenessProbe": _probe(3990, f"/.{HEALTH_CHECK}/healthz", initialDelaySeconds=5, timeoutSeconds=5),
        "resources": {},
        "securityContext": {"runAsNonRoot": True, "runAsUser": 10012},
        "volumeMounts": [mount(volume, "/secrets", read_only=True)],
    }
    volumes = [host_volume(volume, f"/etc/kubernetes/{HEALTH_CHECK}/secrets", "Directory")]
    return pod_file(HEALTH_CHECK_PATH, {"spec": {"containers": [container], "volumes": volumes}})


def channels(context: Context) -> Resource:
    """Applies the add-ons from the state store, once a minute."""
    cluster, kubeconfig = context.cluster, "/var/lib/kops/kubeconfig"
    sources = [f"{cluster.config_base}/addons/bootstrap-channel.yaml"]
    sources += [addon.get("manifest", "") for addon in cluster.get("addons", ())]
    container = {
        "name": "kops-channels",
        "image": kops_image(context, "channels"),
        "args": ["apply", "channel", "--v=4", "--yes", "--interval=1m0s", "--node-name=$(NODE_NAME)", *sources],
        "env": [
            {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            *container_env({"KUBECONFIG": kubeconfig, "HOME": "/tmp"} | system_variables(context)),
        ],
        "readinessProbe": _probe(3986, "/readyz", initialDelaySeconds=30, periodSeconds=10, failureThreshold=2),
        "resources": {"requests": {"cpu": "50m", "memory": "50Mi"}},
        "securityContext": {"runAsNonRoot": True, "runAsUser": 10013},
        "volumeMounts": [mount("kubeconfig", kubeconfig, read_only=True)],
    }
    volumes = [host_volume("kubeconfig", kubeconfig, "File")]
    spec = {"containers": [container], "volumes": volumes, "dnsPolicy": "Default"}
    return pod_file(CHANNELS, system_pod("kops-channels", "system-node-critical", spec))
