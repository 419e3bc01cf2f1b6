from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._addons import crds, manifest_text
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._release.known import NEWEST
from ansible_collections.kopsible.kops.plugins.module_utils._release.release import Bundle, Kind, kinds
from support.assets import AnsweredAssets

POLICY = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "gatepolicies.example.k8s.io", "labels": {"app": "gate"}},
    "spec": {"description": "Größe 🚪\n---\nmore", "maximum": 4294967295},
}
BUNDLE = Bundle(kinds("example.k8s.io", "v1 v1beta1", namespaced="GatePolicy"), crds.digest([POLICY]))
TEMPLATE = f"kind: Pod\nimage: {{{{ .Image }}}}\n{{{{- if .On }}}}\n---\n{yaml_text.dump(POLICY)}{{{{- end }}}}\n"


def definitions(template=None, stored=None, **settings):
    def get(url):
        assert template, "nothing should be fetched"
        assert url == f"{NEWEST.definitions_url}/gate/v1.yaml.template"
        return template.encode()

    files = {"addons/gate/v1.yaml": [stored.encode()] if stored else []}
    cluster = SimpleNamespace(release=replace(NEWEST, definitions={"gate": BUNDLE}))
    context = Context(cluster, AnsweredAssets(None, SimpleNamespace(get=get), stored=files.get, **settings))
    return crds.definitions(context, "gate", "v1")


def test_only_the_definitions_are_taken_from_the_release():
    assert definitions(TEMPLATE) == [POLICY]


def test_a_changed_release_file_is_rejected():
    with pytest.raises(KopsError, match="are not those of kOps"):
        definitions(TEMPLATE.replace("4294967295", "1"))


@pytest.mark.parametrize("render", [yaml_text.dump_all, manifest_text.render])
def test_stored_definitions_need_no_download(render):
    labels = {"app": "gate", "k8s-addon": "gate", "addon.kops.k8s.io/name": "gate"}
    stored = {**POLICY, "metadata": {**POLICY["metadata"], "labels": labels, "creationTimestamp": None}}
    assert definitions(stored=render([{"kind": "Pod"}, stored])) == [POLICY]


@pytest.mark.parametrize(
    "stored",
    [
        yaml_text.dump({**POLICY, "spec": {}}),
        yaml_text.dump({**POLICY, "metadata": None}),
        "kind: Pod",
        "just text",
        "{ not yaml",
    ],
)
def test_a_damaged_stored_file_is_repaired_from_the_release(stored):
    assert definitions(TEMPLATE, stored) == [POLICY]


def test_the_sandbox_gets_stand_ins():
    (found,) = definitions(sandboxed=True)
    assert found["metadata"]["name"] == POLICY["metadata"]["name"]
    assert "api-approved.kubernetes.io" in found["metadata"]["annotations"]
    assert found["spec"]["scope"] == "Namespaced"
    assert {version["name"]: version["storage"] for version in found["spec"]["versions"]} == {
        "v1": True,
        "v1beta1": False,
    }


@pytest.mark.parametrize(
    ("kind", "plural"),
    [
        ("Tier", "tiers"),
        ("BlockAffinity", "blockaffinities"),
        ("NodeOverlay", "nodeoverlays"),
        ("EC2NodeClass", "ec2nodeclasses"),
        ("IngressClassParams", "ingressclassparams"),
    ],
)
def test_plurals(kind, plural):
    assert Kind(kind, "", [], "").plural == plural


def test_a_written_file_means_the_same_to_a_yaml_reader():
    documents = [{"kind": "ConfigMap", "data": {"text": "a\n---\nb\n"}}, POLICY]
    text = manifest_text.render(documents)
    assert yaml_text.load_all(text) == manifest_text.parse(text.encode()) == documents


def test_with_a_mirror_no_other_host_is_asked():
    asked = []
    cluster = SimpleNamespace(release=replace(NEWEST, definitions={"gate": BUNDLE}))
    assets = AnsweredAssets({"fileRepository": "https://files.test"}, SimpleNamespace(get=asked.append))
    with pytest.raises(KopsError, match="kops_assets"):
        crds.definitions(Context(cluster, assets), "gate", "v1")
    assert [url.split("/")[2] for url in asked] == ["files.test"]
