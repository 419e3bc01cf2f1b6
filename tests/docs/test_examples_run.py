"""The examples run against the sandbox, in an order that lets them share clusters."""

import json
import os
import re

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._pki import certificates
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_status_info
from support import gce
from support.examples import TEXTS, as_plays, load
from support.kube_objects import config_map, namespace, workload
from support.manifests import SSH_KEY, cluster, group
from support.playbooks import CHECKOUT, refused, task
from support.restores import Patient
from support.runs import run_here
from support.stand_in import StandIn
from support.tofu import FakeTofu

DEMO = "demo.k8s.local"
GROUP = "group/kopsible.kops.kops"
# The examples' own names for what they share here.
SHARED = {
    "example-kops-state": "kops-state",
    "my-state": "kops-state",
    "shop.example.com": DEMO,
    "*.prod.example.com": "*.k8s.local",
    "context: staging": f"context: {DEMO}",
    "i-0123456789abcdef0": "\"{{ (status.instances | selectattr('role', 'eq', 'Node') | first).id }}\"",
}

QUICK_START = ["kops_state_store#1", "README.md#1", "bring-up.md#1"]
ON_A_RUNNING_CLUSTER = [
    *("takeover.md#1", "aws.md#1", "kops_cluster_info#1", "kops_fleet_info#1", "kops_status_info#1"),
    *("kops_kubeconfig#1", "manifests.md#1", "kops_manifest_info#1", "kops_manifest#1"),
    *("rolling-update.md#1", "kops_rolling_update#1", "fleet.md#2"),
    *("risks.md#1", "kops_diagnosis_info#1", "kops_upgrade_info#1"),
    *("bring-up.md#2", "bring-up.md#3", "kops_instance_group#1", "kops_instance_group_info#1"),
    *("kops_secret#1", "kops_secret_info#1", "kops_ssh_key#1", "kops_ssh_key_info#1", "kops_keypair_info#1"),
]
INVENTORIES = [name for name in TEXTS if "plugin" in load(name)]
DELETION = ["kops_cluster#1", "kops_leftovers_info#1"]
# tests/integration/test_selftest.py runs it.
SELFTEST = "selftest.md#1"
# test_tutorial.py runs these.
TUTORIAL = ["tutorial.md#1", "tutorial.md#2"]
FOR_REAL = "tutorial.md#3"
MIRRORS = ["without-internet.md#1", "without-internet.md#2", "kops_assets_info#1", "kops_assets#1"]
SUMMING_UP = "kops_summary_info#1"
OWN_KEYS = ["keys.md#1", "kops_keypair#1"]
RECOVERY = ["recovery.md#1", "kops_etcd_backup_info#1", "kops_etcd_restore#1"]
HISTORY = ["history.md#1", "kops_history_info#1"]
LOST_FILES = ["lost-files.md#1", "kops_backup#1", "kops_lost_files#1"]
GATES, SMOKE_TEST, ROLLOUT = "gates.md#1", "gates.md#2", "rollouts.md#1"
WITH_TERRAFORM = ["terraform.md#1", "kops_terraform#1"]
OTHER_CLOUDS = ["gce.md#1", "openstack.md#1"]
IN_THEIR_OWN_SANDBOX = ["molecule.md#1", "sandbox.md#1", "kops_sandbox#1"]
CONTROL_API = ["sandbox.md#2"]
FAILURE, AWX_VARIABLES, BY_KOPS = "failures.md#1", "awx.md#1", "engine-kops.md#1"


