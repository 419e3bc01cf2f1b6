"""The tests of a file share one cluster, and each has a namespace of its own."""

import itertools
import logging

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from ansible_collections.kopsible.kops.plugins.modules import kops_manifest, kops_manifest_info
from support.kube_objects import namespace
from support.manifests import NAME, cluster
from support.playbooks import Player, task
from support.rolls import access
from support.sandbox import BUCKET

_numbers = itertools.count()


@pytest.fixture(scope="module")
def running(server, tmp_path_factory):
    with environment(server):
        control("settings", buckets=[BUCKET], kubernetes=True, addons=False, boot_time=0, pod_stop_time=0)
        control("reset")
        play = Player(tmp_path_factory.mktemp("cluster"))
        play(task("kops_cluster", definition=cluster()), task("kops_status_info", name=NAME, wait=True))
        yield access()
        control("reset")


class Kube:
    """Runs the modules' operations without a playbook."""

    def __init__(self, running):
        self.access, self.client = running, running.client
        self.namespace = f"test-{next(_numbers)}"
        self.address = control("clusters")[NAME]["api_address"]
        pair = running.admin_keypair()
        self.host = {"host": self.address, "ca_cert": running.authority.bundle}
        self.login = self.host | {"client_cert": pair.certificate, "client_key": pair.private_key}

    def _run(self, module, options, check=False, login=None):
        operation = module.OPERATION
        given = {"namespace": self.namespace, **(self.login if login is None else login), **options}
        checked = ArgumentSpecValidator(operation.argument_spec, **operation.rules).validate(given)
        assert not checked.error_messages
        return operation.execute(checked.validated_parameters, logging.info, check_mode=check, diff=True)

    def attempt(self, *objects, check=False, login=None, **options):
        return self._run(kops_manifest, {"definition": list(objects), **options}, check, login)

    def apply(self, *objects, **options):
        result = self.attempt(*objects, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def failure(self, *objects, **options):
        result = self.attempt(*objects, **options)
        assert result.get("failed"), result
        return result["msg"]

    def info(self, kind, **options):
        return self._run(kops_manifest_info, {"kind": kind, **options})

    def find(self, item):
        found = self.info(
            item["kind"], api_version=item["apiVersion"], name=item["metadata"]["name"], show_secrets=True
        )
        return next(iter(found["resources"]), None)


@pytest.fixture
def kube(running):
    kube = Kube(running)
    kube.apply(namespace(kube.namespace))
    return kube
