"""Finds the running sandbox, and leads a task's traffic to it. The server itself is in extensions/sandbox."""

from __future__ import annotations

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from .._common.data import Json
from .._common.errors import KopsError

# Variables that name real credentials, endpoints or ways around the proxy.
_FOREIGN = ("AWS_", "BOTO_", "S3_", "OS_", "OPENSTACK_", "GOOGLE_", "GCP_", "GCE_", "GCLOUD_", "CLOUDSDK_", "K8S_AUTH_")


def sandbox_folder() -> Path:
    if chosen := os.environ.get("KOPS_SANDBOX_DIR"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "kopsible/sandbox"


def sandbox_is_alive() -> bool:
    """The server holds a lock for as long as it lives, which a stale file or a reused process ID cannot fake."""
    try:
        with (sandbox_folder() / "server.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def sandbox_state() -> Json | None:
    """The `pid`, `port`, `token` and `environment` of the server, if one is ready."""
    try:
        return dict(json.loads((sandbox_folder() / "state.json").read_text())) if sandbox_is_alive() else None
    except FileNotFoundError:
        return None


def _required_state() -> Json:
    if state := sandbox_state():
        return state
    raise KopsError(
        f"mock: true needs a sandbox, and none runs in {sandbox_folder()}. "
        "Start one with kopsible.kops.kops_sandbox, with the same KOPS_SANDBOX_DIR if you set that."
    )


def sandbox_environment() -> dict[str, str | None]:
    """What to lay over os.environ so that nothing can go elsewhere. None means that the variable must be removed."""
    foreign = [name for name in os.environ if name.startswith(_FOREIGN) or name.upper().endswith("_PROXY")]
    return {**dict.fromkeys(foreign), **_required_state()["environment"]}


def control(command: str, /, **arguments: Any) -> Any:
    """Run a command of the control API, which docs/sandbox.md lists."""
    from http.client import HTTPConnection, HTTPException

    state = _required_state()
    path = f"/{state['token']}/{command}"
    connection = HTTPConnection("127.0.0.1", state["port"], timeout=600)
    try:
        connection.request("POST", path, json.dumps(arguments), {"Content-Type": "application/json"})
        reply = connection.getresponse()
        result = json.load(reply)
    except (OSError, HTTPException) as error:
        raise KopsError(f"The sandbox did not answer: {error}. See {sandbox_folder() / 'server.log'}.") from error
    finally:
        connection.close()
    if reply.status != 200:
        raise KopsError(f"The sandbox refused {command}: {result['error']}")
    return result


def api_address(cluster_name: str) -> str | None:
    """`https://127.0.0.1:port`, once the cluster has a control-plane instance."""
    address: str | None = control("clusters").get(cluster_name, {}).get("api_address")
    return address
