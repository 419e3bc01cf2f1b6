"""How the controller's cost grows with a cluster's groups, and with other clusters in the same account.

Each figure is a whole ansible-playbook run of one kops_cluster task in the sandbox's AWS. It gives CPU seconds rather
than wall time, because the sandbox's own time grows faster than a real cloud's.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path[:0] = [str(CHECKOUT / ".dev"), str(CHECKOUT / "tests")]

from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control  # noqa: E402
from support.manifests import NAME, cluster, group  # noqa: E402
from support.playbooks import Player, task  # noqa: E402


def measure(play, label, groups):
    manifest = play.folder / "cluster.json"
    manifest.write_text(json.dumps(cluster(groups=[group(f"nodes-{n}", size=0, maxSize=3) for n in range(groups)])))
    present = task("kops_cluster", src=str(manifest))
    jobs = {"create": present, "again": present, "delete": task("kops_cluster", name=NAME, state="absent")}
    for job, step in jobs.items():
        control("calls", clear=True)
        run = play.start(step)
        _pid, status, usage = os.wait4(run.process.pid, 0)
        if status:
            sys.exit(run.output)
        seconds, calls = usage.ru_utime + usage.ru_stime, len(control("calls"))
        print(f"{label:28} {job:7} {seconds:6.1f} CPU s {calls:6} calls {usage.ru_maxrss // 1024:5} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--groups", type=int, nargs="*", default=[5, 50, 500], help="default: %(default)s")
    parser.add_argument("--neighbours", type=int, default=20, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, environment({"KOPS_SANDBOX_DIR": f"{folder}/sandbox"}):
        play = Player(Path(folder))
        play({"kopsible.kops.kops_sandbox": {"kubernetes": False}})
        try:
            for groups in options.groups:
                measure(play, f"{groups} groups", groups)
            if options.neighbours:
                # Not in this process, whose own size would count as the peak of every child after it.
                play(*(task("kops_cluster", definition=cluster(f"c{n}.k8s.local")) for n in range(options.neighbours)))
                measure(play, f"5 groups, {options.neighbours} other clusters", 5)
        finally:
            play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})


if __name__ == "__main__":
    main()
