"""Tasks in processes of their own, which can be killed, without the cost of a playbook."""

import contextlib
import importlib
import multiprocessing
import os
import signal
import sys
import traceback
from unittest import mock

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.kopsible.kops.plugins.module_utils._store import lease

KILLED = {"failed": True, "msg": "the task was killed"}

# A fork of the test's own process can hang for ever on a lock of OpenSSL's that some other thread held.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["pytest", "support.life_cycle", "botocore.session", "google.auth.transport.requests", "openstack.config"]
)
_surroundings = []


@contextlib.contextmanager
def in_runs(patch, *arguments, **named):
    """A run that starts inside the block does its work inside the context manager `patch`."""
    _surroundings.append((patch, arguments, named))
    try:
        yield
    finally:
        _surroundings.pop()


@contextlib.contextmanager
def shortened_waits():
    backoff = "botocore.retries.standard.ExponentialBackoff.delay_amount"
    with mock.patch.object(lease, "SETTLING", 0), mock.patch(backoff, return_value=0.05):
        yield


class Run:
    def __init__(self, module, **options):
        self._results, sender = _PROCESSES.Pipe(duplex=False)
        order = (sender, module.__name__, options, dict(os.environ), _surroundings)
        self._process = _PROCESSES.Process(target=_work, args=order, daemon=True)
        with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):  # for the server's preloading
            self._process.start()
        sender.close()

    @property
    def has_ended(self):
        return self._results.poll()

    def kill(self):
        self._process.kill()
        self._process.join()

    def result(self):
        try:
            assert self._results.poll(600), "the task hangs"
            result = self._results.recv()
        except EOFError:
            self._process.join()
            assert self._process.exitcode == -signal.SIGKILL
            return KILLED
        finally:
            self.kill()
        assert "exception" not in result, result["exception"]
        return result


def _work(sender, module_name, options, variables, surroundings):
    with mock.patch.dict(os.environ, variables, clear=True), contextlib.ExitStack() as stack:
        for patch, arguments, named in surroundings:
            stack.enter_context(patch(*arguments, **named))
        try:
            sender.send(run_here(importlib.import_module(module_name), **options))
        except Exception:
            sender.send({"exception": traceback.format_exc()})


def run_here(module, check_mode=False, **options):
    """In this process. Unlike a `Run`, it sees what the test has patched."""
    operation = module.OPERATION
    checked = ArgumentSpecValidator(operation.argument_spec).validate({"mock": True, **options})
    assert not checked.error_messages, checked.error_messages
    return operation.execute(checked.validated_parameters, lambda message: None, check_mode=check_mode)
