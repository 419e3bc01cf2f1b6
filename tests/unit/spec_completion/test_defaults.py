import random
from ipaddress import ip_network
from itertools import combinations

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.pins import pins_of
from ansible_collections.kopsible.kops.plugins.module_utils._spec.validation.input import input_problems


def ranges(cluster):
    return {subnet["name"]: subnet["cidr"] for subnet in cluster.subnets}


def private(zones):
    return [(kind, zone) for kind in ("Private", "Utility") for zone in zones]


def test_utility_subnets_share_the_first_block(world):
    assert ranges(world.stored(world.with_subnets(*private("ba")))) == {
        "Private-a": "172.20.64.0/18",
        "Private-b": "172.20.128.0/18",
        "Utility-a": "172.20.0.0/21",
        "Utility-b": "172.20.8.0/21",
    }


def test_an_added_zone_ends_as_in_a_fresh_cluster(world):
    before, grown = world.stored(world.with_subnets(*private("ab"))), world.with_subnets(*private("abc"))
    assert world.stored(grown, before) == world.stored(grown)


def test_a_full_network_is_refused_rather_than_divided_anew(world):
    before = world.stored(world.with_subnets(("Public", "a")))
    with pytest.raises(Refused, match=r"subnets\[1\]\.cidr.*additionalNetworkCIDRs"):
        world.stored(world.with_subnets(("Public", "a"), ("Public", "b")), before)


@pytest.mark.parametrize("seed", range(20))
def test_ranges_never_move_or_overlap(world, seed):
    zones = random.Random(seed).sample("abcdefg", 7)
    cluster = world.stored(world.with_subnets(*private(zones[:4])))
    for count in range(5, 8):
        before, cluster = cluster, world.stored(world.with_subnets(*private(zones[:count])), cluster)
        assert ranges(before).items() <= ranges(cluster).items()
        assert not any(a.overlaps(b) for a, b in combinations(map(ip_network, ranges(cluster).values()), 2))


def test_a_shared_network_gives_its_ranges(world):
    subnet = {"name": "a", "zone": "eu-west-1a", "type": "Public", "id": "subnet-a"}
    cluster = world.stored(world.cluster(networkID="vpc-1", subnets=[subnet], networking={"amazonvpc": {}}))
    assert cluster.get("networkCIDR") == cluster.get("nonMasqueradeCIDR") == "10.8.0.0/16"
    assert ranges(cluster) == {"a": "10.8.1.0/24"}
    with pytest.raises(Refused, match="subnet-b is in eu-west-1b"):
        world.stored(world.cluster(networkID="vpc-1", subnets=[{**subnet, "id": "subnet-b"}]))
    with pytest.raises(Refused, match="vpc-2 was not found"):
        world.stored(world.cluster(networkID="vpc-2"))


def test_alias_ranges_avoid_those_in_use_and_then_stay(world):
    cluster = world.cluster(cloudProvider="gce", networking={"gce": {}})
    world.in_use = ["10.4.0.0/20"]
    first = world.stored(cluster)
    assert (first.get("podCIDR"), first.get("serviceClusterIPRange")) == ("10.8.0.0/14", "10.1.0.0/16")
    assert ranges(first) == {"a": "10.0.32.0/19"}
    world.in_use += ["10.8.0.0/14", "10.1.0.0/16", "10.0.32.0/19"]
    assert world.stored(cluster, first) == first


def test_proxy_exclusions_are_added_once(world):
    cluster = world.stored(world.cluster(egressProxy={"excludes": "corp.test,localhost"}))
    assert cluster.get("egressProxy.excludes") == (
        "corp.test,localhost,127.0.0.1,c.example.com,100.64.0.1,100.64.0.0/10,169.254.169.254,172.20.0.0/16"
    )
    assert world.stored(cluster) == cluster


def test_a_newer_channel_changes_nothing(world):
    stored = world.stored(world.cluster())
    first = world.completed(stored)
    assert not stored.has("configBase")
    assert not stored.groups[0].has("image")
    world.version, world.edition, world.usual_type = "1.35.0", "autumn", "newer"
    assert world.completed(world.stored(world.cluster(), stored), pins_of(stored, first)) == first


@pytest.mark.parametrize(("machine_type", "image"), [("large", "spring-amd64"), ("arm", "autumn-arm64")])
def test_a_pinned_image_lasts_while_it_fits_the_processor(world, machine_type, image):
    pins = pins_of(world.cluster(), world.completed(world.cluster()))
    world.edition = "autumn"
    assert world.completed(world.cluster({"machineType": machine_type}), pins).groups[1].get("image") == image


def test_a_nameless_subnet_is_left_for_validation(world):
    assert world.stored(world.cluster(subnets=[{"zone": "a"}])).subnets == [{"zone": "a"}]


@pytest.mark.parametrize("field", ["networkCIDR", "nonMasqueradeCIDR"])
def test_a_malformed_range_is_reported_with_the_other_faults(world, field):
    faulty = world.cluster(**{field: "10.0.0.0/33"}, sshAccess=["nobody"], egressProxy={"httpProxy": {"host": "a"}})
    paths = {problem.path for problem in input_problems(world.stored(faulty), FeatureFlags())}
    assert {f"spec.{field}", "spec.sshAccess[0]"} <= paths
