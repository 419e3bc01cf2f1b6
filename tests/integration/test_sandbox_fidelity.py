"""Who the sandbox lets in, and what a rehearsal needs it to do as the real services do."""

import shutil

import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import sandbox_folder, sandbox_state
from botocore.exceptions import ClientError
from support.fleet import converge
from support.manifests import NAME, cluster


@pytest.fixture
def client():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.mark.parametrize("token", ["", "wrong"])
def test_nothing_answers_without_the_token(sandbox, client, token):
    state = sandbox_state()
    address = f"127.0.0.1:{state['port']}"
    assert client.post(f"http://{address}/{token}/clusters", json={}).status_code == 403
    assert client.post(f"http://{address}/{state['token']}/clusters", json={}).status_code == 200

    proxies = dict.fromkeys(("http", "https"), f"http://sandbox:{token}@{address}" if token else f"http://{address}")
    assert client.get("http://releases.test/a.sha256", proxies=proxies).status_code == 407
    with pytest.raises(requests.exceptions.ProxyError, match="407"):
        client.get("https://releases.test/a.sha256", proxies=proxies)
    assert sandbox.control("calls") == []
    assert requests.get("http://releases.test/a.sha256").status_code == 200


def test_only_its_owner_can_read_the_token(sandbox):
    assert (sandbox_folder() / "state.json").stat().st_mode & 0o077 == 0


def test_managed_policies_attach_and_a_resumed_group_fills_up(sandbox):
    policy = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
    converge(cluster(externalPolicies={"node": [policy]}), state_store="s3://kops-state")
    iam, scaling, name = sandbox.aws("iam"), sandbox.aws("autoscaling"), f"nodes.{NAME}"
    assert [each["PolicyArn"] for each in iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]] == [
        policy
    ]
    with pytest.raises(ClientError, match="NoSuchEntity"):
        iam.attach_role_policy(RoleName=name, PolicyArn=f"{policy}Typo")

    def size():
        return len(
            scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"][0]["Instances"]
        )

    scaling.suspend_processes(AutoScalingGroupName=name, ScalingProcesses=["Launch", "AZRebalance"])
    scaling.update_auto_scaling_group(AutoScalingGroupName=name, MaxSize=3, DesiredCapacity=3)
    scaling.resume_processes(AutoScalingGroupName=name, ScalingProcesses=["AZRebalance"])
    assert size() == 1
    scaling.resume_processes(AutoScalingGroupName=name, ScalingProcesses=["Launch"])
    assert size() == 3


def test_release_hosts_give_the_checksums_that_kops_has_built_in(sandbox):
    listing = requests.get("https://github.com/opencontainers/runc/releases/download/v1.3.0/runc.sha256sum").text
    assert "028986516ab5646370edce981df2d8e8a8d12188deaf837142a02097000ae2f2  runc.amd64" in listing
    for host in ("dl.k8s.io", "mirror.test/files"):
        assert requests.get(f"https://{host}/release/v1.34.0/bin/linux/amd64/kubelet.sha256").text.strip() == (
            "5c0d28cea2a3a5c91861dda088a29d56c1b027e184dae1d792686f0710750076"
        )


@pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH")
def test_taking_over_from_a_real_kops_outdates_nothing(sandbox):
    converge(cluster(), state_store="s3://kops-state", engine="kops")
    taken_over = converge(cluster(), state_store="s3://kops-state")
    assert not taken_over["needs_roll"]
