"""The inventory plugin."""

import json
import os
import shutil

import pytest
from support import gce, openstack
from support.fleet import converge
from support.manifests import NAME, REGION, cluster, group
from support.playbooks import task

PLANTED = "planted-4711"
TEMPLATE = "{{ 6 * 7 }}"
SHOW = {"ansible.builtin.debug": {"msg": {"groups": "{{ groups }}", "hosts": "{{ hostvars }}"}}}


def source(play, name="a", **options):
    path = play.folder / f"{name}.kops.yml"
    path.write_text(json.dumps({"plugin": "kopsible.kops.kops", "mock": True, **options}))
    return ["-i", str(path)]


def listed(play, *flags):
    (result,) = play(SHOW, flags=flags, env={"ANSIBLE_INVENTORY_UNPARSED_FAILED": "true"})
    return result["msg"]["groups"], result["msg"]["hosts"]


def test_clusters_are_hosts_and_a_broken_one_hides_no_other(sandbox, play):
    files = [{"name": "token", "path": "/etc/token", "content": PLANTED}]
    labelled = cluster("a.k8s.local", cloudLabels={"team": "shop"}, fileAssets=files)
    labelled[0]["metadata"]["labels"] = {"tier": "gold"}
    for documents in (labelled, cluster("b.k8s.local"), cluster("other.k8s.local")):
        converge(documents, apply=False)
    sandbox.write(
        "config", sandbox.read("config", "a.k8s.local").replace(b"gold", f"'{TEMPLATE}'".encode()), "a.k8s.local"
    )
    sandbox.write("config", f"spec: [{PLANTED}".encode(), "c.k8s.local")
    flags = source(
        play,
        clusters=["?.k8s.local", "typo.k8s.local"],
        state_store="{{ 's3://kops-' ~ 'state' }}",
        aws={"access_key": "id", "secret_key": PLANTED},
        strict=True,
        compose={"minor": "kops_kubernetes_version.split('.')[1]"},
        groups={"unapplied": "not kops_applied"},
        keyed_groups=[{"key": "kops_cloud_labels.team | default('none')", "prefix": "team"}],
    )
    read = task("kops_cluster_info", name="{{ kops_cluster }}", state_store="{{ kops_connection.state_store }}")
    *found, shown = play(read, SHOW | {"run_once": True}, hosts="kops_cloud_aws", flags=[*flags, "-vvv"])
    groups, hosts = shown["msg"]["groups"], shown["msg"]["hosts"]
    assert sorted(result["clusters"][0]["name"] for result in found) == ["a.k8s.local", "b.k8s.local"]
    assert groups["kops_clusters"] == ["a.k8s.local", "b.k8s.local", "c.k8s.local"]
    assert (groups["kops_unreadable"], groups["team_shop"]) == (["c.k8s.local"], ["a.k8s.local"])
    assert groups["unapplied"] == ["a.k8s.local", "b.k8s.local"]
    first = hosts["a.k8s.local"]
    assert (first["minor"], first["kops_zones"], first["kops_labels"]) == ("34", [f"{REGION}a"], {"tier": TEMPLATE})
    assert first["kops_connection"] == {"state_store": "s3://kops-state", "mock": True}
    assert first["ansible_python_interpreter"] == first["ansible_playbook_python"]
    assert "c.k8s.local/config" in hosts["c.k8s.local"]["kops_error"]
    assert "c.k8s.local cannot be read" in play.last.output
    assert "matches 'typo.k8s.local'" in play.last.output and "matches '?" not in play.last.output
    assert PLANTED not in play.last.output


