"""On a stored cluster, the short form changes only what it names."""

import random
from dataclasses import replace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.options import OPTIONS
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.input import input_problems

A, B, C = ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
BASES = {
    "aws": {"zones": ZONES, "topology": "private", "bastion": True},
    "gce": {"cloud": "gce", "project": "p", "zones": ["us-east1-b", "us-east1-c", "us-east1-d"]},
    "openstack": {
        "cloud": "openstack",
        "zones": ["z-a", "z-b", "z-c"],
        "network_cidr": ["10.0.0.0/16"],
        "os_ext_net": "outside",
        "api_loadbalancer_type": "public",
        "os_octavia": True,
    },
}
GATES = "kubelet.featureGates kubeAPIServer.featureGates kubeControllerManager.featureGates kubeProxy.featureGates"
OCTAVIA = "cloudConfig.openstack.loadbalancer"
# For each option: values to try, and the beginnings of the paths that may change with it.
EVERYWHERE = {
    "channel": (["alpha", "stable"], "channel"),
    "kubernetes_version": (["1.34.5", "1.35.1"], "kubernetesVersion"),
    "kubernetes_feature_gates": ([["A"], ["-B", "C"]], f"{GATES} kubeScheduler.featureGates"),
    "authorization": (["RBAC", "AlwaysAllow"], "authorization"),
    "cloud_labels": ([{"a": "1"}, {"b": True}], "cloudLabels"),
    "discovery_store": (["s3://one", "s3://two"], "serviceAccountIssuerDiscovery iam.useServiceAccount"),
    "set": ([{"kubelet.maxPods": 50}, {"kubelet.maxPods": "60"}], "kubelet.maxPods"),
    "associate_public_ip": ([True, False], "Master.associatePublicIp Node.associatePublicIp Bastion.associatePublicIp"),
    "control_plane_size": ([["big"], ["bigger"]], "Master.machineType"),
    "control_plane_image": (["one", "two"], "Master.image"),
    "control_plane_volume_size": ([50, 60], "Master.rootVolumeSize"),
    "control_plane_volume_type": (["gp2", "gp3"], "Master.rootVolumeType"),
    "control_plane_security_groups": ([["sg-1"], []], "Master.additionalSecurityGroups"),
    "node_count": ([4, 7], "Node.minSize Node.maxSize"),
    "node_size": ([["big"], ["bigger"]], "Node.machineType"),
    "node_image": (["one", "two"], "Node.image"),
    "node_volume_size": ([50, 60], "Node.rootVolumeSize"),
    "node_volume_type": (["gp2", "gp3"], "Node.rootVolumeType"),
    "node_security_groups": ([["sg-1"], []], "Node.additionalSecurityGroups"),
    "etcd_storage_type": (["gp2", "gp3"], "etcdClusters.etcdMembers.volumeType"),
    "encrypt_etcd_storage": ([True, False], "etcdClusters.etcdMembers.encryptedVolume"),
    "networking": (["calico", "cilium", "flannel", "flannel-udp"], "networking kubeProxy.enabled"),
    "disable_subnet_tags": ([True, False], "DisableSubnetTags"),
    "dns": (["none", "private"], "topology api.dns api.loadBalancer"),
    "admin_access": ([["10.1.0.0/16"], ["10.2.0.0/16"]], "kubernetesApiAccess sshAccess"),
    "ssh_access": ([["10.3.0.0/16"], []], "sshAccess"),
    "api_public_name": (["one.example.com", "two.example.com"], "masterPublicName"),
}
ON_CLOUD = {
    "aws": {
        "control_plane_tenancy": (["default", "dedicated"], "Master.tenancy"),
        "node_tenancy": (["default", "dedicated"], "Node.tenancy"),
        "bastion_image": (["one", "two"], "Bastion.image"),
        "egress": (["tgw-1", "External"], "subnets.egress"),
        "api_loadbalancer_type": (["public", "internal"], "api.loadBalancer.type"),
        "api_loadbalancer_class": (["network", "classic"], "api.loadBalancer.class"),
        "api_ssl_certificate": (["arn:1", "arn:2"], "api.loadBalancer.sslCertificate"),
    },
    "gce": {"gce_service_account": (["a@p.test", "b@p.test"], "cloudConfig.gceServiceAccount")},
    "openstack": {
        "os_ext_net": (["one", "two"], f"cloudConfig.openstack.router.externalNetwork {OCTAVIA}.floatingNetwork"),
        "os_ext_subnet": (["one", "two"], "cloudConfig.openstack.router.externalSubnet"),
        "os_dns_servers": ([["10.0.0.2", "10.0.0.3"], []], "cloudConfig.openstack.router.dnsServers"),
        "os_lb_floating_subnet": (["one", "two"], f"{OCTAVIA}.floatingSubnet"),
        "os_octavia_provider": (["ovn", "amphora"], f"{OCTAVIA}.provider {OCTAVIA}.method"),
        "os_kubelet_ignore_az": ([True, False], "cloudConfig.openstack.blockStorage.ignore-volume-az"),
    },
}


