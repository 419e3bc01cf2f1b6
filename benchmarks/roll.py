"""Rolls 3 control-plane nodes and 30 workers in 6 groups in the sandbox, and compares the time with kOps's.

Every worker runs one pod of a Deployment whose budget lets one go at a time. The groups have kOps's default settings.
All times are scaled by --scale. The sandbox's event log must show that no budget was broken.

The cluster runs its add-ons. A `kops` on PATH makes the same roll. Two of its waits have no flag and cannot be scaled,
so it gets flags that avoid both: one validation, a second after each boot has ended.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path[:0] = [str(CHECKOUT / ".dev"), str(CHECKOUT / "tests")]

from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control, sandbox_environment  # noqa: E402
from support.manifests import NAME, cluster, group  # noqa: E402
from support.playbooks import Player, task  # noqa: E402
from support.rolls import access, deploy, violations  # noqa: E402
from support.sandbox import BUCKET  # noqa: E402

CONTROL_PLANE = 3
SIZES = {f"workers-{number}": 5 for number in range(6)}
WORKERS = sum(SIZES.values())
AFTER_DRAIN = 5  # kOps's default wait
STABLE_TIME = 10  # our default


def prepare(play, boot, drain):
    """A healthy cluster, all of whose instances are outdated."""

    def present(machine):
        documents = cluster(
            groups=[group(name, size=size) for name, size in SIZES.items()], control_planes=CONTROL_PLANE
        )
        for document in documents[1:]:
            document["spec"]["machineType"] = machine
        return task("kops_cluster", definition=documents)

    control("reset")
    control("settings", boot_time=0)
    play(present("t3.medium"), task("kops_status_info", name=NAME, wait=True), present("t3.large"))
    deploy(access().client, WORKERS)
    control("settings", boot_time=boot, pod_stop_time=drain)


def measure(play, roll, boot, drain):
    prepare(play, boot, drain)
    started = time.monotonic()
    roll()
    seconds = time.monotonic() - started
    (status,) = play(task("kops_status_info", name=NAME))
    events = control("events", cluster=NAME)
    return {
        "seconds": round(seconds, 1),
        "replaced": sum(event["event"] == "left" for event in events),
        "evicted": sum(event["event"] == "pod_stopping" for event in events),
        "finished": status["healthy"] and not status["needs_update"],
        "violations": violations(events, SIZES, drain),
    }


def run_kops(folder, boot, scale):
    flags = [f"--{role}-interval={boot + 1}s" for role in ("control-plane", "node")]
    flags += [f"--post-drain-delay={AFTER_DRAIN * scale}s", "--validate-count=1", f"--state=s3://{BUCKET}", "--yes"]
    command = ["kops", "rolling-update", "cluster", NAME, *flags]
    done = subprocess.run(command, env=os.environ | {"HOME": folder}, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"kops failed:\n{done.stderr[-3000:]}")


def compare(play, folder, options):
    boot, drain, scale = options.boot * options.scale, options.drain * options.scale, options.scale
    ours = task("kops_rolling_update", name=NAME, control_plane_stable_time=STABLE_TIME * scale)
    figures = {"ours": measure(play, lambda: play(ours), boot, drain)}
    if shutil.which("kops"):
        figures["kops"] = measure(play, lambda: run_kops(folder, boot, scale), boot, drain)
        figures["share_of_kops"] = round(figures["ours"]["seconds"] / figures["kops"]["seconds"], 3)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--boot", type=float, default=120, help="seconds from launch to Ready, unscaled (default 120)")
    parser.add_argument(
        "--drain", type=float, default=20, help="seconds that a pod takes to stop, unscaled (default 20)"
    )
    parser.add_argument("--scale", type=float, default=0.1, help="default 0.1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, environment({"KOPS_SANDBOX_DIR": f"{folder}/sandbox"}):
        play = Player(Path(folder))
        play({"kopsible.kops.kops_sandbox": {"addons": True}})
        try:
            with environment(sandbox_environment()):
                figures = compare(play, folder, options)
        finally:
            play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})
    print(json.dumps(figures, indent=2))
    ours = figures["ours"]
    sound = ours["finished"] and ours["replaced"] == CONTROL_PLANE + WORKERS and not ours["violations"]
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
