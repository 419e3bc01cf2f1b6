"""kops_diagnosis_info names the cause of each trouble first, and so do failed waits and rolls."""

import json
import stat
import tarfile

import pytest
from ansible_collections.kopsible.kops.plugins.modules import kops_rolling_update, kops_secret, kops_status_info
from support import troubles
from support.gce import DNS_ZONES, REGION, Google
from support.manifests import NAME
from support.runs import run_here
from support.troubles import Patient

EVERYWHERE = (
    "launch_failed boot_config_mismatch boot_failed route_missing firewall_rule_missing certificate_expired "
    "pod_pending keys_lost load_balancer_broken pod_crashing etcd_unhealthy"
)
ON_AWS = "permission_missing load_balancer_unhealthy etcd_volume_not_attached"
THOROUGH = pytest.mark.thorough
# Without a NAT, a cluster on Google Cloud has no route of its own to lose.
SPECS = {"gce": {"subnets": [{"name": "a", "type": "Private", "region": REGION, "cidr": "10.0.16.0/20"}]}}


def causes(result):
    return [finding["cause"] for finding in result["findings"]]


@pytest.mark.parametrize(
    ("cloud", "staged"),
    [
        pytest.param("aws", "launch_failed boot_config_mismatch route_missing", id="aws-quick"),
        pytest.param("aws", f"{EVERYWHERE} {ON_AWS}", id="aws", marks=THOROUGH),
        *(pytest.param(cloud, EVERYWHERE, id=cloud, marks=THOROUGH) for cloud in ("gce", "openstack")),
    ],
)
def test_each_cause_is_named_by_the_first_finding(kube_sandbox, cloud, staged):
    patient = Patient(kube_sandbox, cloud, **SPECS.get(cloud, {}))
    patient.await_health()
    kube_sandbox.writes()
    assert patient.diagnose().items() >= {"healthy": True, "findings": [], "unchecked": {}, "changed": False}.items()
    assert kube_sandbox.writes() == []
    for cause in [*staged.split(), "etcd_volume_missing"]:
        patient.await_health()
        for words in getattr(troubles, cause)(patient):
            first, *_others = findings = patient.diagnose()["findings"]
            assert first["cause"] == cause, findings
            assert words in " ".join(first["evidence"]) and first["remedy"], first


@pytest.mark.parametrize("cloud", ["gce", *(pytest.param(cloud, marks=THOROUGH) for cloud in ("aws", "openstack"))])
def test_placeholders_and_a_closed_firewall_explain_a_silent_api(sandbox, cloud):
    if cloud == "aws":
        sandbox.aws("route53").create_hosted_zone(Name="example.com", CallerReference="test")
    elif cloud == "gce":
        Google().session.call("POST", DNS_ZONES, {"name": "example", "dnsName": "example.com.", "description": ""})
    spec = {"topology": {"dns": {"type": "Public"}}, "kubernetesApiAccess": ["198.51.100.0/24"]}
    patient = Patient(sandbox, cloud, "test.example.com", **spec)

    unknown = patient.diagnose()
    if cloud == "aws":  # There, an instance that does not boot takes no volume.
        assert unknown["findings"].pop(0)["cause"] == "etcd_volume_not_attached"
    assert causes(unknown) == ["dns_placeholder", "controller_may_not_be_admitted", "not_joined", "api_unreachable"]
    assert "kops-controller.internal.test.example.com A" in " ".join(unknown["findings"][0]["evidence"])
    first = patient.diagnose(controller_address="192.0.2.9")["findings"][0]
    assert (
        first["message"] == "The API's firewall does not admit 192.0.2.9" and "198.51.100.0/24" in first["evidence"][0]
    )
    assert not any("admitted" in cause for cause in causes(patient.diagnose(controller_address="198.51.100.9")))


@pytest.mark.thorough
def test_failures_quote_the_findings_and_a_bundle_holds_no_secret(kube_sandbox, tmp_path):
    files = [{"name": "token", "path": "/etc/token", "content": "planted-in-the-spec"}]
    patient = Patient(kube_sandbox, "aws", fileAssets=files)
    login = {"auths": {"example.com": {"auth": "planted-in-the-store"}}}
    stored = run_here(
        kops_secret, cluster=NAME, state_store=patient.store, name="dockerconfig", content=json.dumps(login)
    )
    assert stored["changed"], stored
    patient.await_health()
    patient.sandbox.control("spoil_nodes", cluster=NAME, group="nodes")
    rolled = patient.run(kops_rolling_update, roles=["Node"], force=True, health_timeout=3)
    patient.await_node("refused")
    waited = patient.run(kops_status_info, wait=True, wait_timeout=0)
    for failed in (rolled, waited):
        assert failed["failed"] and failed["failures"] and causes(failed)[0] == "boot_failed"
        assert "1. An instance of nodes fails to set itself up" in failed["msg"] and "running nodeup" in failed["msg"]

    pod = patient.add_pod("talkative", nodeSelector={"no": "such"})
    event = {
        "metadata": {"name": "talk"},
        "type": "Warning",
        "involvedObject": {"kind": "Pod", **{key: pod["metadata"][key] for key in ("namespace", "name", "uid")}},
        "message": "read planted-in-the-spec, planted-in-the-store and password: planted-nowhere",
    }
    patient.access.client.request("POST", "/api/v1/namespaces/kube-system/events", event)
    archive, folder = tmp_path / "new" / "bundle.tar.gz", tmp_path / "bundle"
    assert patient.diagnose(dest=str(archive), check_mode=True)["dest"] is None and not archive.parent.exists()
    results = [patient.diagnose(dest=str(dest)) for dest in (archive, folder)]
    with tarfile.open(archive) as packed:
        texts = {entry.name: packed.extractfile(entry).read().decode() for entry in packed}
    assert texts.keys() == {str(path.relative_to(folder)) for path in folder.rglob("*.*")}
    assert json.loads(texts["kops-diagnosis.json"])["findings"] == results[0]["findings"]
    assert "read (redacted), (redacted) and password: (redacted)" in texts["events.yaml"]
    assert sum("nodeup" in text for name, text in texts.items() if name.startswith("console/")) == 3
    assert not any(secret in f"{texts}{results}" for secret in ("planted", "PRIVATE KEY"))
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600

    kube_sandbox.control("faults", deny=True, only="GetConsoleOutput|DescribeTargetHealth|DescribeSecurityGroupRules")
    hindered = patient.diagnose(dest=str(archive))
    assert causes(hindered)[0] == "not_joined" and hindered["warnings"]
    assert hindered["unchecked"].keys() >= {"console output", "load balancer targets", "the comparison with the spec"}