def leaves(value, path=()):
    if isinstance(value, dict) and value:
        return {key: leaf for name, item in value.items() for key, leaf in leaves(item, (*path, name)).items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return leaves(dict(enumerate(value)), path)
    return {path: value}


def changed(before, after):
    """The paths that differ, without list indexes. A group's begin with its role, or with `batch` for that group."""

    def of(cluster):
        groups = [
            leaves(group.spec, ("batch" if group.name == "batch" else group.get("role"), hash(group.name)))
            for group in cluster.groups
        ]
        return leaves(cluster.spec) | {path: leaf for group in groups for path, leaf in group.items()}

    old, new = of(before), of(after)
    paths = (path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    return {".".join(step for step in path if isinstance(step, str)) for path in paths}


def within(paths, allowed):
    """A section counts as changed when its first field comes or its last one goes."""
    return all(any(path.startswith(each) or each.startswith(f"{path}.") for each in allowed.split()) for path in paths)


def sizes(cluster, role="Node"):
    return {group.name: group.get("minSize") for group in cluster.groups_in_role(role)}


def with_group(cluster, name, **spec):
    model = cluster.groups_in_role("Node")[0].spec
    groups = [*cluster.groups, Group({"name": name}, model | {"machineType": "other"} | spec)]
    return replace(cluster, groups=tuple(sorted(groups, key=lambda group: group.name)))


def refusal(world, stored, **options):
    with pytest.raises(Refused) as caught:
        world.short_form(stored, **options)
    return {problem.path: problem.message for problem in caught.value.problems}


@pytest.fixture
def from_manifest(world):
    """With names of its own, fields that no option has, and one that the schema lacks."""
    subnets = [
        {"name": f"{prefix}{zone[-1]}", "zone": zone, "type": kind}
        for zone in (A, B)
        for prefix, kind in (("inner-", "Private"), ("edge-", "Utility"))
    ]
    spec = world.cluster(subnets=subnets, future={"x": 1}, api={"loadBalancer": {"class": "Network", "type": "Public"}})
    machine = {"machineType": "big", "image": "mine", "minSize": 1, "maxSize": 1}
    groups = (
        Group({"name": "cp"}, {"role": "Master", "subnets": ["inner-a"], **machine}),
        Group({"name": "web"}, {"role": "Node", "subnets": ["inner-a", "inner-b"], **machine, "maxSize": 9}),
    )
    return world.stored(Cluster(spec.metadata, spec.spec | {"authorization": {"rbac": {}}}, groups))


@pytest.mark.parametrize("cloud", BASES)
@pytest.mark.parametrize("seed", range(8))
def test_naming_one_option_changes_only_what_depends_on_it(world, cloud, seed):
    chance, table = random.Random(seed), EVERYWHERE | ON_CLOUD[cloud]
    options = BASES[cloud] | {name: chance.choice(table[name][0]) for name in table if chance.random() < 0.5}
    if cloud != "aws":
        options["topology"] = chance.choice(["public", "private"])
    created = world.short_form(**options)
    assert world.short_form(created, **options) == created
    stored = with_group(
        world.short_form(created, set={"encryptionConfig": True, "kubelet.featureGates.Z": True}), "batch"
    )
    world.version, world.edition, world.usual_type = "1.35.0", "autumn", "newer"
    assert world.short_form(stored, **dict.fromkeys(OPTIONS)) == stored
    for name, (values, allowed) in table.items():
        named = {name: chance.choice(values)}
        after = world.short_form(stored, **named)
        assert within(changed(stored, after), allowed), named
        assert world.short_form(after, **named) == after, named
        if name not in ("dns", "admin_access", "kubernetes_feature_gates", "set"):
            # It also does all that it would have done in a new cluster.
            world.version, world.edition, world.usual_type = "1.34.2", "spring", "small"
            anew, amended = world.short_form(**options | named), world.short_form(created, **named)
            assert changed(anew, amended) <= {"iam", "kubeProxy"}, named


def test_empty_variables_change_nothing(world):
    stored = world.short_form(zones=ZONES, admin_access=["10.0.0.0/8"], node_size=["big"], topology="private")
    empty = {"admin_access": [""], "zones": [], "node_size": [], "topology": None, "image": "", "unset": [""]}
    assert world.short_form(stored, **empty) == stored
    assert list(refusal(world, stored, admin_access=["10.0.0.0/8", ""])) == ["admin_access"]
    assert list(refusal(world, None, admin_access=[""])) == ["admin_access"]


def test_ssh_follows_the_api_only_while_their_lists_are_the_same(world):
    same, own = world.short_form(), world.short_form(ssh_access=["10.1.0.0/16"])
    assert world.short_form(same, admin_access=["10.0.0.0/8"]).get("sshAccess") == ["10.0.0.0/8"]
    assert world.short_form(own, admin_access=["10.0.0.0/8"]).get("sshAccess") == ["10.1.0.0/16"]


@pytest.mark.parametrize("cloud", BASES)
def test_a_change_of_zones_moves_only_the_workers_of_those_zones(world, cloud):
    a, b, c = BASES[cloud]["zones"]
    d = c[:-1] + "f"
    stored = world.short_form(**BASES[cloud] | {"topology": "private", "bastion": False, "node_volume_size": 50})
    grown = world.short_form(stored, zones=[d, c, b, a])
    assert set(grown.groups_by_name) - set(stored.groups_by_name) == {f"nodes-{d}"}
    assert all(group in grown.groups for group in stored.groups) and grown.etcd_clusters == stored.etcd_clusters
    assert grown.subnets[: len(stored.subnets)] == stored.subnets
    assert grown.zones_of(grown.groups_by_name[f"nodes-{d}"]) == [d]
    assert grown.groups_by_name[f"nodes-{d}"].get("rootVolumeSize") == 50
    assert input_problems(grown, FeatureFlags()) == []
    assert "purge_instance_groups" in refusal(world, grown, zones=[a, b, c])["zones"]
    assert world.short_form(grown, zones=[a, b, c], purges=True) == stored
    without_first = world.short_form(stored, zones=[b, c], purges=True)
    assert without_first.spec == stored.spec and sizes(without_first) == {f"nodes-{b}": 1, f"nodes-{c}": 1}


def test_a_full_network_gets_a_new_zone_with_a_further_range(world):
    stored = world.short_form()
    options = {"zones": [A, B], "network_cidr": ["172.20.0.0/16", "172.21.0.0/16"]}
    grown = world.short_form(stored, **options)
    assert [(subnet["zone"], subnet["cidr"]) for subnet in grown.subnets] == [
        (A, "172.20.0.0/16"),
        (B, "172.21.0.0/16"),
    ]
    assert world.short_form(grown, **options) == grown and input_problems(grown, FeatureFlags()) == []


def test_the_number_of_workers_outlasts_a_change_of_zones(world):
    stored = world.short_form(zones=ZONES, node_count=6)
    assert sizes(world.short_form(stored, zones=[A, B], purges=True)) == {f"nodes-{A}": 3, f"nodes-{B}": 3}


def test_the_control_plane_grows_around_its_first_node(world):
    stored = world.short_form(zones=[B, A, C], etcd_storage_type="io1", control_plane_size=["big"])
    grown = world.short_form(stored, control_plane_count=3)
    assert [group.get("machineType") for group in grown.groups_in_role("ControlPlane")] == ["big"] * 3
    members = grown.etcd_clusters[1]["etcdMembers"]
    assert [(member["name"], member["volumeType"]) for member in members] == [(name, "io1") for name in "bac"]
    assert all(group in grown.groups for group in stored.groups) and input_problems(grown, FeatureFlags()) == []
    assert world.short_form(grown, zones=ZONES) == grown


def test_a_change_of_topology_keeps_ranges_and_groups(world):
    stored = world.short_form(zones=ZONES, topology="private", node_count=5)
    public = world.short_form(stored, topology="public")
    assert public.subnets == [subnet | {"type": "Public"} for subnet in stored.subnets[:3]]
    assert public.groups == stored.groups
    assert world.short_form(public, topology="private").subnets[:3] == stored.subnets[:3]


@pytest.mark.parametrize(
    "options",
    [
        {"zones": ZONES, "control_plane_count": 3, "node_count": 5, "topology": "private", "bastion": True},
        {"zones": [A], "control_plane_count": 3, "dns": "public", "api_server_count": 2},
        {"zones": [B], "control_plane_zones": ZONES, "networking": "cilium-etcd"},
        {"zones": [A, B], "ipv6": True, "bastion": True, "networking": "calico"},
        {"zones": [A, B], "instance_manager": "karpenter", "discovery_store": "s3://tokens"},
    ],
)
def test_a_create_that_stored_only_some_groups_is_finished(world, options):
    whole = world.short_form(**options)
    assert world.short_form(whole, **options) == whole
    for groups in [(), *(whole.groups[:at] + whole.groups[at + 1 :] for at in range(len(whole.groups)))]:
        finished = world.short_form(replace(whole, groups=groups), **options)
        assert changed(whole, finished) == set() and finished == whole


@pytest.mark.parametrize(
    "options",
    [
        {"zones": [A, B], "subnets": ["subnet-b", "subnet-a"]},
        {"zones": [A, B], "network_cidr": ["10.0.0.0/16", "10.1.0.0/16", "10.2.0.0/16"]},
        {"node_size": ["big", "bigger"], "image": "one", "node_image": "two", "etcd_clusters": ["main"]},
        {"dns_zone": "example.com", "networking": "calico", "set": {"networking.calico.bpfEnabled": True}},
        {"unset": ["kubernetesApiAccess[1]", "iam"], "set": {"addons[0].manifest": "s3://store/extra.yaml"}},
    ],
)
def test_the_same_options_again_change_nothing(world, options):
    first = world.short_form(**options)
    assert world.short_form(first, **{"zones": [A]} | options) == first


def test_a_cluster_from_a_manifest_keeps_its_names_and_fields(world, from_manifest):
    stored = from_manifest
    assert world.short_form(stored, zones=[B, A], topology="private", control_plane_count=1, node_count=1) == stored
    assert changed(stored, world.short_form(stored, node_count=4)) == {"Node.minSize"}
    assert changed(stored, world.short_form(stored, unset=["future"])) == {"future.x"}
    grown = world.short_form(stored, zones=ZONES, control_plane_count=3)
    assert grown.groups_by_name["web"].get("subnets") == ["inner-a", "inner-b", C]
    assert grown.groups_by_name[f"control-plane-{B}"].get("subnets") == ["inner-b"]
    assert [(subnet["name"], subnet["type"]) for subnet in grown.subnets[4:]] == [
        (C, "Private"),
        (f"utility-{C}", "Utility"),
    ]
    assert input_problems(grown, FeatureFlags()) == []


def test_an_option_for_workers_does_not_guess_between_unlike_groups(world, from_manifest):
    stored = with_group(from_manifest, "gpu")
    for options in ({"node_count": 3}, {"node_size": ["big"]}, {"zones": [A]}, {"image": "other"}):
        assert "gpu, web" in refusal(world, stored, **options)[next(iter(options))]
    assert world.short_form(stored, zones=[A, B], purges=True) == stored


def test_the_shared_image_spares_a_group_with_its_own(world):
    stored = world.short_form(image="one", node_image="own")
    assert [group.get("image") for group in world.short_form(stored, image="two").groups] == ["two", "own"]


def test_another_processor_gets_a_fitting_image(world):
    assert world.short_form(world.short_form(), node_size=["arm"]).groups[1].get("image") == "spring-arm64"


@pytest.mark.parametrize(
    "options",
    [
        {"cloud": "gce"},
        {"ipv6": True},
        {"zones": ["us-east-1a"]},
        {"bastion": True},
        {"bastion_image": "x"},
        {"dns_zone": "example.com"},
        {"kubernetes_version": "1.3"},
        {"os_ext_net": "outside"},
    ],
)
def test_refusals(world, options):
    assert list(refusal(world, world.short_form(), **options)) == list(options)


def test_removing_an_entry_that_another_would_replace_is_refused(world):
    assert list(refusal(world, world.short_form(), unset=["sshAccess[0]"])) == ["unset[sshAccess[0]]"]
