"""Whatever has happened to a running cluster, no task loses or replaces a key, a volume or another cluster's file."""

import random

import pytest
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_instance_group,
    kops_keypair,
    kops_rolling_update,
    kops_secret,
)
from support.disturbed_life import THOROUGH
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.mistakes import OTHER_ACCOUNT, STAGING, World, succeeded

ROUNDS = 40 if THOROUGH else 8
LOSABLE = ["pki/", "pki/private/service-account/", "secrets/", "igconfig/", "config", "kops-version.txt", "cluster-"]


class Round:
    """One or two mistakes, and then a task that knows nothing of them."""

    def __init__(self, world, dice):
        self.world, self.dice = world, dice
        self.name, self.spec, self.options = NAME, {"backups": f"{world.store}/vault"}, {}
        self.repairs, self.story = [], []

    def lose_files(self):
        self.story.append(prefix := self.dice.choice(LOSABLE))
        self.repairs.append(self.world.lose(prefix))

    def edit_a_tag(self):
        if self.world.main_volume():
            self.world.rename_volume()

    def swap_the_account(self):
        if self.world.name == "aws":
            self.options |= {"mock": False, "aws": OTHER_ACCOUNT}

    def swap_the_store(self):
        self.options["state_store"] = f"{self.world.store}/second"
        self._store_copy()

    def drop_an_option(self):
        self.spec.pop("backups", None)

    def copy_the_manifest(self):
        self.name = STAGING
        self.spec |= self.dice.choice([{"configBase": self.world.home}, {"keyStore": f"{self.world.home}/pki/"}])
        if self.dice.random() < 0.7:
            self._store_copy()

    def _store_copy(self):
        store = self.options.get("state_store", self.world.store)
        self.world.store_unchecked(self.world.manifest(self.name, **self.spec), store)

    def task(self):
        manifest, name = self.world.manifest(self.name, **self.spec), self.name
        tasks = [
            (kops_cluster, {"definition": manifest}),
            (kops_cluster, {"definition": manifest, "apply": False}),
            (kops_cluster, {"name": name, "set": {"spec.kubelet.maxPods": self.dice.randrange(50, 100)}}),
            (kops_instance_group, {"cluster": name, "name": "nodes", "max_size": self.dice.randrange(2, 9)}),
            (kops_secret, {"cluster": name, "name": "note", "content": "text"}),
            (kops_keypair, {"cluster": name, "name": ["service-account"]}),
            (kops_rolling_update, {"name": name, "cloud_only": True, "control_plane_stable_time": 0}),
        ]
        if name != NAME or self.options:  # or it would be what the user asked for
            tasks += [(kops_cluster, {"name": name, "state": "absent", "purge_data": True})] * 4
        module, options = self.dice.choice(tasks)
        self.story.append((module.__name__.rpartition(".")[2], options.keys() - {"definition"}))
        self.world.run(module, **options, **self.options)


MISTAKES = (
    *[Round.lose_files] * 2,
    *(Round.edit_a_tag, Round.swap_the_account, Round.swap_the_store, Round.drop_an_option, Round.copy_the_manifest),
)


def keys(files):
    return {url: version for url, version in files.items() if "/pki/private/" in url or "/secrets/" in url}


@pytest.mark.parametrize("seed", range(1, 4 if THOROUGH else 2))
@pytest.mark.parametrize("cloud_name", CLOUDS)
def test_nothing_irreplaceable_is_lost_without_approval(sandbox, monkeypatch, tmp_path, cloud_name, seed):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    world, dice = World(cloud_name, sandbox), random.Random(f"{cloud_name} {seed}")
    vault = f"{world.store}/vault"
    succeeded(world.apply(world.manifest(backups=vault)))
    world.write(f"{vault}/main/2027-01-01T00:00:00Z-000001/etcd.backup.gz", b"snapshot")

    for _round in range(ROUNDS):
        this = Round(world, dice)
        for mistake in dice.sample(MISTAKES, dice.choice((1, 2))):
            this.story.append(mistake.__name__)
            mistake(this)
        files, backups, volumes = world.versions(world.home), world.versions(vault), world.volumes()
        this.task()

        after = world.versions(world.home)
        assert (world.volumes().keys(), world.versions(vault)) == (volumes.keys(), backups), this.story
        if this.name != NAME or this.options.get("state_store"):
            assert after == files, this.story
        else:
            assert {url: each for url, each in keys(after).items() if "/note" not in url} == {
                url: each for url, each in keys(files).items() if "/note" not in url
            }, this.story
        for repair in reversed(this.repairs):
            repair()
        world.forget(f"{world.store}/second", f"{world.store}/{STAGING}")

    succeeded(world.apply(world.manifest(backups=vault)))
