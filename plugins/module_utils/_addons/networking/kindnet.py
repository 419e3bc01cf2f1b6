"""kindnet."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json
from ..._model.context import Context
from .. import crds
from ..addon import NETWORKING, Addon
from ..builders.containers import container, from_field, host_volume, mount, resources
from ..builders.objects import flags
from ..builders.rbac import cluster_access, rule, service_account
from ..builders.workloads import daemon_set, pod, tolerate

_ADDON, _ID = "networking.kindnet", "k8s-1.32"
_NAME = "kindnet"
_ADMIN_POLICIES = ("adminNetworkPolicies", "baselineAdminNetworkPolicies")


def addon(context: Context) -> Addon:
    return Addon(_ADDON, _ID, _objects(context), NETWORKING, needs_rolling_update="all")


def _objects(context: Context) -> Iterator[Json]:
    options = context.cluster.get("networking.kindnet")
    # As in kOps, a field that is set to false still brings its definition and its permission.
    policies = [field for field in _ADMIN_POLICIES if field in options]
    for field in policies:
        yield from crds.definitions(context, _ADDON, _ID, field)
    rules = [
        rule("nodes", "list watch patch"),
        rule("nodes/proxy nodes/configz", "get"),
        rule("configmaps", "get"),
        rule("pods namespaces", "list watch"),
        rule("networkpolicies", "list watch", "networking.k8s.io"),
        rule(" ".join(policies).lower(), "list watch", "policy.networking.k8s.io") if policies else None,
    ]
    yield service_account(_NAME)
    yield from cluster_access(_NAME, _NAME, rules)
    yield _daemon_set(options)


def _command(options: Json) -> list[str]:
    masquerade = options.get("masquerade", {})
    general = {
        "hostname-override": "$(NODE_NAME)",
        "v": options.get("logLevel"),
        "network-policy": options.get("networkPolicies"),
    }
    routing = {
        "dns-caching": options.get("dnsCaching", True),
        "nat64": options.get("nat64", False),
        "fastpath-threshold": options.get("fastPathThreshold"),
        "masquerading": masquerade.get("enabled", True),
        "no-masquerade-cidr": ",".join(masquerade.get("nonMasqueradeCIDRs", ())) or None,
    }
    # kOps passes both fields as this one flag.
    admin = [flag for field in _ADMIN_POLICIES for flag in flags({"admin-network-policy": options.get(field)})]
    return ["/bin/kindnetd", *flags(general), *admin, *flags(routing)]


def _daemon_set(options: Json) -> Json:
    image = f"registry.k8s.io/networking/kindnet:{options['version']}"
    labels = {"tier": "node", "app": _NAME, "k8s-app": _NAME}
    install = "set -e; plugin=/cni/cni-kindnet; cat </opt/cni/bin/cni-kindnet >$plugin; chmod 755 $plugin"
    template = pod(
        container(
            "kindnet-cni",
            image,
            command=_command(options),
            env={
                "HOST_IP": from_field("status.hostIP"),
                "POD_IP": from_field("status.podIP"),
                "NODE_NAME": from_field("spec.nodeName"),
            },
            volumeMounts=[mount("cni-cfg", "/etc/cni/net.d"), mount("var-lib-kindnet", "/var/lib/cni-kindnet")],
            resources=resources("100m", "50Mi"),
            securityContext={"privileged": True},
        ),
        initContainers=[
            container("install-cni-bin", image, command=["sh", "-c", install], volumeMounts=[mount("cni-bin", "/cni")])
        ],
        labels=labels,
        hostNetwork=True,
        tolerations=[tolerate(effect="NoSchedule")],
        serviceAccountName=_NAME,
        volumes=[
            host_volume("cni-bin", "/opt/cni/bin", "DirectoryOrCreate"),
            host_volume("cni-cfg", "/etc/cni/net.d", "DirectoryOrCreate"),
            host_volume("var-lib-kindnet", "/var/lib/cni-kindnet", "DirectoryOrCreate"),
        ],
    )
    return daemon_set(_NAME, {"app": _NAME}, template, labels=labels)
