"""Spec, store and cloud must describe the same cluster before anything is written."""

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_instance_group,
    kops_keypair,
    kops_rolling_update,
    kops_secret,
    kops_ssh_key,
)
from support.day_two import present
from support.life_cycle import CLOUDS
from support.manifests import NAME, SSH_KEY, cluster
from support.mistakes import (
    MAIN_VOLUME,
    OTHER_ACCOUNT,
    STAGING,
    World,
    check_mode,
    pending_risks,
    refused_fields,
    risk_names,
    succeeded,
)
from support.playbooks import checked, refused
from support.stand_in import StandIn, captured

CA = "pki/private/kubernetes-ca/"
DISCOVERY = "spec.serviceAccountIssuerDiscovery.discoveryStore"
BACKUPS = "spec.etcdClusters[0].backups.backupStore"
on_every_cloud = pytest.mark.parametrize("world", CLOUDS, indirect=True)


@pytest.fixture
def world(request, sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return World(getattr(request, "param", "aws"), sandbox)


def writers(world, name=NAME, **options):
    """The results of every other module that writes."""
    yield world.run(kops_instance_group, cluster=name, name="nodes", max_size=3, **options)
    yield world.run(kops_secret, cluster=name, name="dockerconfig", content='{"auths": {}}', **options)
    yield world.run(kops_ssh_key, cluster=name, public_key=SSH_KEY, exclusive=True, **options)
    yield world.run(kops_keypair, cluster=name, name=["kubernetes-ca"], state="staged", **options)
    yield world.run(kops_rolling_update, name=name, cloud_only=True, force=True, **options)


@on_every_cloud
def test_a_copied_manifest_never_touches_the_original(world):
    outside = {"backups": f"{world.store}/vault"}
    shared = {"spec.configBase": {"configBase": f"{world.home}/"}, BACKUPS: outside}
    if world.name == "aws":
        shared[DISCOVERY] = {"serviceAccountIssuerDiscovery": {"discoveryStore": f"{world.store}/issuer"}}
    original = {key: value for spec in shared.values() for key, value in spec.items()}
    succeeded(world.apply(world.manifest(**original), deletion_protection=True))
    world.write(f"{world.store}/vault/main/2027-01-01T00:00:00Z-000001/etcd.backup.gz", b"snapshot")
    before, volumes, elsewhere = world.versions(), world.volumes(), f"{world.store}/second"

    nested = {
        "spec.keyStore": {"keyStore": f"{world.home}/pki"},
        "spec.secretStore": {"secretStore": f"{world.home}/secrets/staging"},
    }
    for field, spec in (shared | nested).items():
        for store in (world.store, elsewhere):
            copied = world.apply(world.manifest(STAGING, **spec), apply=False, state_store=store)
            assert field in refused_fields(copied)
    everything = ["key-replaced", "etcd-volume-replaced", "cluster-not-in-cloud"]
    assert "spec.configBase" in refused_fields(world.apply(world.manifest(STAGING, **original), allow_risks=everything))
    assert world.versions() == before

    # One that was stored before there was such a check can only be deleted.
    for store, name, spec in (
        (world.store, STAGING, original),
        (elsewhere, STAGING, outside),
        (elsewhere, NAME, original),
    ):
        world.store_unchecked(world.manifest(name, **spec), store)
        if (store, name) == (world.store, STAGING):
            assert all(result.get("failed") for result in writers(world, STAGING))
        assert succeeded(world.delete(name, state_store=store, purge_data=True))["plan"]["kept"]
        assert (world.versions(), world.volumes()) == (before, volumes)
    assert succeeded(world.apply(world.manifest(**original), deletion_protection=False))["changed"]
    succeeded(world.delete(purge_data=True))
    assert not (world.versions() or world.volumes())


@on_every_cloud
def test_a_namesake_in_another_store_has_only_its_files(world):
    succeeded(world.apply(deletion_protection=True))
    before, volumes, second = world.versions(), world.volumes(), f"{world.store}/second"

    succeeded(world.apply(apply=False, state_store=second))
    succeeded(world.run(kops_keypair, cluster=NAME, name=["kubernetes-ca"], state_store=second))
    assert refused_fields(world.apply(state_store=second)) == {"state_store"}
    deleted = succeeded(world.delete(state_store=second))
    assert {change["kind"] for change in deleted["plan"]["changes"]} == {"spec", "files"}

    # A copy of the whole folder looks applied, but the instances boot from the original.
    for url in (url for url in before if "/manifests/ansible/" not in url):
        world.write(url.replace(world.store, second), world.read(url))
    assert refused_fields(world.apply(state_store=second, allow_risks=["key-replaced"])) == {"state_store"}
    assert risk_names(world.delete(state_store=second)) == {"cluster-not-in-cloud"}
    succeeded(world.delete(state_store=second, allow_risks=["cluster-not-in-cloud"]))
    assert (world.versions(), world.volumes()) == (before, volumes)
    assert not succeeded(world.apply())["changed"]


def test_the_wrong_account_is_refused_by_every_module(world, sandbox):
    succeeded(world.apply())
    # A delete that failed in the right account is no reason to believe another one.
    sandbox.control("faults", deny=True, only="DeleteAutoScalingGroup")
    assert world.delete()["failed"]
    sandbox.control("faults")
    before, wrong = world.versions(), {"mock": False, "aws": OTHER_ACCOUNT}
    of_group, *others = writers(world, **wrong)
    # Everything else is pending there, and a group's change cannot be parted from that.
    assert refused_fields(of_group) == {"InstanceGroup[nodes]"}
    for result in (world.apply(**wrong), world.delete(**wrong), *others):
        assert result.get("failed") and "none of its instances or etcd volumes" in result["msg"], result
    assert world.versions() == before
    succeeded(world.delete())
    assert not (world.versions() or world.volumes())


@on_every_cloud
def test_what_is_lost_is_not_made_afresh(world):
    succeeded(world.apply())
    for prefix, one_of_them in (
        (CA, "keyset kubernetes-ca"),
        ("pki/private/", "keyset service-account"),
        ("secrets/", "secret kube"),
    ):
        restore = world.lose(prefix)
        before, result = world.versions(), world.apply()
        assert ("key-replaced", one_of_them) in pending_risks(result)
        assert result["failed"] and "recover_store" in result["msg"] and world.versions() == before
        restore()

    restore = world.lose("config")
    assert refused_fields(world.apply(apply=False)) == {"state_store"}
    restore()
    world.lose("kops-version.txt")
    assert [change["name"] for change in succeeded(world.apply())["plan"]["changes"]] == ["kops-version.txt"]

    world.rename_volume()
    volumes = world.volumes()
    succeeded(world.apply())
    assert world.volumes().keys() == volumes.keys()

    world.delete_volume()
    result = world.apply()
    assert risk_names(result) == {"etcd-volume-replaced"} and "restore" in result["msg"]
    assert "etcd main" in world.run(kops_rolling_update, name=NAME, cloud_only=True, force=True)["msg"]
    assert world.main_volume() is None
    planned = succeeded(check_mode(kops_cluster, state_store=world.store, definition=world.manifest()))
    assert planned["plan"]["needs_approval"]
    succeeded(world.apply(plan_digest=planned["plan_digest"]))
    assert world.main_volume()


def test_a_lost_key_is_told_from_a_new_one(world, play):
    succeeded(world.apply())
    grown = world.manifest()
    etcd_clusters = grown[0]["spec"]["etcdClusters"]
    etcd_clusters.append({"name": "cilium", "etcdMembers": etcd_clusters[0]["etcdMembers"]})
    assert not pending_risks(succeeded(world.apply(grown)))

    # Without the configs that name the keys, the completed spec does, and then the instances.
    restores = [world.lose(CA)]
    for prefix in ("igconfig/", "cluster-completed.spec", "kops-version.txt"):
        restores.append(world.lose(prefix))
        assert pending_risks(world.apply(grown)) == {("key-replaced", "keyset kubernetes-ca")}
    for restore in restores[1:]:
        restore()

    assert "recover_store" in world.run(kops_rolling_update, name=NAME, cloud_only=True, force=True)["msg"]
    new_ca = {"cluster": NAME, "name": ["kubernetes-ca"]}
    assert risk_names(world.run(kops_keypair, **new_ca)) == {"key-replaced"}
    succeeded(world.run(kops_keypair, **new_ca, allow_risks=["key-replaced"]))
    foreseen, stopped, allowed = play(
        checked(present(grown)), refused(present(grown)), present(grown, allow_risks=["key-replaced"])
    )
    assert risk_names(foreseen) == risk_names(stopped) == {"key-replaced"}
    assert allowed["changed"]


def test_a_backup_store_that_was_left_out_can_be_named_again(world):
    with_vault = world.manifest(backups=f"{world.store}/vault")
    for manifest in (with_vault, world.manifest(), with_vault):
        assert succeeded(world.apply(manifest))["changed"]


def test_a_former_discovery_store_of_another_cluster_is_not_emptied(world):
    issuer = {"serviceAccountIssuerDiscovery": {"discoveryStore": f"{world.store}/issuer"}}
    succeeded(world.apply(world.manifest(**issuer)))
    before = world.versions(f"{world.store}/issuer")
    world.store_unchecked(world.manifest(STAGING, **issuer))
    succeeded(world.apply(world.manifest(STAGING)))
    assert world.versions(f"{world.store}/issuer") == before


def test_kops_is_not_let_loose_on_another_cluster_or_a_loss(world, tmp_path):
    succeeded(world.apply())
    remakes = f"  Secret/kube\n  EBSVolume/{MAIN_VOLUME}\n  Keypair/"
    dry_run = {"out": captured("create.txt").replace("  Keypair/", remakes)}
    kops = StandIn(tmp_path / "kops", update=dry_run, delete="delete.txt")
    second = {"state_store": f"{world.store}/second", **kops.options}

    assert refused_fields(world.apply(cluster(STAGING, configBase=world.home), **kops.options)) == {"spec.configBase"}
    assert refused_fields(world.apply(**second)) == {"state_store"}
    succeeded(world.apply(apply=False, **second))
    succeeded(world.delete(**second))
    assert risk_names(world.delete(mock=False, aws=OTHER_ACCOUNT, purge_data=True, **kops.options)) == {
        "cluster-not-in-cloud"
    }
    world.lose(CA)
    risks = pending_risks(world.apply(**kops.options))
    assert {("key-replaced", "keyset kubernetes-ca"), ("key-replaced", "Secret kube")} <= risks
    assert "etcd-volume-replaced" in dict(risks)
    assert not kops.actions


def test_a_first_run_of_kops_that_failed_is_finished_by_a_plain_one(world, tmp_path):
    failing = StandIn(tmp_path / "failing", update="create.txt", update_yes={"status": 1})
    assert world.apply(**failing.options)["failed"]
    # kops writes this before any volume exists.
    world.write(f"{world.home}/cluster-completed.spec", yaml_text.dump(cluster()[0]).encode())
    succeeded(world.apply(**StandIn(tmp_path / "working", update="create.txt").options))
    assert not [url for url in world.versions() if "unfinished" in url]
