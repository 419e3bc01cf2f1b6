"""kube-dns, the forerunner of CoreDNS."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..._common.data import Json
from ..._common.log import log
from ..._spec.cluster import Cluster
from ..addon import Addon
from ..builders.containers import config_volume, container, http_probe, mount, port, resources, scrape
from ..builders.objects import config_map, disruption_budget, flags
from ..builders.rbac import service_account
from ..builders.workloads import CLUSTER_CRITICAL, deployment, pod, rather_apart, tolerate
from .cluster_dns import CLUSTER_SERVICE, DNS_APP, DNS_PORTS, autoscaler, dns_service, liveness

_NAME = "kube-dns"
_CONFIG = "kube-dns-config"


def kube_dns(cluster: Cluster) -> Addon:
    config = cluster.get("kubeDNS")
    forwarding = {
        key: json.dumps(config[key], separators=(",", ":"), sort_keys=True) + "\n"
        for key in ("upstreamNameservers", "stubDomains")
        if config.get(key)
    }
    labels = {**DNS_APP, **CLUSTER_SERVICE}
    template = pod(
        *_containers(cluster, config),
        annotations=scrape(10055),
        affinity=rather_apart("k8s-app", _NAME, 1),
        dnsPolicy="Default",
        priorityClassName=CLUSTER_CRITICAL,
        serviceAccountName=_NAME,
        volumes=[config_volume(_CONFIG, _NAME, optional=True)],
    )
    strategy = {"rollingUpdate": {"maxSurge": "10%", "maxUnavailable": 0}}
    objects = [
        config_map(_NAME, forwarding) if forwarding else None,
        service_account(_NAME, labels=labels),
        deployment(_NAME, DNS_APP, template, labels=labels, strategy=strategy),
        dns_service(cluster, "KubeDNS"),
        {**disruption_budget(_NAME, DNS_APP, "50%"), "apiVersion": "policy/v1beta1"},
        *autoscaler(cluster, _NAME, priorityClassName=CLUSTER_CRITICAL, tolerations=[tolerate("CriticalAddonsOnly")]),
    ]
    log.warning(
        "As with kOps, kube-dns's disruption budget has a version that Kubernetes no longer serves."
        " Set spec.kubeDNS.provider to CoreDNS."
    )
    return Addon("kube-dns.addons.k8s.io", "k8s-1.12", objects)


def _containers(cluster: Cluster, config: Json) -> Iterator[Json]:
    image, domain = cluster.release.images["kube-dns"].format, config["domain"]
    yield container(
        "kubedns",
        image("kube-dns"),
        args=flags({"config-dir": f"/{_CONFIG}", "dns-port": 10053, "domain": f"{domain}.", "v": 2}),
        env={"PROMETHEUS_PORT": 10055},
        ports=[port("dns-local", 10053, "UDP"), port("dns-tcp-local", 10053), port("metrics", 10055)],
        resources=resources("100m", "70Mi", memory_limit="170Mi"),
        livenessProbe=liveness("/healthcheck/kubedns", 10054),
        readinessProbe=http_probe("/readiness", 8081, scheme="HTTP", delay=3, timeout=5),
        volumeMounts=[mount(_CONFIG, f"/{_CONFIG}")],
    )
    folder = "/etc/k8s/dns/dnsmasq-nanny"
    yield container(
        "dnsmasq",
        image("dnsmasq-nanny"),
        args=[
            *f"-v=2 -logtostderr -configDir={folder} -restartDnsmasq=true -- -k".split(),
            *flags({"cache-size": config["cacheMaxSize"], "dns-forward-max": config["cacheMaxConcurrent"]}),
            "--no-negcache",
            "--log-facility=-",
            *(f"--server=/{zone}/127.0.0.1#10053" for zone in (domain, "in-addr.arpa", "in6.arpa")),
            "--min-port=1024",
        ],
        ports=DNS_PORTS,
        resources=resources("150m", "20Mi"),
        livenessProbe=liveness("/healthcheck/dnsmasq", 10054),
        volumeMounts=[mount(_CONFIG, folder)],
    )
    probes = [
        f"--probe={name},127.0.0.1:{number},kubernetes.default.svc.{domain},5,A"
        for name, number in (("kubedns", 10053), ("dnsmasq", 53))
    ]
    yield container(
        "sidecar",
        image("sidecar"),
        args=["--v=2", "--logtostderr", *probes],
        ports=[port("metrics", 10054)],
        resources=resources("10m", "20Mi"),
        livenessProbe=liveness("/metrics", 10054),
    )
