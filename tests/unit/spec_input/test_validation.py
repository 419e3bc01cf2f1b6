import random
from dataclasses import replace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.lookup import Lookup, MachineType
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import parse_documents
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import fields_of
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support import refusals
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.changes import change_problems
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.fields import FORMATS, REQUIRED
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.input import input_problems
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.provision import provision_problems
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.spec_samples import random_documents, varied

FLAGS = FeatureFlags()
WORKERS = "InstanceGroup[workers].spec."
CONTROL = "InstanceGroup[control].spec."
GCE = "cloudProvider: gce, networkCIDR: null, subnets: [{name: a, region: europe-west1, type: Public}]"


def paths(problems):
    return {problem.path for problem in problems}


def subnet(extra):
    return f"subnets: [{{name: a, zone: eu-west-1a, type: Public, cidr: 10.1.0.0/20, {extra}}}]"


def etcd(member):
    return f"etcdClusters: [{{name: main, etcdMembers: [{{name: a, instanceGroup: control, {member}}}]}}]"


@pytest.mark.parametrize(
    "spec",
    [
        "",
        GCE,
        "cloudProvider: hetzner",
        "sshAccess: [pl-123, '2001:db8::/32'], sshKeyName: ''",
        "networking: {amazonvpc: {}}, nonMasqueradeCIDR: 10.1.0.0/16",
        "networking: {kuberouter: {}}, kubeProxy: {enabled: false}",
        "hooks: [{name: update-engine.service, disabled: true}]",
        "cloudLabels: {kubernetes.io/cluster/shop.k8s.local: owned, k8s.io/cluster-autoscaler/enabled: ''}",
        "warmPool: {}",
        """additionalPolicies: {node: '[{"effect": "Allow"}]'}""",
    ],
)
def test_valid_specs_pass(spec):
    assert input_problems(varied(spec), FLAGS) == []


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        ("kubernetesVersion: '1.30'", "kubernetesVersion"),
        ("configBase: 's3://<your-bucket>/x'", "configBase"),
        ("configBase: s3://bucket/../x", "configBase"),
        ("masterPublicName: 'api.${CLUSTER_NAME}'", "masterPublicName"),
        ("sshAccess: [10.0.0.1]", "sshAccess[0]"),
        ("sshAccess: [10.0.0.1/8]", "sshAccess[0]"),
        (GCE + ", sshAccess: [pl-1]", "sshAccess"),
        (GCE + ", warmPool: {}", "warmPool"),
        (subnet("cidr: 10.2.0.0/20"), "subnets[0].cidr"),
        (subnet("zone: eu-west-1"), "subnets[0].zone"),
        (subnet("egress: nat-1"), "subnets[0].egress"),
        (subnet("type: DualStack"), "subnets[0].type"),
        (
            subnet("type: Private, additionalRoutes: [{cidr: 10.1.2.0/24, target: pcx-1}]"),
            "subnets[0].additionalRoutes[0].target",
        ),
        ("podCIDR: 192.168.0.0/16", "podCIDR"),
        ("networking: {calico: {}, cilium: {}}", "networking"),
        ("networking: {calico: {bpfEnabled: true}}, kubeProxy: {}", "networking.calico.bpfEnabled"),
        ("networking: {calico: {encapsulationMode: vxlan, ipipMode: Always}}", "networking.calico.ipipMode"),
        ("networking: {cilium: {etcdManaged: true}}", "networking.cilium.etcdManaged"),
        ("networking: {kubenet: {}}, nonMasqueradeCIDR: '::/0'", "networking.kubenet"),
        ("api: {loadBalancer: {type: Internal}}", "api.loadBalancer.type"),
        ("api: {loadBalancer: {class: Classic, sslCertificate: arn}}", "api.loadBalancer.sslCertificate"),
        ("api: {loadBalancer: {subnets: [{name: z}]}}", "api.loadBalancer.subnets[0].name"),
        ("additionalPolicies: {node: '[{}]'}", "additionalPolicies[node]"),
        ("additionalPolicies: {nodes: '[]'}", "additionalPolicies[nodes]"),
        ("metricsServer: {enabled: true}", "metricsServer.enabled"),
        ("karpenter: {enabled: true}", "karpenter.enabled"),
        ("kubeAPIServer: {authorizationMode: RBAC}", "kubeAPIServer.authorizationMode"),
        ("kubeAPIServer: {serviceNodePortRange: 2-1}", "kubeAPIServer.serviceNodePortRange"),
        ("kubelet: {shutdownGracePeriodCriticalPods: 5s}", "kubelet.shutdownGracePeriodCriticalPods"),
        ("containerd: {packages: {urlArm64: 'https://x/y'}}", "containerd.packages.urlArm64"),
        ("rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}", "rollingUpdate.maxSurge"),
        ("cloudLabels: {Name: x}", "cloudLabels[Name]"),
        ("hooks: [{name: x}]", "hooks[0]"),
    ],
)
def test_a_fault_of_the_cluster_is_reported_at_its_path(spec, path):
    assert paths(input_problems(varied(spec), FLAGS)) == {f"spec.{path}"}


