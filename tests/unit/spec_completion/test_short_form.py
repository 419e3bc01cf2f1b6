import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.doc_fragments.short_form import ModuleDocFragment
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.options import OPTIONS

ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]


def test_the_documentation_matches_the_options():
    def shapes(options):
        return {name: [each.get(key) for key in ("type", "elements", "choices")] for name, each in options.items()}

    assert shapes(yaml.safe_load(ModuleDocFragment.DOCUMENTATION)["options"]) == shapes(OPTIONS)


def test_nodes_are_spread_over_the_zones(world):
    cluster = world.short_form(zones=ZONES, node_count=4, control_plane_count=3, node_size=["arm"])
    workers = cluster.groups_in_role("Node")
    assert [(group.get("minSize"), group.get("image")) for group in workers] == [(n, "spring-arm64") for n in (2, 1, 1)]
    assert [member["name"] for member in cluster.etcd_clusters[0]["etcdMembers"]] == ["a", "b", "c"]
    assert cluster.get("configBase") == "s3://store/c.example.com"


def test_zero_and_empty_mean_what_they_say(world):
    cluster = world.short_form(node_count=0, ssh_access=[])
    assert cluster.groups_in_role("Node")[0].get("maxSize") == 0
    assert not cluster.has("sshAccess")


def test_a_rerun_keeps_what_it_is_not_told_to_change(world):
    first = world.short_form()
    world.version, world.edition, world.usual_type = "1.35.0", "autumn", "newer"
    world.channel_reads.clear()
    assert world.short_form(first) == first
    assert world.channel_reads == []
    changed = world.short_form(first, kubernetes_version="1.34.9", node_image="mine")
    assert [changed.get("kubernetesVersion"), *(group.get("image") for group in changed.groups)] == [
        "1.34.9",
        "spring-amd64",
        "mine",
    ]


@pytest.mark.parametrize("networking", ["calico", "cilium", "cilium-eni", "cilium-etcd", "flannel", "flannel-udp"])
def test_a_rerun_keeps_the_pod_network(world, networking):
    first = world.short_form(networking=networking)
    assert world.short_form(first) == first


def test_a_new_zone_follows_the_others(world):
    first = world.short_form(zones=ZONES, ipv6=True, networking="calico")
    world.edition = "autumn"
    grown = world.short_form(first, zones=[*ZONES, "eu-west-1d"], ipv6=True, networking="calico")
    assert all(subnet in grown.subnets for subnet in first.subnets)
    assert len({subnet["ipv6CIDR"] for subnet in grown.subnets}) == 12
    assert grown.groups_by_name["nodes-eu-west-1d"].get("image") == "spring-amd64"


def test_an_etcd_member_keeps_its_name(world):
    options = {"cloud": "openstack", "zones": ["z-1a", "z-2a", "z-3a"], "network_cidr": ["10.0.0.0/16"]}
    grown = world.short_form(world.short_form(**options), **options, control_plane_count=3)
    assert [member["name"] for member in grown.etcd_clusters[0]["etcdMembers"]] == ["a", "etcd-2a", "etcd-3a"]


def test_existing_subnets_tell_their_network(world):
    cluster = world.short_form(zones=ZONES[:2], subnets=["subnet-b", "subnet-a"])
    assert cluster.get("networkID") == "vpc-1"
    assert [subnet["id"] for subnet in cluster.subnets] == ["subnet-a", "subnet-b"]


def test_set_and_unset(world):
    changes = {
        "cluster.spec.etcd_clusters[*].manager.logLevel": "3",
        "addons[0].manifest": "s3://store/extra.yaml",
        "cloudLabels.example.com/team": "a",
    }
    cluster = world.short_form(set=changes, unset=["spec.kubelet.anonymousAuth", "karpenter.enabled"])
    assert [etcd["manager"]["logLevel"] for etcd in cluster.etcd_clusters] == [3, 3]
    assert cluster.get("addons") == [{"manifest": "s3://store/extra.yaml"}]
    assert cluster.get("cloudLabels") == {"example.com/team": "a"}
    assert not cluster.has("kubelet.anonymousAuth")
    assert not cluster.has("karpenter")


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ({"zones": [], "bastion": True, "project": "p"}, {"zones", "bastion", "project"}),
        ({"kubernetes_version": "1.3"}, {"kubernetes_version"}),
        ({"zones": ["eu-west-1"], "control_plane_zones": ["us-central1-a"]}, {"zones", "control_plane_zones"}),
        ({"zones": ["eu-west-1a", "us-east-1a"]}, {"zones"}),
        ({"cloud": "gce"}, {"project"}),
        ({"control_plane_zones": ZONES, "control_plane_count": 1}, {"control_plane_count"}),
        ({"instance_manager": "karpenter", "node_count": -1}, {"discovery_store", "node_count"}),
        ({"ssh_public_key": "~/.ssh/id_rsa.pub"}, {"ssh_public_key"}),
        ({"subnets": ["subnet-b"]}, {"subnets"}),
        ({"set": {"sshAcce": []}}, {"set[sshAcce]"}),
        ({"set": {"etcdClusters[5].name": "x"}}, {"set[etcdClusters[5].name]"}),
        ({"set": {"kubelet.maxPods": "many"}}, {"spec.kubelet.maxPods"}),
    ],
)
def test_refusals(world, options, paths):
    with pytest.raises(Refused) as refusal:
        world.short_form(**options)
    assert {problem.path for problem in refusal.value.problems} == paths
