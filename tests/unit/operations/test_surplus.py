import random
from collections import Counter

from ansible_collections.kopsible.kops.plugins.module_utils._aws.fleet import AwsFleet
from ansible_collections.kopsible.kops.plugins.module_utils._gce.fleet import GceFleet
from ansible_collections.kopsible.kops.plugins.module_utils._model.fleet import Instance
from ansible_collections.kopsible.kops.plugins.module_utils._model.surplus import surplus
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.fleet import OpenStackFleet
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group

FLEETS = {"aws": AwsFleet, "gce": GceFleet, "openstack": OpenStackFleet}


def cluster(cloud, **spec):
    return Cluster({"name": "a.k8s.local"}, {"cloudProvider": cloud}, (Group({"name": "g"}, {"role": "Node", **spec}),))


def instance(name, zone="a", state="running", **more):
    return Instance(name, "g", name, state, zone=zone, **more)


def going(cluster, instances, name="g", deleted=()):
    return sorted(each.id for each in surplus(FLEETS[cluster.cloud], cluster, name, instances, deleted))


def test_a_removed_group_loses_all_that_can_hold_pods():
    members = [instance(state, state=state) for state in ("pending", "running", "warm", "terminating")]
    assert going(cluster("aws"), [*members, instance("out", detached=True)], "gone") == ["out", "pending", "running"]


def test_booting_and_outdated_instances_go_first_and_detached_ones_do_not_count():
    members = [
        instance("1", state="pending"),
        instance("2", outdated=("old",)),
        instance("3"),
        instance("4", detached=True),
    ]
    assert [going(cluster("aws", minSize=0, maxSize=most), members) for most in (3, 2, 1)] == [[], ["1"], ["1", "2"]]


def test_shrinking_leaves_the_size_and_takes_from_the_fullest_zones():
    for seed in range(200):
        chance = random.Random(seed)
        members = [instance(str(index), chance.choice("abc")) for index in range(chance.randrange(15))]
        most = chance.randrange(12)
        gone = surplus(AwsFleet, cluster("aws", minSize=0, maxSize=most), "g", members, ())
        left = Counter(each.zone for each in members if each not in gone)
        assert left.total() == min(most, len(members))
        assert all(left[each.zone] >= max(left.values(), default=0) - 1 for each in gone)


def test_google_cloud_goes_by_each_zones_share():
    members = [instance(name, name[0]) for name in ("a1", "a2", "b1", "b2", "c1")]
    assert going(cluster("gce", zones=["a", "b"], minSize=1, maxSize=3), members) == ["b2", "c1"]


def test_openstack_goes_by_the_plan():
    assert going(cluster("openstack", minSize=1, maxSize=5), [instance("1"), instance("2")], deleted={"1"}) == ["1"]
