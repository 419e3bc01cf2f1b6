"""No output of any module shows a secret of the spec."""

import random
import shutil

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_cluster_info,
    kops_fleet_info,
    kops_instance_group_info,
    kops_rolling_update,
)
from support import manifests
from support.life_cycle import CLOUDS
from support.manifests import NAME, cluster
from support.planted import Planter, leaks
from support.playbooks import checked, task


def run(module, check=False, fails=False, store="s3://kops-state", **options):
    """With a diff and all progress, none of which may hold a marker."""
    given = {"mock": True, "state_store": store, **options}
    params = ArgumentSpecValidator(module.OPERATION.argument_spec).validate(given).validated_parameters
    progress = []
    result = module.OPERATION.execute(params, progress.append, check_mode=check, diff=True)
    assert leaks([result, progress]) == []
    assert result.get("failed", False) == fails, result.get("msg")
    return result


@pytest.mark.parametrize("name", CLOUDS)
def test_markers_that_change_at_random_never_show(sandbox, name):
    cloud, planter = CLOUDS[name], Planter(random.Random(name))
    store = cloud.store

    def manifest():
        return planter.manifest(cloud.builders, **cloud.options)

    run(kops_cluster, definition=manifest(), store=store)
    plans = [run(kops_cluster, check=True, definition=manifest(), store=store) for _run in range(3)]
    assert all(plan["changed"] and plan["needs_roll"] for plan in plans)
    assert len({plan["plan_digest"] for plan in plans}) == len(plans)

    run(kops_cluster, definition=manifest(), apply=False, store=store)
    run(kops_fleet_info, store=store, checks=["drift"])
    run(kops_cluster, name=NAME, store=store)
    run(kops_rolling_update, check=True, name=NAME, cloud_only=True, store=store)
    run(kops_instance_group_info, store=store)
    run(kops_cluster_info, completed=True, store=store)
    (read,) = run(kops_cluster_info, store=store)["clusters"]
    assert not run(kops_cluster, definition=read["definition"], store=store)["changed"]
    run(kops_cluster, check=True, name=NAME, state="absent", store=store)


def secret(value, **metadata):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", **metadata}, "stringData": {"key": value}}


def test_a_changed_secret_among_the_objects_is_a_change_that_shows_no_value(sandbox, play, tmp_path):
    def manifest(word):
        notes = {"kubectl.kubernetes.io/last-applied-configuration": f'{{"stringData": {{"key": "{word}"}}}}'}
        proxy = {"httpProxy": {"host": f"bob:{word}@proxy.example.com"}}
        server = {"env": [{"name": "AZURE_STORAGE_KEY", "value": word}]}
        return [*cluster(egressProxy=proxy, kubeAPIServer=server), secret(word, annotations=notes)]

    run(kops_cluster, definition=manifest("planted-1"))
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(manifest("planted-2")))
    plan, read = play(
        checked(task("kops_cluster", src="cluster.yaml")), task("kops_cluster_info"), flags=["-vvv", "--diff"]
    )
    assert leaks(play.last.output) == []
    assert read["clusters"][0]["spec"]["egressProxy"]["httpProxy"]["host"] == "(redacted)@proxy.example.com"
    fields = [field for change in plan["plan"]["changes"] for field in change["fields"]]
    assert {"field": "content[0].stringData.key", "before": "(redacted)", "after": "(redacted)"} in fields

    only_the_secret = ([*manifest("planted-1")[:-1], secret(word)] for word in ("planted-3", "planted-4"))
    assert len({run(kops_cluster, check=True, definition=each)["plan_digest"] for each in only_the_secret}) == 2


@pytest.mark.parametrize(
    "spec",
    [
        {"egressProxy": {"httpProxy": {"host": "bob:planted@proxy.example.com\n"}}},
        {"egressProxy": {"httpProxy": {"host": "bob:planted@${PROXY}"}}},
        {"assets": {"fileRepository": "bob:planted@example.com"}},
        {"assets": {"fileRepository": "https://bob:planted@example.com/a b"}},
        {"kubeAPIServer": {"env": [{"name": "PIN", "value": 47114711}]}},
    ],
    ids=str,
)
def test_a_refusal_does_not_quote_a_secret(sandbox, spec):
    assert "47114711" not in str(run(kops_cluster, check=True, fails=True, definition=cluster(**spec)))


@pytest.mark.skipif(not shutil.which("kops"), reason="no kops is on PATH")
def test_markers_never_show_with_a_real_kops(sandbox):
    planter = Planter(random.Random(1))
    run(kops_cluster, engine="kops", definition=planter.manifest(manifests))
    assert run(kops_cluster, check=True, engine="kops", definition=planter.manifest(manifests))["changed"]