class Reader:
    """Somebody who follows the examples, with a folder and a home of their own."""

    def __init__(self, play):
        self.play, self.folder = play, play.folder
        self.env = {"HOME": str(self.folder), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true"}
        self.names = dict(SHARED)
        self.write(".ssh/id_ed25519.pub", SSH_KEY)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump_all(content))
        return str(path)

    def inventory(self, name):
        example = {"state_store": "s3://kops-state", **load(name, SHARED), "mock": True}
        return ["-i", self.write(f"{name.replace('#', '-')}.kops.yml", [example])]

    def follow(self, *steps, flags=()):
        """Each step is an example's name, or a task of the test's own."""
        plays = []
        for step in steps:
            name, example = (step, load(step, self.names)) if isinstance(step, str) else ("The test's own step", [step])
            for play in as_plays(example):
                # That collection is not installed.
                tasks = [each for each in play.get("tasks", ()) if "kubernetes.core.k8s_info" not in each]
                to_sandbox = {GROUP: play.get("module_defaults", {}).get(GROUP, {}) | {"mock": True}}
                plays.append(play | {"name": name, "tasks": tasks, "module_defaults": to_sandbox})
        return self.play.start_playbook(self.write("examples.json", json.dumps(plays)), flags, self.env).wait()


@pytest.fixture
def reader(play):
    return Reader(play)


def test_no_example_is_left_out():
    run = QUICK_START + ON_A_RUNNING_CLUSTER + INVENTORIES + DELETION + RECOVERY + OWN_KEYS + OTHER_CLOUDS
    run += [*WITH_TERRAFORM, GATES, SMOKE_TEST, ROLLOUT, *TUTORIAL, FOR_REAL, *MIRRORS, SUMMING_UP]
    assert sorted(
        [*run, *IN_THEIR_OWN_SANDBOX, *CONTROL_API, FAILURE, AWX_VARIABLES, BY_KOPS, SELFTEST, *HISTORY, *LOST_FILES]
    ) == sorted(TEXTS)


@pytest.mark.thorough
def test_from_the_quick_start_to_deletion(kube_sandbox, reader):
    *_results, status, info = reader.follow(
        *QUICK_START, task("kops_status_info", name=DEMO), task("kops_cluster_info", name=DEMO)
    )
    assert status["healthy"] and (reader.folder / ".kube/config").exists()

    gpu = group("gpu", size=0, subnets=["eu-west-1a"])
    gpu["metadata"]["labels"] = {"kops.k8s.io/cluster": DEMO}
    reader.write("gpu-nodes.yaml", [gpu])
    reader.write("cluster.yaml", info["clusters"][0]["definition"])
    reader.write("shop/shop.yaml", [namespace("shop"), config_map("prices", "shop"), shop_deployment()])
    reader.write("ingress.yaml.j2", [config_map("ingress", host="{{ inventory_hostname }}")])
    reader.write("docker-config.json", '{"auths": {}}')
    now = task("kops_status_info", name=DEMO)
    *_results, status = reader.follow(*ON_A_RUNNING_CLUSTER, now, flags=reader.inventory("fleet.md#1"))
    assert f"ok: [{DEMO}]" in reader.play.last.output

    show = {"ansible.builtin.debug": {"var": "groups.all"}}
    for name in INVENTORIES:
        (shown,) = reader.follow(show, flags=reader.inventory(name))
        assert len(shown["groups.all"]) == (len(status["instances"]) if load(name).get("hosts") == "instances" else 1)

    reader.follow(*DELETION)
    assert kube_sandbox.files(DEMO) == []


@pytest.mark.thorough
def test_with_terraform(sandbox, reader):
    tofu = FakeTofu(reader.folder / "bin", ("create", "aws_vpc.main"))
    reader.env["PATH"] = f"{tofu.folder}:{os.environ['PATH']}"
    reader.write("cluster.yaml", cluster(DEMO))
    reader.follow(*WITH_TERRAFORM)
    assert tofu.has_applied and (reader.folder / "terraform/kubernetes.tf").exists()


def shop_deployment():
    deployment = workload("Deployment", "shop")
    deployment["metadata"]["namespace"] = "shop"
    return deployment


