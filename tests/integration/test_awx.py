"""The example project under ansible-runner, with the environment that AWX's credentials inject instead of `mock`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ansible_runner
import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment
from support import gce, openstack
from support.playbooks import CHECKOUT

PROGRAMS = Path(sys.executable).parent
DEMO, MANIFEST = "demo.k8s.local", "clusters/demo.yaml"
PLANTED = "planted-4711"
AWS_CREDENTIAL = {
    "AWS_ACCESS_KEY_ID": "awx",
    "AWS_SECRET_ACCESS_KEY": "planted-secret-key",
    **dict.fromkeys(("AWS_SECURITY_TOKEN", "AWS_SESSION_TOKEN"), "planted-token"),
    **dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION")),
}


class Awx:
    """Runs jobs as AWX does: in the project's folder, with earlier jobs' artifacts among the extra variables."""

    def __init__(self, folder, store):
        self.folder, self.events = folder, []
        self.manifest = shutil.copytree(CHECKOUT / "examples/awx-project", folder / "project") / MANIFEST
        self.variables = {"kops_connection": {"state_store": store}, "kops_manifest": MANIFEST}
        self.credential = {}

    def job(self, playbook, status="successful", on_event=lambda event: None, **variables):
        """Its artifacts."""
        events = []
        settings = {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".dev"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }
        with environment(settings | self.credential):
            run = ansible_runner.run(
                private_data_dir=str(self.folder),
                playbook=playbook,
                extravars=self.variables | variables,
                cmdline="-vvv --diff",
                suppress_env_files=True,
                quiet=True,
                event_handler=lambda event: events.append(event) or on_event(event),
            )
        self.events += events
        self.output = "\n".join(event.get("stdout", "") for event in events)
        assert run.status == status, self.output[-6000:]
        (stats,) = (event for event in events if event["event"] == "playbook_on_stats")
        return stats["event_data"].get("artifact_data", {})

    def leaks(self, *secrets):
        text = json.dumps(self.events)
        return [secret for secret in (*secrets, "PRIVATE KEY") if secret in text]


@pytest.mark.thorough
def test_plan_approve_apply(kube_sandbox, tmp_path):
    sandbox, awx = kube_sandbox, Awx(tmp_path, "s3://kops-state")
    awx.credential = AWS_CREDENTIAL
    awx.variables["cluster_roll_options"] = {"control_plane_stable_time": 0}
    documents = list(yaml.safe_load_all(awx.manifest.read_text()))

    def commit(**spec):
        documents[-1]["spec"] |= spec
        awx.manifest.write_text(yaml.safe_dump_all(documents))

    commit(fileAssets=[{"name": "token", "path": "/etc/token", "content": PLANTED}])
    planned = awx.job("plan.yml")
    assert (planned["plan_summary"]["cluster"], sandbox.writes()) == (DEMO, [])
    assert "+++ after: vpc" in awx.output
    awx.job("apply.yml", **planned)

    commit(machineType="t3.large")
    planned = awx.job("plan.yml")
    assert list(planned["plan_summary"]["needs_roll"]) == ["nodes"]
    sandbox.writes()
    awx.job("apply.yml", "failed")
    assert "plan_digest is missing" in awx.output
    commit(machineType="t3.xlarge")
    awx.job("apply.yml", "failed", **planned)
    assert "no longer the approved one" in awx.output
    assert sandbox.writes() == []

    # The roll cannot end before its progress has arrived, as only that lets its first write through.
    def release_on_progress(event):
        if event["event"] == "verbose" and "kops: surging nodes" in event["stdout"]:
            progress.append(sandbox.control("wait_for_hold", timeout=120))
            sandbox.control("release", drop=False)

    commit(machineType="t3.large")
    progress = []
    sandbox.control("faults", hold_at_write=1, only="DetachInstances")
    awx.job("apply.yml", on_event=release_on_progress, kops_roll="yes", **planned)
    assert progress == [True]

    (entry,) = awx.job("fleet_report.yml")["fleet_report"]["clusters"]
    assert (entry["drift"]["changes"], entry["health"]["healthy"], entry["health"]["pending_rolls"]) == ([], True, {})
    assert (tmp_path / "project/fleet-report.html").exists()
    token = json.loads(sandbox.read("secrets/admin", DEMO))["Data"]
    key = yaml.safe_load(sandbox.read("pki/private/kubernetes-ca/keyset.yaml", DEMO))["spec"]["keys"][0]
    assert awx.leaks("planted-", token, key["privateMaterial"][100:160]) == []


@pytest.mark.thorough
def test_a_template_is_rendered_with_the_chosen_variables(sandbox, tmp_path):
    awx = Awx(tmp_path, "s3://kops-state")
    for folder in ("templates", "environments"):
        shutil.copytree(CHECKOUT / "examples/environments" / folder, tmp_path / "project" / folder)
    sandbox.aws("s3").create_bucket(Bucket="example-kops-state-dev")
    awx.variables = {"kops_template": "templates/cluster.yaml.j2", "kops_vars_file": "environments/dev.yml"}
    awx.job("plan.yml", "failed", kops_connection={"state_store": "s3://kops-state"})
    assert "hides the state_store" in awx.output
    planned = awx.job("plan.yml", kops_options={"apply": False})
    awx.job("apply.yml", kops_options={"apply": False}, **planned)
    assert sandbox.aws("s3").head_object(Bucket="example-kops-state-dev", Key="dev.k8s.local/instancegroup/nodes")


def google_credential(file):
    key = json.loads(Path(os.environ["GOOGLE_APPLICATION_CREDENTIALS"]).read_text())
    file.write_text(json.dumps({name: value for name, value in key.items() if name != "private_key_id"}))
    variables = {
        **dict.fromkeys(("GCE_CREDENTIALS_FILE_PATH", "GCP_SERVICE_ACCOUNT_FILE"), str(file)),
        **dict.fromkeys(("GCE_PROJECT", "GCP_PROJECT"), gce.PROJECT),
        "GCE_EMAIL": key["client_email"],
        "GCP_AUTH_KIND": "serviceaccount",
        "GOOGLE_CLOUD_PROJECT": None,
        # Older versions of AWX do not set it. Naming no file keeps google-auth from looking for a metadata server.
        "GOOGLE_APPLICATION_CREDENTIALS": str(file.with_name("missing")),
    }
    return variables, key["private_key"].splitlines()[3]


def openstack_credential(file):
    names = ("auth_url", "username", "password", "project_name", "project_domain_name", "domain_name")
    auth = {name: os.environ[f"OS_{name.upper()}"] for name in names}
    cloud = {"auth": auth, "verify": True, "region_name": os.environ["OS_REGION_NAME"]}
    file.write_text(yaml.safe_dump({"clouds": {"devstack": cloud}}))
    others = dict.fromkeys(name for name in os.environ if name.startswith("OS_"))
    return others | {"OS_CLIENT_CONFIG_FILE": str(file)}, auth["password"]


@pytest.mark.parametrize(("cloud", "credential"), [(gce, google_credential), (openstack, openstack_credential)])
@pytest.mark.thorough
def test_the_other_clouds_standard_credentials(sandbox, tmp_path, cloud, credential):
    awx = Awx(tmp_path, cloud.STORE)
    awx.credential, secret = credential(tmp_path / "tmpcredential")
    awx.manifest.write_text(yaml.safe_dump_all(cloud.cluster()))
    awx.job("apply.yml", kops_roll="no", cluster_wait=False, **awx.job("plan.yml"))
    assert awx.job("plan.yml")["plan_summary"]["changes"] == {"create": 0, "update": 0, "delete": 0}
    assert awx.leaks(secret) == []


def test_ansible_builder_accepts_the_example_and_finds_the_requirements(tmp_path):
    def run(program, *arguments):
        done = subprocess.run([PROGRAMS / program, *arguments], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    folder = shutil.copytree(CHECKOUT / "examples/execution-environment", tmp_path / "example")
    run("ansible-galaxy", "collection", "build", CHECKOUT)
    run("ansible-builder", "create")
    build = folder / "context/_build"
    (collection,) = yaml.safe_load((build / "requirements.yml").read_text())["collections"]
    run(
        "ansible-galaxy", "collection", "install", "--offline", "--force", build / collection["name"], "-p", "installed"
    )
    assert "botocore" in run("ansible-builder", "introspect", "installed")
    (compiled,) = re.findall(
        r"compileall -q /usr/share/ansible/collections/(\S+)", next(build.parent.glob("*file")).read_text()
    )
    assert (folder / "installed" / compiled / "module_utils").is_dir()
