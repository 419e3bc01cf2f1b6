"""The AWS IAM authenticator, which lets IAM identities sign in to the API."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._common.log import log
from ..._model.context import Context
from ..._spec.labels import API_SERVER_LABEL
from .. import crds
from ..addon import Addon
from ..builders.containers import (
    capabilities,
    config_volume,
    container,
    host_volume,
    http_probe,
    mount,
)
from ..builders.objects import flags, kube_object
from ..builders.rbac import READ, cluster_access, rule, service_account
from ..builders.spec import selinux_context
from ..builders.workloads import (
    CONTROL_PLANE,
    MASTER,
    NODE_CRITICAL,
    UNINITIALIZED,
    daemon_set,
    pod,
    rolling_update,
    tolerate,
)
from .pods import CRITICAL_ONLY, sized

_ADDON, _ID = "authentication.aws", "k8s-1.12"
_NAME = "aws-iam-authenticator"
_APP = {"k8s-app": _NAME}
_API = "iamauthenticator.k8s.aws"


def addon(context: Context) -> Addon:
    return Addon(_ADDON, _ID, _objects(context), {"role.kubernetes.io/authentication": "1"})


def _objects(context: Context) -> Iterator[Json]:
    options, release = context.cluster.get("authentication.aws"), context.cluster.release
    if options and not release.configures_iam_authenticator:
        log.warning("kOps %s drops all that spec.authentication.aws sets. Raise kops_version.", release.version)
        options = {}
    rules = [
        rule("iamidentitymappings", READ, _API),
        rule("iamidentitymappings/status", "patch update", _API),
        rule("events", "create update patch"),
        rule("configmaps", "list watch"),
        rule("configmaps", "get", names="aws-auth"),
    ]
    seccomp = {"seccomp.security.alpha.kubernetes.io/pod": "runtime/default"}
    yield from crds.definitions(context, _ADDON, _ID)
    yield service_account(_NAME)
    yield from cluster_access(_NAME, _NAME, rules)
    yield daemon_set(
        _NAME, _APP, _pod(context, options), labels=_APP, annotations=seccomp, updateStrategy=rolling_update()
    )
    if "CRD" in options.get("backendMode", ""):
        for index, mapping in enumerate(options.get("identityMappings", ())):
            spec = {field: mapping.get(field) for field in ("arn", "username", "groups")}
            name = f"iam-identity-mapping-{index}"
            yield kube_object(f"{_API}/v1alpha1", "IAMIdentityMapping", name, labels=_APP, spec=spec)


def _pod(context: Context, options: Json) -> Json:
    cluster = context.cluster
    reads_file = "MountedFile" in (options.get("backendMode") or "MountedFile")
    settings = {
        "config": f"/etc/{_NAME}/config.yaml" if reads_file else None,
        # The file names the cluster too.
        "cluster-id": options.get("clusterID") or (None if reads_file else cluster.name),
        "state-dir": f"/var/{_NAME}",
        "kubeconfig-pregenerated": True,
        "backend-mode": options.get("backendMode") or None,
    }
    return pod(
        container(
            _NAME,
            options.get("image") or cluster.release.images["iam-authenticator"],
            args=["server", *flags(settings)],
            securityContext={
                "allowPrivilegeEscalation": False,
                "capabilities": capabilities(drop="ALL"),
                "runAsUser": 10000,
                "runAsGroup": 10000,
            },
            resources=sized(options, cpuRequest="10m", memoryRequest="20Mi", cpuLimit=None, memoryLimit="20Mi"),
            livenessProbe=http_probe("/healthz", 21362, host="127.0.0.1", scheme="HTTPS"),
            volumeMounts=[
                mount("config", f"/etc/{_NAME}/") if reads_file else None,
                mount("state", f"/var/{_NAME}/"),
                mount("output", f"/etc/kubernetes/{_NAME}/"),
            ],
        ),
        serviceAccountName=_NAME,
        hostNetwork=True,
        nodeSelector={API_SERVER_LABEL if context.flags.enabled("APIServerNodes") else CONTROL_PLANE: ""},
        priorityClassName=NODE_CRITICAL,
        securityContext=selinux_context(cluster),
        tolerations=[
            *(tolerate(key, "NoSchedule", None) for key in (MASTER, CONTROL_PLANE, API_SERVER_LABEL)),
            tolerate(UNINITIALIZED),
            tolerate(CRITICAL_ONLY),
        ],
        volumes=[
            config_volume("config", _NAME) if reads_file else None,
            *(host_volume(name, f"/srv/kubernetes/{_NAME}/") for name in ("output", "state")),
        ],
    )
