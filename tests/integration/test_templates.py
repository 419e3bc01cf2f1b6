"""kOps manifests from templates, and the example repository with three environments."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.manifests import NAME, cluster, group
from support.playbooks import CHECKOUT, refused, task

ENVIRONMENTS = ("dev", "staging", "prod")
# It keeps a comment in a file, and has one run of the job that plans, whose artifact is a folder.
GH = """#!/bin/sh
case "$1 $2" in
  "pr comment") cat > "$GITHUB/comment-$3.md" ;;
  "run list") test -d "$GITHUB/artifact" && echo 7 || true ;;
  "run download") cp -r "$GITHUB/artifact" "$7" ;;
  *) exit 2 ;;
esac
"""


def test_templates_make_one_manifest(sandbox, play, tmp_path):
    whole, control_plane, _nodes = cluster(cloudLabels={"team": "TEAM"})
    nodes = yaml.safe_dump(group("nodes", maxSize="SIZE")).replace("SIZE", "{{ size }}")
    files = {
        "all/a.yaml.j2": yaml.safe_dump_all([whole, control_plane]).replace("TEAM", "{{ team | to_json }}").rstrip(),
        "all/b.j2": "\ufeff" + ("---\n" + nodes).replace("\n", "\r\n"),
        "empty.j2": "{% if false %}kind: Cluster{% endif %}",
    }
    for name, text in files.items():
        (path := tmp_path / "templates" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    store = {"state_store": str(tmp_path / "store")}

    def stored(module="kops_cluster", **options):
        return task(module, apply=False, **store, **options)

    first, same, resized, undefined, *empty, both, info = play(
        stored(template="all") | {"vars": {"size": 2}},
        stored(template=["all/a.yaml.j2", "all/b.j2"]) | {"vars": {"size": 2}},
        stored("kops_instance_group", template="all/b.j2", cluster=NAME) | {"vars": {"size": 5}},
        refused(stored(template="all")),
        *(refused(stored(template=given, name=NAME, purge_instance_groups=True)) for given in ("empty.j2", [], "")),
        refused(stored(template="all", src="templates/all/b.j2")),
        task("kops_cluster_info", **store),
        vars={"team": 'a: "b" #c'},
    )
    assert [result["changed"] for result in (first, same, resized)] == [True, False, True]
    assert "b.j2" in undefined["msg"] and "'size' is undefined" in undefined["msg"]
    assert all(result["failed"] for result in empty) and "mutually exclusive" in both["msg"]
    definition = info["clusters"][0]["definition"]
    assert (definition[0]["spec"]["cloudLabels"], definition[2]["spec"]["maxSize"]) == ({"team": 'a: "b" #c'}, 5)


class Repository:
    """Runs the commands of the example's jobs in a fresh checkout each, against the sandbox."""

    def __init__(self, folder, sandbox):
        self.folder = folder
        self.source = shutil.copytree(CHECKOUT / "examples/environments", folder / "source")
        (folder / "gh").write_text(GH)
        (folder / "gh").chmod(0o755)
        for name in ENVIRONMENTS:
            sandbox.aws("s3").create_bucket(Bucket=f"example-kops-state-{name}")

    def edit(self, file, old, new):
        text = (self.source / file).read_text()
        assert old in text
        (self.source / file).write_text(text.replace(old, new))

    def job(self, name, succeeds=True):
        """Its output."""
        shutil.rmtree(self.folder / "checkout", ignore_errors=True)
        checkout = shutil.copytree(self.source, self.folder / "checkout")
        steps = yaml.safe_load((checkout / f".github/workflows/{name}.yml").read_text())["jobs"][name]["steps"]
        variables = {
            "PATH": os.pathsep.join([str(self.folder), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".dev"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "GITHUB": str(self.folder),
            **{key: "12" for step in steps for key in step.get("env", ())},
        }
        script = "\n".join(step["run"] for step in steps if "run" in step)
        run = subprocess.run(
            ["bash", "-ec", script],
            check=False,
            cwd=checkout,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (run.returncode == 0) == succeeds, run.stdout[-6000:]
        if name == "plan":
            shutil.copytree(checkout / "plans", self.folder / "artifact", dirs_exist_ok=True)
        return run.stdout

    @property
    def comment(self):
        return (self.folder / "comment-12.md").read_text()


def test_the_pull_request_job_posts_three_plans_and_writes_nothing(sandbox, tmp_path):
    repository = Repository(tmp_path, sandbox)
    sandbox.writes()
    assert "no plan has succeeded" in repository.job("apply", succeeds=False)
    repository.job("plan")
    headings = [line for line in repository.comment.splitlines() if line.startswith("### ")]
    assert [heading.split("`")[1] for heading in headings] == [f"{name}.k8s.local" for name in sorted(ENVIRONMENTS)]
    assert sandbox.writes() == []


@pytest.mark.thorough
def test_a_merge_applies_the_reviewed_plans_and_no_others(sandbox, tmp_path):
    def largest_sizes():
        groups = sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
        sizes = {each["AutoScalingGroupName"]: each["MaxSize"] for each in groups}
        return [sizes[f"nodes.{name}.k8s.local"] for name in ENVIRONMENTS]

    repository = Repository(tmp_path, sandbox)
    # These instances never boot, and both the wait and the roll would ask for their Kubernetes API.
    for step in ("wait", "roll"):
        repository.edit("apply.yml", "      vars:\n", f"      vars:\n        cluster_{step}: false\n")
    repository.job("plan")
    repository.job("apply")
    assert largest_sizes() == [2, 4, 9]

    repository.edit("environments/staging.yml", "max_size: 4", "max_size: 5")
    repository.edit("environments/prod.yml", "max_size: 9", "max_size: 12")
    repository.job("plan")
    assert "maxSize" in repository.comment
    repository.edit("environments/staging.yml", "max_size: 5", "max_size: 50")
    assert "no longer the approved one" in repository.job("apply", succeeds=False)
    assert largest_sizes() == [2, 4, 9]
    repository.edit("environments/staging.yml", "max_size: 50", "max_size: 5")
    repository.job("apply")
    assert largest_sizes() == [2, 5, 12]
