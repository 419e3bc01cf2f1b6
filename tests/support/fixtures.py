"""The sandbox and the playbook runner, for any test."""

import os

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from ansible_collections.kopsible.kops.plugins.module_utils._operations.sandbox import SandboxTask, manage_sandbox
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control, sandbox_environment

from .playbooks import Player
from .sandbox import BUCKET, Sandbox

SETTINGS = {"buckets": [BUCKET], "kubernetes": False, "addons": False, "boot_time": 0, "pod_stop_time": 0}


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One sandbox for each test process. An environment without moto is given one that runs already."""
    variables = {"KOPS_SANDBOX_DIR": os.environ.get("STARTED_SANDBOX") or str(tmp_path_factory.mktemp("sandbox"))}
    with environment(variables):
        manage_sandbox(SandboxTask(state="started", settings=SETTINGS))
        variables |= sandbox_environment()
    yield variables
    with environment(variables):
        manage_sandbox(SandboxTask(state="stopped", settings={}))


@pytest.fixture
def sandbox(server):
    """An empty cloud whose instances do not boot. The test's own clients reach it too."""
    with environment(server):
        control("settings", **SETTINGS)
        control("reset")
        yield Sandbox()
        control("reset")


@pytest.fixture
def kube_sandbox(sandbox):
    """The same, with a real Kubernetes for each cluster."""
    control("settings", kubernetes=True)
    return sandbox


@pytest.fixture
def addon_sandbox(kube_sandbox):
    """The same, and each cluster runs its add-ons."""
    control("settings", addons=True)
    return kube_sandbox


@pytest.fixture
def play(tmp_path):
    return Player(tmp_path)
