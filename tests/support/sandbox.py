"""A test's own view of the sandbox."""

import time

import botocore.session
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control

from .manifests import NAME, REGION

BUCKET = "kops-state"


def eventually(probe, timeout=90):
    deadline = time.monotonic() + timeout
    while not (answer := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return answer


class Sandbox:
    control = staticmethod(control)

    def __init__(self):
        self._session = botocore.session.Session()
        self._clients = {}

    def aws(self, service):
        if service not in self._clients:
            self._clients[service] = self._session.create_client(service, REGION)
        return self._clients[service]

    def writes(self):
        """The writes since the last look."""
        return [call for call in control("calls", clear=True) if call["write"]]

    def files(self, cluster=NAME):
        pages = self.aws("s3").get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"{cluster}/")
        return [item["Key"].removeprefix(f"{cluster}/") for page in pages for item in page.get("Contents", [])]

    def read(self, path, cluster=NAME):
        return self.aws("s3").get_object(Bucket=BUCKET, Key=f"{cluster}/{path}")["Body"].read()

    def write(self, path, data, cluster=NAME):
        self.aws("s3").put_object(Bucket=BUCKET, Key=f"{cluster}/{path}", Body=data)