@pytest.mark.parametrize(
    ("overlay", "path"),
    [
        ({"workers": "minSize: 3, maxSize: 2"}, WORKERS + "maxSize"),
        ({"workers": "role: Worker"}, WORKERS + "role"),
        ({"workers": "role: Master"}, WORKERS + "role"),
        ({"workers": "subnets: [z]"}, WORKERS + "subnets[0]"),
        ({"workers": "taints: ['a=b:c:d']"}, WORKERS + "taints[0]"),
        ({"workers": "maxInstanceLifetime: 1h"}, WORKERS + "maxInstanceLifetime"),
        ({"workers": "manager: Karpenter, minSize: 0"}, WORKERS + "minSize"),
        ({"workers": "maxPrice: '1'", "spec": "warmPool: {}"}, WORKERS + "warmPool"),
        ({"control": "maxSize: 3"}, CONTROL + "maxSize"),
        ({"control": "rollingUpdate: {maxSurge: 1}"}, CONTROL + "rollingUpdate.maxSurge"),
    ],
)
def test_a_fault_of_a_group_is_reported_at_its_path(overlay, path):
    assert paths(input_problems(varied(**overlay), FLAGS)) == {path}


def test_all_faults_come_at_once():
    members = "[{name: a, instanceGroup: control}, {name: b, instanceGroup: control}]"
    cluster = varied(f"nonMasqueradeCIDR: 10.0.0.0/8, etcdClusters: [{{name: event, etcdMembers: {members}}}]")
    expected = {"spec.nonMasqueradeCIDR", "spec.etcdClusters[0].name", "spec.etcdClusters[0].etcdMembers"}
    assert expected <= paths(input_problems(cluster, FLAGS))


@pytest.mark.parametrize("name", ["${CLUSTER_NAME}", "../other", "a/b.c", "a b.c", "a.b\n", "a.b;reboot", "-a.b"])
def test_unsafe_names_are_refused(name):
    cluster = varied()
    group = replace(cluster.groups[1], metadata={"name": name})
    renamed = replace(cluster, metadata={"name": name}, groups=(group,))
    assert paths(input_problems(renamed, FLAGS)) == {"metadata.name", f"InstanceGroup[{name}].metadata.name"}


def test_only_whole_public_keys_pass_and_none_is_quoted():
    key = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    problems = input_problems(replace(varied(), ssh_keys=(f"{key} me@home\n", key[:-8], "PRIVATE hunter22")), FLAGS)
    assert paths(problems) == {"SSHCredential[1].spec.publicKey", "SSHCredential[2].spec.publicKey"}
    assert "hunter22" not in str(problems)


def test_the_rules_name_real_fields():
    named = [*FORMATS, *((struct, name) for struct, names in REQUIRED.items() for name in names.split())]
    assert [(struct, name) for struct, name in named if name not in fields_of(struct)] == []


class Machines(Lookup):
    def machine_type(self, name):
        x86, arm = MachineType(("amd64",)), MachineType(("arm64",))
        return {"m5.large": x86, "m6g.large": arm, "g5.xlarge": replace(x86, gpu=True)}.get(name)


