"""Specs that between them turn on every add-on, and all that a spec is built into, with no cloud."""

import collections
import hashlib
import json
from dataclasses import replace
from types import SimpleNamespace

from ansible_collections.kopsible.kops.plugins.module_utils._addons.resources import addon_resources
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.compute import compute_resources
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.connectivity import connectivity_resources
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.facts import Facts, Image, InstanceType
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.load_balancers import addresses
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Addresses
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._node.resources import node_resources
from ansible_collections.kopsible.kops.plugins.module_utils._pki.resources import pki_resources
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import resolve
from ansible_collections.kopsible.kops.plugins.module_utils._spec.channel import Channel
from ansible_collections.kopsible.kops.plugins.module_utils._spec.completion.cluster import complete
from ansible_collections.kopsible.kops.plugins.module_utils._spec.defaults import with_defaults
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.lookup import Lookup
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import stored_cluster, stored_group
from support.assets import AnsweredAssets

from . import gce, manifests, openstack

_ON_AWS = yaml_text.load("""
ciliumAndIrsa:
  networking:
    cilium:
      enableEncryption: true
      enableNodePort: true
      enablePrometheusMetrics: true
      gatewayAPI: {enabled: true}
      hubble: {enabled: true, metrics: [drop]}
      ingress: {enabled: true, sharedLoadBalancerServiceName: ingress}
  kubeProxy: {enabled: false}
  certManager: {enabled: true, defaultIssuer: own, hostedZoneIDs: [Z1], nameservers: [192.0.2.1]}
  iam: {useServiceAccountExternalPermissions: true}
  serviceAccountIssuerDiscovery: {discoveryStore: s3://public/issuer, enableAWSOIDCProvider: true}
  podIdentityWebhook: {enabled: true}
  awsLoadBalancerController: {enabled: true, enableWAF: true}
  karpenter: {enabled: true}
calicoAndExtras:
  networking: {calico: {typhaReplicas: 2, typhaPrometheusMetricsEnabled: true, prometheusMetricsEnabled: true}}
  certManager: {enabled: true}
  clusterAutoscaler: {enabled: true, expander: priority}
  metricsServer: {enabled: true, insecure: false}
  snapshotController: {enabled: true, installDefaultClass: true}
  nodeProblemDetector: {enabled: true}
  kubeDNS: {nodeLocalDNS: {enabled: true}}
  authentication: {aws: {backendMode: CRD, identityMappings: [{arn: "arn:aws:iam::1:role/a", username: a}]}}
  containerd: {nvidiaGPU: {enabled: true, dcgmExporter: {enabled: true}}}
amazonVpcWithZone:
  networking: {amazonvpc: {}}
  topology: {dns: {type: Public}}
  externalDns: {provider: external-dns, watchIngress: true}
  nodeTerminationHandler: {enabled: true, enableSQSTerminationDraining: false, prometheusEnable: true}
kindnetWithZone:
  networking: {kindnet: {adminNetworkPolicies: true, networkPolicies: true}}
  topology: {dns: {type: Public}}
  kubeDNS: {provider: KubeDNS, stubDomains: {corp: [192.0.2.1]}}
flannelWithGossip:
  networking: {flannel: {backend: vxlan}}
  topology: {dns: {type: Private}}
  authentication: {kopeio: {}}
kubeRouter: {networking: {kuberouter: {}}, kubeProxy: {enabled: false}}
kopeio: {networking: {kopeio: {}}, egressProxy: {httpProxy: {host: proxy.test, port: 3128}}}
ciliumOnInterfaces: {networking: {cilium: {ipam: eni, enableEncryption: true, encryptionType: wireguard}}}
calicoOnBpf: {networking: {calico: {bpfEnabled: true, encapsulationMode: vxlan}}, kubeProxy: {enabled: false}}
""")
_PORTABLE = {name: {"enabled": True} for name in ("certManager", "clusterAutoscaler", "metricsServer")}
_GROUPS = [
    manifests.group("nodes", containerd={"gvisor": {"enabled": True}}),
    manifests.group("elastic", manager="Karpenter", taints=["a=b:NoSchedule"]),
]


def _on_aws(name, spec):
    domain = "test.example.com" if name.endswith("WithZone") else manifests.NAME
    subnets = [{"name": zone, "type": "Public", "zone": manifests.REGION + zone} for zone in "ab"]
    bastions = [manifests.group("bastions", "Bastion")] * name.endswith("WithZone")
    return manifests.cluster(domain, bastions + _GROUPS[: 1 + ("karpenter" in spec)], subnets=subnets, **spec)


MANIFESTS = {name: _on_aws(name, spec) for name, spec in _ON_AWS.items()} | {
    "gce": gce.cluster(**_PORTABLE),
    "openstack": openstack.cluster(balanced=True, certManager={"enabled": True}, snapshotController={"enabled": True}),
}
_FACTS = Facts(
    collections.defaultdict(lambda: Image("ami-1", "/dev/sda1", "amd64")),
    collections.defaultdict(lambda: InstanceType(("amd64",), gpu=True)),
    collections.defaultdict(lambda: ["role"]),
)
_RELEASE_HOSTS = SimpleNamespace(get=lambda url: hashlib.sha256(url.encode()).hexdigest().encode())


class _World(Lookup):
    def machine_type(self, name):
        return _FACTS.instance_types[name]

    def dns_zone(self, cluster):
        return "Z0"

    def external_network_id(self, name):
        return "network-1"

    def bucket_url(self, location):
        return f"https://s3.amazonaws.com/{location.removeprefix('s3://')}"


def parsed(documents):
    first = merged(documents[0], {"spec": {"configBase": "s3://state/test"}})
    groups = (stored_group(json.dumps(item).encode()) for item in documents if item["kind"] == "InstanceGroup")
    return replace(stored_cluster(json.dumps(first).encode()), groups=tuple(groups))


def built(cluster):
    """The fields and settings of each resource, by its key. Only on AWS are the cloud's own among them."""
    channel, assets = (
        Channel("none", lambda location: None),
        AnsweredAssets(cluster.get("assets"), _RELEASE_HOSTS, sandboxed=True),
    )
    completed = complete(with_defaults(cluster, None, _World(), channel), _World(), assets, FeatureFlags(), channel)
    secrets = {"ciliumpassword": b"keys: one", "encryptionconfig": b"{}"}
    context = Context(completed, assets, region="us-east-1", account="1", secrets=secrets, facts=_FACTS)
    on_aws = completed.cloud == "aws"
    nodes = node_resources(context, addresses(context) if on_aws else Addresses())
    resources = [*pki_resources(context), *nodes.resources, *addon_resources(context, nodes.boot_scripts)]
    if on_aws:
        connectivity = list(connectivity_resources(context))
        resources += [*connectivity, *compute_resources(context, nodes.user_data, connectivity)]
    unknown = collections.defaultdict(dict)
    return {item.key: resolve({**item.settings, **item.fields}, unknown) for item in resources}
