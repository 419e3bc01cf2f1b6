import json
import random
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._addons.optional.selection import selected
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from support.assets import AnsweredAssets

BASE = {
    "cloudProvider": "aws",
    "kubernetesVersion": "1.34.0",
    "nonMasqueradeCIDR": "100.64.0.0/10",
    "subnets": [{"name": "a", "zone": "eu-west-1a", "type": "Private"}],
}
AUTOSCALER = {"enabled": True, "image": "autoscaler:1"}
EVERYTHING = {
    "networking": {
        "calico": {"encapsulationMode": "ipip"},
        "amazonvpc": {},
        "kindnet": {"version": "v1"},
        "flannel": {},
        "kopeio": {},
    },
    "certManager": {"enabled": True},
    "externalDns": {"provider": "external-dns"},
    "clusterAutoscaler": AUTOSCALER,
    "metricsServer": {"enabled": True},
    "awsLoadBalancerController": {"enabled": True},
    "snapshotController": {"enabled": True},
    "karpenter": {"enabled": True, "image": "karpenter:1", "logLevel": "info"},
    "nodeProblemDetector": {"enabled": True, "image": "detector:1"},
    "containerd": {"nvidiaGPU": {"enabled": True, "image": "plugin:1"}},
    "podIdentityWebhook": {"enabled": True},
    "authentication": {"aws": {}, "kopeio": {}},
}
VARIATIONS = [
    {"nonMasqueradeCIDR": "::/0"},
    {"iam": {"useServiceAccountExternalPermissions": True}},
    {"networking": {"calico": {"typhaReplicas": 2, "typhaPrometheusMetricsEnabled": True}}},
    {"networking": {"calico": {"bpfEnabled": True, "encapsulationMode": "vxlan"}}},
    {"networking": {"kindnet": {"adminNetworkPolicies": True}}},
    {"metricsServer": {"insecure": False}},
    {"snapshotController": {"installDefaultClass": True}},
    {"containerd": {"selinuxEnabled": True, "nvidiaGPU": {"dcgmExporter": {"enabled": True}}}},
    {"authentication": {"aws": {"backendMode": "CRD", "identityMappings": [{"arn": "a", "username": "u"}]}}},
]


def worker(name, **spec):
    return Group({"name": name}, {"role": "Node", "subnets": ["a"], "image": "ubuntu/noble", **spec})


def addons(spec, *groups):
    cluster = Cluster({"name": "shop.example.com"}, merged(BASE, spec), groups)
    facts = SimpleNamespace(images={group.spec["image"]: SimpleNamespace(root_device="/dev/sda1") for group in groups})
    context = Context(
        cluster, AnsweredAssets(None, None, sandboxed=True), region="eu-west-1", account="111", facts=facts
    )
    return {addon.name: list(addon.objects) for addon in selected(context, {group.name: "boot" for group in groups})}


def find(found, kind, name):
    (item,) = [o for objects in found.values() for o in objects if (o["kind"], o["metadata"]["name"]) == (kind, name)]
    return item


def main_container(found, kind, name):
    return find(found, kind, name)["spec"]["template"]["spec"]["containers"][0]


def env_of(container):
    return {entry["name"]: entry.get("value") for entry in container["env"]}


def test_nothing_is_added_unasked():
    assert addons({"certManager": {"enabled": True, "managed": False}, "metricsServer": {"enabled": False}}) == {}


@pytest.mark.parametrize("seed", range(12))
def test_each_addon_holds_what_its_objects_refer_to(seed):
    spec, chance = EVERYTHING, random.Random(seed)
    for variation in chance.sample(VARIATIONS, chance.randrange(len(VARIATIONS) + 1)):
        spec = merged(spec, variation)
    found = addons(spec, worker("pool", manager="Karpenter", containerd={"gvisor": {"enabled": True}}))
    assert len(found) == 18
    for objects in found.values():
        names = {(item["kind"], item["metadata"]["name"]) for item in objects}
        assert len(names) == len(objects)
        assert json.loads(json.dumps(objects)) == objects
        pods = [item["spec"]["template"] for item in objects if item["kind"] in ("Deployment", "DaemonSet")]
        for pod in pods:
            check_pod(pod["spec"], names)
        for item in objects:
            if item["kind"] in ("Service", "PodDisruptionBudget"):
                selector = item["spec"]["selector"].get("matchLabels", item["spec"]["selector"])
                assert any(selector.items() <= pod["metadata"]["labels"].items() for pod in pods)
            for hook in item.get("webhooks", ()):
                assert ("Service", hook["clientConfig"]["service"]["name"]) in names


def check_pod(spec, names):
    if "serviceAccountName" in spec:
        assert ("ServiceAccount", spec["serviceAccountName"]) in names
    containers = spec["containers"] + spec.get("initContainers", [])
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts", ())}
    assert mounted == {volume["name"] for volume in spec.get("volumes", ())}
    assert all(container["image"] for container in containers)


@pytest.mark.parametrize(
    ("cloud", "options", "ipip", "vxlan", "source_check"),
    [
        ("aws", {"encapsulationMode": "ipip"}, "CrossSubnet", "Never", "Disable"),
        ("openstack", {"encapsulationMode": "ipip"}, "Always", "Never", "DoNothing"),
        ("aws", {"encapsulationMode": "vxlan", "vxlanMode": "Always"}, "Never", "Always", "Disable"),
    ],
)
def test_calico_encapsulation(cloud, options, ipip, vxlan, source_check):
    found = addons({"cloudProvider": cloud, "networking": {"calico": options}})
    agent = main_container(found, "DaemonSet", "calico-node")
    env = env_of(agent)
    assert (env["CALICO_IPV4POOL_IPIP"], env["CALICO_IPV4POOL_VXLAN"]) == (ipip, vxlan)
    assert env["FELIX_AWSSRCDSTCHECK"] == source_check
    assert ("-bird-ready" in agent["readinessProbe"]["exec"]["command"]) == (ipip != "Never")


