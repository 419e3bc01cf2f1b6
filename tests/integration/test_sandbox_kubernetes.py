"""The sandbox's Kubernetes, on a cluster made of no more than what its nodes read."""

import base64
import datetime
import hashlib
import json
import tempfile

import pytest
import requests
from ansible_collections.kopsible.kops.extensions.sandbox.certificates import PEM, Authority, key_pem, new_key
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import api_address, control, sandbox_state
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from integration.test_sandbox import processes_in_group
from integration.test_sandbox_cloud import client
from support.sandbox import eventually

NAME = "test.k8s.local"
BASE = f"s3://kops-state/{NAME}"
KEYSET = "pki/private/kubernetes-ca/keyset.yaml"
ETCD = {
    "metadata": {"name": "etcd-manager-main", "labels": {"k8s-app": "etcd-manager-main"}},
    "spec": {"priorityClassName": "system-cluster-critical", "containers": [{"name": "etcd", "image": "etcd"}]},
}
CONTROL_PLANE = {
    "KubernetesVersion": "1.34.3",
    "KubeletConfig": {"nodeLabels": {"role": "control"}, "taints": ["control=:NoSchedule"]},
    "APIServerConfig": {"KubeAPIServer": {"image": "apiserver"}},
    "etcdManifests": [f"{BASE}/etcd.yaml"],
}
WORKER = {"KubernetesVersion": "1.33.1"}
CA = Authority.create()


def encoded(data):
    return base64.b64encode(data).decode()


def store(path, value):
    client("s3").put_object(Bucket="kops-state", Key=f"{NAME}/{path}", Body=json.dumps(value))


def store_keyset(primary, *trusted, distrusted=()):
    keys = [
        {"id": str(number), "publicMaterial": encoded(ca.certificate.public_bytes(PEM))}
        | {"privateMaterial": encoded(key_pem(ca.key))}
        | ({"distrustTimestamp": "2026-01-01T00:00:00Z"} if ca in distrusted else {})
        for number, ca in enumerate([primary, *trusted, *distrusted])
    ]
    store(KEYSET, {"spec": {"primaryId": "0", "keys": keys}})


def add_group(group, config, size=1, stored=None):
    role, folder = ("ControlPlane", "control-plane") if config is CONTROL_PLANE else ("Node", "node")
    store(f"igconfig/{folder}/{group}/nodeupconfig.yaml", stored or config)
    boot = {"ClusterName": NAME, "InstanceGroupName": group, "InstanceGroupRole": role, "ConfigBase": BASE}
    boot["NodeupConfigHash"] = encoded(hashlib.sha256(json.dumps(config).encode()).digest())
    data = {"ImageId": "ami-1", "UserData": encoded(f"cat >kube_env.yaml <<END\n{json.dumps(boot)}\nEND\n".encode())}
    client("ec2").create_launch_template(LaunchTemplateName=group, LaunchTemplateData=data)
    client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName=group,
        MinSize=size,
        MaxSize=size,
        LaunchTemplate={"LaunchTemplateName": group},
        AvailabilityZones=["us-east-1a"],
    )


def nodes(event, group):
    return [
        entry["node"] for entry in control("events", cluster=NAME) if (entry["event"], entry["group"]) == (event, group)
    ]


def admin_pem(ca):
    key, now, day = new_key(), datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    subject = x509.Name.from_rfc4514_string("CN=admin,O=system:masters")
    builder = x509.CertificateBuilder(ca.certificate.subject, subject, key.public_key(), 1, now - day, now + day)
    return builder.sign(ca.key, hashes.SHA256()).public_bytes(PEM) + key_pem(key)


def kube(path, method="GET", body=None, address=f"https://api.{NAME}", signer=CA, trusts=CA, **options):
    with tempfile.NamedTemporaryFile() as admin, tempfile.NamedTemporaryFile() as ca:
        for file, data in ((admin, admin_pem(signer)), (ca, trusts.certificate.public_bytes(PEM))):
            file.write(data)
            file.flush()
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        options |= {"json": body, "headers": headers, "cert": admin.name, "verify": ca.name}
        return requests.request(method, address + path, **options)


def status(**options):
    try:
        return kube("/api/v1/nodes", **options).status_code
    except requests.ConnectionError:
        return None


def pods(ready="True", **selectors):
    found = kube("/api/v1/pods", params=selectors).json()["items"]
    return [
        pod
        for pod in found
        if ("Ready", ready) in [(c["type"], c["status"]) for c in pod["status"].get("conditions", ())]
    ]


def workload(name, **spec):
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, "image": name}], **spec}}
    return {"metadata": {"name": name}, "spec": {"template": pod}}


@pytest.fixture(scope="module")
def shared_sandbox(server):
    """Unlike `kube_sandbox`, it keeps its cluster from one test to the next."""
    with environment(server):
        control("reset")
        control("settings", kubernetes=True)
        yield


