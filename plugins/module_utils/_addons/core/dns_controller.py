"""dns-controller, which publishes the control plane's addresses."""

from __future__ import annotations

from ..._common.data import Json, without_empty
from ..._model.context import Context
from ..._node.environment import proxy_variables, system_variables
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.objects import NULL, flags
from ..builders.rbac import READ, cluster_access, rule, service_account
from ..builders.workloads import CLUSTER_CRITICAL, CONTROL_PLANE, MASTER, deployment, on_nodes_labelled
from ..pod_identity import with_role
from ..service_accounts import dns_provider
from .kops_programs import program_container, program_labels, program_pod, program_user

_NAME = "dns-controller"
_PROVIDERS = {"aws": "aws-route53", "gce": "google-clouddns", "openstack": "openstack-designate"}


def dns_controller(context: Context) -> Addon:
    name, version = "dns-controller.addons.k8s.io", "k8s-1.12"
    if dns_provider(context.cluster) != _NAME:
        # The empty add-on removes a controller that the cluster once had.
        return Addon(name, version, [], prune=True)
    rules = [rule("endpoints services pods ingress nodes", READ), rule("ingresses", READ, "networking.k8s.io")]
    access = cluster_access(f"kops:{_NAME}", program_user(_NAME), rules)
    return Addon(name, version, [_deployment(context), service_account(_NAME), *access])


def _deployment(context: Context) -> Json:
    cluster = context.cluster
    credentials = {name: value for name, value in system_variables(context).items() if name.startswith("OS_")}
    env = {
        **(credentials if cluster.cloud == "openstack" else {}),
        **without_empty(dict(sorted(proxy_variables(cluster).items()))),
    }
    template = program_pod(
        cluster,
        program_container(cluster, _NAME, _arguments(context), env, securityContext={"runAsNonRoot": True}),
        [CONTROL_PLANE, MASTER],
        priorityClassName=cluster.get("externalDns.priorityClassName", CLUSTER_CRITICAL) or NULL,
        affinity=on_nodes_labelled(CONTROL_PLANE, MASTER),
    )
    if cluster.uses_service_account_roles:
        template["spec"] = with_role(context, template["spec"], _NAME)
    return deployment(
        _NAME,
        {"k8s-app": _NAME},
        template,
        labels=program_labels(cluster, _NAME),
        replicas=1,
        strategy={"type": "Recreate"},
    )


def _arguments(context: Context) -> list[str]:
    cluster = context.cluster
    gossip = cluster.dns == "Gossip"
    lacks_route53 = cluster.cloud == "aws" and context.environ.get("AWS_REGION", "").startswith("cn-")
    zone = cluster.get("dnsZone") or None
    options = {
        "watch-ingress": cluster.get("externalDns.watchIngress", False),
        "watch-namespace": cluster.get("externalDns.watchNamespace") or None,
        "dns": "gossip" if gossip or lacks_route53 else _PROVIDERS[cluster.cloud],
        **(_gossip_options(cluster) if gossip else {}),
        "zone": f"*/{zone}" if zone and "." not in zone else zone,
    }
    return [*flags(options), "--internal-ipv6" if cluster.is_ipv6_only else "--internal-ipv4", "--zone=*/*", "-v=2"]


def _gossip_options(cluster: Cluster) -> Json:
    primary = cluster.get(
        "dnsControllerGossipConfig", {"secondary": {"protocol": "memberlist", "listen": "0.0.0.0:3993"}}
    )
    options = {}
    for config, suffix, seed_port in ((primary, "", 3999), (primary.get("secondary"), "-secondary", 4000)):
        if config is not None:
            given = {"seed": f"127.0.0.1:{seed_port}", **config}
            options.update(
                {f"gossip-{key}{suffix}": given.get(key) for key in ("protocol", "listen", "secret", "seed")}
            )
    return options
