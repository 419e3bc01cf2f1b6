"""Google credentials and gs:// stores, against the sandbox."""

import os
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.google import GoogleOptions, GoogleSession
from ansible_collections.kopsible.kops.plugins.module_utils._store.gcs import GcsStore, bucket_address
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import ABSENT, Conflict
from support.gce import PROJECT, STORE, cluster
from support.playbooks import task

BUCKETS = "https://storage.googleapis.com/storage/v1/b"


@pytest.fixture
def session(sandbox):
    return GoogleSession(GoogleOptions())


@pytest.fixture
def key_file(sandbox, monkeypatch):
    """The sandbox's key, which is then no longer the application default."""
    path = os.environ["GOOGLE_APPLICATION_CREDENTIALS"]
    with monkeypatch.context() as patch:
        patch.setenv("GOOGLE_APPLICATION_CREDENTIALS", f"{path}.missing")
        yield Path(path)


def add_bucket(session, name, uniform):
    access = {"uniformBucketLevelAccess": {"enabled": uniform}}
    session.call("POST", BUCKETS, {"name": name, "iamConfiguration": access}, project=PROJECT)


def test_writes_are_conditional_and_names_stay_text(sandbox, session):
    store, url = GcsStore(session), f"{STORE}/c/secrets/system:dns ?#%2F+ü"
    sandbox.control("faults", one_item_pages=True)
    first = store.write(url, b"\r\n\x00--one\r\n", ABSENT)
    assert store.read(url).data == b"\r\n\x00--one\r\n"
    second = store.write(url, b"two", first)
    for stale in (ABSENT, first):
        with pytest.raises(Conflict):
            store.write(url, b"three", stale)
    store.write(f"{STORE}/c-2/config", b"")
    assert {name: entry.version for name, entry in store.files(f"{STORE}/c").items()} == {url: second}
    assert sorted(store.folders(STORE)) == ["c", "c-2"]
    store.delete([url, url + "-never-there"])
    assert store.read(url) is None
    with pytest.raises(CloudError, match="Create the bucket"):
        store.files("gs://no-such-bucket/c")


def test_objects_get_access_lists_only_where_the_bucket_has_them(session):
    add_bucket(session, "fine-grained", uniform=False)
    add_bucket(session, "uniform", uniform=True)
    session.cluster_project = PROJECT
    store = GcsStore(session)
    for url in ("gs://uniform/config", "gs://fine-grained/config"):
        store.write(url, b"x")
    acl = session.call("GET", f"{bucket_address('fine-grained')}/o/config", projection="full")["acl"]
    assert [entry["role"] for entry in acl if "-compute@" in entry["entity"]] == ["READER"]
    assert store.lacks_public_access("gs://fine-grained/config")
    store.write("gs://fine-grained/keys", b"x", public=True)
    assert not store.lacks_public_access("gs://fine-grained/keys")
    with pytest.raises(KopsError, match="must be public"):
        store.write("gs://uniform/keys", b"x", public=True)


def test_each_way_to_give_credentials(sandbox, key_file):
    target = f"sandbox@{PROJECT}.iam.gserviceaccount.com"
    for options in (
        GoogleOptions(service_account_file=str(key_file)),
        GoogleOptions(service_account_contents=key_file.read_text()),
        GoogleOptions(access_token="token"),
        GoogleOptions(access_token="token", impersonate_service_account=target),
    ):
        sandbox.control("calls", clear=True)
        assert GcsStore(GoogleSession(options)).files(f"{STORE}/c") == {}
        services = {call["service"] for call in sandbox.control("calls")}
        assert services - {"oauth2"} == {"storage", *["iamcredentials"] * bool(options.impersonate_service_account)}
    with pytest.raises(KopsError, match="No Google credentials"):
        GcsStore(GoogleSession(GoogleOptions())).files(STORE)


@pytest.mark.parametrize(
    "contents", ["hunter2", '["hunter2"]', '{"type": "service_account", "private_key": "hunter2"}']
)
def test_a_bad_key_is_refused_without_being_shown(sandbox, contents):
    with pytest.raises(Refused, match="service_account_contents") as refusal:
        GcsStore(GoogleSession(GoogleOptions(service_account_contents=contents))).files(STORE)
    assert "hunter2" not in str(refusal.value)


def test_an_expired_token_is_renewed(sandbox, session):
    sandbox.control("faults", expire_at_call=3, only="storage")
    store = GcsStore(session)
    for number in range(5):
        store.write(f"{STORE}/c/{number}", b"x", ABSENT)
    assert len(store.files(f"{STORE}/c")) == 5


def test_the_variables_of_awx_are_enough(key_file, play):
    # Without mock, so that they count. The sandbox's proxy is in the environment all the same.
    step = task("kops_cluster", definition=cluster(), state_store=STORE, apply=False, mock=False)
    variables = ({"GCP_SERVICE_ACCOUNT_FILE": str(key_file)}, {"GCP_SERVICE_ACCOUNT_CONTENTS": key_file.read_text()})
    assert [result["changed"] for result in play(*(step | {"environment": each} for each in variables))] == [
        True,
        False,
    ]
    assert "PRIVATE KEY" not in play.last.output