@pytest.mark.parametrize(
    ("spec", "workers", "expected"),
    [
        ("", "", set()),
        ("", "machineType: m5.lage", {WORKERS + "machineType"}),
        ("", "mixedInstancesPolicy: {instances: [m6g.large]}", {WORKERS + "mixedInstancesPolicy.instances[0]"}),
        ("", "mixedInstancesPolicy: {instances: [g5.xlarge]}", {WORKERS + "mixedInstancesPolicy.instances[0]"}),
        ("", "role: APIServer", {WORKERS + "role"}),
        ("configBase: 'file:///states/shop'", "", {"spec.configBase"}),
    ],
)
def test_provisioning(spec, workers, expected):
    machine = "image: ami-1, machineType: m5.large"
    cluster = varied(spec, f"{machine}, {workers}", machine)
    assert paths(provision_problems(cluster, Machines(), FLAGS)) == expected


def test_a_group_spans_subnets_of_one_type():
    machine = "image: ami-1, machineType: m5.large"
    cluster = varied("", f"{machine}, subnets: [a, b]", machine)
    assert provision_problems(cluster, Machines(), FLAGS) == []
    cluster.subnets[1]["type"] = "Private"
    (problem,) = provision_problems(cluster, Machines(), FLAGS)
    assert problem.path == WORKERS + "subnets" and "Private and Public" in problem.message


def test_a_cluster_without_groups_is_stored_but_not_provisioned():
    cluster = replace(varied(), groups=())
    assert input_problems(cluster, FLAGS) == []
    text = str(provision_problems(cluster, Machines(), FLAGS))
    assert "group named control" in text
    assert "of role Node" in text


@pytest.mark.parametrize(
    ("overlay", "expected"),
    [
        ({"spec": "kubernetesVersion: 1.35.0, additionalNetworkCIDRs: [10.2.0.0/16]"}, None),
        ({"spec": "kubernetesVersion: 1.34.1"}, None),
        ({"spec": "serviceClusterIPRange: 100.64.0.0/13, keyStore: s3://states/shop.k8s.local/pki"}, None),
        ({"spec": etcd("volumeSize: 40, encryptedVolume: false")}, None),
        ({"workers": "subnets: [b]"}, None),
        ({"spec": "kubernetesVersion: 1.36.0"}, "spec.kubernetesVersion"),
        ({"spec": "kubernetesVersion: 1.33.9"}, "spec.kubernetesVersion"),
        ({"spec": "cloudProvider: openstack"}, "spec.cloudProvider"),
        ({"spec": "networkCIDR: 10.0.0.0/8"}, "spec.networkCIDR"),
        ({"spec": "networkID: vpc-1"}, "spec.networkID"),
        ({"spec": "configBase: s3://other/shop.k8s.local"}, "spec.configBase"),
        ({"spec": "secretStore: s3://other/secrets"}, "spec.secretStore"),
        ({"spec": "serviceClusterIPRange: 100.65.0.0/16"}, "spec.serviceClusterIPRange"),
        ({"spec": "nonMasqueradeCIDR: 100.64.0.0/11"}, "spec.nonMasqueradeCIDR"),
        ({"spec": subnet("cidr: 10.1.0.0/21")}, "spec.subnets[0].cidr"),
        ({"spec": etcd("name: b")}, "spec.etcdClusters[0].etcdMembers"),
        ({"spec": etcd("encryptedVolume: true")}, "spec.etcdClusters[0].etcdMembers[0].encryptedVolume"),
        ({"spec": etcd("volumeSize: 10")}, "spec.etcdClusters[0].etcdMembers[0].volumeSize"),
        ({"workers": "role: Bastion"}, WORKERS + "role"),
        ({"control": "subnets: [b]"}, CONTROL + "subnets"),
    ],
)
def test_changes(overlay, expected):
    assert paths(change_problems(varied(), varied(**overlay))) == ({expected} if expected else set())


@pytest.mark.parametrize("seed", range(40))
def test_nonsense_of_the_right_types_gets_problems_and_no_crash(seed):
    manifest = parse_documents(random_documents(random.Random(seed)))
    cluster = replace(manifest.cluster, groups=manifest.groups)
    problems = provision_problems(cluster, Machines(), FLAGS) + refusals(cluster, FLAGS)
    problems += change_problems(varied(), cluster) + change_problems(cluster, cluster)
    assert problems
    assert all(problem.path.startswith(("spec.", "InstanceGroup")) for problem in problems)
