"""The control API: POST /<token>/<command> to the proxy's port, with the arguments as a JSON object."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, replace
from typing import Any

from .access import Token
from .cloud import LaunchFault
from .clouds import Clouds
from .faults import Faults
from .gateway import Gateway
from .kube.fleet import Fleet
from .messages import Request, Response, json_response


class Commands:
    def __init__(self, clouds: Clouds, gateway: Gateway, fleet: Fleet) -> None:
        self._clouds, self._gateway, self._fleet = clouds, gateway, fleet

    def settings(self, **changes: Any) -> dict[str, Any]:
        if changes:
            self._fleet.configure(replace(self._fleet.settings, **changes))
            self._clouds.provide_buckets(self._fleet.settings.buckets)
        return asdict(self._fleet.settings)

    def calls(self, clear: bool = False) -> list[dict[str, Any]]:
        calls = self._gateway.calls
        if clear:
            self._gateway.calls = []
        return list(calls)

    def faults(self, **faults: Any) -> None:
        self._gateway.inject(Faults(**faults))

    def wait_for_hold(self, timeout: float = 60) -> bool:
        return self._gateway.injector.holding.wait(timeout)

    def release(self, drop: bool = True) -> None:
        self._gateway.injector.release(drop)

    def clusters(self) -> dict[str, Any]:
        return self._fleet.summary()

    def events(self, cluster: str | None = None) -> list[dict[str, Any]]:
        return [event for event in list(self._fleet.script.events) if cluster in (None, event["cluster"])]

    def spoil_nodes(self, cluster: str, group: str, count: int = 1, how: str = "no_join") -> None:
        self._fleet.script.spoil(cluster, group, count, how)

    def fail_launches(self, cluster: str, group: str, cause: LaunchFault | None = "quota") -> None:
        self._clouds.fail_launches(cluster, group, cause)
        self._fleet.look_again()

    def backup_etcd(self, cluster: str) -> dict[str, str]:
        return self._fleet.back_up_etcd(cluster)

    def lose_etcd_volumes(
        self, cluster: str, members: list[str] | None = None, etcd: str | None = None
    ) -> list[dict[str, Any]]:
        destroyed = self._clouds.destroy_etcd_volumes(cluster, members, etcd)
        self._fleet.look_again()
        return list(map(asdict, destroyed))

    def reset(self) -> None:
        self.faults()
        self._clouds.reset()
        self._fleet.reset()
        self.calls(clear=True)


def run_command(commands: Commands, token: Token, request: Request) -> Response:
    if (name := token.command_in(request.path)) is None:
        # Google's clients look for their metadata server here, and must find nothing.
        status = 403 if request.method == "POST" else 404
        return json_response({"error": "The token is missing or wrong. Use the control_url of kops_sandbox."}, status)
    known = [name for name in vars(Commands) if not name.startswith("_")]
    if name not in known:
        return json_response({"error": f"There is no such command. Use one of: {', '.join(known)}."}, 404)
    # A web page cannot send this type to another site unasked.
    if request.method != "POST" or not request.headers.get("content-type", "").startswith("application/json"):
        return json_response({"error": "Send a POST with the Content-Type application/json."}, 400)
    try:
        return json_response(getattr(commands, name)(**json.loads(request.body or b"{}")))
    except (TypeError, ValueError, re.error) as error:
        return json_response({"error": str(error)}, 400)
