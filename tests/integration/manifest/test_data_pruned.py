"""A set loses data only with approval."""

import yaml
from support.kube_objects import config_map, definition, namespace, thing
from support.manifests import NAME
from support.playbooks import refused, task


def claim(name, storage_class="slow"):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "resources": size}
    return thing("v1", "PersistentVolumeClaim", name, spec=spec)


def at_risk(result):
    risks = result["plan"]["risks"]
    return [risk["resource"].split()[0] for risk in risks if risk["name"] == "data-pruned" and risk["needs_approval"]]


def test_pruning_data_needs_its_name_or_the_digest(kube):
    options, stays = {"set": kube.namespace}, config_map("stays")
    holders = [claim("db"), namespace(f"{kube.namespace}-spare"), definition("pruned.example.com")]
    kube.apply(stays, config_map("leaves"), *holders, **options)

    planned, unapproved = kube.apply(stays, check=True, **options), kube.attempt(stays, **options)
    assert at_risk(planned) == at_risk(unapproved) == ["CustomResourceDefinition", "Namespace", "PersistentVolumeClaim"]
    assert planned["plan"]["needs_approval"] and unapproved["failed"] and not unapproved["changed"]
    assert kube.find(config_map("leaves"))
    assert "data-pruned" in kube.failure(claim("db", "fast"), recreate=True)

    assert kube.apply(stays, config_map("leaves"), *holders[:2], allow_risks=["data-pruned"], **options)["changed"]
    assert "plan_digest" in kube.failure(stays, plan_digest=planned["plan_digest"], **options)
    approved = options | {"plan_digest": kube.apply(stays, check=True, **options)["plan_digest"]}
    assert kube.apply(stays, **approved)["plan"]["summary"]["delete"] == 3
    assert not kube.apply(stays, **approved)["changed"]
    assert "plan_digest" in kube.failure(stays, plan_digest="not-a-digest", **options)


def test_an_empty_file_prunes_nothing_and_a_suffix_may_be_in_upper_case(kube, play, tmp_path):
    folders = {
        "renamed": {"db.YAML": yaml.safe_dump(config_map("db"))},
        "emptied": {"db.yaml": "\ufeff# nothing\r\n---\r\n"},
        "removed": {},
    }
    for folder, files in folders.items():
        (tmp_path / folder).mkdir()
        for name, text in (files | {"web.yml": yaml.safe_dump(config_map("web"))}).items():
            (tmp_path / folder / name).write_bytes(text.encode())
    kube.apply(config_map("db"), config_map("web"), set=kube.namespace)
    options = {"cluster": NAME, "namespace": kube.namespace, "set": kube.namespace}
    renamed, emptied, removed = play(*(refused(task("kops_manifest", src=folder, **options)) for folder in folders))
    assert not (renamed["changed"] or renamed["failed"])
    assert emptied["failed"] and "db.yaml" in emptied["msg"] and at_risk(emptied) == ["ConfigMap"]
    assert removed["plan"]["summary"]["delete"] == 1 and not removed["failed"]