@pytest.mark.parametrize(("cidr", "ipam"), [("100.64.0.0/10", "calico-ipam"), ("::/0", "host-local")])
def test_calicos_plugin_configuration_becomes_json_once_filled_in(cidr, ipam):
    found = addons({"nonMasqueradeCIDR": cidr, "networking": {"calico": {"allowIPForwarding": True}}})
    text = find(found, "ConfigMap", "calico-config")["data"]["cni_network_config"]
    plugin = json.loads(text.replace("__CNI_MTU__", "1400"))["plugins"][0]
    assert (plugin["mtu"], plugin["ipam"]["type"]) == (1400, ipam)
    assert plugin["container_settings"] == {"allow_ip_forwarding": True}


def test_users_text_stays_text_in_amazon_vpcs_variables():
    awkward = 'a"b\\n: {c}'
    found = addons({"networking": {"amazonvpc": {"env": [{"name": "WARM_ENI_TARGET", "value": awkward}]}}})
    assert env_of(main_container(found, "DaemonSet", "aws-node"))["WARM_ENI_TARGET"] == awkward


def autoscaled(found):
    command = main_container(found, "Deployment", "cluster-autoscaler")["command"]
    return [word.removeprefix("--nodes=") for word in command if word.startswith("--nodes=")]


def test_the_autoscaler_gets_the_groups_that_allow_it_and_their_priorities():
    options = {**AUTOSCALER, "expander": "priority", "createPriorityExpanderConfig": True}
    found = addons(
        {"clusterAutoscaler": options},
        worker("fixed", autoscale=False),
        worker("plain", minSize=1, maxSize=2),
        worker("spot", minSize=0, maxSize=9, autoscale=True, autoscalePriority=50),
    )
    assert autoscaled(found) == ["1:2:plain.shop.example.com", "0:9:spot.shop.example.com"]
    priorities = find(found, "ConfigMap", "cluster-autoscaler-priority-expander")["data"]["priorities"]
    assert yaml_text.load(priorities) == {0: ["fixed.shop.example.com"], 50: ["spot.shop.example.com"]}


def test_on_google_cloud_sizes_are_split_over_the_zones():
    group = worker("web", subnets=[], zones=["r-a", "r-b", "r-c"], minSize=1, maxSize=2)
    zones = "https://www.googleapis.com/compute/v1/projects/111/zones"
    assert autoscaled(addons({"cloudProvider": "gce", "clusterAutoscaler": AUTOSCALER}, group)) == [
        f"1:1:{zones}/r-a/instanceGroups/a-web-shop-example-com",
        f"0:1:{zones}/r-b/instanceGroups/b-web-shop-example-com",
    ]


def test_the_pod_identity_webhook_maps_accounts_to_their_roles():
    iam = {"serviceAccountExternalPermissions": [{"name": "app", "namespace": "web", "aws": {}}]}
    found = addons({"podIdentityWebhook": {"enabled": True}, "iam": iam})
    roles = json.loads(find(found, "ConfigMap", "pod-identity-webhook")["data"]["config"])
    assert roles["web/app"]["RoleARN"] == "arn:aws:iam::111:role/app.web.sa.shop.example.com"


def test_a_karpenter_group_becomes_a_node_class_and_a_pool():
    group = worker(
        "pool",
        manager="Karpenter",
        maxSize=5,
        taints=["team=a:NoSchedule"],
        nodeLabels={"karpenter.sh/nodepool": "mine", "team": "a"},
        mixedInstancesPolicy={"instances": ["m5.large", "c5.large"], "onDemandAboveBase": 0},
    )
    found = addons({"karpenter": EVERYTHING["karpenter"]}, group, worker("ordinary"))
    node_class, pool = find(found, "EC2NodeClass", "pool")["spec"], find(found, "NodePool", "pool")["spec"]
    assert node_class["amiSelectorTerms"] == [{"owner": "099720109477", "name": "noble"}]
    assert (node_class["userData"], node_class["associatePublicIPAddress"]) == ("boot", False)
    assert node_class["blockDeviceMappings"][0]["ebs"]["encrypted"] is True
    assert "kubernetes.io/cluster/shop.example.com" not in node_class["tags"]
    claim = pool["template"]["spec"]
    assert [item["values"] for item in claim["requirements"][1:]] == [["c5.large", "m5.large"], ["on-demand", "spot"]]
    assert claim["taints"] == [{"key": "team", "value": "a", "effect": "NoSchedule"}]
    assert pool["template"]["metadata"]["labels"] == {"node-role.kubernetes.io/node": "", "team": "a"}
    assert (pool["limits"], pool.get("replicas")) == ({"nodes": "5"}, None)


def test_gpus_that_only_a_group_turns_on_get_a_working_device_plugin():
    found = addons({}, worker("gpu", containerd={"nvidiaGPU": {"enabled": True}}))
    assert main_container(found, "DaemonSet", "nvidia-device-plugin-daemonset")["image"].startswith("nvcr.io/nvidia/")
