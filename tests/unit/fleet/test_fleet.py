import hashlib
import shlex
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import parallel
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._operations.fleet.checks import CHECKS
from ansible_collections.kopsible.kops.plugins.module_utils._operations.fleet.findings import judged
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.shared import with_shared_reads
from ansible_collections.kopsible.kops.plugins.module_utils._store.shared import SharingStores
from ansible_collections.kopsible.kops.plugins.plugin_utils.hosts import group_names, instance_hosts

UNCHECKED = {"applied": True, "errors": {}, **dict.fromkeys(CHECKS)}


@pytest.mark.parametrize(("days", "status"), [(-1, "critical"), (0, "warning"), (89, "warning"), (90, "ok")])
def test_a_certificates_days_decide(days, status):
    certificate = {"keyset": "ca", "days_left": days, "not_after": "2030-01-01T00:00:00Z"}
    assert judged(UNCHECKED | {"certificates": [certificate]}, 90, 7200)["status"] == status


def test_the_worst_finding_comes_first():
    ages = {"fresh": 7200, "old": 7201, "none": None}
    entry = UNCHECKED | {"backups": [{"etcd": name, "age": age, "taken_at": "then"} for name, age in ages.items()]}
    assert [finding["level"] for finding in judged(entry, 90, 7200)["findings"]] == ["critical", "warning"]


def test_groups_that_differ_only_in_punctuation_stay_apart():
    names = group_names(["cluster_a-b.io", "cluster_a.b.io", "cluster_c.io", "cluster_c.io"])
    assert (len(set(names.values())), names["cluster_c.io"]) == (3, "kops_cluster_c_io")
    assert all(name.isidentifier() for name in names.values())


def connections(bastion, role="Node", public_ip=None, from_outside=True, user=None):
    """Of two clusters' instances, which have the same name and address."""
    place = {"instance_group": "g", "zone": "z", "role": role, "private_ip": "10.0.0.5", "public_ip": public_ip}
    instance = {"instance_name": "n", "instance_id": "1", **place}
    cluster = {"variables": {"cloud": "aws"}, "instances": [instance], "bastion": bastion}
    found = {"connection": {}, "clusters": {"a.io": cluster, "b.io": cluster}}
    return [host.connection for host in instance_hosts(found, from_outside, user)]


def test_equal_private_addresses_share_no_connection_or_host_key():
    first, second = connections("2001:db8::1", user="ubuntu")
    options = shlex.split(first["ansible_ssh_common_args"])
    assert options == ["-o", "ProxyJump=ubuntu@[2001:db8::1]", "-o", "HostKeyAlias=n.a.io"]
    assert first["ansible_control_path"] != second["ansible_control_path"]


def test_the_jump_is_left_out_where_it_is_not_needed():
    assert connections("192.0.2.1", "Bastion", "192.0.2.1")[0] == {"ansible_host": "192.0.2.1"}
    assert connections(None, public_ip="192.0.2.7")[0] == {"ansible_host": "192.0.2.7"}
    assert connections("192.0.2.1", public_ip="192.0.2.7", from_outside=False)[0] == {"ansible_host": "10.0.0.5"}


def test_a_shared_read_is_sent_once_and_each_caller_owns_its_answer():
    asked = []

    def items(url):
        asked.append(url)
        if url == "denied":
            raise CloudError("no")
        return [{"url": url}]

    google = with_shared_reads(SimpleNamespace(http=None, google=SimpleNamespace(items=items))).google
    answers = parallel(google.items, "ab" * 50)
    answers[0][0].clear()
    assert answers[1:] == [[{"url": url}] for url in ("ab" * 50)[1:]]
    for _attempt in range(2):
        with pytest.raises(CloudError):
            google.items("denied")
    assert sorted(asked) == ["a", "b", "denied"]


def test_files_are_shared_only_by_an_etag_that_is_their_digest():
    digest = f'"{hashlib.md5(b"same").hexdigest()}"'
    files = {"a/1": (b"same", digest), "a/2": (b"same", digest), "a/3": (b"one", '"v1"'), "a/4": (b"other", '"v1"')}
    fetched = []

    def download(bucket, key):
        fetched.append(key)
        return files[key]

    listing = [{"Key": key, "ETag": etag, "LastModified": None, "Size": 1} for key, (_data, etag) in files.items()]
    api = SimpleNamespace(download=download, items=lambda *arguments, **named: listing)
    store = SharingStores(SimpleNamespace(aws=SimpleNamespace(api=lambda service: api))).of("s3://b")
    assert [store.read(url).data for url in store.files("s3://b/a")] == [b"same", b"same", b"one", b"other"]
    assert fetched == ["a/1", "a/3", "a/4"]
