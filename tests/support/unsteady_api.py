"""Faults in calls to Kubernetes. The sandbox cannot inject them, as it does not open the API's TLS."""

import contextlib
import itertools
import os
import random
import signal
from unittest import mock

from ansible_collections.kopsible.kops.plugins.module_utils._kube.connection import Connection, NoReply, Reply


@contextlib.contextmanager
def unsteady_api(seed=0, throttle=0, lost_reply=0, dies_at_write=0, only=""):
    """With `dies_at_write`, the process is killed after that many writes to paths that contain `only`.

    No call is spoiled twice in a row, so that a slow machine cannot use up the client's patience.
    """
    send, chance, writes, spoiled = Connection.send, random.Random(seed), itertools.count(1), set()

    def unsteady(connection, method, target, *more):
        if (method, target) in spoiled:
            spoiled.discard((method, target))
            throttled = lost = False
        else:
            throttled, lost = chance.random() < throttle, method != "GET" and chance.random() < lost_reply
        if throttled or lost:
            spoiled.add((method, target))
        if throttled:
            return Reply(429, b"Too many requests, please try again later.")
        reply = send(connection, method, target, *more)
        if method != "GET" and reply.status < 300 and only in target and next(writes) == dies_at_write:
            os.kill(os.getpid(), signal.SIGKILL)
        if lost:
            raise NoReply("the reply was lost")
        return reply

    with mock.patch.object(Connection, "send", unsteady):
        yield
