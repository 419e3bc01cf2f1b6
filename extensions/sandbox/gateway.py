"""Every proxied request passes here: it is logged, perhaps spoiled, and answered."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import releases
from .cloud import Call, Cloud
from .clouds import Clouds
from .faults import Faults, Injector
from .messages import Hangup, Request, Response, text_response

# These are reserved, so no public host has one.
_PRIVATE_DOMAINS = (".internal", ".test")


class Gateway:
    def __init__(self, clouds: Clouds, after_write: Callable[[], None]) -> None:
        self._clouds, self._after_write = clouds, after_write
        self.injector = Injector(Faults())
        self.calls: list[dict[str, Any]] = []

    def inject(self, faults: Faults) -> None:
        earlier, self.injector = self.injector, Injector(faults)
        earlier.release(drop=True)

    def answer(self, request: Request) -> Response:
        cloud = self._clouds.serving(request.host)
        call = cloud.describe(request) if cloud else Call("releases", request.method, write=False)
        entry: dict[str, Any] = {
            "time": time.time(),
            "service": call.service,
            "operation": call.operation,
            "host": request.host,
            "path": request.path,
            "write": call.write,
            "status": None,
            "fault": None,
        }
        self.calls.append(entry)
        time.sleep(self.injector.faults.latency)
        response = self._with_faults(cloud, call, request, entry) if cloud else self._from_other_host(request, entry)
        entry["status"] = response.status
        return response

    def _from_other_host(self, request: Request, entry: dict[str, Any]) -> Response:
        if self.injector.faults.no_internet and not request.host.endswith(_PRIVATE_DOMAINS):
            entry["fault"] = "no_internet"
            return text_response(f"{request.host} is a public host, and the sandbox was told to refuse those.", 403)
        return releases.answer(request)

    def _with_faults(self, cloud: Cloud, call: Call, request: Request, entry: dict[str, Any]) -> Response:
        injector = self.injector
        fate = injector.fate(call, request)
        if fate.refusal:
            entry["fault"] = fate.refusal
            return cloud.refusal(request, fate.refusal)
        if fate.holds_before or fate.holds_after:
            entry["fault"] = "held"
        if fate.holds_before:
            injector.hold()
        quirks = replace(injector.quirks, fails_late=fate.fails_late)
        try:
            with self._clouds.lock:
                response = injector.lagging(call, request, lambda: cloud.answer(request, quirks))
        except Exception as error:  # a gap in the emulator; a 400 keeps the client from retrying
            logging.exception("%s %s failed", call.service, call.operation)
            response = text_response(f"The sandbox cannot answer {call.operation}: {error!r}", 400)
        # Under lag, instances also come and go between writes. A client that waits for that keeps reading.
        if call.write or quirks.lag:
            self._after_write()
        if fate.holds_after:
            injector.hold()
        if fate.loses_reply:
            entry["fault"] = "lost_reply"
            raise Hangup
        return response