def test_bringing_ones_own_keys(kube_sandbox, reader):
    authority = certificates.create_ca("example")
    reader.write("ca.crt", authority.certificate)
    reader.write("ca.key", authority.private_key)
    reader.write("cluster.yaml", cluster(DEMO, encryptionConfig=True))
    reader.write("encryption.yaml", [{"resources": [{"resources": ["secrets"], "providers": [{"identity": {}}]}]}])
    *_results, brought_again, staged = reader.follow(*OWN_KEYS)
    assert not brought_again["changed"] and staged["changed"]


@pytest.mark.thorough
def test_the_tutorials_playbook_for_a_real_account(kube_sandbox, reader):
    reader.follow(FOR_REAL)
    assert DEMO in (reader.folder / ".kube/config").read_text()


@pytest.mark.thorough
def test_filling_mirrors(sandbox, reader):
    sandbox.aws("s3").create_bucket(Bucket="kops-files")
    reader.names["example-kops-files"] = "kops-files"
    reader.write("cluster.yaml", cluster(DEMO, assets={"fileRepository": "https://kops-files.s3.amazonaws.com"}))
    filled, listed, _listed, again = reader.follow(*MIRRORS)
    assert filled["changed"] and listed["images"] and not again["changed"]


@pytest.mark.thorough
def test_lost_files(sandbox, reader):
    sandbox.aws("s3").put_bucket_versioning(Bucket="kops-state", VersioningConfiguration={"Status": "Enabled"})
    reader.names["{{ backup_passphrase }}"] = "correct horse"
    reader.follow(task("kops_cluster", definition=cluster(DEMO), apply=False), *LOST_FILES)
    assert len(list(reader.folder.glob("demo*.tar.age"))) == 2


@pytest.mark.thorough
def test_history(sandbox, reader):
    stored = task("kops_cluster", name=DEMO, zones=["eu-west-1a"], apply=False)
    reader.names["node_count: 3"] = "node_count: 3\n    apply: false"
    *_results, history, planned = reader.follow(stored, *HISTORY)
    assert [each["revision"] for each in history["revisions"]] == [3, 2, 1] and not planned["changed"]


@pytest.mark.thorough
def test_building_a_cluster_again(kube_sandbox, reader):
    old = Patient()
    old.back_up()
    files = {path: kube_sandbox.read(path) for path in kube_sandbox.files()}
    kube_sandbox.control("reset")
    for path, data in files.items():
        kube_sandbox.write(path, data, f"replica/{DEMO}")
    reader.names["s3://kops-replica"] = "s3://kops-state/replica"
    reader.write("cluster.yaml", cluster(DEMO))
    *_results, status, found, _preview = reader.follow(*RECOVERY)
    assert status["healthy"] and len(found["backups"]) == 1


@pytest.mark.thorough
def test_a_rollout_stops_at_the_canary_and_goes_on_from_there(kube_sandbox, reader):
    other = "a.k8s.local"
    for name in (DEMO, other):
        run_here(kops_cluster, definition=cluster(name))
    run_here(kops_cluster, definition=cluster("draft.k8s.local"), apply=False)
    gate = {"ansible.builtin.assert": {"that": "kops_cluster != broken"}}
    variables = load(ROLLOUT) | {
        "fleet_rollout_gate": reader.write("gate.yml", json.dumps([gate])),
        "fleet_rollout_soak_time": 1,
        "cluster_after_node": reader.write("smoke-test.yml", TEXTS[SMOKE_TEST]),
        "cluster_roll_options": {"control_plane_stable_time": 0},
    }
    variables["kops_connection"]["mock"] = True

    def roll_out(succeeds=False, **more):
        run = reader.play.start_playbook("kopsible.kops.fleet_rollout", ["-e", json.dumps(variables | more)])
        run.wait(succeeds)
        return run.output

    def versions(name):
        return {each["kubelet_version"] for each in run_here(kops_status_info, name=name)["instances"]}

    assert "no list of sizes above 0" in roll_out(fleet_rollout_waves=[0])
    assert roll_out(broken=DEMO).count(" has replaced ") == 2
    assert (versions(DEMO), versions(other)) == ({"v1.34.8"}, {"v1.34.3"})
    assert re.search(rf"rollout-{DEMO} +: ok=\d+ +changed=0", roll_out(succeeds=True, broken=""))
    assert versions(other) == {"v1.34.8"}

    run_here(kops_cluster, name=DEMO, node_size="t3.large")
    reader.follow(GATES)
    assert reader.play.last.output.count(" has replaced ") == 1


