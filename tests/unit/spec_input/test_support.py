import ast
import random
import re
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import type_at, walk
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support import classified, refusals
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support_table import SUPPORT, Status
from support.spec_samples import random_value, varied

ROOT = Path(__file__).parents[3]
# These name every field, whether or not anything is done with it.
NOT_A_USE = re.compile(r"_spec/(schema|validation|support|parse|short_form)")
# Kubernetes's own types are copied whole, and the other names are put together from parts.
USED_WITHOUT_A_NAME = re.compile(
    r"\.(affinity|tolerations)\.|calico\.(ipip|vxlan)Mode|Requirements\.\w+\.(min|max)$|NetworkNames$"
)


def words_in_the_engines_strings():
    files = [path for path in (ROOT / "plugins/module_utils").rglob("*.py") if not NOT_A_USE.search(path.as_posix())]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return set(re.findall(r"[\w-]+", " ".join(texts)))


@pytest.mark.parametrize("struct", SUPPORT)
def test_the_table_covers_the_schema_and_nothing_else(struct):
    fields = {path for path, _field in walk(struct)}
    assert set(classified(struct)) == fields
    assert set(SUPPORT[struct]) <= fields


def test_the_engine_names_every_field_that_it_honours():
    words = words_in_the_engines_strings()
    unnamed = [
        path
        for struct in SUPPORT
        for path, support in classified(struct).items()
        if support.status is Status.HONOURED and path.rpartition(".")[2] not in words
        if not USED_WITHOUT_A_NAME.search(path)
    ]
    assert unnamed == []


@pytest.mark.parametrize(
    ("struct", "path"),
    [(struct, path) for struct in SUPPORT for path, entry in SUPPORT[struct].items() if entry.status is Status.REFUSED],
)
def test_a_refused_field_is_refused_by_name(struct, path):
    kind = type_at(f"{struct}.{path}")
    value = True if kind == "bool" else random_value(kind, random.Random(0))
    for name in reversed(path.split(".")):
        value = {name: [value] if name == "etcdClusters" else value}
    cluster = varied()
    (problem,) = refusals(replace(cluster, spec=merged(cluster.spec, value)), FeatureFlags())
    assert problem.path.replace("[0]", "") == f"spec.{path}"
    assert "engine: kops" in problem.message


@pytest.mark.parametrize(
    ("spec", "flag", "expected"),
    [
        ("kubernetesVersion: 1.10.11", "", "1.31 to 1.36"),
        ("kubernetesVersion: v1.37.0", "", "1.31 to 1.36"),
        ("kubernetesVersion: 'https://example.com/v1.34.0/'", "", "a URL"),
        ("cloudProvider: hetzner", "", "aws, gce, openstack"),
        ("networking: {cilium: {version: v1.16.0}}", "", "v1.18"),
        ("etcdClusters: [{version: 3.4.13}]", "", "3.5.0 to"),
        ("", "Spotinst", "Spotinst"),
    ],
)
def test_refused_values_name_what_is_supported_and_the_way_out(spec, flag, expected):
    (problem,) = refusals(varied(spec), FeatureFlags([flag]))
    assert expected in problem.message
    assert "engine: kops" in problem.message


def test_a_switch_that_is_off_is_refused_only_if_its_flag_is_gone():
    spec = "iam: {legacy: false}, kubeAPIServer: {enableBootstrapTokenAuth: false}, kubelet: {requireKubeconfig: false}"
    assert [problem.path for problem in refusals(varied(spec), FeatureFlags())] == ["spec.kubelet.requireKubeconfig"]


def test_the_docs_are_current():
    page = runpy.run_path(str(ROOT / "tools/generate_spec_docs.py"))["page"]
    assert page() == (ROOT / "docs/reference/spec/fields.md").read_text(), "run tools/generate_spec_docs.py"
