"""Times a fleet in the sandbox, with a delay added to each call: side by side, and one by one.

read:  kops_cluster_info for a whole store, against the same for each name.
drift: kops_fleet_info with checks=[drift], against kops_cluster in check mode for each name.

One by one is timed in two ways: a task for each cluster, and one task with a loop, which saves starting a worker.

Each time is the median of whole ansible-playbook runs, taken in turns.
The ways must give the same answer, and one cluster has drifted.
The sandbox answers one call at a time, so its own CPU time, which is shown, is a floor that a real cloud does not have.
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path[:0] = [str(CHECKOUT / ".dev"), str(CHECKOUT / "tests")]

from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._sessions import sandbox  # noqa: E402
from support.fleet import converge  # noqa: E402
from support.manifests import cluster, group  # noqa: E402
from support.playbooks import Player, task  # noqa: E402


def cpu_seconds():
    """Of the playbooks that have ended, and of the sandbox where /proc tells."""
    usage, stat = resource.getrusage(resource.RUSAGE_CHILDREN), Path(f"/proc/{sandbox.sandbox_state()['pid']}/stat")
    ticks = sum(map(int, stat.read_text().split()[13:15])) if stat.exists() else 0
    return usage.ru_utime + usage.ru_stime, ticks / os.sysconf("SC_CLK_TCK")


def timed(play, steps):
    sandbox.control("calls", clear=True)
    before, started = cpu_seconds(), time.monotonic()
    run = play.start(*steps)
    run.process.wait()  # with a time-out, it would look only every 50 ms
    seconds, after = time.monotonic() - started, cpu_seconds()
    return run.wait(), {
        "seconds": round(seconds, 2),
        "calls": len(sandbox.control("calls")),
        "ansible_cpu": round(after[0] - before[0], 2),
        "sandbox_cpu": round(after[1] - before[1], 2),
    }


def median(runs):
    return sorted(runs, key=lambda run: run[1]["seconds"])[len(runs) // 2]


def compare(play, options, together, single, names):
    """`single` makes the task for one name."""
    sandbox.control("faults", latency=options.latency)
    ways = [[together], list(map(single, names)), [single("{{ item }}") | {"loop": names}]]
    turns = [[timed(play, steps) for steps in ways] for _run in range(options.runs)]
    ((whole,), at_once), (each, tasks), (_looped, loop) = map(median, zip(*turns, strict=True))
    for figures in (tasks, loop):
        figures["share"] = round(at_once["seconds"] / figures["seconds"], 3)
    return whole["clusters"], each, {"side_by_side": at_once, "task_each": tasks, "loop": loop}


def names_of(count):
    return [f"c{number:03}.k8s.local" for number in range(count)]


def read(play, options):
    names = names_of(options.stored)
    for name in names:
        converge(cluster(name, [group(f"nodes-{number}") for number in range(9)]), apply=False)

    def single(name):
        return task("kops_cluster_info", name=name)

    whole, each, figures = compare(play, options, task("kops_cluster_info"), single, names)
    return figures | {"agree": whole == [result["clusters"][0] for result in each]}


def drift(play, options):
    names = names_of(options.running)
    for name in names:
        converge(cluster(name))
    converge(cluster(names[0], [group("nodes", maxSize=5)]), apply=False)

    def single(name):
        return task("kops_cluster", name=name) | {"check_mode": True}

    whole, each, figures = compare(play, options, task("kops_fleet_info", checks=["drift"]), single, names)
    counts = [len(entry["drift"]["changes"]) for entry in whole]
    agree = counts == [len(result["plan"]["changes"]) for result in each]
    return figures | {"agree": agree and counts[0] > 0 and not any(counts[1:])}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("read", "drift"), help="by default, both")
    parser.add_argument("--latency", type=float, default=0.05, help="seconds added to each call (default 0.05)")
    parser.add_argument("--runs", type=int, default=3, help="of each way (default 3)")
    parser.add_argument("--stored", type=int, default=100, help="clusters of 10 groups to read (default 100)")
    parser.add_argument("--running", type=int, default=20, help="clusters to check for drift (default 20)")
    options, figures = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder, environment({"KOPS_SANDBOX_DIR": f"{folder}/sandbox"}):
        play = Player(Path(folder))
        play({"kopsible.kops.kops_sandbox": {"kubernetes": False}})
        try:
            for measure in (each for each in (read, drift) if options.only in (None, each.__name__)):
                sandbox.control("reset")
                figures[measure.__name__] = measure(play, options)
        finally:
            play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})
    print(json.dumps(figures, indent=2))
    sys.exit(0 if all(found["agree"] for found in figures.values()) else 1)


if __name__ == "__main__":
    main()
