"""Bringing a cluster's files back, from old versions and from an archive."""

import io
import json
import tarfile

import pyrage
import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._pki import certificates
from ansible_collections.kopsible.kops.plugins.module_utils._pki.keyset import Keyset
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_backup,
    kops_cluster,
    kops_history_info,
    kops_keypair,
    kops_lost_files,
    kops_secret,
    kops_state_store,
)
from support.day_two import role
from support.disturbed_life import kill
from support.life_cycle import CLOUDS
from support.manifests import NAME, cluster, group
from support.runs import Run, in_runs, run_here, shortened_waits
from support.slow import EACH_CLOUD

CA = "pki/private/kubernetes-ca/keyset.yaml"
DOCKER = {"name": "dockerconfig", "content": '{"auths": {"hunter2": {}}}'}
SNAPSHOTS = [
    f"backups/etcd/main/2027-01-0{day}T00:00:00Z-000001/{name}"
    for day in (1, 2)
    for name in ("etcd.backup.gz", "_etcd_backup.meta")
]
THOROUGH = pytest.mark.thorough


class Folder:
    """A cluster's, in a new bucket that keeps versions."""

    def __init__(self, url, swift_header=("X-Versions-Enabled", "true")):
        self.url, sessions = url, Sessions()
        self.store = Stores(sessions).of(url)
        self.run(kops_state_store, **{"project": "sandbox-project"} if url.startswith("gs") else {})
        if url.startswith("swift"):
            sessions.openstack.request("PUT", "object-store", "archive")
            sessions.openstack.request("POST", "object-store", url[8:], headers=dict([swift_header]))

    def options(self, module, **options):
        name = "cluster" if module in (kops_secret, kops_keypair) else "name"
        return {"state_store": self.url} | ({} if module is kops_state_store else {name: NAME}) | options

    def attempt(self, module, **options):
        return run_here(module, **self.options(module, **options))

    def run(self, module, **options):
        result = self.attempt(module, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def paths(self):
        return [url.removeprefix(f"{self.url}/{NAME}/") for url in self.store.files(f"{self.url}/{NAME}")]

    def files(self):
        paths = (path for path in self.paths() if not path.endswith(("lease.json", "history.json")))
        return {path: self.store.read(f"{self.url}/{NAME}/{path}").data for path in paths}

    def write(self, path, data):
        self.store.write(f"{self.url}/{NAME}/{path}", data)

    def delete(self, *paths):
        self.store.delete([f"{self.url}/{NAME}/{path}" for path in paths])


def another_ca():
    ca = certificates.create_ca("kubernetes-ca")
    return Keyset("kubernetes-ca").added(ca.certificate, ca.private_key).render()


@pytest.fixture
def keys():
    identity = pyrage.x25519.Identity.generate()
    return {"recipients": [str(identity.to_public())]}, {"identity": f"\ufeff# created today\r\n{identity}\r\n"}


@pytest.mark.parametrize(
    "bucket",
    [["s3://kept"], ["gs://kept"], ["swift://kept"], ["swift://kept", ("X-History-Location", "archive")]],
    ids=str,
)
def test_what_was_lost_comes_back_and_what_was_removed_does_not(sandbox, bucket):
    folder = Folder(*bucket)
    folder.run(kops_cluster, definition=cluster(groups=[group("nodes"), group("gone")]), apply=False)
    folder.run(kops_secret, **DOCKER)
    folder.run(kops_secret, name="dockerconfig", state="absent")
    folder.run(kops_cluster, definition=cluster(), purge_instance_groups=True, apply=False)
    folder.write(CA, another_ca())
    before = folder.files()
    folder.delete("instancegroup/nodes", CA)
    folder.write("config", b"{")
    folder.write("config", b"")

    control("faults", one_item_pages=bucket[0].startswith("swift"))
    sandbox.writes()
    listed = folder.run(kops_lost_files, check_mode=True)
    control("faults")
    assert not sandbox.writes() and "hunter2" not in json.dumps(listed) and "PRIVATE" not in json.dumps(listed)
    assert listed["restored"] == ["config", "instancegroup/nodes", CA]
    left = [each["path"] for each in listed["files"] if each["left_because"]]
    assert left == ["instancegroup/gone", "secrets/dockerconfig"]
    folder.run(kops_lost_files, plan_digest=listed["plan_digest"], reason="oops")
    assert {path: data for path, data in folder.files().items() if "approved" not in path} == before
    assert not folder.run(kops_lost_files)["changed"]
    last = folder.run(kops_history_info)["revisions"][0]
    assert (last["revision"], last["action"], last["reason"]) == (5, "restore", "oops")

    assert folder.run(kops_lost_files, files=["instancegroup/*"])["restored"] == ["instancegroup/gone"]


@pytest.mark.parametrize("cloud_name", EACH_CLOUD)
def test_a_running_cluster(sandbox, cloud_name, tmp_path, keys):
    cloud, (public, private), archive = CLOUDS[cloud_name], keys, str(tmp_path / "a.age")
    folder = Folder(cloud.store.partition("://")[0] + "://kept")
    folder.run(kops_cluster, definition=cloud.manifest())
    before = folder.files()
    folder.run(kops_backup, dest=archive, **public)

    for bring_back in (lambda: folder.run(kops_lost_files), lambda: folder.run(kops_backup, src=archive, **private)):
        folder.delete("secrets/kube")
        folder.write(CA, another_ca())
        refusal = folder.attempt(kops_cluster)["msg"]
        assert "recover_store" in refusal and "kops_backup" in refusal
        assert CA in folder.attempt(kops_backup, dest=archive, force=True, **public)["msg"]
        assert bring_back()["restored"] == [CA, "secrets/kube"]
        folder.delete(*folder.paths())
        bring_back()
        assert folder.files() == before and not bring_back()["changed"]
    assert not folder.run(kops_cluster)["changed"]
    assert folder.run(kops_history_info)["revisions"][-1]["action"] == "spec"


@THOROUGH
@pytest.mark.parametrize("source", ["versions", "archive", "archive in another bucket"])
def test_a_deleted_cluster_is_built_again_with_its_keys(sandbox, tmp_path, keys, source):
    folder, archive = Folder("s3://kept"), str(tmp_path / "a.age")
    folder.run(kops_cluster, definition=cluster(configBase=f"s3://kept/{NAME}"))
    ca = folder.files()[CA]
    folder.run(kops_backup, dest=archive, **keys[0])
    folder.run(kops_cluster, state="absent")
    folder = Folder("s3://other") if "another" in source else folder
    folder.run(kops_lost_files) if source == "versions" else folder.run(kops_backup, src=archive, **keys[1])
    assert folder.run(kops_cluster)["changed"] and folder.files()[CA] == ca


@THOROUGH
@pytest.mark.parametrize("module", [kops_lost_files, kops_backup])
def test_a_kill_after_each_write(sandbox, tmp_path, keys, module):
    folder, archive = Folder("s3://kept"), str(tmp_path / "a.age")
    folder.run(kops_cluster, definition=cluster(), apply=False)
    folder.run(kops_secret, **DOCKER)
    folder.write(CA, another_ca())
    before = folder.files()
    folder.run(kops_backup, dest=archive, **keys[0])
    options = folder.options(module, **{"src": archive, **keys[1]} if module is kops_backup else {})
    with in_runs(shortened_waits):
        for write in range(1, 20):
            folder.delete(*folder.paths())
            was_killed = kill(lambda: Run(module, **options), write)
            control("faults")
            assert not Run(module, **options).result().get("failed")
            assert folder.files() == before
            if not was_killed:
                break
    assert 7 < write < 19


def test_a_certain_version_needs_approval_for_an_intact_key(sandbox):
    folder, first = Folder("s3://kept"), another_ca()
    folder.run(kops_cluster, definition=cluster(keyStore="s3://kept/keys"), apply=False)
    url = "s3://kept/keys/private/kubernetes-ca/keyset.yaml"
    for data in (first, another_ca()):
        folder.store.write(url, data)
    [entry] = folder.run(kops_lost_files)["files"][-1:]
    wanted = {"versions": {CA: entry["versions"][0]["id"]}}
    assert "key-replaced" in folder.attempt(kops_lost_files, **wanted)["msg"]
    assert [folder.run(kops_lost_files, allow_risks=["key-replaced"], **wanted)["changed"] for _turn in "12"] == [
        True,
        False,
    ]
    assert folder.store.read(url).data == first

    sandbox.writes()
    for options, told in (
        ({"versions": {CA: "7"}}, "no old version '7'"),
        ({"files": [""]}, "matches no file"),
        ({"name": "other.k8s.local"}, "check name"),
    ):
        assert told in folder.attempt(kops_lost_files, **options)["msg"]
    assert not folder.run(kops_lost_files, files=[])["changed"] and not sandbox.writes()


def test_a_store_without_versions_points_to_the_archive(sandbox):
    run_here(kops_cluster, definition=cluster(), apply=False)
    assert "keeps no old versions" in run_here(kops_lost_files, name=NAME)["msg"]


def test_the_role(sandbox, play):
    folder = Folder("s3://kept")
    folder.run(kops_cluster, definition=cluster(), apply=False)
    before = folder.files()
    folder.delete(*folder.paths())
    recover = role("recover_store", name=NAME, connection={"state_store": folder.url})
    play(recover, flags=["--check"])
    assert "instancegroup/nodes" in play.last.output and folder.files() == {}
    play(recover)
    assert folder.files() == before


def test_an_archive_moves_a_cluster_to_another_store(sandbox, tmp_path, keys):
    (public, private), archive = keys, tmp_path / "a.age"
    old, new = Folder("s3://old"), Folder("gs://new")
    old.run(kops_cluster, definition=cluster(configBase=f"s3://old/{NAME}", secretStore="s3://old/vault"), apply=False)
    old.run(kops_secret, **DOCKER)
    for path in (*SNAPSHOTS, "backups/etcd/main/2027-01-03T00:00:00Z-000001/etcd.backup.gz"):
        old.write(path, path.encode())
    old.write("backups/etcd/main/control/2027-01-02T00:00:00Z-000000/_command.json", b"{}")
    sandbox.writes()
    assert old.run(kops_backup, dest=str(archive), check_mode=True, **public)["changed"] and not archive.exists()
    saved = old.run(kops_backup, dest=str(archive), **public)
    assert not sandbox.writes() and archive.stat().st_mode & 0o777 == 0o600 and b"config" not in archive.read_bytes()
    assert [path for path in saved["files"] if path.startswith("backups/")] == sorted(SNAPSHOTS[2:])
    identity = pyrage.x25519.Identity.from_str(private["identity"].split()[-1])
    with tarfile.open(fileobj=io.BytesIO(pyrage.decrypt(archive.read_bytes(), [identity]))) as tar:
        assert "files/secrets/dockerconfig" in tar.getnames()
    assert not old.run(kops_backup, dest=str(archive), **public, **private)["changed"]

    assert "configBase, secretStore" in new.run(kops_backup, src=str(archive), **private)["warnings"][0]
    assert b"s3://old" not in new.files()["config"] and new.files()[SNAPSHOTS[2]] == SNAPSHOTS[2].encode()
    assert not new.run(kops_secret, **DOCKER)["changed"]
    assert not new.run(kops_backup, src=str(archive), **private)["changed"]


def test_groups_come_back_from_an_archive_only_with_the_spec(sandbox, tmp_path, keys):
    folder, archive = Folder("s3://kept"), str(tmp_path / "a.age")
    folder.run(kops_cluster, definition=cluster(), apply=False)
    folder.run(kops_backup, dest=archive, **keys[0])
    folder.run(kops_secret, **DOCKER)
    folder.delete("instancegroup/nodes")
    assert "instancegroup/nodes" in folder.run(kops_backup, src=archive, **keys[1])["warnings"][0]
    folder.delete("config")
    assert folder.run(kops_backup, src=archive, **keys[1])["restored"] == ["config", "instancegroup/nodes"]


def test_mistakes_with_an_archive_write_nothing(sandbox, tmp_path, keys):
    (public, private), archive, cut = keys, tmp_path / "a.age", tmp_path / "cut.age"
    folder, other = Folder("s3://kept"), Folder("s3://other")
    for each in (folder, other):
        each.run(kops_cluster, definition=cluster(), apply=False)
        each.write(CA, another_ca())
    folder.run(kops_backup, dest=str(archive), **public)
    saved = archive.read_bytes()
    cut.write_bytes(saved[:-1])
    src, dest = {"src": str(archive)}, {"dest": str(archive)}
    sandbox.writes()
    for where, options, told in (
        (folder, dest | {"passphrase": ""}, "must not be empty"),
        (folder, dest | {"recipients": [private["identity"]]}, "no public key"),
        (folder, dest | public, "not known to be an archive of this cluster"),
        (other, dest | public | private, "not known to be an archive of this cluster"),
        (folder, {"dest": str(tmp_path), **public}, "is a folder"),
        (folder, src | {"identity": "x"}, "no private key"),
        (folder, src | {"passphrase": "x"}, "does not open"),
        (folder, src | {"identity": str(pyrage.x25519.Identity.generate())}, "does not open"),
        (folder, {"src": str(cut), **private}, "does not open"),
        (folder, src | private | {"name": "b.k8s.local"}, f"the archive is of {NAME}"),
        (other, src | private, "holds another cluster"),
    ):
        result = where.attempt(kops_backup, **options)
        assert told in result["msg"] and "AGE-SECRET" not in str(result)
    assert not sandbox.writes() and archive.read_bytes() == saved
