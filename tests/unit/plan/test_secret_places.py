import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._kops.program import Program
from ansible_collections.kopsible.kops.plugins.module_utils._kube.documents import read_manifests
from ansible_collections.kopsible.kops.plugins.module_utils._kube.rejections import stated_changes
from ansible_collections.kopsible.kops.plugins.module_utils._plan.diff import differences
from ansible_collections.kopsible.kops.plugins.module_utils._plan.redact import hidden_texts, shown
from ansible_collections.kopsible.kops.plugins.module_utils._plan.report import shown_field
from support.planted import Planter, leaks, places


@pytest.mark.parametrize("seed", range(20))
def test_no_change_of_any_place_in_the_schema_shows_a_secret(seed):
    planter = Planter(random.Random(seed))

    def documents():
        kept = {kind: [path for path in places(kind) if planter.random.random() < 0.8] for kind in KINDS}
        return [*(planter.document(kind, paths) for kind, paths in kept.items()), *planter.objects()]

    before, after = documents(), documents()
    assert len(leaks(before)) > 10
    assert leaks(shown(before)) == []
    pairs = [(before, after), ({}, {"content": after}), *((old, new) for old in before for new in after)]
    for compare in (differences, stated_changes):
        assert leaks([shown_field(change) for pair in pairs for change in compare(*pair)]) == []


KINDS = ("Cluster", "InstanceGroup")


def test_settings_and_names_stay_readable():
    env = [{"name": "AWS_REGION", "value": "us-east-1"}, {"name": "A", "valueFrom": {"secretKeyRef": {"key": "k"}}}]
    value = {
        "env": env,
        "image": "registry.example.com:5000/app:v1@sha256:00",
        "member": "serviceAccount:a@b.iam.gserviceaccount.com",
        "secrets": [{"kind": "Secret", "type": "Opaque", "metadata": {"name": "s", "labels": {"a": "b"}}}],
        "tags": [{"name": "team", "value": "blue"}],
    }
    assert shown(value) == value


@pytest.mark.parametrize(
    "value",
    [
        {"args": ["--db-password", "planted"]},
        {"args": ["--gossip-secret=two planted"]},
        {"url": "https://example.com/file?X-Amz-Signature=planted"},
        {"kind": "ConfigMap", "stringData": {"a": "planted"}},
        {"kind": "ClusterSecret", "data": {"a": "planted"}},
    ],
    ids=str,
)
def test_a_secret_is_known_by_its_neighbours(value):
    assert leaks(shown(value)) == []


def test_an_object_that_was_read_without_its_secrets_is_not_applied():
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "annotations": {"a": "(redacted)"}}}
    assert read_manifests(pod)
    pod["spec"] = {"containers": [{"env": [{"name": "DSN", "value": "planted"}]}]}
    with pytest.raises(Refused, match=r"env\.0\.value holds \(redacted\)"):
        read_manifests(shown(pod))


@pytest.mark.parametrize("text", ["a: !planted", "a: *planted", 'a: "planted', "a: planted: b", "a: @planted"])
def test_a_yaml_error_quotes_nothing(text):
    with pytest.raises(ValueError, match="line 1") as caught:
        yaml_text.load(text)
    assert leaks(str(caught.value)) == []


def test_what_kops_logs_loses_the_secrets_of_the_spec(tmp_path):
    spec = {"egressProxy": {"httpProxy": {"host": "bob:planted@proxy"}}, "hooks": [{"manifest": "a\nplanted two"}]}
    program = Program("/bin/sh", tmp_path, {"AZURE_STORAGE_KEY": "planted-three"}, (), hidden_texts(spec))
    script = r'printf "%s\n" "bad: bob:planted@proxy" "a\\nplanted two" "planted two" $AZURE_STORAGE_KEY >&2'
    assert program.attempt("-c", script).log_tail.split("\n") == ["bad: (redacted)@proxy", *["(redacted)"] * 3]
