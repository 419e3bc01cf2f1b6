"""Each field that the table calls honoured changes what is built."""

import copy

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import dig, merged
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import LIST, STRUCTS, fields_of, walk
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support import classified
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support_table import Status
from support.every_addon import MANIFESTS, built, parsed

PAIRS = {
    "bool": (True, False),
    "duration": ("1h0m0s", "48h0m0s"),
    "intOrString": (1, 2),
    "quantity": ("1G", "2G"),
    "string": ("one", "two"),
    "[]string": (["one"], ["two"]),
    "{}string": ({"a": "one"}, {"a": "two"}),
    "{}[]string": ({"node": ["one"]}, {"node": ["two"]}),
    "{}bool": ({"a": True}, {"a": False}),
    "k8sAffinity": ({"nodeAffinity": {}}, {"podAffinity": {}}),
    "[]k8sToleration": ([{"key": "one"}], [{"key": "two"}]),
}
NUMBERS = (200, 201)
# By the field's own name, where not any text will do.
VALUES = yaml_text.load("""
additionalNetworkCIDRs: &ranges [[10.20.0.0/16], [10.21.0.0/16]]
kubernetesApiAccess: *ranges
nodePortAccess: *ranges
sshAccess: *ranges
cidr: &range [10.10.0.0/20, 10.10.16.0/20]
networkCIDR: *range
nonMasqueradeCIDR: *range
podCIDR: *range
serviceClusterIPRange: *range
ipv6CIDR: ["/64#1", "/64#2"]
additionalPolicies: [{node: '[{"Action": "a"}]'}, {node: '[{"Action": "b"}]'}]
inlinePolicy: ['[{"Action": "a"}]', '[{"Action": "b"}]']
backupStore: &places [s3://one/a, s3://two/a]
discoveryStore: *places
keyStore: *places
secretStore: *places
fileRepository: [https://one.test, https://two.test]
kubernetesVersion: [1.34.1, 1.34.2]
profile: [profiles/one, profiles/two]
egress: [nat-1, nat-2]
role: [Node, Bastion]
manager: [CloudGroup, Karpenter]
subnets.type: [Public, Utility]
api.loadBalancer.type: &exposure [Public, Internal]
topology.bastion.loadBalancer.type: *exposure
topology.dns.type: [Public, None]
defaultStorageClassName: [balanced-csi, balanced-storage]
encryptionType: [ipsec, wireguard]
subnets: [[a], [b]]
class: [Classic, Network]
volumeIops: &iops [4000, 5000]
rootVolumeIops: *iops
additionalUserData.type: [text/x-shellscript, text/cloud-config]
taints: [["a:NoSchedule"], ["b:NoSchedule"]]
nlbSecurityGroupMode: [Managed, ""]
kubeDNS.provider: [CoreDNS, KubeDNS]
externalDns.provider: [dns-controller, external-dns]
""")
# What must be there as well, by the path's start.
COMPANIONS = yaml_text.load("""
additionalUserData: {additionalUserData: [{name: a, type: text/cloud-config, content: a}]}
api.loadBalancer: {api: {loadBalancer: {sslCertificate: a, accessLog: {bucket: a}}}}
api.loadBalancer.accessLog.interval: &classic {api: {loadBalancer: {class: Classic}}}
api.loadBalancer.idleTimeoutSeconds: *classic
api.loadBalancer.subnets: {api: {loadBalancer: {subnets: [{name: a}]}}}
etcdClusters.etcdMembers.kmsKeyId:
  etcdClusters: [{name: main, etcdMembers: [{name: a, instanceGroup: control-a, encryptedVolume: true}]}]
iam.serviceAccountExternalPermissions: {iam: {serviceAccountExternalPermissions: [{name: a, namespace: a}]}}
autoscalePriority: {autoscale: true}
networking.cilium.encryptionType: {networking: {cilium: {enableEncryption: true}}}
nodeTerminationHandler: {karpenter: {enabled: false}}
instanceInterruptionBehavior: &spot {maxPrice: "1"}
spotDurationInMinutes: *spot
rootVolumeEncryptionKey: {rootVolumeEncryption: true}
subnets.additionalRoutes: &private
  subnets:
  - {name: a, type: Private, zone: us-east-1a, additionalRoutes: [{cidr: 192.0.2.0/24, target: tgw-1}]}
  - {name: b, type: Utility, zone: us-east-1a}
subnets.egress: *private
api.loadBalancer.type: *private
topology.bastion: *private
subnets.publicIP: *private
volumes: {volumes: [{device: /dev/xvdd, size: 1}]}
warmPool.lifecycleHookTimeout: {warmPool: {enableLifecycleHook: true}}
""")
# The clouds' own tests cover what only their models or look-ups read, and the roll's tests its settings.
ELSEWHERE = (
    *("cloudConfig.gceServiceAccount", "cloudConfig.gceUseStartupScript", "gcpProvisioningModel", "guestAccelerators"),
    *("channel", "cloudProvider", "configBase", "networkID", "project", "rollingUpdate", "subnets.region"),
    # The tests of the Terraform output cover it.
    "target",
    # Only one value is valid.
    *("cloudConfig.awsEBSCSIDriver.enabled", "containerRuntime", "etcdClusters.provider"),
    # They tie one part of the manifest to another, so they cannot change alone.
    *("api.loadBalancer.subnets.name", "etcdClusters.etcdMembers.instanceGroup", "etcdClusters.name", "subnets.name"),
)


def honoured(struct):
    support = classified(struct)
    for path, field in walk(struct):
        is_leaf = field.type in PAIRS or field.type.removeprefix(LIST) not in STRUCTS
        is_inside = ".affinity." in path or ".tolerations." in path
        if support[path].status is Status.HONOURED and is_leaf and not is_inside and not path.startswith(ELSEWHERE):
            yield pytest.param(struct, path, field.type, id=path)


def with_value(documents, struct, path, value):
    """On the cluster or on its last group, with each section on the way switched on."""
    documents = copy.deepcopy(documents)
    document = documents[0] if struct == "ClusterSpec" else [d for d in documents if d["kind"] == "InstanceGroup"][-1]
    for start, companion in COMPANIONS.items():
        if f"{path}.".startswith(f"{start}."):
            document["spec"] = merged(document["spec"], copy.deepcopy(companion))
    *parents, name = path.split(".")
    section = document["spec"]
    for parent in parents:
        struct = fields_of(struct)[parent].type
        section = section.setdefault(parent, [{}])[0] if struct.startswith(LIST) else section.setdefault(parent, {})
        struct = struct.removeprefix(LIST)
        section.update({"enabled": True} if "enabled" in fields_of(struct) else {})
    section[name] = value
    return documents


def outcome(documents):
    try:
        return {key: fields for key, fields in built(parsed(documents)).items() if key.name != "cluster-completed.spec"}
    except Refused:
        return None


@pytest.mark.parametrize(("struct", "path", "kind"), [*honoured("ClusterSpec"), *honoured("InstanceGroupSpec")])
def test_another_value_builds_something_else(struct, path, kind):
    values = VALUES.get(path) or VALUES.get(path.rpartition(".")[2]) or PAIRS.get(kind, NUMBERS)
    section = ".".join(path.split(".")[: 1 + path.startswith("networking.")])

    def differs(documents):
        one, other = (outcome(with_value(documents, struct, path, value)) for value in values)
        return one and other and one != other

    assert any(
        map(differs, sorted(MANIFESTS.values(), key=lambda documents: dig(documents[0]["spec"], section) is None))
    )
