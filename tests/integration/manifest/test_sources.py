"""Where the manifests come from, and how the API is reached."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from integration.test_ways_to_run import WAYS
from support.kube_objects import RBAC, config_map, secret, thing, workload
from support.manifests import NAME, cluster
from support.playbooks import refused, task
from support.sandbox import eventually

TEMPLATE = """\
{% for name in names %}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ name }} }, data: {text: "{% include 'part.txt' %}"}}
{% endfor %}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("way", WAYS)
def test_files_folders_vaults_and_templates_are_read_on_the_controller(kube, play, tmp_path, way):
    files = {
        "files/app/a.yaml": "\ufeff" + yaml.safe_dump(config_map("a", text="{{ raw }}")).replace("\n", "\r\n"),
        "files/app/b.json": json.dumps(config_map("b"), indent="\t"),
        "files/app/inner/c.yml": yaml.safe_dump(secret("c", word="planted")),
        "files/app/notes.txt": "no manifest",
        "templates/d.yaml.j2": TEMPLATE,
        "templates/part.txt": "{{ name | upper }}",
        "templates/e.json": json.dumps(config_map("e", text="{{ names | length }}")),
        "password": "open",
    }
    write(tmp_path, files)
    flags = ["--vault-password-file", str(tmp_path / "password")]
    vault = [Path(sys.executable).with_name("ansible-vault"), "encrypt", *flags, tmp_path / "files/app/inner/c.yml"]
    subprocess.run(vault, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    sources = {"src": "app", "recursive": True, "template": ["d.yaml.j2", "e.json"], "definition": config_map("f")}
    step = task("kops_manifest", cluster=NAME, namespace=kube.namespace, **sources) | WAYS[way]
    (result,) = play(step, vars={"names": ["d"]}, flags=[*flags, "--diff", "-vvv"])
    assert [item["name"] for item in result["objects"]] == list("fabcde")
    assert [kube.find(config_map(name))["data"]["text"] for name in "ade"] == ["{{ raw }}", "D", "1"]
    assert kube.find(secret("c"))["data"] == {"word": "cGxhbnRlZA=="}
    assert "planted" not in play.last.output and "cGxhbnRlZA" not in play.last.output


def test_a_bad_source_is_named_and_not_quoted(kube, play, tmp_path):
    write(tmp_path, {"a.j2": "planted {{ 1 + }}", "b.j2": "planted {{ unknown }}", "c.yml": "a: *planted", "d/x": ""})
    sources = [{"template": "a.j2"}, {"template": "b.j2"}, {"src": "c.yml"}, {"src": "d"}, {"src": "e.yml"}]
    results = play(*(refused(task("kops_manifest", cluster=NAME, **source)) for source in sources))
    for result, named in zip(results, ["a.j2", "unknown", "c.yml, line 1", "has no file", "e.yml"], strict=True):
        assert result["failed"] and named in result["msg"]
    assert "planted" not in play.last.output


def test_the_cluster_role_applies_its_manifests_in_order_until_one_fails(kube, play, tmp_path):
    write(tmp_path, {"first.yaml": yaml.safe_dump(config_map("c", turn="1"))})
    later = [config_map("c", turn="2"), secret("bad", word="planted", pin=1), *[config_map("c", turn="3")] * 2]
    sources = [{"src": "first.yaml"}, *({"definition": item} for item in later)]
    entries = [source | {"namespace": kube.namespace} for source in sources]
    variables = {"cluster_options": {"definition": cluster(), "mock": True}, "cluster_manifests": entries}
    play.start({"ansible.builtin.import_role": {"name": "kopsible.kops.cluster"}}, vars=variables).wait(succeeds=False)
    assert kube.find(config_map("c"))["data"] == {"turn": "2"}
    assert "stringData.pin" in play.last.output and "planted" not in play.last.output


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def kubeconfig(kube, **user):
    server = {"server": kube.address, "certificate-authority-data": encoded(kube.login["ca_cert"])}
    return {
        "clusters": [{"name": "c", "cluster": server}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "here", "context": {"cluster": "c", "user": "u", "namespace": kube.namespace}}],
    }


def test_a_kubeconfig_gives_credentials_and_the_namespace(kube, tmp_path, monkeypatch):
    config = kubeconfig(kube, **{"client-certificate": "cert", "client-key-data": encoded(kube.login["client_key"])})
    write(tmp_path, {"config": yaml.safe_dump(config), "cert": kube.login["client_cert"]})
    login = {"kubeconfig": str(tmp_path / "config"), "context": "here"}
    assert kube.apply(config_map("c"), namespace=None, login=login)["objects"][0]["namespace"] == kube.namespace
    assert "elsewhere" in kube.failure(config_map("c"), login=login | {"context": "elsewhere"})
    monkeypatch.setenv("KUBECONFIG", login["kubeconfig"])
    assert not kube.apply(config_map("c"), login={"context": "here"})["changed"]
    assert "cluster: is missing" in kube.failure(config_map("c"), login={})


def test_an_exec_plugin_is_run_and_its_failure_reported(kube):
    version = "client.authentication.k8s.io/v1"
    status = {"clientCertificateData": kube.login["client_cert"], "clientKeyData": kube.login["client_key"]}
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})

    def login(script):
        plugin = {
            "apiVersion": version,
            "command": "sh",
            "args": ["-c", script],
            "env": [{"name": "R", "value": reply}],
        }
        return {"kubeconfig": kubeconfig(kube, exec=plugin), "context": "here"}

    assert kube.apply(config_map("c"), login=login('printf %s "$R"'))["changed"]
    assert "log in first" in kube.failure(config_map("c"), login=login("echo log in first >&2; exit 1"))


def token_of(kube, account):
    kube.apply(thing("v1", "ServiceAccount", account))
    path = f"/api/v1/namespaces/{kube.namespace}/serviceaccounts/{account}/token"
    return kube.client.request("POST", path, {"spec": {}})["status"]["token"]


def test_the_documented_permissions_are_enough(kube):
    rules = [
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "create", "patch", "list", "delete"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "update", "delete"]},
    ]
    binding = {
        "subjects": [{"kind": "ServiceAccount", "name": "least", "namespace": kube.namespace}],
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "least"},
    }
    kube.apply(
        thing(f"{RBAC}/v1", "Role", "least", rules=rules), thing(f"{RBAC}/v1", "RoleBinding", "least", **binding)
    )
    options = {"login": kube.host | {"token": token_of(kube, "least")}, "set": "a", "set_namespace": kube.namespace}
    eventually(lambda: not kube.attempt(workload("Deployment", "old"), check=True, **options).get("failed"))
    for name in ("old", "new"):
        kube.apply(workload("Deployment", name), wait=True, **options)
    assert kube.apply(state="absent", **options)["plan"]["summary"]["delete"] == 1


def test_a_host_is_verified_and_a_denial_is_not_absence(kube):
    kube.apply(config_map("c"))
    denial = kube.failure(config_map("c"), state="absent", login=kube.host | {"token": token_of(kube, "weak")})
    assert f"serviceaccount:{kube.namespace}:weak" in denial
    assert "Unauthorized" in kube.failure(config_map("c"), login=kube.host | {"username": "a", "password": "b"})
    unverified = kube.login | {"ca_cert": None}
    assert "CERTIFICATE_VERIFY_FAILED" in kube.failure(config_map("c"), login=unverified)
    assert not kube.apply(config_map("c"), login=unverified | {"validate_certs": False})["changed"]
