"""A real API server judges every add-on that is generated."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._addons.meaning import GENERATED
from ansible_collections.kopsible.kops.plugins.module_utils._kube.discovery import Discovery
from ansible_collections.kopsible.kops.plugins.module_utils._kube.errors import KubeError
from support.every_addon import MANIFESTS, built, parsed

STRICT = {"dryRun": "All", "fieldValidation": "Strict", "fieldManager": "test", "force": "true"}
# The sandbox has only stand-ins for the definitions of custom resources, so nothing could judge these.
CUSTOM_GROUPS = {
    "cert-manager.io",
    "elbv2.k8s.aws",
    "gateway.networking.k8s.io",
    "iamauthenticator.k8s.aws",
    "karpenter.k8s.aws",
    "karpenter.sh",
    "snapshot.storage.k8s.io",
}
# Kept as kOps writes it, with a warning.
OUTDATED_IN_KOPS = ("policy/v1beta1", "kube-dns")


def objects_of(documents):
    """As they are read back from the store."""
    for key, file in built(parsed(documents)).items():
        if key.name.startswith("addons/") and file["format"] is GENERATED:
            yield from GENERATED.parse(GENERATED.render(file["content"]).encode())


def objections(client, objects):
    discovery, headers = Discovery(client), {"Content-Type": "application/apply-patch+yaml"}
    for item in objects:
        resource = discovery.find(item["apiVersion"], item["kind"])
        if resource is None:
            is_outdated = (item["apiVersion"], item["metadata"]["name"]) == OUTDATED_IN_KOPS
            assert is_outdated or item["apiVersion"].partition("/")[0] in CUSTOM_GROUPS
            continue
        # A dry run makes no namespace for what follows, and what the cluster already has would be merged in.
        item["metadata"] |= {"namespace": "kube-public"} if resource.namespaced else {}
        try:
            client.send("PATCH", resource.path("kube-public", item["metadata"]["name"]), item, STRICT, headers)
        except KubeError as error:
            yield str(error)


@pytest.mark.parametrize("name", MANIFESTS)
def test_strict_validation_accepts_every_addon(running, name):
    objects = list(objects_of(MANIFESTS[name]))
    assert len(objects) > 30
    assert list(objections(running.client, objects)) == []


def test_strict_validation_notices_a_misspelt_field(running):
    item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "date": {}}
    (objection,) = objections(running.client.with_patience(0), [item])
    assert "date" in objection
