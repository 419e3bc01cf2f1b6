"""Removing API servers that are gone from the Service `kubernetes`.

etcd-manager restores their leases without a time to live, so the addresses would stay for ever. kOps's
docs/operations/etcd_backup_restore_encryption.md says to delete all leases, as servers that run renew theirs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..._common import yaml_text
from ..._common.concurrency import TimedOut, wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError
from ..._common.log import log
from ..._kube.client import resource_path
from ..._kube.objects import is_ready, labels_of, name_of
from ..._model.fleet import Instance
from ..._node.etcd import manifest_path
from ..._roll.survey import SYSTEM_NAMESPACE, Survey
from ..access import Access

_ENDPOINTS = resource_path("v1", "endpoints", "default", "kubernetes")
_ETCDCTL = "/usr/local/bin/etcdctl"
_POD_NAME = "kopsible-drop-stale-endpoints"
_POD = resource_path("v1", "pods", SYSTEM_NAMESPACE, _POD_NAME)


def etcd_host(survey: Survey) -> Instance | None:
    """One whose node and whose member of `main` are ready."""
    for pod in (each for each in survey.pods if labels_of(each).get("k8s-app") == "etcd-manager-main"):
        host = survey.host_of(pod)
        if host and (node := survey.node_of.get(host.id)) and is_ready(node) and is_ready(pod):
            return host
    return None


def drop_stale_endpoints(
    access: Access, survey: Survey, groups: Collection[str], guard: Callable[[], None], timeout: float
) -> None:
    """`groups` run API servers, and the survey shows an `etcd_host`."""
    client = access.client
    servers = [instance for instance in survey.instances.values() if instance.group in groups]
    nodes = (survey.node_of.get(instance.id) for instance in servers)
    live = {each.private_ip for each in servers}
    live |= {entry["address"] for node in nodes for entry in dig(node, "status.addresses", ())}

    def stale() -> list[str]:
        subsets = dig(client.get(_ENDPOINTS), "subsets", ())
        return sorted({entry["ip"] for subset in subsets for entry in subset.get("addresses", ())} - live)

    def remove_pod() -> None:
        if client.get(_POD):
            guard()
            client.send("DELETE", _POD, query={"gracePeriodSeconds": 0})

    remove_pod()
    if not (addresses := stale()) or (host := etcd_host(survey)) is None:
        return
    log.info("removing the API's stale addresses %s", ", ".join(addresses))
    guard()
    client.apply(_POD, _pod(survey.node_of[host.id], _etcd_image(access, host.group)))
    try:
        wait_until(lambda: not stale(), "the API's stale addresses to go", timeout)
    except TimedOut:
        raise KopsError(
            f"etcd is restored, but the Service kubernetes still lists {', '.join(stale())}. See why the pod "
            f"{SYSTEM_NAMESPACE}/{_POD_NAME} has not removed them, and run the task again."
        ) from None
    remove_pod()


def _etcd_image(access: Access, group: str) -> str:
    """The newest that the node has pulled for etcd-manager, from whichever registry the cluster uses."""
    path = manifest_path("main", group)
    manager = yaml_text.load(access.home.read(path) or b"")
    mounted = [dig(volume, "image.reference") for volume in dig(manager, "spec.volumes", ())]
    steps = dig(manager, "spec.initContainers", ())
    copied = [step["image"] for step in steps if f"--src={_ETCDCTL}" in step.get("args", ())]
    if images := list(filter(None, [*mounted, *copied])):
        return str(images[-1])
    cause = f"{access.home.url(path)} names no image of etcd to remove stale addresses with"
    raise KopsError(f"etcd is restored, but {cause}. Run kops_cluster, and then this task again.")


def _pod(node: Json, image: str) -> Json:
    """It signs in to etcd as the node's API server does (nodeup/pkg/model/kube_apiserver.go in kOps)."""
    is_read_only = "Container-Optimized OS" in dig(node, "status.nodeInfo.osImage", "")
    folder = f"{'/etc' * is_read_only}/srv/kubernetes/kube-apiserver"
    files = {"cacert": "etcd-ca.crt", "cert": "etcd-client.crt", "key": "etcd-client.key"}
    login = [f"--{flag}=/pki/{file}" for flag, file in files.items()]
    container = {
        "name": "etcdctl",
        "image": image,
        "command": [_ETCDCTL],
        "args": ["--endpoints=https://127.0.0.1:4001", *login, "del", "--prefix", "/registry/masterleases/"],
        "securityContext": {"runAsUser": 0, "seLinuxOptions": {"type": "spc_t"}},
        "volumeMounts": [{"name": flag, "mountPath": f"/pki/{file}", "readOnly": True} for flag, file in files.items()],
    }
    spec = {
        "nodeName": name_of(node),
        "hostNetwork": True,
        "automountServiceAccountToken": False,
        "restartPolicy": "OnFailure",
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": flag, "hostPath": {"path": f"{folder}/{file}"}} for flag, file in files.items()],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": _POD_NAME}, "spec": spec}
