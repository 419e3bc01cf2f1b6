"""Wrapped manifests, broken additional objects, and keys that are no fields."""

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import parse_documents, parse_text
from support.manifests import cluster, group


def only_problem(documents, **options):
    with pytest.raises(Refused) as refusal:
        parse_documents(documents, **options)
    (problem,) = refusal.value.problems
    return problem


def wrapped(items, kind="List", version="v1"):
    return {"apiVersion": version, "kind": kind, "metadata": {"resourceVersion": ""}, "items": items}


def test_a_list_reads_as_its_items():
    config, *groups = documents = cluster()
    bare = [{"metadata": each["metadata"], "spec": each["spec"]} for each in groups]
    for form in (
        [wrapped(documents)],
        [wrapped([wrapped(groups), config])],
        [config, wrapped(bare, "InstanceGroupList", config["apiVersion"]), wrapped(None)],
    ):
        assert parse_text(yaml.safe_dump_all(form)) == parse_documents(form) == parse_documents(documents)
    assert "is empty" in only_problem([wrapped([])]).message


@pytest.mark.parametrize("value", [None, "text", ["a"]])
def test_an_object_with_bad_metadata_is_refused_by_its_number(value):
    for metadata, path in ((value, "metadata"), ({"name": "x", "labels": value}, "metadata.labels")):
        broken = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
        assert only_problem([*cluster(), broken]).path == f"document 4 (ConfigMap).{path}"


@pytest.mark.parametrize("keep_unknown", [False, True])
def test_a_stray_key_is_refused_with_the_right_field(keep_unknown):
    etcd = cluster()[0]["spec"]["etcdClusters"][0]
    for documents, field in (
        ([group("nodes", rootVolume={"size": 9})], "rootVolumeSize"),
        (cluster(serviceOIDCProvider={}), "serviceAccountIssuerDiscovery"),
        (cluster(etcdClusters=[etcd | {"type": "gp3"}]), "volumeType on each of etcdMembers"),
        (cluster(etcdClusters=[etcd | {"volumeSize": 50}]), "volumeSize on each of etcdMembers"),
    ):
        assert field in only_problem(documents, keep_unknown=keep_unknown).message
