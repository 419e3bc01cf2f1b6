"""kops_kubeconfig."""

import kubernetes
import yaml
from support.day_two import HEALTHY, present
from support.manifests import NAME, cluster
from support.playbooks import checked, refused, task

OIDC = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "kubectl", "args": ["oidc-login"]}}
OTHERS = {
    "apiVersion": "v1",
    "kind": "Config",
    "current-context": "work",
    "clusters": [{"name": "work", "cluster": {"server": "https://work.example"}}],
    "contexts": [{"name": "work", "context": {"cluster": "work", "user": "work"}}],
    "users": [{"name": "work", "user": OIDC}],
}


def export(**options):
    return task("kops_kubeconfig", name=NAME, **options)


def test_the_returned_kubeconfig_opens_the_api(kube_sandbox, play):
    *_ready, result = play(present(cluster()), HEALTHY, export(lifetime=600))
    client = kubernetes.config.new_client_from_config_dict(result["kubeconfig"])
    assert len(kubernetes.client.CoreV1Api(client).list_node().items) == 2 and not result["changed"]


def test_merging_leaves_the_rest_alone_and_renews_only_when_due(sandbox, play, tmp_path):
    real, link = tmp_path / "config", tmp_path / "link"
    real.write_text(text := yaml.safe_dump(OTHERS))
    link.symlink_to(real)
    _cluster, plan, taken = play(
        present(cluster()), checked(export(dest=str(link))), refused(export(dest=str(link), context="work"))
    )
    assert plan["changed"] and "logs in with exec" in taken["msg"] and real.read_text() == text

    first, same, due = play(
        export(dest=str(link), lifetime=3600),
        export(dest=str(link), lifetime=3600),
        export(dest=str(link)),
        flags=["-vvv", "--diff"],
    )
    assert [result["changed"] for result in (first, same, due)] == [True, False, True]
    merged = yaml.safe_load(real.read_text())
    assert merged["users"][1]["user"]["client-key-data"][:80] not in play.last.output
    assert {key: value[:1] if isinstance(value, list) else value for key, value in merged.items()} == OTHERS
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600

    absent = task("kops_cluster", name=NAME, state="absent")
    play(absent, present(cluster()), export(dest=str(real)))
    assert yaml.safe_load(real.read_text())["users"][1] != merged["users"][1]


def test_hosts_that_share_a_file_lose_no_entry_and_a_strange_file_stays(sandbox, play, tmp_path):
    strange, shared = tmp_path / "notes", tmp_path / "new/config"
    strange.write_text("token: [hunter2")
    _cluster, wrong = play(present(cluster()), refused(export(dest=str(strange))))
    assert "no kubeconfig" in wrong["msg"] and "hunter2" not in wrong["msg"]
    step = export(dest=str(shared), context="{{ inventory_hostname }}")
    play(step, hosts="all", connection="local", flags=["-i", "a,b,c,"])
    assert sorted(item["name"] for item in yaml.safe_load(shared.read_text())["users"]) == ["a", "b", "c"]
