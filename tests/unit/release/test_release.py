import ast
import dataclasses
import re
from pathlib import Path
from unittest import mock

import pytest
from ansible_collections.kopsible.kops.plugins import module_utils
from ansible_collections.kopsible.kops.plugins.module_utils._addons.optional import iam_authenticator
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._release.known import NEWEST, RELEASES
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group, version_tuple
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support import refusals
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from support.assets import AnsweredAssets

ENGINE = Path(module_utils.__file__).parent
# A full version, a minor version of Kubernetes, an image's tag or a digest.
_VERSION = re.compile(r"(?<![\d.])\d+\.\d+\.\d+(?![\d]|\.\d)|^v?1\.\d\d$|/[\w{}-]+:v?\d+\.\d|:latest|\b[0-9a-f]{64}\b")
_EXAMPLE = re.compile(r"such as .*")
_NO_RELEASE_DECIDES = {
    # Parts of the names of add-ons' files, which stay as they are when their content changes.
    ("storage_classes.py", "v1.15.0"),
    ("disks.py", "v1.7.0"),
    ("basics.py", "v1.5.0"),
    # The format of a CNI configuration.
    ("calico.py", "0.3.1"),
    ("flannel.py", "0.3.1"),
    ("kube_router.py", "0.3.0"),
    # What containerd's own versions can do.
    ("shared.py", "is too old; use 1.3.4 or newer"),
    ("shared.py", "containerd 1.7.0 or newer"),
}


def version_literals(source):
    """Behaviour may depend on the version of Kubernetes, and a docstring or an example may name any version."""
    nodes = list(ast.walk(ast.parse(source)))
    exempt = {node.value for node in nodes if isinstance(node, ast.Expr)}
    exempt |= {node.args[0] for node in nodes if getattr(getattr(node, "func", 0), "attr", "") == "kubernetes_at_least"}
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in exempt)
    return [text for text in texts if isinstance(text, str) and _VERSION.search(_EXAMPLE.sub("", text))]


def test_only_a_release_holds_versions():
    # libraries.py holds the versions of Python packages.
    paths = (path for path in ENGINE.rglob("*.py") if not {"_release", "libraries.py"} & set(path.parts))
    found = {(path.name, text) for path in paths for text in version_literals(path.read_text())}
    assert found == _NO_RELEASE_DECIDES


@pytest.mark.parametrize("literal", ["'1.36.2'", "f'{host}/etcd:v3.6.12'", "'a/pause:3.10'", "'1.37'", repr("0f" * 32)])
def test_a_stray_version_is_found(literal):
    assert version_literals(f"value = {literal}")


def test_a_release_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        NEWEST.version = "2.0.0"
    with pytest.raises(TypeError):
        NEWEST.images["coredns"] = "other"


def test_the_newest_release_and_the_documented_ones():
    assert NEWEST.version == max(RELEASES, key=version_tuple)
    assert all(f"V({version})" in kops_cluster.DOCUMENTATION for version in RELEASES)


def test_a_field_that_the_clusters_release_lacks_is_refused():
    kubelet = {kind: names.replace("maxPods", "") for kind, names in NEWEST.schema["KubeletConfigSpec"].items()}
    older = dataclasses.replace(NEWEST, schema={**NEWEST.schema, "KubeletConfigSpec": kubelet})
    spec = {"kubelet": {"maxPods": 5, "logLevel": 1}}
    cluster = Cluster({}, {"cloudProvider": "aws", **spec}, (Group({"name": "a"}, spec),), kops_version="older")
    with mock.patch.dict(RELEASES, older=older):
        paths = [problem.path for problem in refusals(cluster, FeatureFlags())]
    assert paths == ["spec.kubelet.maxPods", "InstanceGroup[a].spec.kubelet.maxPods"]


@pytest.mark.parametrize(("version", "is_configured"), [("1.36.0", False), ("1.36.1", True)])
def test_the_first_release_drops_the_iam_authenticators_settings(version, is_configured, caplog):
    cluster = Cluster({"name": "a"}, {"authentication": {"aws": {"backendMode": "CRD"}}}, kops_version=version)
    objects = list(iam_authenticator.addon(Context(cluster, AnsweredAssets(None, None, sandboxed=True))).objects)
    assert ("--backend-mode=CRD" in str(objects)) == is_configured
    assert ("spec.authentication.aws" in caplog.text) != is_configured
