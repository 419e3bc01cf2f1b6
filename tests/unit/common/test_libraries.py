import sys

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import libraries
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._kube.kubeconfig import Kubeconfig
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster_info
from support.playbooks import CHECKOUT
from support.runs import run_here


@pytest.fixture
def install(tmp_path, monkeypatch):
    def pretend(package, version):
        folder = tmp_path / f"{package.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(tmp_path)
        libraries.load_library.cache_clear()

    return pretend


def test_the_oldest_versions_are_those_of_the_requirements():
    lines = (CHECKOUT / "requirements.txt").read_text().splitlines()
    assert dict(line.split(">=") for line in lines if ">=" in line) == libraries.OLDEST


@pytest.mark.parametrize(
    ("package", "version", "store"),
    [
        ("boto3", "1.9.253", "s3"),
        ("botocore", "1.35.99", "s3"),
        ("google-auth", "2.26.2", "gs"),
        ("requests", "2.31.0", "gs"),
        ("openstacksdk", "3.3.0", "swift"),
        ("cryptography", "41.0.7", "s3"),
        ("PyYAML", "5.4.1", "s3"),
    ],
)
def test_an_old_library_is_refused_before_any_call(sandbox, install, package, version, store):
    install(package, version)
    message = run_here(kops_cluster_info, state_store=f"{store}://kops-state")["msg"]
    assert f"{package} {version} is too old" in message
    assert f"{sys.executable} -m pip install --upgrade '{package}>={libraries.OLDEST[package]}'" in message
    assert sandbox.control("calls") == []


def test_an_old_library_that_the_task_does_not_need_is_no_obstacle(sandbox, install):
    install("openstacksdk", "3.3.0")
    assert run_here(kops_cluster_info, state_store="s3://kops-state")["clusters"] == []


def exec_login():
    answer = '{"apiVersion": "v1", "kind": "ExecCredential", "status": {"token": "abc"}}'
    plugin = {"apiVersion": "v1", "command": "echo", "args": [answer], "provideClusterInfo": True}
    document = {
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1"}}],
        "users": [{"name": "a", "user": {"exec": plugin}}],
    }
    return Kubeconfig(document, "a").credentials()


def test_an_exec_login_works_or_names_the_old_library(install):
    assert exec_login().token == "abc"
    install("kubernetes", "32.0.0")
    with pytest.raises(KopsError, match=r"kubernetes 32\.0\.0 is too old"):
        exec_login()
