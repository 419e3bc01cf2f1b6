import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._gce.blueprints import MACHINE_SHAPE
from ansible_collections.kopsible.kops.plugins.module_utils._gce.model.checks import spec_problems, spec_warnings
from ansible_collections.kopsible.kops.plugins.module_utils._gce.model.firewall import firewall_rules, rule_names
from ansible_collections.kopsible.kops.plugins.module_utils._gce.model.identities import identities
from ansible_collections.kopsible.kops.plugins.module_utils._gce.model.network import network_resources
from ansible_collections.kopsible.kops.plugins.module_utils._gce.model.templates import instance_template
from ansible_collections.kopsible.kops.plugins.module_utils._gce.resources.shape import sent, shaped
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from support import gce


def cluster(**spec):
    head, *groups = gce.cluster(configBase="gs://state/test.k8s.local", podCIDR="10.4.0.0/14", **spec)
    return Cluster(head["metadata"], head["spec"], tuple(Group(each["metadata"], each["spec"]) for each in groups))


@pytest.mark.parametrize("networking", ["gce", "kubenet", "calico", "cilium"])
@pytest.mark.parametrize("api", [{"dns": {}}, {"loadBalancer": {"type": "Internal"}}])
@pytest.mark.parametrize("role", ["Bastion", "APIServer"])
def test_each_rule_has_sources_of_one_family_and_a_name_that_delete_knows(networking, api, role):
    spec = cluster(networking={networking: {}}, api=api, groups=[gce.group("more", role)], sshAccess=[])
    for rule in firewall_rules(spec):
        assert rule.name in rule_names(spec)
        assert bool(rule.fields["sourceTags"]) != bool(rule.fields["sourceRanges"])
        assert len({":" in cidr for cidr in rule.fields["sourceRanges"]}) <= 1
        assert rule.fields["disabled"] or not rule.name.startswith(("ssh-external", "nodeport"))


def test_only_the_control_plane_writes_and_only_to_the_backup_bucket():
    etcd = {"name": "main", "etcdMembers": [], "backups": {"backupStore": "gs://backups/main"}}
    grants = [each for each in identities(cluster(etcdClusters=[etcd])) if each.kind == "bucket-binding"]
    assert {(each.settings["target"], each.fields["role"]) for each in grants} == {
        ("state", "roles/storage.objectViewer"),
        ("backups", "roles/storage.objectAdmin"),
    }
    assert all("control-plane" in each.fields["member"] for each in grants)


def test_a_given_account_is_granted_nothing():
    (account,) = identities(cluster(cloudConfig={"gceServiceAccount": "mine@p.iam.gserviceaccount.com"}))
    assert account.shared


def test_a_shared_vpc_is_in_its_host_project():
    subnets = [{"name": "a", "id": "theirs", "region": gce.REGION, "type": "Private"}]
    network, subnet = network_resources(cluster(networkID="host/net", subnets=subnets))
    assert network.shared and subnet.shared
    assert subnet.fields == {"network": "https://www.googleapis.com/compute/v1/projects/host/global/networks/net"}


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        ({"project": None}, "spec.project"),
        ({"networkID": "a/b/c"}, "spec.networkID"),
        ({"groups": [gce.group("n", zones=["europe-west1-b"])]}, "InstanceGroup n: spec.zones"),
        ({"groups": [gce.group("n", "APIServer", zones=[gce.ZONE, "us-central1-b"])]}, "InstanceGroup n: spec.zones"),
        ({"groups": [gce.group("n", subnets=["a", "b"])]}, "InstanceGroup n: spec.subnets"),
        ({"groups": [gce.group("n.1")]}, "InstanceGroup n.1: metadata.name"),
    ],
)
def test_what_google_cannot_do_is_refused_by_field(spec, path):
    assert [problem.path for problem in spec_problems(cluster(**spec))] == [path]


def test_a_field_for_another_cloud_and_a_forbidden_label_are_named():
    idle, label = spec_warnings(cluster(groups=[gce.group("n", maxPrice="1")], cloudLabels={"Team": "a", "ok": "a"}))
    assert "spec.maxPrice has no effect" in idle and label.startswith("spec.cloudLabels.Team breaks")


def test_defaults_order_and_empty_values_are_no_difference():
    wanted = {"on": False, "none": [], "list": [{"a": "1", "b": None}, {"a": "2"}]}
    stored = {"kind": "x", "list": [{"a": "2", "added": 1}, {"a": "1", "added": 1}]}
    assert shaped(stored, wanted) == shaped(wanted, wanted)
    for drift in ({"on": True}, {"none": [{"x": 1}]}, {"list": [{"a": "1", "b": 5}, {"a": "2"}]}):
        assert shaped(stored | drift, wanted) != shaped(wanted, wanted)
    assert sent(wanted) == {"on": False, "list": [{"a": "1"}, {"a": "2"}]}


def test_instances_are_compared_in_every_property_that_a_spec_decides():
    def paths(value, above=()):
        if isinstance(value, list):
            return {path for item in value for path in paths(item, above)}
        items = value.items() if isinstance(value, dict) else ()
        return {path for key, item in items for path in {(*above, key), *paths(item, (*above, key))}}

    workers = gce.group("nodes", guestAccelerators=[{"acceleratorType": "t4", "acceleratorCount": 1}])
    spec = cluster(networking={"gce": {}}, groups=[workers])
    fields = instance_template(spec, spec.groups_by_name["nodes"], "").fields
    machine = {name: value for name, value in fields.items() if name not in ("labels", "metadata", "bootData")}
    assert paths(machine) == paths(MACHINE_SHAPE)
