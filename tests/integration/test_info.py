"""The info modules."""

import json

import yaml
from support.fleet import converge
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused, task

SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me@home"
PLANTED = "planted-4711"


def secretive(name=NAME):
    hook = {"name": "login", "execContainer": {"image": "busybox", "command": ["login", PLANTED]}}
    files = [{"name": "token", "path": "/etc/token", "content": PLANTED}]
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": PLANTED}}
    key = {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "SSHCredential", "spec": {"publicKey": SSH_KEY}}
    return [*cluster(name, [group("nodes", hooks=[hook])], fileAssets=files), key, secret]


def test_what_is_read_goes_back_unchanged_and_shows_no_secret(sandbox, play, tmp_path):
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(secretive()))
    definition = "{{ read.clusters[0].definition }}"
    renamed = "{{ read.clusters[0].definition | to_json | replace('test.k8s', 'copy.k8s') }}"
    _made, read, back, groups, group_back, copy, completed, keypairs, secrets, keys, none = play(
        task("kops_cluster", src="cluster.yaml"),
        checked(task("kops_cluster_info")) | {"register": "read"},
        task("kops_cluster", definition=definition),
        task("kops_instance_group_info", cluster=NAME, name="nodes") | {"register": "found"},
        task("kops_instance_group", definition="{{ found.instance_groups[0].definition }}"),
        refused(task("kops_cluster", definition=renamed, apply=False)),
        task("kops_cluster_info", name=NAME, completed=True),
        checked(task("kops_keypair_info")),
        checked(task("kops_secret_info", cluster=NAME)),
        checked(task("kops_ssh_key_info")),
        task("kops_cluster_info", name="other.k8s.local"),
        flags=["-vvv", "--diff"],
    )
    assert not any(result["changed"] for result in (read, back, groups, group_back, keypairs, secrets, keys))
    (found,) = read["clusters"]
    assert (found["name"], found["applied"], found["instance_groups"]) == (NAME, True, ["control-a", "nodes"])
    assert "spec.fileAssets[0].content" in copy["msg"]
    assert sandbox.files("copy.k8s.local") == []
    assert "kubeAPIServer" in completed["clusters"][0]["spec"].keys() - found["spec"].keys()
    assert [each["role"] for each in groups["instance_groups"]] == ["Node"]
    authority = next(each for each in keypairs["keypairs"] if each["keyset"] == "kubernetes-ca")
    assert (authority["primary"], authority["subject"], authority["days_left"]) == (True, "CN=kubernetes-ca", 3649)
    assert {"cluster": NAME, "name": "admin"} in secrets["secrets"]
    assert [each["public_key"] for each in keys["ssh_keys"]] == [SSH_KEY]
    assert none["clusters"] == []
    for secret in (PLANTED, "PRIVATE KEY", json.loads(sandbox.read("secrets/admin"))["Data"]):
        assert secret not in play.last.output

    sandbox.writes()
    read, keypairs, secrets = play(
        task("kops_cluster_info", reveal=True),
        task("kops_keypair_info", name="kubernetes-ca", reveal=True),
        task("kops_secret_info", name="admin", reveal=True),
    )
    assert read["clusters"][0]["spec"]["fileAssets"][0]["content"] == PLANTED
    assert ["PRIVATE KEY" in each["private_key"] for each in keypairs["keypairs"]] == [True]
    assert secrets["secrets"][0]["content_base64"] == json.loads(sandbox.read("secrets/admin"))["Data"]
    assert sandbox.writes() == []


def test_a_broken_cluster_hides_no_other(sandbox, play):
    for name in ("a", "b", "c", "d"):
        config, *groups = cluster(name)
        sandbox.write("config", yaml.safe_dump(config), name)
        for each in groups:
            sandbox.write(f"instancegroup/{each['metadata']['name']}", yaml.safe_dump(each), name)
    sandbox.write("config", "{", "b")
    sandbox.write("instancegroup/nodes", yaml.safe_dump(group("nodes") | {"metadata": {}}), "c")
    sandbox.write("notes.txt", "no cluster", "docs")
    sandbox.write("config", "no cluster", "Other_Tool")
    clusters, groups, named, sound = play(
        task("kops_cluster_info"),
        task("kops_instance_group_info", name="nodes"),
        refused(task("kops_cluster_info", name="b")),
        task("kops_cluster_info", name="a", completed=True),
    )
    assert [each["name"] for each in clusters["clusters"]] == ["a", "d"]
    assert [each["name"] for each in clusters["unreadable"]] == ["b", "c"]
    assert [each["cluster"] for each in groups["instance_groups"]] == ["a", "d"]
    assert "s3://kops-state/b/config" in named["msg"]
    assert (sound["unreadable"], sound["clusters"][0]["spec"]) == ([], None)


def test_a_store_large_enough_for_several_processes_is_read_whole(sandbox, play):
    converge(cluster(), apply=False)
    config, names = sandbox.read("config"), [f"c{number:02}.k8s.local" for number in range(60)]
    for name in names:
        sandbox.write("config", config.replace(NAME.encode(), name.encode()), name)
    for name in names[:2]:
        sandbox.write("config", b"spec: [", name)
    (result,) = play(task("kops_cluster_info"))
    assert [each["name"] for each in result["clusters"]] == [*names[2:], NAME]
    assert [each["name"] for each in result["unreadable"]] == names[:2]
