"""Times kops_manifest beside kubernetes.core.k8s, against the sandbox's kube-apiserver with a delay on each call.

kubernetes.core is taken from ANSIBLE_COLLECTIONS_PATH. Each figure is the median time of a whole `ansible-playbook`
with one task, which gets one file. kubernetes.core has its discovery cache filled, and runs both in its default mode
and with server-side apply; the faster one counts. Both tools connect in the same way, by `host` or by a kubeconfig.
"""

import argparse
import asyncio
import itertools
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import yaml

CHECKOUT = Path(__file__).parents[1]
sys.path[:0] = [str(CHECKOUT / ".dev"), str(CHECKOUT / "tests")]

from ansible_collections.kopsible.kops.plugins.module_utils._common.environment import environment  # noqa: E402
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control, sandbox_environment  # noqa: E402
from support.kube_objects import RBAC, config_map, namespace, secret, thing, workload  # noqa: E402
from support.manifests import NAME, cluster  # noqa: E402
from support.playbooks import Player, task  # noqa: E402
from support.rolls import access  # noqa: E402

# How many times as fast we must be, by the number of objects.
TARGETS = {1: 2, 300: 3}
TOOLS = {
    "ours": ("kopsible.kops.kops_manifest", {}),
    "k8s": ("kubernetes.core.k8s", {}),
    "k8s_server_side": ("kubernetes.core.k8s", {"apply": True, "server_side_apply": {"field_manager": "benchmark"}}),
}


def slow_relay(port, delay):
    """The port of a relay on loopback that holds back whatever a client sends, TLS handshakes too."""
    loop = asyncio.new_event_loop()

    async def pump(reader, writer, seconds):
        try:
            while data := await reader.read(2**16):
                loop.call_later(seconds, lambda data=data: writer.is_closing() or writer.write(data))
        except ConnectionError:
            pass
        loop.call_later(seconds, writer.close)

    async def serve(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pump(from_client, to_server, delay), pump(from_server, to_client, 0))

    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def application(name):
    """It has no pods, whose controllers would compete with both tools for the processor."""
    deployment = workload("Deployment", name)
    deployment["spec"]["replicas"] = 0
    return [
        deployment,
        thing("v1", "Service", name, spec={"ports": [{"port": 80}]}),
        config_map(name, level="info"),
        secret(name, word="benchmark"),
        thing("v1", "ServiceAccount", name),
        thing(f"{RBAC}/v1", "Role", name, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]),
    ]


def logins(folder, admin, delay):
    host = f"https://127.0.0.1:{slow_relay(urlsplit(control('clusters')[NAME]['api_address']).port, delay)}"
    pair = admin.admin_keypair()
    texts = {"ca_cert": admin.authority.bundle, "client_cert": pair.certificate, "client_key": pair.private_key}
    for name, text in texts.items():
        (folder / name).write_text(text)
    files = {name: str(folder / name) for name in texts}
    user = {"client-certificate": files["client_cert"], "client-key": files["client_key"]}
    config = {
        "clusters": [{"name": "c", "cluster": {"server": host, "certificate-authority": files["ca_cert"]}}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    return {"host": {"host": host, **files}, "kubeconfig": {"kubeconfig": str(folder / "kubeconfig")}}


class Bench:
    def __init__(self, play):
        self._play, self._numbers = play, itertools.count()
        paths = [str(CHECKOUT / ".dev"), os.environ.get("ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections")]
        self._variables = {"ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(paths), "TMPDIR": str(play.folder)}

    def create_and_repeat(self, tool, login, count):
        """The seconds of both runs, in a new namespace."""
        name, source = f"benchmark-{next(self._numbers)}", self._play.folder / "objects.yaml"
        self._play({TOOLS["ours"][0]: {"definition": namespace(name), **login}})
        objects = [item for number in range(count) for item in application(f"app-{number}")][:count]
        source.write_text(yaml.safe_dump_all(objects))
        module, options = TOOLS[tool]
        seconds = {}
        for phase in ("create", "unchanged"):
            started = time.monotonic()
            step = {module: {"src": str(source), "namespace": name, **login, **options}}
            run = self._play.start(step, env=self._variables)
            run.process.wait()  # with a time-out, it would look only every 50 ms
            seconds[phase] = time.monotonic() - started
            (result,) = run.wait()
            if tool == "ours" and result["plan"]["summary"]["create"] != count * result["changed"]:
                sys.exit(f"kops_manifest did not do the work: {result['plan']['summary']}")
            if tool == "ours" and result["changed"] != (phase == "create"):
                sys.exit(f"kops_manifest reported changed={result['changed']} in the run '{phase}'")
        return seconds

    def compare(self, login, count, runs):
        rounds = [{tool: self.create_and_repeat(tool, login, count) for tool in TOOLS} for _run in range(runs)]
        for phase in ("create", "unchanged"):
            medians = {tool: round(statistics.median(one[tool][phase] for one in rounds), 2) for tool in TOOLS}
            theirs = min(seconds for tool, seconds in medians.items() if tool != "ours")
            yield {"objects": count, "phase": phase, **medians, "times_as_fast": round(theirs / medians["ours"], 2)}


def measure(play, options):
    play(task("kops_cluster", definition=cluster()), task("kops_status_info", name=NAME, wait=True))
    bench, ways = Bench(play), logins(play.folder, access(), options.delay)
    # The relay is reached directly, and not through the sandbox's proxy.
    with environment({name: None for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")}):
        for way in options.login:
            for tool in TOOLS:
                bench.create_and_repeat(tool, ways[way], 1)
            for count in options.objects:
                for row in bench.compare(ways[way], count, options.runs):
                    print(json.dumps({"login": way, **row}), flush=True)
                    yield row["times_as_fast"] >= TARGETS[count]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--delay", type=float, default=0.02, help="seconds added to each call (default 0.02)")
    parser.add_argument("--runs", type=int, default=3, help="default 3")
    parser.add_argument("--objects", type=int, nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--login", nargs="+", choices=["host", "kubeconfig"], default=["host", "kubeconfig"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, environment({"KOPS_SANDBOX_DIR": f"{folder}/sandbox"}):
        play = Player(Path(folder))
        play({"kopsible.kops.kops_sandbox": {"boot_time": 0, "addons": False}})
        try:
            with environment(sandbox_environment()):
                met = list(measure(play, options))
        finally:
            play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
