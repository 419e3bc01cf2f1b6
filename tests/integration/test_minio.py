"""The state store on a real S3-compatible server."""

import base64
import os
import shutil
import socket
import subprocess

import botocore.session
import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession
from ansible_collections.kopsible.kops.plugins.module_utils._store.s3 import S3Store
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import ABSENT, Conflict
from support.manifests import NAME, cluster, group
from support.sandbox import eventually

USER, PASSWORD = "tester", "tester-password"


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    program = shutil.which("minio") or pytest.fail("minio is not on PATH; `make test` installs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        "MINIO_KMS_SECRET_KEY": "test:" + base64.b64encode(bytes(32)).decode(),
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "HOME": str(tmp_path_factory.mktemp("home")),
    }
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(tmp_path_factory.mktemp("minio"))]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            endpoint = f"http://127.0.0.1:{port}"
            client = botocore.session.Session().create_client(
                "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=USER, aws_secret_access_key=PASSWORD
            )
            client.create_bucket(Bucket="state")
            yield client, {"s3_endpoint": endpoint, "s3_access_key": USER, "s3_secret_key": PASSWORD}
        finally:
            server.kill()


def test_a_spec_is_stored_encrypted_changed_and_deleted(minio, play):
    client, aws = minio

    def step(**options):
        common = {"state_store": "s3://state/team", "aws": aws, "apply": False}
        return {"kopsible.kops.kops_cluster": common | options}

    bigger = cluster(groups=[group("nodes", size=3)])
    results = play(step(definition=cluster()), step(definition=cluster()), step(definition=bigger))
    assert [result["changed"] for result in results] == [True, False, True]
    assert client.head_object(Bucket="state", Key=f"team/{NAME}/config")["ServerSideEncryption"] == "AES256"
    play(step(name=NAME, state="absent"))
    assert client.list_objects_v2(Bucket="state", Prefix="team/")["KeyCount"] == 0


def test_conditional_writes_hold(minio):
    store, url = S3Store(AwsSession(AwsOptions(**minio[1]))), "s3://state/a file+with&marks"
    first = store.write(url, b"one", ABSENT)
    assert store.files("s3://state")[url].version == store.read(url).version == first
    store.write(url, b"two", first)
    for stale in (ABSENT, first):
        with pytest.raises(Conflict):
            store.write(url, b"three", stale)
    assert store.read(url).data == b"two"
