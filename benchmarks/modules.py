"""Times every module, every role and the inventory in the sandbox's AWS, on a small input and on a large one.

small: a cluster with one group of workers and its default secrets, one more stored cluster, one Kubernetes object.
large: the cluster has --size groups and as many secrets and objects, beside a quarter as many stored clusters.

Each figure is a whole ansible-playbook run. Calls to the cloud are delayed and counted; those to Kubernetes are not.
With --kops, the matching command of kops follows each row that has one: first as a playbook runs it, and then bare.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

CHECKOUT = Path(__file__).parents[1]
sys.path[:0] = [str(CHECKOUT / ".dev"), str(CHECKOUT / "tests")]

from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._pki.secret import render_secret  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control, sandbox_environment  # noqa: E402
from support.day_two import role  # noqa: E402
from support.fleet import converge  # noqa: E402
from support.kube_objects import config_map  # noqa: E402
from support.manifests import NAME, SSH_KEY, cluster, group  # noqa: E402
from support.playbooks import Player, checked, task  # noqa: E402
from support.sandbox import BUCKET, Sandbox  # noqa: E402

HOSTS = ("clusters", "instances")
NEW_KEY = SSH_KEY.replace("R4f ", "R4e ")
NO_PAUSE = {"control_plane_stable_time": 0}


class Row(NamedTuple):
    name: str
    step: dict
    kops: str = ""
    inventory: str = ""


def rows():
    """In the order of a cluster's life. Files are named as `write_files` does."""
    own, named, present = {"cluster": NAME}, {"name": NAME}, task("kops_cluster", src="cluster.yaml")
    objects, hosts = task("kops_manifest", src="objects.yaml", **own), {"ansible.builtin.debug": {"var": "groups.all"}}
    return [
        Row("kops_sandbox, running", {"kopsible.kops.kops_sandbox": {"boot_time": 0, "addons": False}}),
        Row(
            "role sandbox, running", role("sandbox") | {"vars": {"sandbox_options": {"boot_time": 0, "addons": False}}}
        ),
        Row("kops_state_store, new", task("kops_state_store", state_store="s3://second")),
        Row("role state_store, new", role("state_store", url="s3://third")),
        Row("kops_cluster, store", task("kops_cluster", src="ours.yaml", apply=False), "replace --force -f {way}.yaml"),
        Row("kops_cluster, again", present),
        Row("kops_cluster, plan", checked(present)),
        Row("role cluster, again", role("cluster", options={"src": "cluster.yaml"})),
        Row("kops_cluster_info, one", task("kops_cluster_info", **named), "get all -o yaml"),
        Row("kops_cluster_info, store", task("kops_cluster_info"), "get clusters -o yaml"),
        Row("kops_instance_group_info", task("kops_instance_group_info", **own), "get instancegroups -o yaml"),
        Row("kops_keypair_info", task("kops_keypair_info", **own), "get keypairs"),
        Row("kops_secret_info", task("kops_secret_info", reveal=True, **own), "get secrets -o plaintext"),
        Row("kops_ssh_key_info", task("kops_ssh_key_info", **own), "get sshpublickeys"),
        Row("kops_kubeconfig", task("kops_kubeconfig", dest="kubeconfig", **named), "export kubeconfig --admin"),
        Row("kops_status_info", task("kops_status_info", **named), "validate cluster"),
        Row("kops_rolling_update, plan", checked(task("kops_rolling_update", **named)), "rolling-update cluster"),
        Row("kops_fleet_info", task("kops_fleet_info")),
        Row("kops_history_info", task("kops_history_info", **named)),
        Row("kops_upgrade_info", task("kops_upgrade_info", **named), "upgrade cluster"),
        Row("kops_diagnosis_info", task("kops_diagnosis_info", **named)),
        Row("kops_assets_info", task("kops_assets_info", **named), "get assets"),
        Row("kops_leftovers_info", task("kops_leftovers_info", zones=["us-east-1a"], **named), "delete cluster"),
        Row("kops_etcd_backup_info", task("kops_etcd_backup_info", **named)),
        Row("kops_etcd_restore, plan", checked(task("kops_etcd_restore", backup="latest", **named))),
        Row("kops_lost_files, plan", checked(task("kops_lost_files", **named))),
        Row("kops_backup", task("kops_backup", dest="backup.age", passphrase="benchmark", force=True, **named)),
        Row(
            "kops_cluster, Terraform plan",
            checked(task("kops_cluster", target="terraform", out="out", **named)),
        ),
        Row("inventory, clusters", hosts, inventory="clusters.kops.yml"),
        Row("inventory, instances", hosts, "get instances", "instances.kops.yml"),
        Row("kops_manifest", objects),
        Row("kops_manifest_info", task("kops_manifest_info", kind="ConfigMap", **own)),
        Row("kops_instance_group, add", task("kops_instance_group", name="more", min_size=0, **own)),
        Row(
            "kops_secret",
            task("kops_secret", name="dockerconfig", content='{"auths": {}}', **own),
            "create secret dockerconfig --force -f docker.json",
        ),
        Row(
            "kops_ssh_key",
            task("kops_ssh_key", public_key=NEW_KEY, exclusive=True, **own),
            "create sshpublickey -i key.pub",
        ),
        Row(
            "kops_keypair",
            task("kops_keypair", name="kubernetes-ca", state="staged", **own),
            "create keypair service-account",
        ),
        Row("role rotate_keys", role("rotate_keys", roll_options=NO_PAUSE, **own)),
        Row("role teardown", role("teardown", **named)),
    ]


