import shutil

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._pki.resources import pki_kinds, pki_resources
from ansible_collections.kopsible.kops.plugins.module_utils._plan.apply import apply_plan
from ansible_collections.kopsible.kops.plugins.module_utils._plan.observe import Observation
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import make_plan
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from ansible_collections.kopsible.kops.plugins.module_utils._store.cluster_folder import ClusterFolder
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores

CA = "pki/private/kubernetes-ca/keyset.yaml"


def wanted(**spec):
    return pki_resources(Context(Cluster({"name": "a.test"}, spec), None))


def plan_for(root, **spec):
    folder = ClusterFolder(Stores(None), f"file://{root}")
    return make_plan(Observation(pki_kinds(folder)), lambda: wanted(configBase=folder.base, **spec))


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def created(tmp_path_factory):
    root = tmp_path_factory.mktemp("created")
    apply_plan(plan_for(root, etcdClusters=[{"name": "main"}]))
    return root


@pytest.fixture
def root(created, tmp_path):
    return shutil.copytree(created, tmp_path / "cluster")


def test_nothing_is_replaced_or_pruned_and_no_key_is_in_the_plan(root):
    assert len(contents(root)) == 6 + 9
    plan = plan_for(root)
    assert plan.changes == ()
    assert "PRIVATE" not in repr(plan.outputs)


def test_a_keyset_stored_meanwhile_is_not_overwritten(root):
    theirs = (root / CA).read_bytes()
    (root / CA).unlink()
    plan = plan_for(root)
    (root / CA).write_bytes(theirs)
    with pytest.raises(KopsError, match="kubernetes-ca"):
        apply_plan(plan)
    assert (root / CA).read_bytes() == theirs


def test_a_damaged_keyset_is_not_taken_for_absent(root):
    (root / CA).write_text("")
    with pytest.raises(KopsError, match="damaged"):
        plan_for(root)


def test_a_keyset_under_its_former_name_is_copied(root):
    before = (root / CA).read_bytes()
    (root / CA).parent.rename(root / "pki/private/ca")
    apply_plan(plan_for(root))
    assert (root / CA).read_bytes() == before


def test_moving_the_stores_keeps_keys_and_secrets(root, tmp_path):
    moved = tmp_path / "moved"
    spec = {"keyStore": f"file://{moved}/pki", "secretStore": f"file://{moved}/secrets/"}
    apply_plan(plan_for(root, etcdClusters=[{"name": "main"}], **spec))
    assert contents(moved) == contents(root)
    assert plan_for(root, **spec).changes == ()


@pytest.mark.parametrize(
    ("store", "issuer", "public"),
    [
        ("s3://oidc/a/", "https://oidc.s3.eu-west-1.amazonaws.com/a", True),
        ("s3://oidc", "https://oidc.s3.dualstack.eu-west-1.amazonaws.com", True),
        ("s3://my.oidc/a", "https://s3.eu-west-1.amazonaws.com/my.oidc/a", True),
        ("gs://oidc/a", "https://storage.googleapis.com/oidc/a", True),
        ("s3://oidc/a", "https://d111.cloudfront.net/a", False),
        ("s3://oidc/a", "https://other.s3.eu-west-1.amazonaws.com/a", False),
    ],
)
def test_discovery_is_public_only_if_the_bucket_is_the_issuer(store, issuer, public):
    spec = {
        "serviceAccountIssuerDiscovery": {"discoveryStore": store},
        "kubeAPIServer": {"serviceAccountIssuer": issuer},
    }
    assert [file.settings["public"] for file in wanted(**spec) if file.kind == "file"] == [public, public]
