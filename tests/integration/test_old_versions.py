"""Deleting a cluster from a versioned bucket."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_state_store
from support import manifests
from support.manifests import NAME
from support.runs import run_here


class Bucket:
    def __init__(self, url):
        self.url = url
        project = {"project": "sandbox-project"} if url.startswith("gs") else {}
        assert run_here(kops_state_store, state_store=url, **project)["changed"]
        self.store = Stores(Sessions()).of(url)

    def run(self, **options):
        result = run_here(kops_cluster, state_store=self.url, name=NAME, apply=False, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def write(self, *paths, deleted=False):
        for url in (f"{self.url}/{path}" for path in paths):
            for text in (b"one", b"two"):
                self.store.write(url, text)
            self.store.delete([url] * deleted)

    def with_old_versions(self):
        return {each.url.removeprefix(f"{self.url}/") for each in self.store.old_versions(f"{self.url}/")}


@pytest.fixture(params=["s3://versioned", "gs://versioned"])
def bucket(request, sandbox):
    return Bucket(request.param)


def test_purge_data_erases_this_clusters_versions_and_no_others(bucket):
    bucket.run(definition=manifests.cluster(keyStore=f"{bucket.url}/keys"))
    bucket.write(f"{NAME}/secrets/admin", "keys/private/kubernetes-ca/keyset.yaml")
    bucket.write(f"{NAME}/pki/private/former/keyset.yaml", deleted=True)
    gone = [f"{NAME}-2/config", f"x.{NAME}/config", f"{NAME}/team/b.k8s.local/config", "keys/other/secrets/admin"]
    bucket.write(*gone, deleted=True)
    bucket.write(f"{NAME}/notes.txt")
    bucket.run(state="absent", purge_data=True)
    assert bucket.with_old_versions() == {*gone, f"{NAME}/notes.txt"}
    assert list(bucket.store.files(bucket.url)) == [f"{bucket.url}/{NAME}/notes.txt"]


def test_otherwise_the_result_says_that_they_stay_and_they_can_be_purged_later(bucket):
    key = f"{NAME}/pki/private/kubernetes-ca/keyset.yaml"
    bucket.run(definition=manifests.cluster())
    bucket.write(key)
    (kept,) = bucket.run(state="absent")["plan"]["kept"]
    assert kept["kind"] == "old versions" and "purge_data" in kept["reason"]
    assert key in bucket.with_old_versions()
    assert [bucket.run(state="absent", purge_data=True)["changed"] for _run in range(2)] == [True, False]
    assert bucket.with_old_versions() == set()
    assert bucket.store.files(bucket.url) == {}


def test_a_folder_that_has_only_lost_its_spec_keeps_the_way_back(bucket):
    bucket.write(f"{NAME}/pki/private/kubernetes-ca/keyset.yaml")
    bucket.write(f"{NAME}/config", deleted=True)
    run_here(kops_cluster, state_store=bucket.url, name=NAME, state="absent", purge_data=True)
    assert f"{NAME}/config" in bucket.with_old_versions()
