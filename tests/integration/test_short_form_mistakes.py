"""A forgotten option, an empty variable or a partial description does no harm to a running cluster."""

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_instance_group
from support.manifests import NAME, SSH_KEY, cluster, group
from support.playbooks import task
from support.runs import run_here
from support.stand_in import StandIn

STORE = "s3://kops-state"
LEASE, HISTORY = "manifests/ansible/lease.json", "manifests/ansible/history.json"
CLOUDS = {
    "aws": {"state_store": STORE, "zones": ["us-east-1a"]},
    "gce": {"state_store": "gs://kops-state", "zones": ["us-central1-a"], "project": "sandbox"},
    "openstack": {
        "state_store": "swift://kops-state",
        "zones": ["zone-a"],
        "image": "ubuntu-24.04",
        "network_cidr": ["10.0.0.0/16"],
        "os_ext_net": "public",
        "os_octavia": True,
        "api_loadbalancer_type": "public",
        "ssh_public_key": SSH_KEY,
    },
}
OIDC = {"kubeAPIServer.oidcIssuerURL": "https://login.example.com", "kubeAPIServer.oidcClientID": "kubernetes"}


def run(module=kops_cluster, **options):
    return run_here(module, **{"state_store": STORE, "name": NAME} | options)


def succeeded(module=kops_cluster, **options):
    result = run(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def spec_changes(result):
    changes = [change for change in result["plan"]["changes"] if change["kind"] == "spec"]
    return {(change["name"], item["field"]): item["after"] for change in changes for item in change["fields"]}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_what_a_task_leaves_out_stays(sandbox, cloud):
    store = {"state_store": CLOUDS[cloud]["state_store"]}
    full = CLOUDS[cloud] | {"topology": "private", "admin_access": ["192.0.2.0/24"], "node_count": 3, "set": OIDC}
    succeeded(**full)
    sandbox.writes()
    for again in (full, CLOUDS[cloud] | {"admin_access": None}, store | {"admin_access": "", "node_size": []}):
        assert not succeeded(**again)["changed"]
    short_parts = ({"bastion": True}, {"zones": []}, {"zones": ["elsewhere"]})
    for part in ({"instance_groups": []}, {"spec": {}}, {"spec": {"sshAccess": []}}, *short_parts):
        assert [error["path"] for error in run(**store, state="absent", **part)["errors"]] == ["state"]
    assert sandbox.writes() == []

    succeeded(**store, set={"encryptionConfig": True}, apply=False)
    one_field = succeeded(**store, zones=full["zones"], set={"kubelet.maxPods": 50}, apply=False)
    assert spec_changes(one_field) == {("config", "content.spec.kubelet.maxPods"): 50}


@pytest.mark.parametrize("engine", ["builtin", "kops"])
def test_a_cluster_from_a_manifest_changes_by_one_field(sandbox, tmp_path, engine):
    how = {"apply": False} | (StandIn(tmp_path / "kops").options if engine == "kops" else {})
    extra = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}
    succeeded(definition=[*cluster(groups=[group("web"), group("batch", taints=["a=b:NoSchedule"])]), extra], **how)
    # As another tool may have stored it: without the cluster's label, and with a key that is no field.
    sandbox.write("instancegroup/web", yaml.safe_dump(group("web", rootVolume={"size": 9})).encode())
    before = {path: sandbox.read(path) for path in sandbox.files()}

    upgraded = succeeded(kubernetes_version="1.34.4", purge_instance_groups=True, **how)
    assert spec_changes(upgraded) == {("config", "content.spec.kubernetesVersion"): "1.34.4"}
    assert upgraded["omitted_groups"] == []
    assert {path for path in sandbox.files() if sandbox.read(path) != before.get(path)} - {LEASE, HISTORY} == {"config"}

    web = {"cluster": NAME, "name": "web", **how}
    succeeded(kops_instance_group, set={"rootVolumeSize": "90"}, unset=["rootVolume"], subnets=[], image="", **web)
    assert yaml.safe_load(sandbox.read("instancegroup/web"))["spec"] == group("web", rootVolumeSize=90)["spec"]
    for wrong in ({"set": {"rootVolumeSze": 1}}, {"unset": ["image"]}, {"unset": ["taints"], "state": "absent"}):
        assert run(kops_instance_group, **web, **wrong)["failed"]

    (partial,) = run(spec={"kubelet": {"maxPods": 50}}, **how)["errors"]
    assert partial["path"] == "spec" and "`set`" in partial["message"]


def test_a_playbook_changes_single_fields(sandbox, play):
    succeeded(definition=cluster(), apply=False)
    of_cluster, of_group = play(
        task("kops_cluster", name=NAME, set={"kubelet.maxPods": 50}, topology=None, apply=False),
        task("kops_instance_group", cluster=NAME, name="nodes", set={"spec.rootVolumeSize": 90}, apply=False),
    )
    assert spec_changes(of_cluster) == {("config", "content.spec.kubelet.maxPods"): 50}
    assert spec_changes(of_group) == {("instancegroup/nodes", "content.spec.rootVolumeSize"): 90}


def test_a_key_that_kops_had_ignored_is_a_risk(sandbox):
    def ignored_keys(documents):
        risks = succeeded(definition=documents, apply=False)["plan"]["risks"]
        return {risk["resource"]: risk["message"] for risk in risks if risk["name"] == "ignored-key-honoured"}

    succeeded(definition=cluster(kubernetesApiAccess=None))
    documents = cluster(kubernetesAPIAccess=["0.0.0.0/0"], groups=[group("nodes", rootvolumesize=90)])
    spec = documents[0]["spec"]
    del spec["kubernetesApiAccess"]
    spec["ssh_access"] = spec.pop("sshAccess")
    found = ignored_keys(documents)
    assert set(found) == {"spec.kubernetesApiAccess", "InstanceGroup[nodes].spec.rootVolumeSize"}
    assert "kubernetesAPIAccess" in found["spec.kubernetesApiAccess"]
    assert "opens the Kubernetes API to 0.0.0.0/0" in found["spec.kubernetesApiAccess"]
    assert ignored_keys(documents) == {}
