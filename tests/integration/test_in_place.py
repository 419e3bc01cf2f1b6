"""What reaches running instances without replacing them, and whether plan, status and roll agree about the rest."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import NODES
from ansible_collections.kopsible.kops.plugins.module_utils._store.origins import AMENDING, ORIGINS
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_rolling_update, kops_status_info
from support import gce, manifests, openstack
from support.manifests import NAME
from support.rolls import access
from support.runs import Run, run_here
from support.sandbox import eventually
from support.slow import thorough

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

FIRST = {
    "cloudLabels": {"team": "a", "old": "x"},
    "nodeLabels": {"tier": "a", "old": "x"},
    "taints": ["old=x:NoSchedule"],
}
SECOND = {"cloudLabels": {"team": "b"}, "nodeLabels": {"tier": "b"}, "taints": ["batch=true:NoSchedule"]}
THEIR_TAINT = {"key": "theirs", "effect": "PreferNoSchedule"}


def as_map(tags):
    return {tag["Key"]: tag["Value"] for tag in tags if not tag["Key"].startswith("aws:")}


class Tasks:
    def __init__(self, sandbox, size=2):
        self.sandbox, self.size = sandbox, size

    def options(self, size=None, **spec):
        groups = [self.cloud.group("nodes", size=size or self.size, **spec)]
        return {"definition": self.cloud.cluster(groups=groups), **self.connection}

    def apply(self, spec, **options):
        result = run_here(kops_cluster, **self.options(**spec), **options)
        assert not result.get("failed"), result["msg"]
        return result

    def roll(self, **options):
        result = run_here(kops_rolling_update, name=NAME, **self.connection, **options)
        assert not result.get("failed"), result["msg"]
        return result["replaced"]

    def due(self):
        return self.roll(check_mode=True, cloud_only=True)

    def healthy(self):
        status = run_here(kops_status_info, name=NAME, wait=True, wait_timeout=600, **self.connection)
        assert status["healthy"], status
        return status

    def workers(self):
        return {each.id for each in access(**self.connection).fleet.groups()["nodes"].instances}

    def client(self):
        return access(**self.connection).client

    def nodes(self):
        return [
            each for each in self.client().items(NODES) if "node-role.kubernetes.io/node" in each["metadata"]["labels"]
        ]

    def node_settings(self):
        """The different sets of labels and taints that the workers have."""

        def of_node(node):
            labels = {item for item in node["metadata"]["labels"].items() if "hostname" not in item[0]}
            taints = {(each["key"], each.get("value", ""), each["effect"]) for each in node["spec"].get("taints", ())}
            return frozenset(labels | {each for each in taints if not each[0].startswith("node.kubernetes.io/")})

        return set(map(of_node, self.nodes()))


class OnAws(Tasks):
    cloud, connection, larger = manifests, {}, "t3.large"

    def machines(self):
        reply = self.sandbox.aws("ec2").describe_instances(InstanceIds=sorted(self.workers()))
        return [machine for reservation in reply["Reservations"] for machine in reservation["Instances"]]

    def tags(self):
        machines = self.machines()
        disks = [device["Ebs"]["VolumeId"] for each in machines for device in each["BlockDeviceMappings"]]
        volumes = self.sandbox.aws("ec2").describe_volumes(VolumeIds=disks)["Volumes"]
        return [as_map(each.get("Tags", ())) for each in (*machines, *volumes)]


class OnGce(Tasks):
    cloud, connection, larger = gce, {"state_store": gce.STORE}, "e2-standard-4"

    def tags(self):
        google = gce.Google()
        assert sum(name.startswith("nodes-") for name in google.named("instanceTemplates")) == 1
        return [each["labels"] for name, each in google.named("instances").items() if name.startswith("nodes-")]


class OnOpenStack(Tasks):
    cloud, connection, larger = openstack, {"state_store": openstack.STORE}, "m1.large"

    def tags(self):
        servers = [each for name, each in openstack.Project().servers().items() if name.startswith("nodes-")]
        own = ("KopsName", "kopsible_blueprint", "kopsible_boot")
        return [{key: value for key, value in each["metadata"].items() if key not in own} for each in servers]


def all_alike(items):
    return len(items) > 1 and all(each == items[0] for each in items)


@pytest.mark.parametrize(
    ("cloud", "size"), [(OnAws, 2), thorough(OnAws, 30), thorough(OnGce, 30), thorough(OnOpenStack, 30)]
)
def test_a_tag_a_label_a_taint_and_a_reverted_change_replace_no_instance(kube_sandbox, cloud, size):
    tasks = cloud(kube_sandbox, size)
    tasks.apply(FIRST)
    tasks.healthy()
    workers, client = tasks.workers(), tasks.client()
    meddled = tasks.nodes()[0]
    path, theirs = f"{NODES}/{meddled['metadata']['name']}", {"metadata": {"labels": {"theirs": "1"}}}
    client.patch(path, theirs | {"spec": {"taints": [*meddled["spec"]["taints"], THEIR_TAINT]}})

    kube_sandbox.writes()
    planned = tasks.apply(SECOND, check_mode=True)
    assert kube_sandbox.writes() == []
    changed = tasks.apply(SECOND, plan_digest=planned["plan_digest"])
    for result in (planned, changed):
        assert result["needs_roll"] == {} and result["in_place"]["nodes"]["instances"] == size
        assert {"nodeLabels.old", "taints.batch:NoSchedule"} < set(result["in_place"]["nodes"]["fields"])
        assert "nodes-outdated" not in str(result["plan"]["risks"]) and "changed in place" in result["summary"]
    node = client.get(path)
    assert node["metadata"]["labels"]["theirs"] == "1" and THEIR_TAINT in node["spec"]["taints"]
    others = [taint for taint in node["spec"]["taints"] if taint != THEIR_TAINT]
    client.patch(path, {"metadata": {"labels": {"theirs": None}}, "spec": {"taints": others}})

    resized = tasks.apply(SECOND | {"machineType": tasks.larger})
    assert resized["outdated_instances"] == {"nodes": size} == {"nodes": len(tasks.due())}
    reverted = tasks.apply(SECOND)
    assert reverted["needs_roll"] == {} and "replaced" not in reverted["summary"]
    assert tasks.roll() == [] and tasks.workers() == workers
    kube_sandbox.writes()
    assert not tasks.apply(SECOND)["changed"] and kube_sandbox.writes() == []

    # The one that is added is as a fresh cluster's.
    tasks.apply(SECOND | {"size": size + 1})
    assert not tasks.healthy()["needs_update"]
    assert all_alike(tasks.tags()) and tasks.tags()[0]["team"] == "b"
    (settings,) = tasks.node_settings()
    assert {("tier", "b"), ("batch", "true", "NoSchedule")} < settings
    assert len(tasks.roll(check_mode=True, force=True, roles=["Node"])) == size + 1


@pytest.mark.thorough
def test_security_groups_and_metadata_options_change_in_place_and_other_peoples_stay(sandbox):
    tasks, ec2 = OnAws(sandbox), sandbox.aws("ec2")
    tasks.apply({})
    machine = tasks.machines()[0]
    first, second, theirs = (
        ec2.create_security_group(GroupName=name, Description=name, VpcId=machine["VpcId"])["GroupId"] for name in "abc"
    )
    (interface,) = machine["NetworkInterfaces"]
    own = [each["GroupId"] for each in interface["Groups"]]
    ec2.modify_network_interface_attribute(NetworkInterfaceId=interface["NetworkInterfaceId"], Groups=[*own, theirs])
    ec2.create_tags(Resources=[machine["InstanceId"]], Tags=[{"Key": "theirs", "Value": "1"}])
    tasks.apply({"additionalSecurityGroups": [first], "cloudLabels": {"team": "a"}})
    result = tasks.apply({"additionalSecurityGroups": [second], "instanceMetadata": {"httpPutResponseHopLimit": 3}})
    assert result["needs_roll"] == {} and tasks.due() == []
    for each in tasks.machines():
        foreign = each["InstanceId"] == machine["InstanceId"]
        groups = {group["GroupId"] for group in each["NetworkInterfaces"][0]["Groups"]}
        assert groups == {*own, second, *[theirs] * foreign}
        assert as_map(each["Tags"]).keys() & {"team", "theirs"} == {*["theirs"] * foreign}
        assert each["MetadataOptions"]["HttpPutResponseHopLimit"] == 3


def test_the_plan_and_the_roll_name_the_same_instances_and_the_fields(sandbox):
    tasks, warm = OnAws(sandbox), {"warmPool": {"minSize": 1}}
    tasks.apply(warm)

    def going(spec):
        result, due = tasks.apply(warm | spec, cloud_only=True), tasks.due()
        assert result["outdated_instances"].get("nodes", 0) == len(due)
        assert bool(result["needs_roll"]) == bool(due)
        return result, [reason for each in due for reason in each["reasons"]]

    (reason,) = going({"nodeLabels": {"a": "b"}})[1]
    assert "leave the warm pool" in reason
    result, reasons = going({"machineType": "t3.large", "kubelet": {"maxPods": 50}, "cloudLabels": {"a": "b"}})
    assert reasons == ["it must boot differently: InstanceType, KubeletConfig.maxPods changed"] * 3
    assert result["in_place"] == {} and "instanceTags" not in str(result["needs_roll"])
    assert going({"taints": ["a=b:NoExecute"]})[1] == ["it must boot differently: KubeletConfig.taints changed"] * 3
    result, reasons = going({"cloudLabels": {"a": "b"}})
    assert reasons == [] and set(result["spared_instances"]) == tasks.workers()
    assert all(tags["a"] == "b" for tags in tasks.tags())

    # As if kOps had made the change.
    sandbox.aws("s3").delete_object(Bucket="kops-state", Key=f"{NAME}/{ORIGINS}")
    assert [each["reasons"] for each in tasks.due()] == [["tags.a changed, but not in place"]] * 3


@pytest.mark.parametrize("cloud", [thorough(OnAws), OnGce, thorough(OnOpenStack)])
def test_without_an_api_the_task_succeeds_and_says_what_is_left(sandbox, cloud):
    tasks = cloud(sandbox)
    tasks.apply(FIRST)
    changed = tasks.apply(SECOND)
    assert changed["needs_roll"] == {} and "does not answer" in str(changed["warnings"])
    assert all(tags["team"] == "b" and "old" not in tags for tags in tasks.tags())
    sandbox.writes()
    again = tasks.apply(SECOND, cloud_only=True)
    assert not again["changed"] and sandbox.writes() == [] and tasks.due() == []
    assert [(each["kind"], each["name"]) for each in again["plan"]["skipped"]] == [("instances", "nodes")]

    assert len(tasks.roll(force=True, cloud_only=True, roles=["Node"])) == 2
    settled = tasks.apply(SECOND)
    assert not (settled["changed"] or settled["plan"]["skipped"] or settled.get("warnings"))
    assert AMENDING not in access(**tasks.connection).folder.entries


@pytest.mark.thorough
def test_a_later_run_gives_the_nodes_what_one_without_the_api_could_not(kube_sandbox):
    tasks = OnAws(kube_sandbox)
    tasks.apply(FIRST)
    tasks.healthy()
    tasks.apply(SECOND, cloud_only=True)
    assert ("tier", "a") in next(iter(tasks.node_settings()))
    assert tasks.apply(SECOND)["in_place"]["nodes"]["instances"] == 2
    (settings,) = tasks.node_settings()
    assert ("tier", "b") in settings and ("old", "x") not in settings and AMENDING not in kube_sandbox.files()

    # One that is still booting would never join, as nodeup refuses the new configuration.
    kube_sandbox.control("settings", boot_time=600)
    tasks.apply(SECOND | {"size": 3})
    tasks.apply(FIRST | {"size": 3}, cloud_only=True)
    (booting,) = tasks.roll(check_mode=True)
    assert booting["node"] is None and booting["reasons"] == ["its nodeup configuration changed before it had joined"]
    assert tasks.apply(SECOND | {"size": 3, "taints": []})["outdated_instances"] == {"nodes": 1}
    assert [each["id"] for each in tasks.roll(check_mode=True)] == [booting["id"]]


@pytest.mark.thorough
@pytest.mark.parametrize("cloud", [OnAws, OnGce, OnOpenStack])
def test_a_kill_at_any_write_loses_nothing_even_if_the_change_is_then_taken_back(kube_sandbox, cloud):
    tasks = cloud(kube_sandbox)
    tasks.apply(FIRST)
    tasks.healthy()
    workers, present, other = tasks.workers(), FIRST, SECOND
    for write in range(2, 60):
        kube_sandbox.control("faults", hold_at_write=write)
        run = Run(kops_cluster, **tasks.options(**other))
        eventually(lambda run=run: run.has_ended or kube_sandbox.control("wait_for_hold", timeout=0.2))
        has_ended = run.has_ended
        run.kill()
        kube_sandbox.control("release")
        kube_sandbox.control("faults")
        present, other = (other, present) if write % 2 else (present, other)
        assert tasks.apply(present)["needs_roll"] == {}, write
        (settings,) = tasks.node_settings()
        assert {item for item in settings if item[0] in ("tier", "old") and len(item) == 2} == set(
            present["nodeLabels"].items()
        )
        assert [
            f"{key}={value}:{effect}" for key, value, effect in (each for each in settings if len(each) == 3)
        ] == present["taints"]
        assert all(
            {key: tags[key] for key in tags.keys() & {"team", "old"}} == present["cloudLabels"] for tags in tasks.tags()
        ), write
        assert tasks.due() == [] and tasks.workers() == workers, write
        if has_ended:
            return
    pytest.fail("the task never ended")
