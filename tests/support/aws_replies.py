"""An AWS that gives the replies that a test has written down."""

import threading
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._aws.account import Account
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import Api
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from botocore.exceptions import ClientError

NAME = "a.example.com"


@pytest.fixture
def no_waiting(monkeypatch):
    """Time passes only in pauses, and they take none."""
    pauses = []
    monkeypatch.setattr(concurrency, "pause", pauses.append)
    monkeypatch.setattr(concurrency, "time", SimpleNamespace(monotonic=lambda: sum(pauses)))


def failure(code, message="", status=400):
    return ClientError(
        {"Error": {"Code": code, "Message": message}, "ResponseMetadata": {"HTTPStatusCode": status}}, ""
    )


class Client:
    """Each operation gives its replies in turn, and then repeats the last. Others give an empty one."""

    def __init__(self, **replies):
        self.replies, self.calls, self._lock = replies, [], threading.Lock()

    def can_paginate(self, operation):
        return False

    def sent(self, operation):
        return [params for name, params in self.calls if name == operation]

    def __getattr__(self, operation):
        def call(**params):
            with self._lock:
                self.calls.append((operation, params))
                queue = self.replies.get(operation, [{}])
                reply = queue.pop(0) if len(queue) > 1 else queue[0]
            reply = reply(**params) if callable(reply) else reply
            if isinstance(reply, Exception):
                raise reply
            return reply

        return call

    def kind(self, kind, teardown=None):
        session = SimpleNamespace(api=lambda service, region: Api(service, self))
        cluster = Cluster({"name": NAME}, {}, (Group({"name": "nodes"}, {"role": "Node"}),))
        return kind(Account(session, "us-east-1", cluster, teardown))
