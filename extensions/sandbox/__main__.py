"""The server process. `kops_sandbox` runs it as `python -m sandbox FOLDER SETTINGS`, in a session of its own."""

from __future__ import annotations

import fcntl
import functools
import gc
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

from .access import Token
from .certificates import Impersonator
from .clouds import PLUGINS, Clouds
from .control import Commands, run_command
from .gateway import Gateway
from .kube.fleet import Fleet
from .kube.programs import Programs
from .proxy import LOOPBACK, Proxy
from .settings import Settings


def client_environment(folder: Path, port: int, token: Token, ca_file: Path) -> dict[str, str]:
    proxies = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
    return {
        **dict.fromkeys(proxies, f"http://{token.login}@{LOOPBACK}:{port}"),
        **dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), str(ca_file)),
        "KOPS_SANDBOX_DIR": str(folder),
        # Made-up checksums must never reach the user's own cache.
        "XDG_CACHE_HOME": str(folder / "sandbox-cache"),
        "DOCKER_CONFIG": str(folder / "sandbox-cache"),
        "NO_GCE_CHECK": "true",
        # Google's clients go around any proxy to ask the metadata server.
        "GCE_METADATA_HOST": f"{LOOPBACK}:{port}",
        **{name: value for plugin in PLUGINS for name, value in plugin.environment(folder).items()},
    }


def end_children_with_us() -> subprocess.Popen[bytes]:
    """The shell reads from our pipe, so it wakes and ends our process group even if we are killed."""
    if os.getpgrp() != os.getpid():
        os.setsid()
    return subprocess.Popen(["/bin/sh", "-c", "read -r line; kill -s KILL 0"], stdin=subprocess.PIPE)


def serve(folder: Path, settings: str) -> None:
    state_file, draft = folder / "state.json", folder / "state.draft"
    for leftover in ("sandbox-cache", "sandbox-clusters"):
        shutil.rmtree(folder / leftover, ignore_errors=True)
    clouds, impersonator = Clouds(), Impersonator(folder)
    fleet = Fleet(clouds, folder / "sandbox-clusters", Programs(dict(os.environ)))
    gateway = Gateway(clouds, fleet.look_again)
    commands = Commands(clouds, gateway, fleet)
    commands.settings(**json.loads(settings))
    token = Token()
    proxy = Proxy(token, impersonator, gateway.answer, functools.partial(run_command, commands, token), fleet.tunnel)
    environment = client_environment(folder, proxy.server_port, token, impersonator.ca_file)
    # An emulator that calls out, to a subscriber for example, reaches only us.
    os.environ.update(environment, NO_PROXY="", no_proxy="")

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    threading.Thread(target=proxy.serve_forever, args=(3600,), daemon=True).start()
    state = {"pid": os.getpid(), "port": proxy.server_port, "token": token.text, "environment": environment}
    draft.write_text(json.dumps(state))
    draft.replace(state_file)
    stopping.wait()
    state_file.unlink(missing_ok=True)
    fleet.configure(Settings())
    fleet.reset()


def main(folder: Path, settings: str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    os.umask(0o077)
    gc.set_threshold(50_000)  # the emulators hold millions of objects
    with (folder / "server.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _watchdog = end_children_with_us()
        serve(folder, settings)
        os._exit(0)  # tidying up the emulators' objects would take seconds


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