@pytest.fixture(scope="module", autouse=True)
def cluster(shared_sandbox):
    store_keyset(CA)
    store("etcd.yaml", ETCD)
    add_group("control", CONTROL_PLANE)
    add_group("workers", WORKER, 2)
    eventually(lambda: len(nodes("joined", "workers")) == 2 or control("clusters")[NAME]["error"], 600)
    assert control("clusters")[NAME]["error"] is None
    yield
    for group in client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]:
        client("autoscaling").delete_auto_scaling_group(
            AutoScalingGroupName=group["AutoScalingGroupName"], ForceDelete=True
        )
    client("s3").delete_object(Bucket="kops-state", Key=f"{NAME}/{KEYSET}")
    assert api_address(NAME) is None
    assert len(processes_in_group(sandbox_state()["pid"])) == 2  # the server and its watchdog


def test_an_instance_becomes_a_node_with_its_static_pods():
    name = nodes("joined", "control")[-1]
    node = kube(f"/api/v1/nodes/{name}").json()
    assert node["spec"]["providerID"] == f"aws:///us-east-1a/{name}"
    assert node["spec"]["taints"] == [{"key": "control", "effect": "NoSchedule"}]
    assert node["metadata"]["labels"]["role"] == "control"
    assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"
    wanted = [f"etcd-manager-main-{name}", f"kube-apiserver-{name}"]
    eventually(lambda: [pod["metadata"]["name"] for pod in pods(fieldSelector=f"spec.nodeName={name}")] == wanted)
    for address in (f"https://{node['status']['addresses'][0]['address']}", api_address(NAME)):
        eventually(lambda address=address: status(address=address) == 200)


def test_pods_run_heed_their_budget_and_move_when_their_node_leaves():
    selector, deployment = {"matchLabels": {"app": "web"}}, workload("web")
    deployment["spec"] |= {"replicas": 2, "selector": selector}
    budget = {"metadata": {"name": "web"}, "spec": {"minAvailable": 1, "selector": selector}}
    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    kube("/apis/apps/v1/namespaces/default/deployments", "POST", deployment).raise_for_status()
    kube(budgets, "POST", budget).raise_for_status()
    eventually(lambda: kube(f"{budgets}/web").json()["status"]["disruptionsAllowed"] == 1)
    workers, running = nodes("joined", "workers"), [pod["metadata"]["name"] for pod in pods(labelSelector="app=web")]
    for name in workers:
        kube(f"/api/v1/nodes/{name}", "PATCH", {"spec": {"unschedulable": True}}).raise_for_status()

    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return kube(f"/api/v1/namespaces/default/pods/{name}/eviction", "POST", eviction).status_code

    assert list(map(evict, running)) == [201, 429]
    eventually(lambda: kube(f"/api/v1/namespaces/default/pods/{running[0]}").status_code == 404)
    eventually(lambda: nodes("cordoned", "workers") == workers)
    client("ec2").terminate_instances(InstanceIds=workers)
    eventually(lambda: [pod["spec"]["nodeName"] in workers for pod in pods(labelSelector="app=web")] == [False, False])
    assert sorted(nodes("left", "workers")) == sorted(workers)
    assert kube(f"/api/v1/nodes/{workers[0]}").status_code == 404


def test_a_job_succeeds():
    jobs = "/apis/batch/v1/namespaces/default/jobs"
    kube(jobs, "POST", workload("once", restartPolicy="Never")).raise_for_status()
    eventually(lambda: kube(f"{jobs}/once").json()["status"].get("completionTime"))


def test_a_node_joins_only_once_the_stored_config_fits_its_hash():
    add_group("stale", WORKER, stored={**WORKER, "changed": True})
    (name,) = eventually(lambda: nodes("refused", "stale"))
    assert kube(f"/api/v1/nodes/{name}").status_code == 404
    store("igconfig/node/stale/nodeupconfig.yaml", WORKER)
    eventually(lambda: nodes("joined", "stale") == [name])


def test_spoiled_control_plane_nodes_take_down_the_api_or_etcd():
    def replace():
        old = nodes("launched", "control")[-1]
        client("ec2").terminate_instances(InstanceIds=[old])
        eventually(lambda: nodes("launched", "control")[-1] != old)

    control("spoil_nodes", cluster=NAME, group="control")
    replace()
    eventually(lambda: nodes("refused", "control"))
    assert (status(), status(address=api_address(NAME))) == (None, 200)
    control("spoil_nodes", cluster=NAME, group="control", how="unhealthy_etcd")
    replace()
    eventually(lambda: status() == 200)
    eventually(lambda: pods(ready="False", labelSelector="k8s-app=etcd-manager-main"))
    replace()
    eventually(lambda: status() == 200 and pods(labelSelector="k8s-app=etcd-manager-main"))


def test_the_api_server_keeps_the_keys_that_its_instance_booted_with():
    def reboot():
        old = nodes("joined", "control")[-1]
        client("ec2").terminate_instances(InstanceIds=[old])
        eventually(lambda: nodes("joined", "control")[-1] != old)

    new = Authority.create()
    store_keyset(CA, new)
    control("clusters")  # makes the sandbox catch up
    assert status(signer=new) == 401
    reboot()
    eventually(lambda: status(signer=new) == 200)
    assert nodes("locked_out", "workers") == []
    store_keyset(new, distrusted=[CA])
    control("clusters")
    assert (status(), status(trusts=new)) == (200, None)
    reboot()
    eventually(lambda: status(trusts=new) == 401)
    assert status(signer=new, trusts=new) == 200
    assert nodes("locked_out", "workers")