def write_files(size):
    def manifest(name):
        groups = [group("nodes"), *(group(f"idle-{number}", size=0, maxSize=3) for number in range(1, size))]
        head, *rest = cluster(name, groups)
        labels = {"labels": {"kops.k8s.io/cluster": name}}
        return [head, *(document | {"metadata": document["metadata"] | labels} for document in rest)]

    files = {
        "cluster.yaml": manifest(NAME),
        **{f"{name}.yaml": manifest(f"{name}.k8s.local") for name in ("ours", "bare", "command")},
        **{f"{hosts}.kops.yml": [{"plugin": "kopsible.kops.kops", "hosts": hosts, "mock": True}] for hosts in HOSTS},
        "objects.yaml": [config_map(f"map-{number}", "default", level="info") for number in range(size)],
    }
    for name, documents in files.items():
        Path(name).write_text(yaml.safe_dump_all(documents))
    Path("docker.json").write_text(json.dumps({"auths": {"registry.example.com": {}}}))
    Path("key.pub").write_text(NEW_KEY)


def prepare(play, size):
    control("reset")
    write_files(size)
    store = Sandbox()
    store.aws("s3").put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})
    play(
        task("kops_cluster", src="cluster.yaml", ssh_public_key=SSH_KEY), task("kops_status_info", name=NAME, wait=True)
    )
    control("backup_etcd", cluster=NAME)
    for number in range(1, size):
        store.write(f"secrets/secret-{number}", render_secret(b"benchmark"))
    for number in range(max(1, size // 4)):
        converge(cluster(f"c{number}.k8s.local"), apply=False)


def measured(action):
    def cpu_seconds():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    control("calls", clear=True)
    cpu, started = cpu_seconds(), time.monotonic()
    action()
    return f"{time.monotonic() - started:8.2f} {cpu_seconds() - cpu:7.2f} {len(control('calls')):6}"


def measure(play, row, kops):
    def in_playbook(step, flags=()):
        run = play.start(step, flags=flags)
        run.process.wait()  # with a time-out, it would look only every 50 ms
        run.wait()

    ours = measured(lambda: in_playbook(row.step, ["-i", row.inventory] if row.inventory else []))
    if not (kops and row.kops):
        return ours
    named = [] if row.kops.startswith(("get clusters", "replace")) else [f"--name={NAME}"]
    variables = {name: value for name, value in sandbox_environment().items() if value is not None}
    variables["HOME"] = str(play.folder)

    def command(way):
        return [kops, *row.kops.format(way=way).split(), f"--state=s3://{BUCKET}", *named]

    def bare():
        done = subprocess.run(command("bare"), env=variables, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"kops {row.kops} failed:\n{done.stderr[-3000:]}")

    through_command = measured(lambda: in_playbook({"command": {"argv": command("command")}, "environment": variables}))
    return f"{ours}  {through_command}  {measured(bare)}  kops {row.kops}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--latency", type=float, default=0.05, help="seconds added to each call (default 0.05)")
    parser.add_argument("--size", type=int, default=200, help="of the large input (default 200)")
    parser.add_argument("--only", default="", metavar="REGEX", help="picks rows, such as 'large.*_info'")
    parser.add_argument("--kops", type=os.path.abspath, metavar="PATH", help="a kops program to time too")
    options, columns = parser.parse_args(), " seconds   CPU s  calls"
    with tempfile.TemporaryDirectory() as folder, environment({"KOPS_SANDBOX_DIR": f"{folder}/sandbox"}):
        os.chdir(folder)
        play = Player(Path(folder))
        play({"kopsible.kops.kops_sandbox": {"boot_time": 0, "addons": False}})
        print(f"{'':34} {columns}" + f"  {columns}" * 2 * bool(options.kops))
        try:
            for label, size in {"small": 1, "large": options.size}.items():
                if chosen := [row for row in rows() if re.search(options.only, f"{label} {row.name}")]:
                    with environment(sandbox_environment()):
                        prepare(play, size)
                        control("faults", latency=options.latency)
                        for row in chosen:
                            print(f"{label} {row.name:28} {measure(play, row, options.kops)}", flush=True)
        finally:
            play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})


if __name__ == "__main__":
    main()
