"""The sandbox as etcd-manager and as a serial console, used by hand as one would use the real ones."""

import base64
import gzip
import hashlib
import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.errors import KubeError
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_status_info
from support import gce, manifests, openstack
from support.disturbed_life import THOROUGH
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.rolls import access
from support.runs import run_here
from support.sandbox import eventually

NOTE = "/api/v1/namespaces/default/configmaps/note"


def succeed(module, **options):
    result = run_here(module, name=NAME, **options)
    assert not result.get("failed"), result["msg"]
    return result


def console(sandbox, cloud, instance):
    if cloud == "aws":
        return sandbox.aws("ec2").get_console_output(InstanceId=instance.id)["Output"]
    if cloud == "gce":
        google = gce.Google()
        return google.compute.get(f"{google.link('instances', instance.name, instance.zone)}/serialPort")["contents"]
    body = {"os-getConsoleOutput": {"length": 50}}
    reply = openstack.Project().session.request("POST", "compute", f"servers/{instance.id}/action", json=body)
    return reply.json()["output"]


@pytest.mark.parametrize("cloud", CLOUDS)
def test_an_instance_has_console_output(sandbox, cloud):
    if THOROUGH:
        sandbox.control("settings", kubernetes=True)
        sandbox.control("spoil_nodes", cluster=NAME, group="nodes")
    succeed(kops_cluster, state_store=CLOUDS[cloud].store, definition=CLOUDS[cloud].manifest())
    fleet = access(state_store=CLOUDS[cloud].store).fleet
    (worker,) = eventually(lambda: fleet.groups()["nodes"].instances)
    sandbox.writes()

    eventually(lambda: ("error running nodeup" if THOROUGH else "Linux version") in console(sandbox, cloud, worker))
    assert sandbox.writes() == []


@pytest.mark.thorough
def test_empty_volumes_give_no_api_until_a_command_is_carried_out(kube_sandbox):
    sandbox, store = kube_sandbox, "backups/etcd"
    succeed(kops_cluster, definition=manifests.cluster())
    succeed(kops_status_info, wait=True, wait_timeout=120)
    cluster = access()
    cluster.client.apply(
        NOTE, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}, "data": {"a": "b"}}
    )
    names = sandbox.control("backup_etcd", cluster=NAME)
    snapshot = gzip.decompress(sandbox.read(f"{store}/main/{names['main']}/etcd.backup.gz"))
    assert hashlib.sha256(snapshot[:-32]).digest() == snapshot[-32:]

    def restart(group):
        cluster.fleet.terminate(cluster.fleet.groups()[group].instances[0])
        return eventually(lambda: [each for each in cluster.fleet.groups()[group].instances if each.state == "running"])

    assert len(sandbox.control("lose_etcd_volumes", cluster=NAME)) == 2
    succeed(kops_cluster, allow_risks=["etcd-volume-replaced"])
    (server,) = restart("control-a")
    eventually(lambda: "must issue restore-backup" in console(sandbox, "aws", server))
    with pytest.raises(KubeError):
        cluster.client.with_patience(0).get(NOTE)

    for etcd, name in names.items():
        spec = json.loads(sandbox.read(f"{store}/{etcd}/control/etcd-cluster-spec"))
        command = {"timestamp": "1", "restoreBackup": {"clusterSpec": spec, "backup": name}}
        sandbox.write(f"{store}/{etcd}/control/2026-01-01T00:00:00Z-000000/_command.json", json.dumps(command))
    restart("control-a")
    succeed(kops_status_info, wait=True, wait_timeout=120)
    assert cluster.client.get(NOTE)["data"] == {"a": "b"}
    assert not [path for path in sandbox.files() if path.endswith("_command.json")]

    path = "igconfig/node/nodes/nodeupconfig.yaml"
    sandbox.write(path, changed := sandbox.read(path) + b"\n")
    (worker,) = restart("nodes")
    digest = base64.b64encode(hashlib.sha256(changed).digest()).decode()
    eventually(lambda: f'nodeup config hash mismatch (was "{digest}"' in console(sandbox, "aws", worker))
