"""A run leaves its process as it found it, and loads its libraries safely. Each test has a process of its own."""

import json
import os
import subprocess
import sys

from support.life_cycle import CLOUDS

PRELUDE = """
import gc, json, os, signal, sys, threading, warnings
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.modules.kops_cluster import OPERATION

def plan_each_cloud():
    for options in json.load(sys.stdin):
        params = ArgumentSpecValidator(OPERATION.argument_spec).validate(options).validated_parameters
        result = OPERATION.execute(params, lambda line: look(), check_mode=True)
        assert result["changed"] and not result.get("failed"), result
"""
CHANGES = """
import boto3, google.auth.transport.requests, openstack
from ansible_collections.kopsible.kops.plugins.module_utils._kube.connection import Connection, Credentials, Endpoint
from ansible_collections.kopsible.kops.plugins.module_utils._ansible.operation import Operation

WATCHED = ("boto3", "botocore", "urllib3", "requests", "google", "openstack", "keystoneauth1", "ssl", "importlib")

def functions():
    modules = {name: vars(each) for name, each in sys.modules.copy().items() if name.split(".")[0] in WATCHED}
    found = {f"{name}.{key}": value for name, module in modules.items() for key, value in module.copy().items()}
    classes = {name: vars(value) for name, value in found.items() if isinstance(value, type)}
    found |= {f"{name}.{key}": value for name, members in classes.items() for key, value in members.copy().items()}
    # urllib3 itself replaces wait_for_socket at its first call.
    return {name: value for name, value in found.items() if callable(value) and "wait_for_socket" not in name}

def settings():
    return {
        "threads": threading.enumerate(),
        "environment": dict(os.environ),
        "import hooks": list(sys.meta_path),
        "warnings": list(warnings.filters),
        "interpreter": (gc.get_threshold(), sys.getswitchinterval()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
    }

original, before, during = functions(), settings(), {}

def look():
    during.update(during or functions())

plan_each_cloud()
unverified = Endpoint("https://127.0.0.1", verify=False)

def connect(task: Task):
    return vars(Connection(unverified, Credentials()))

Operation({}, connect).execute({}, print)
changed = [name for now in (during, functions()) for name in original if now.get(name) is not original[name]]
print(json.dumps(changed + [name for name, value in settings().items() if value != before[name]]))
"""
UNGUARDED = """
from ansible_collections.kopsible.kops.plugins.module_utils._common import libraries
look, guarded = list, {}

class Watcher:
    def find_spec(name, path, target=None):
        if name in ("boto3", "botocore", "urllib3", "requests", "google.auth", "openstack", "keystoneauth1"):
            frame = sys._getframe()
            while frame and frame.f_code is not libraries.load_library.__wrapped__.__code__:
                frame = frame.f_back
            guarded[name] = bool(frame)

sys.meta_path.insert(0, Watcher)
plan_each_cloud()
print(json.dumps(guarded))
"""


def output_of(script):
    tasks = [{"mock": True, "state_store": cloud.store, "definition": cloud.manifest()} for cloud in CLOUDS.values()]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", PRELUDE + script]
    done = subprocess.run(command, input=json.dumps(tasks), env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_no_library_or_setting_is_changed_and_no_thread_stays(sandbox):
    assert output_of(CHANGES) == []


def test_the_libraries_that_share_urllib3_are_loaded_one_at_a_time(sandbox):
    guarded = output_of(UNGUARDED)
    assert {"boto3", "requests", "google.auth", "openstack"} <= set(guarded)
    assert all(guarded.values()), guarded