def test_instances_are_grouped_and_reached_through_the_bastion(sandbox, play):
    zone = f"{REGION}a"
    subnets = [{"name": "a", "type": "Private", "zone": zone}, {"name": "utility-a", "type": "Utility", "zone": zone}]
    converge(
        cluster(groups=[group("nodes", size=2), group("bastions", "Bastion", subnets=["utility-a"])], subnets=subnets)
    )
    converge(cluster("stored.k8s.local"), apply=False)
    converge(gce.cluster("gce.k8s.local"), state_store=gce.STORE)
    converge(openstack.cluster("os.k8s.local"), state_store=openstack.STORE)
    sandbox.writes()
    groups, hosts = listed(
        play,
        *source(play, "aws", hosts="instances"),
        *source(play, "gce", hosts="instances", state_store=gce.STORE),
        *source(play, "os", hosts="instances", state_store=openstack.STORE, network="inside"),
    )
    assert sandbox.writes() == []
    assert {name: len(members) for name, members in groups.items() if name.startswith("kops_")} == {
        "kops_instances": 8,
        "kops_cloud_aws": 4,
        "kops_cloud_gce": 2,
        "kops_cloud_openstack": 2,
        "kops_cluster_test_k8s_local": 4,
        "kops_cluster_gce_k8s_local": 2,
        "kops_cluster_os_k8s_local": 2,
        "kops_role_control_plane": 3,
        "kops_role_node": 4,
        "kops_role_bastion": 1,
        "kops_group_control_a": 3,
        "kops_group_nodes": 4,
        "kops_group_bastions": 1,
        "kops_zone_us_east_1a": 4,
        "kops_zone_us_central1_a": 2,
        "kops_zone_zone_a": 2,
    }
    balancers = sandbox.aws("elbv2").describe_load_balancers()["LoadBalancers"]
    (bastion,) = (each["DNSName"] for each in balancers if each["LoadBalancerName"].startswith("bastion"))
    for name in groups["kops_role_node"]:
        host = hosts[name]
        assert name == f"{host['kops_instance_name']}.{host['kops_cluster']}"
        assert host["ansible_host"] == host["kops_public_ip" if host["kops_cloud"] == "gce" else "kops_private_ip"]
        jump = f"-o ProxyJump=%r@{bastion} -o HostKeyAlias={name}" if host["kops_cluster"] == NAME else None
        assert host.get("ansible_ssh_common_args") == jump


def test_the_cache_saves_every_call_and_keeps_only_whole_answers(sandbox, play, tmp_path):
    converge(cluster(), apply=False)
    sandbox.write("config", b"[", "broken.k8s.local")
    cached = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    flags = source(play, **cached, aws={"access_key": "id", "secret_key": PLANTED})
    assert listed(play, *flags)[0]["kops_unreadable"] == ["broken.k8s.local"]
    sandbox.aws("s3").delete_object(Bucket="kops-state", Key="broken.k8s.local/config")
    assert listed(play, *flags)[0]["kops_clusters"] == [NAME]
    converge(cluster("new.k8s.local"), apply=False)
    sandbox.control("calls", clear=True)
    assert listed(play, *flags)[0]["kops_clusters"] == [NAME]
    assert sandbox.control("calls") == []
    assert listed(play, *flags, "--flush-cache")[0]["kops_clusters"] == ["new.k8s.local", NAME]
    assert listed(play, *source(play, **cached, state_store="s3://kops-state/empty"))[0]["kops_clusters"] == []
    assert not any(PLANTED in file.read_text() for file in (tmp_path / "cache").iterdir())


def test_bad_options_are_named(sandbox, play):
    faults = {
        "Unknown options: statestore": {"statestore": "s3://other"},
        "aws.secret": {"aws": {"secret": "x"}},
        "bastion_user is no user name": {"bastion_user": "me -o X=y"},
        "NoSuchBucket": {"state_store": "s3://missing"},
    }
    flags = [flag for number, options in enumerate(faults.values()) for flag in source(play, str(number), **options)]
    play(SHOW, flags=flags)
    output = " ".join(play.last.output.split())
    assert [message for message in faults if message not in output] == []


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
def test_ssh_runs_the_clouds_tunnel(sandbox, play):
    """Programs of the tunnels' names only note their arguments, so ssh gets no further."""
    converge(cluster())
    converge(gce.cluster("g.k8s.local"), state_store=gce.STORE)
    for program in ("aws", "gcloud"):
        (play.folder / program).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >{play.folder}/{program}.called\n')
        (play.folder / program).chmod(0o755)
    profile = "it's 100% $(ours)"
    flags = source(play, hosts="instances", network="ssm", aws={"profile": profile})
    flags += source(play, "g", hosts="instances", network="iap", state_store=gce.STORE)
    ping = {"ansible.builtin.ping": {}, "ignore_unreachable": True}
    play(ping, hosts="kops_role_node", flags=flags, env={"PATH": f"{play.folder}:{os.environ['PATH']}"})
    by_ssm, by_iap = ((play.folder / f"{program}.called").read_text().splitlines() for program in ("aws", "gcloud"))
    assert by_ssm[:4] == ["ssm", "start-session", "--document-name=AWS-StartSSHSession", "--parameters=portNumber=22"]
    assert by_ssm[4].startswith("--target=i-") and by_ssm[5:] == [f"--region={REGION}", f"--profile={profile}"]
    assert by_iap[:2] == ["compute", "start-iap-tunnel"] and by_iap[2].startswith("nodes-")
    assert by_iap[3:7] == ["22", "--listen-on-stdin", f"--project={gce.PROJECT}", f"--zone={gce.ZONE}"]
