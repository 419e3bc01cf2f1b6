"""The controller of volume snapshots, and the webhook that checks them."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from .. import crds
from ..addon import Addon
from ..builders.containers import container, mount, port, secret_volume
from ..builders.objects import SYSTEM, certificate, kube_object, service, service_port
from ..builders.rbac import READ, account_subject, cluster_access, namespace_access, rule, service_account
from ..builders.workloads import deployment, pod, rolling_update, spread_out
from .extensions import intercept, trusting, webhook, webhooks

_NAME = "snapshot-controller"
_ADDON, _ID = f"{_NAME}.addons.k8s.io", "k8s-1.20"
_API = "snapshot.storage.k8s.io"


def addon(context: Context) -> Addon:
    return Addon(_ADDON, _ID, _objects(context), needs_pki=True)


def _objects(context: Context) -> Iterator[Json]:
    yield from crds.definitions(context, _ADDON, _ID)
    images = context.cluster.release.images["snapshots"]
    yield from _controller(images)
    yield from _validation(images, context.cluster.name)
    if context.cluster.get("snapshotController.installDefaultClass"):
        yield kube_object(
            f"{_API}/v1",
            "VolumeSnapshotClass",
            "csi-hostpath-snapclass",
            annotations={"snapshot.storage.kubernetes.io/is-default-class": "true"},
            driver="ebs.csi.aws.com",
            deletionPolicy="Delete",
        )


def _controller(images: str) -> Iterator[Json]:
    app = {"app": _NAME}
    rules = [
        rule("persistentvolumes", READ),
        rule("persistentvolumeclaims", f"{READ} update"),
        rule("events", "list watch create update patch"),
        rule("volumesnapshotclasses", READ, _API),
        rule("volumesnapshotcontents", f"create {READ} delete patch", _API),
        rule("volumesnapshotcontents/status", "patch", _API),
        rule("volumesnapshots", f"{READ} update patch", _API),
        rule("volumesnapshots/status", "update patch", _API),
    ]
    leases = rule("leases", "get watch list delete update create", "coordination.k8s.io")
    template = pod(
        container(
            _NAME, images.format(_NAME), imagePullPolicy="IfNotPresent", args=["--v=5", "--leader-election=true"]
        ),
        topologySpreadConstraints=spread_out(app),
        serviceAccountName=_NAME,
    )
    yield service_account(_NAME)
    yield from cluster_access(f"{_NAME}-runner", _NAME, rules, f"{_NAME}-role")
    yield from namespace_access(f"{_NAME}-leaderelection", account_subject(_NAME, None), [leases])
    yield deployment(_NAME, app, template, replicas=2, minReadySeconds=15, strategy=rolling_update(1, 0))


def _validation(images: str, cluster_name: str) -> Iterator[Json]:
    name = "snapshot-validation"
    app, server, secret = {"app": name}, f"{name}-service", f"{name}-secret"
    volume, folder = f"{name}-webhook-certs", f"/etc/{name}-webhook/certs"
    template = pod(
        container(
            name,
            images.format(f"{name}-webhook"),
            imagePullPolicy="IfNotPresent",
            args=[f"--tls-cert-file={folder}/tls.crt", f"--tls-private-key-file={folder}/tls.key"],
            ports=[port(None, 443, None)],
            volumeMounts=[mount(volume, folder, True)],
        ),
        topologySpreadConstraints=spread_out(app),
        volumes=[secret_volume(volume, secret)],
        serviceAccountName=_NAME,
    )
    host, hook_name, versions = f"{server}.{SYSTEM}.svc", f"validation-webhook.{_API}", "v1 v1beta1"
    writes = intercept("CREATE UPDATE", "volumesnapshots volumesnapshotcontents", _API, versions, scope="*")
    hook = webhook(
        hook_name, server, "/volumesnapshot", writes, reviews=versions, on_failure="Ignore", timeoutSeconds=2
    )
    yield deployment(f"{name}-deployment", app, template, labels=app, replicas=2)
    yield service(server, app, [service_port(None, 443, 443, "TCP")])
    yield certificate(server, _ADDON, {"dnsNames": [host, f"{host}.{cluster_name}"], "secretName": secret})
    yield webhooks("Validating", hook_name, trusting(server), hook)