@pytest.mark.thorough
def test_summing_up_two_plans(sandbox, reader):
    *_results, whole = reader.follow(task("kops_cluster", definition=cluster(DEMO)), SUMMING_UP)
    assert "maxPods" in whole["summary"] and "dockerconfig" in whole["summary"]


def test_other_clouds(sandbox, reader):
    reader.write("cluster.yaml", gce.cluster())
    reader.write("keys/kops.json", "{}")
    assert [result["changed"] for result in reader.follow(*OTHER_CLOUDS)] == [True, True]


@pytest.mark.thorough
def test_starting_a_sandbox(reader):
    reader.env["KOPS_SANDBOX_DIR"] = str(reader.folder / "sandbox")
    try:
        *_results, created, stopped = reader.follow(*IN_THEIR_OWN_SANDBOX)
        assert created["changed"] and stopped["changed"]
    finally:
        reader.follow({"kopsible.kops.kops_sandbox": {"state": "stopped"}})


def test_the_control_api(sandbox, reader):
    found = {"kopsible.kops.kops_sandbox": {}, "register": "sandbox", "check_mode": True}
    _found, answer = reader.follow(found, *CONTROL_API)
    assert answer["status"] == 200


def test_the_result_of_a_failure(sandbox, reader):
    sandbox.control("faults", deny=True, only="CreateSecurityGroup")
    (result,) = reader.follow(refused(task("kops_cluster", definition=cluster(DEMO))))
    example = load(FAILURE)
    # Any of the security groups may be the first to fail.
    message, start = (re.sub(r"\S+\.demo\.k8s\.local", "NAME", each["msg"]) for each in (result, example))
    assert start.removesuffix("...") in message
    assert result["changed"] == example["changed"] and set(example["done"]) <= set(result["done"])


def test_with_a_stand_in_for_kops(sandbox, reader):
    kops = StandIn(reader.folder / "kops", update="create.txt")
    reader.names["/opt/kops-1.34/kops"] = kops.options["kops_binary"]
    reader.write("cluster.yaml", cluster(DEMO))
    assert reader.follow(BY_KOPS)[-1]["changed"] and len(kops.actions) == 1


ECHO = """
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"given": self._task.args}
"""


def test_setting_up_awx_with_modules_that_echo_their_options(reader):
    for module in re.findall(r"awx\.awx\.(\w+):", (CHECKOUT / "playbooks/awx_setup.yml").read_text()):
        reader.write(f"ansible_collections/awx/awx/plugins/action/{module}.py", ECHO)
    flags = ["-e", f"@{reader.write('awx.yml', TEXTS[AWX_VARIABLES])}"]
    paths = {"ANSIBLE_COLLECTIONS_PATH": f"{CHECKOUT / '.dev'}:{reader.folder}"}
    given = json.dumps(reader.play.start_playbook("kopsible.kops.awx_setup", flags, paths).wait()[1:])
    assert [value for value in load(AWX_VARIABLES).values() if json.dumps(value) not in given] == []

    templated = {"awx_template": "cluster.yaml.j2", "awx_vars_files": ["dev.yml"]}
    shared = {name: value for name, value in load(AWX_VARIABLES).items() if not name.endswith(("store", "manifests"))}
    reader.write("awx.yml", [shared | templated])
    given = json.dumps(reader.play.start_playbook("kopsible.kops.awx_setup", flags, paths).wait()[1:])
    for expected in ('"extra_vars": {"kops_template": "cluster.yaml.j2"}', '"kops_vars_file"', '["dev.yml"]'):
        assert expected in given
