import threading
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._store.cluster_folder import ClusterFolder
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import Blob, Entry

BASE = "s3://bucket/c.k8s.local"
OLD, NEW = Blob(b"old", "1"), Blob(b"new", "2")


@pytest.mark.parametrize(
    ("early", "listed", "reads"), [(OLD, OLD, 1), (OLD, NEW, 2), (None, NEW, 2), (OLD, None, 1), (None, None, 1)]
)
def test_a_file_that_is_read_ahead_is_as_new_as_the_listing(early, listed, reads):
    was_read, answers = threading.Event(), [listed, early]

    def read(url):
        answer = answers.pop()
        was_read.set()
        return answer

    def files(folder):
        assert was_read.wait(60)
        return {f"{BASE}/config": Entry(listed.version, None)} if listed else {}

    folder = ClusterFolder(SimpleNamespace(of=lambda url: SimpleNamespace(read=read, files=files)), BASE)
    folder.read_ahead(["config"])
    assert (folder.read("config"), 2 - len(answers)) == (listed and listed.data, reads)
