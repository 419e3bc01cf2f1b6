import ipaddress
import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws import tags
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.connectivity import connectivity_resources
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.firewall import node_ports
from ansible_collections.kopsible.kops.plugins.module_utils._aws.model.network import part_of_range
from ansible_collections.kopsible.kops.plugins.module_utils._aws.network_lookup import fitting_zones
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import references
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from support import manifests

NAME = manifests.NAME
PRIVATE = {"name": "a", "type": "Private", "zone": "us-east-1a", "cidr": "10.10.32.0/19"}
UTILITY = {"name": "u", "type": "Utility", "zone": "us-east-1a", "cidr": "10.10.4.0/22"}


def cluster(name=NAME, **options):
    head, *groups = manifests.cluster(name, **options)
    return Cluster(head["metadata"], head["spec"], tuple(Group(g["metadata"], g["spec"]) for g in groups))


def build(**options):
    return list(connectivity_resources(Context(cluster(**options), None, region="us-east-1")))


def named(kind, **options):
    return {resource.name: resource for resource in build(**options) if resource.kind == kind}


@pytest.mark.parametrize("seed", range(60))
def test_every_reference_has_one_resource(seed):
    pick = random.Random(seed).choice
    subnets = []
    for index, letter in enumerate("abc"):
        place = {"zone": f"us-east-1{letter}", "ipv6CIDR": pick(["", f"/64#{index}"])}
        way_out = {"egress": pick(["", "nat-1", "tgw-1", "i-1", f"eipalloc-{index}", "External"])}
        subnets.append(PRIVATE | place | way_out | {"name": letter} | pick([{}, {"id": f"subnet-{index}"}]))
        subnets.append(UTILITY | place | {"name": f"u{letter}"} | pick([{}, {"id": f"subnet-{index}"}]))
    balancer = {"class": pick(["Network", "Classic"]), "type": pick(["Public", "Internal"])}
    balancer |= pick(
        [{}, {"sslCertificate": "arn:cert"}, {"securityGroupOverride": "sg-1"}, {"useForInternalApi": True}]
    )
    groups = [
        manifests.group(
            "nodes", **pick([{}, {"securityGroupOverride": "sg-1"}, {"additionalSecurityGroups": ["sg-1"]}])
        )
    ]

    resources = build(
        name="a.example.com",
        groups=groups + pick([[], [manifests.group("bastions", "Bastion")]]),
        subnets=subnets,
        api=pick([{"dns": {}}, {"loadBalancer": balancer}]),
        topology={"dns": {"type": pick(["Public", "Private", "None"])}},
        nonMasqueradeCIDR=pick(["100.64.0.0/10", "::/0"]),
        networkID=pick(["", "vpc-1"]),
        masterPublicName="api.a.example.com",
    )

    by_key = {resource.key: resource for resource in resources}
    assert all(by_key[resource.key] == resource for resource in resources)
    assert {
        ref.key for resource in resources for ref in references([resource.fields, resource.settings])
    } <= by_key.keys()


@pytest.mark.parametrize(
    ("options", "closed"),
    [
        ({}, {2380, 2381, 4001, 4002}),
        ({"networking": {"cilium": {"etcdManaged": True}}}, {2380, 2381, 2382, 4001, 4002}),
        ({"etcdClusters": [{"name": "leases"}]}, {2380, 2381, 2383, 4001, 4002, 4004}),
    ],
)
def test_nodes_reach_every_port_of_the_control_plane_but_etcds(options, closed):
    upward = [
        rule.settings["traffic"]
        for name, rule in named("security-group-rule", **options).items()
        if name.startswith(f"masters.{NAME} tcp") and name.endswith(f"from nodes.{NAME}")
    ]
    assert set(range(1, 65536)) - {port for _tcp, first, last in upward for port in range(first, last + 1)} == closed


def test_ranges_that_mean_the_same_make_one_rule():
    rules = named("security-group-rule", sshAccess=["192.0.2.7/24", "192.0.2.0/24", "2001:DB8:0::/48"])
    assert {name.split()[-1] for name in rules if name.startswith(f"nodes.{NAME} tcp 22")} == {
        "192.0.2.0/24",
        "2001:db8::/48",
    }


@pytest.mark.parametrize(("text", "ports"), [("100-200", (100, 200)), ("100+5", (100, 105)), ("100", (100, 100))])
def test_node_port_notations(text, ports):
    assert node_ports(cluster(kubeAPIServer={"serviceNodePortRange": text})) == [("tcp", *ports), ("udp", *ports)]


def test_numbered_parts_of_an_ipv6_range():
    whole = ipaddress.ip_network("2001:db8:0:100::/56")
    parts = [part_of_range(str(whole), f"/64#{number:x}") for number in range(256)]
    assert parts == [str(part) for part in whole.subnets(new_prefix=64)]


def test_without_subnet_tags_only_the_clusters_own_subnets_are_marked():
    options = {"DisableSubnetTags": True, "networkID": "vpc-1", "subnets": [PRIVATE, UTILITY | {"id": "subnet-1"}]}
    assert not named("shared-tags", **options)
    assert named("subnet", **options)[f"a.{NAME}"].fields["tags"] == tags.cluster_tags(cluster(), f"a.{NAME}")


@pytest.mark.parametrize(
    ("subnets", "cause"),
    [
        ([PRIVATE], "needs one Utility subnet"),
        ([PRIVATE, PRIVATE | {"name": "b", "egress": "nat-1"}, UTILITY], "differ in egress"),
        ([PRIVATE | {"egress": "tgw-1"}], "none suits the api load balancer"),
    ],
)
def test_subnets_that_cannot_work_are_refused(subnets, cause):
    with pytest.raises(Refused, match=cause):
        build(subnets=subnets)


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"topology": {"dns": {"type": "Public"}}}, ["Z2"]),
        ({"topology": {"dns": {"type": "Private"}}}, ["Z4"]),
        ({"topology": {}, "dnsZone": "example.com"}, ["Z1"]),
        ({"topology": {}, "dnsZone": "Z3"}, ["Z3"]),
    ],
)
def test_choice_of_zone(options, chosen):
    names = ["example.com.", "dev.example.com.", "ev.example.com.", "dev.example.com."]
    zones = [
        {"Id": f"/hostedzone/Z{n}", "Name": name, "Config": {"PrivateZone": n == 4}} for n, name in enumerate(names, 1)
    ]
    assert [zone["Id"][-2:] for zone in fitting_zones(zones, cluster("a.dev.example.com", **options))] == chosen


@pytest.mark.parametrize(
    ("found", "owned"),
    [
        ({"kubernetes.io/cluster/a": "owned"}, True),
        ({"KubernetesCluster": "a"}, True),
        ({"KubernetesCluster": "a", "kubernetes.io/cluster/a": "shared"}, False),
        ({"KubernetesCluster": "a-2", "kubernetes.io/cluster/x.a": "owned"}, False),
    ],
)
def test_ownership(found, owned):
    assert tags.is_owned(found, "a") is owned
