"""Signing in to the sandbox's OpenStack, and its Swift as a state store."""

import json
import os

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import parallel
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.openstack import OpenStackOptions
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store import swift
from ansible_collections.kopsible.kops.plugins.module_utils._store.lease import LEASE
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import ABSENT, Conflict
from support.openstack import STORE, Project
from support.playbooks import task

# The SDK warns of its own use of what it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")

PLACE = {"auth_url": "https://keystone.openstack.sandbox.test/v3", "region_name": "RegionOne"}
USER = {"username": "sandbox", "password": "sandbox-password"}
APPLICATION = {"application_credential_id": "sandbox-credential", "application_credential_secret": "sandbox-secret"}
FILE = f"{STORE}/a b/größe?"


@pytest.fixture
def bare(sandbox, monkeypatch, tmp_path):
    """No credentials but those that the test gives."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    (tmp_path / "clouds.yaml").write_text("clouds: {}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    return tmp_path / "clouds.yaml"


def passed_on(**options):
    sessions = Sessions(openstack=OpenStackOptions.of(options))
    assert swift.SwiftStore(sessions.openstack).files(STORE) == {}
    variables = {name[3:].lower(): text for name, text in sessions.environment().items() if name.startswith("OS_")}
    variables.pop("client_config_file", None)
    return variables


@pytest.mark.parametrize("source", ["options", "variables"])
@pytest.mark.parametrize(
    ("given", "added"),
    [
        (USER | {"project_name": "sandbox", "domain_name": "Default"}, {}),
        (USER | {"tenant_name": "sandbox", "domain_id": "default"}, {}),
        (
            USER | {"project_name": "sandbox", "user_domain_name": "Default", "project_domain_name": "Default"},
            {"domain_name": "Default"},
        ),
        (APPLICATION, {}),
        (APPLICATION | {"domain_name": "Default"}, {}),
    ],
)
def test_the_control_plane_gets_what_signed_in(bare, monkeypatch, source, given, added):
    for name, text in (PLACE | given).items() if source == "variables" else ():
        monkeypatch.setenv(f"OS_{name.upper()}", text)
    assert passed_on(**(PLACE | given if source == "options" else {})) == PLACE | given | added


def test_a_wrong_password_is_tried_once(sandbox, bare):
    """Keystone can lock an account after a few failures."""
    options = PLACE | USER | {"password": "stale", "project_name": "sandbox", "domain_name": "Default"}
    store = swift.SwiftStore(Sessions(openstack=OpenStackOptions.of(options)).openstack)

    def read(number):
        with pytest.raises(KopsError, match="401"):
            store.read(f"{STORE}/{number}")

    sandbox.control("calls", clear=True)
    parallel(read, range(8))
    read(8)
    assert [call["status"] for call in sandbox.control("calls") if call["status"] >= 400] == [401]


def test_clouds_yaml(bare):
    auth = USER | {"auth_url": PLACE["auth_url"], "project_name": "sandbox", "domain_name": "Default"}
    cloud = {"auth": auth, "region_name": "RegionOne"}
    bare.write_text(json.dumps({"clouds": {"only": cloud}}))
    assert passed_on().items() >= (PLACE | auth).items()
    bare.write_text(json.dumps({"clouds": {"first": cloud | {"auth": auth | {"password": "stale"}}, "second": cloud}}))
    assert passed_on(cloud="second")["password"] == USER["password"]
    with pytest.raises(KopsError, match="Keystone gave no token") as failure:
        passed_on(cloud="first")
    assert "stale" not in str(failure.value)


@pytest.mark.parametrize("text", ["clouds: {}", "clouds: {a: {auth: {password: hunter2: [}}"])
def test_missing_credentials_are_explained(bare, text):
    bare.write_text(text)
    with pytest.raises(KopsError, match="No OpenStack credentials") as failure:
        passed_on()
    assert "hunter2" not in str(failure.value)


def test_of_writers_that_read_the_same_version_one_wins(sandbox):
    store = Project().store
    version = store.write(FILE, b"first", ABSENT)
    with pytest.raises(Conflict):
        store.write(FILE, b"again", ABSENT)

    def attempt(data):
        try:
            return store.write(FILE, data, version) and data
        except Conflict:
            return None

    sandbox.control("faults", seed=1, latency=0.02, lost_reply=0.2, only="swift")
    (winner,) = filter(None, parallel(attempt, [b"%d" % number for number in range(8)]))
    assert store.read(FILE).data == winner
    assert store.folders(STORE) == ["a b"]


def test_a_dead_writer_s_claim_is_passed_over(sandbox, monkeypatch):
    monkeypatch.setattr(swift, "CLAIM_PATIENCE", 0.2)
    store = Project().store
    version = store.write(FILE, b"first", ABSENT)
    store._claim(FILE, version)
    store.write(FILE, b"second", version)
    assert list(store.files(STORE)) == [FILE]


def test_a_listing_waits_for_what_the_last_run_wrote(sandbox):
    store, folder = Project().store, f"{STORE}/a"
    sandbox.control("faults", lag=1)
    assert store.files(folder) == {}
    for path in ("config", LEASE):
        store.write(f"{folder}/{path}", b"text", ABSENT)
    assert f"{folder}/config" in store.files(folder)


def test_a_refusal_is_not_absence(sandbox):
    store = Project().store
    sandbox.control("faults", deny=True, only="swift")
    with pytest.raises(KopsError, match="403"):
        store.read(FILE)


def test_a_container_is_made_and_closed(sandbox, play):
    step, session = task("kops_state_store", state_store="swift://fresh"), Project().session
    assert [result["changed"] for result in play(step, step)] == [True, False]
    session.request("PUT", "object-store", "fresh", headers={"X-Container-Read": ".r:*,.rlistings,team:ann"})
    assert play(step)[0]["enabled"] == ["private"]
    assert session.request("HEAD", "object-store", "fresh").headers["X-Container-Read"] == "team:ann"
