from copy import deepcopy

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.labels import cloud_tags

IPV6 = {"nonMasqueradeCIDR": "::/0"}
RULES = [
    ({}, "kubeProxy.image", "mirror.test/kube-proxy:v1.34.2"),
    ({}, "api", {"dns": {}}),
    ({}, "keyStore", "s3://store/c.example.com/pki"),
    ({"subnets": [{"name": "a", "type": "Private"}]}, "api.loadBalancer", {"class": "Classic", "type": "Public"}),
    ({"kubernetesVersion": "v1.31.4"}, "containerd.version", "1.7.32"),
    ({"containerd": {"version": "2.0.1"}}, "containerd.runc", None),
    ({"containerd": {"version": "2.0.1"}}, "masterKubelet.featureGates", None),
    ({"kubelet": {"featureGates": {"A": "true"}}}, "masterKubelet.featureGates", {"A": "true", "ImageVolume": "true"}),
    ({"kubelet": {"logLevel": 0}}, "masterKubelet.logLevel", 0),
    ({"masterKubelet": {"shutdownGracePeriod": "1m0s"}}, "masterKubelet.shutdownGracePeriodCriticalPods", None),
    ({"kubeAPIServer": {"allowPrivileged": False}}, "kubeAPIServer.allowPrivileged", False),
    ({"kubeDNS": {"nodeLocalDNS": {"enabled": True}}}, "kubelet.clusterDNS", "169.254.20.10"),
    ({"serviceClusterIPRange": "10.2.0.0/16"}, "kubelet.clusterDNS", "10.2.0.10"),
    ({"nonMasqueradeCIDR": "10.64.0.0/10"}, "kubeProxy.clusterCIDR", "10.96.0.0/11"),
    ({"networking": {"cilium": {"ipam": "eni"}}}, "networking.cilium.tunnel", "disabled"),
    ({"networking": {"cilium": {"hubble": {}}}}, "networking.cilium.hubble.enabled", True),
    ({"karpenter": {"enabled": True}}, "nodeTerminationHandler", None),
    ({"nodes": {"image": "Flatcar-stable"}}, "kubelet.volumePluginDirectory", "/var/lib/kubelet/volumeplugins/"),
    (IPV6, "kubeControllerManager.controllers", ["*", "-nodeipam"]),
    (
        {**IPV6, "serviceAccountIssuerDiscovery": {"discoveryStore": "s3://tokens/c"}},
        "kubeAPIServer.serviceAccountIssuer",
        "https://tokens.s3.dualstack.eu-west-1.amazonaws.com/c",
    ),
    ({"cloudProvider": "gce"}, "cloudConfig.nodeTags", "c-example-com-k8s-io-role-node"),
    (
        {"cloudProvider": "openstack", "networkCIDR": "10.0.0.0/16"},
        "cloudControllerManager.nodeStatusUpdateFrequency",
        "1h0m0s",
    ),
]


@pytest.mark.parametrize(("spec", "path", "expected"), RULES)
def test_rules(world, spec, path, expected):
    cluster = world.cluster(**spec)
    untouched = deepcopy(cluster)
    assert world.completed(cluster).get(path) == expected
    assert cluster == untouched


def test_records_need_a_zone(world):
    with pytest.raises(Refused, match="No public DNS zone fits"):
        world.completed(world.cluster(topology={"dns": {"type": "Public"}}))


def test_a_group_gathers_its_kubelet_settings(world):
    nodes = {"machineType": "gpu", "taints": ["b=1:NoExecute"], "kubelet": {"maxPods": 20}}
    spec = {"kubelet": {"maxPods": 90, "taints": ["a:NoSchedule"]}, "containerd": {"nvidiaGPU": {"enabled": True}}}
    control_plane, workers = world.completed(world.cluster(nodes, **spec), flags=["APIServerNodes"]).groups
    assert (control_plane.get("kubelet.maxPods"), workers.get("kubelet.maxPods")) == (90, 20)
    assert (workers.get("minSize"), workers.get("subnets")) == (2, ["a"])
    assert workers.get("kubelet.taints") == ["a:NoSchedule", "b=1:NoExecute", "nvidia.com/gpu:NoSchedule"]
    assert workers.get("kubelet.nodeLabels") == {"node-role.kubernetes.io/node": "", "kops.k8s.io/gpu": "1"}
    assert "node-role.kubernetes.io/api-server" in control_plane.get("kubelet.nodeLabels")


def test_tags_on_aws(world):
    nodes = {"taints": ["team=a:NoSchedule", "bare"], "cloudLabels": {"cost": "x", "k8s.io/role/node": "0"}}
    cluster = world.completed(world.cluster(nodes, cloudLabels={"cost": "all"}))
    assert cloud_tags(cluster, cluster.groups[1]) == {
        "KubernetesCluster": "c.example.com",
        "Name": "nodes.c.example.com",
        "aws-node-termination-handler/managed": "",
        "cost": "x",
        "k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node": "",
        "k8s.io/cluster-autoscaler/node-template/taint/team": "a:NoSchedule",
        "k8s.io/role/node": "1",
        "kops.k8s.io/instancegroup": "nodes",
        "kubernetes.io/cluster/c.example.com": "owned",
    }


def test_labels_on_gce(world):
    cluster = world.completed(world.cluster(cloudProvider="gce"))
    assert cloud_tags(cluster, cluster.groups[0]) == {
        "k8s-io-cluster-name": "c-example-com",
        "k8s-io-instance-group": "cp",
        "k8s-io-role-control-plane": "control-plane",
        "k8s-io-role-master": "master",
    }
