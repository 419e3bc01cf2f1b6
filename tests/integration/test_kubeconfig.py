"""kops_kubeconfig."""

import base64
import json

import kubernetes
import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.modules import kops_kubeconfig
from support.day_two import HEALTHY, present
from support.fleet import converge
from support.manifests import NAME, cluster
from support.playbooks import checked, refused, task
from support.runs import run_here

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


def exported(**options):
    return run_here(kops_kubeconfig, name=NAME, **options)


def api_of(result):
    """As on a user's machine, which does not have the sandbox's proxy in its environment."""
    configuration = kubernetes.client.Configuration()
    kubernetes.config.load_kube_config_from_dict(result["kubeconfig"], client_configuration=configuration)
    configuration.proxy = None
    return kubernetes.client.ApiClient(configuration)


def test_the_returned_kubeconfig_opens_the_api(kube_sandbox, play):
    *_ready, result = play(present(cluster()), HEALTHY, export(lifetime=600))
    assert len(kubernetes.client.CoreV1Api(api_of(result)).list_node().items) == 2 and not result["changed"]

    person = exported(user="Zoë, O=system:masters", groups=["developers", "on call"])
    login = person["kubeconfig"]["users"][0]["user"]
    keys = {"clientCertificateData": "client-certificate-data", "clientKeyData": "client-key-data"}
    status = {name: base64.b64decode(login[key]).decode() for name, key in keys.items()}
    printed = json.dumps({"apiVersion": OIDC["exec"]["apiVersion"], "kind": "ExecCredential", "status": status})
    plugin = exported(exec={"command": "printenv", "args": ["LOGIN"], "env": {"LOGIN": printed}})
    for api in map(api_of, (person, plugin)):
        known = kubernetes.client.AuthenticationV1Api(api).create_self_subject_review({}).status.user_info
        assert (known.username, set(known.groups)) == (person["user"], {*person["groups"], "system:authenticated"})
        with pytest.raises(kubernetes.client.ApiException, match="Forbidden"):
            kubernetes.client.CoreV1Api(api).list_node()


@pytest.mark.thorough
def test_a_file_follows_the_way_to_log_in(sandbox, tmp_path):
    converge(cluster(kubeAPIServer={"oidcIssuerURL": "https://login.example", "oidcClientID": "kube"}))
    file, month = tmp_path / "config", 30 * 24 * 3600

    def login(**options):
        first, again = (exported(dest=str(file), **options) for _run in range(2))
        assert (first["changed"], again["changed"]) == (True, False), first
        return first["groups"], yaml.safe_load(file.read_text())["users"][0]["user"]

    for options in ({"dest": str(file)}, {"check_mode": True}, {"user": "root", "groups": ["a", "system:masters"]}):
        assert "lasting-admin-certificate" in exported(lifetime=month + 1, **options)["msg"]
    assert "needs approval" in exported(lifetime=month + 1, dest=str(file), check_mode=True)["warnings"][0]
    assert not file.exists()
    assert login(lifetime=month)[0] == ["system:masters"]
    assert login(lifetime=3 * month, allow_risks=["lasting-admin-certificate"])[0] == ["system:masters"]
    assert login(user="alice", lifetime=3 * month)[0] == login(user="bob")[0] == []
    assert login(user="bob", groups=["dev"])[0] == ["dev"]
    assert login(credentials="none") == ([], {})

    login(groups=[])
    flags = ["--oidc-issuer-url=https://login.example", "--oidc-client-id=kube"]
    _groups, user = login(credentials="oidc")
    assert (list(user), user["exec"]["args"]) == (["exec"], ["oidc-login", "get-token", *flags])
    _groups, user = login(oidc={"extra_scopes": ["email"]})
    assert user["exec"]["args"][2:] == [*flags, "--oidc-extra-scope=email"]
    assert not exported(dest=str(file), credentials="none")["changed"]
    assert "would be lost" in exported(dest=str(file), exec={"command": "other"})["msg"]

    wrong = {
        "user": {"user": ""},
        "groups[1]": {"groups": ["dev", "x" * 65]},
        "oidc": {"user": "alice", "oidc": {}},
        "groups": {"credentials": "none", "groups": ["dev"]},
        "exec.command": {"credentials": "exec"},
        "allow_risks": {"allow_risks": ["all"]},
    }
    assert [exported(**options)["errors"][0]["path"] for options in wrong.values()] == list(wrong)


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
