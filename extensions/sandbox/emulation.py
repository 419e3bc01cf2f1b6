"""What the hand-written clouds have in common: errors, things that happen later, pages and addresses."""

from __future__ import annotations

import bisect
import hashlib
import ipaddress
import itertools
import time
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timezone
from typing import Any

Json = dict[str, Any]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# Set aside for benchmarks, so no real host has such an address.
PUBLIC_RANGE = "198.18.0.0/16"
# How long an asynchronous change takes, on top of the injected lag.
SETTLING_TIME = 0.2


class Failure(Exception):
    """An error reply. Each cloud puts it into its own envelope."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code, self.message = status, code, message


class Timeline:
    """No thread runs the events: those that are due happen before the next call is answered."""

    def __init__(self) -> None:
        self._events: list[tuple[float, Callable[[], object]]] = []

    def after(self, seconds: float, event: Callable[[], object]) -> None:
        bisect.insort(self._events, (time.monotonic() + seconds, event), key=lambda entry: entry[0])

    def catch_up(self) -> None:
        while self._events and self._events[0][0] <= time.monotonic():
            self._events.pop(0)[1]()


def timestamp(pattern: str = "%Y-%m-%dT%H:%M:%S.%fZ") -> str:
    return datetime.now(timezone.utc).strftime(pattern)


def md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()


def merged(base: Json, patch: Json) -> Json:
    """A JSON merge patch: objects merge, lists are replaced, and null removes."""
    result = dict(base)
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(result.get(name) or {}, value) if isinstance(value, dict) else value
    return result


def names_under(names: Iterable[str], prefix: str, delimiter: str) -> list[str]:
    """A bucket's listing, in which a folder stands for all that it holds."""

    def entry(name: str) -> str:
        end = name.find(delimiter, len(prefix)) if delimiter else -1
        return name if end < 0 else name[: end + len(delimiter)]

    return sorted({entry(name) for name in names if name.startswith(prefix)})


def page_after(keys: Iterable[str], marker: str, size: int) -> tuple[list[str], bool]:
    """The keys that follow the marker, and whether more remain."""
    rest = sorted(key for key in keys if key > marker)
    return rest[:size], len(rest) > size


def address_range(text: str) -> Network:
    try:
        return ipaddress.ip_network(text)
    except ValueError:
        raise Failure(400, "invalid", f"'{text}' is not a valid CIDR range.") from None


def free_address(cidr: str, taken: Collection[str]) -> str:
    """The first host is the gateway."""
    hosts = map(str, itertools.islice(address_range(cidr).hosts(), 1, None))
    if address := next((host for host in hosts if host not in taken), None):
        return address
    raise Failure(409, "IpAddressGenerationFailure", f"No more IP addresses are available in {cidr}.")


def topology_labels(region: str, zone: str, machine_type: str, is_arm: bool) -> dict[str, str]:
    return {
        "topology.kubernetes.io/region": region,
        "topology.kubernetes.io/zone": zone,
        "node.kubernetes.io/instance-type": machine_type,
        "kubernetes.io/arch": "arm64" if is_arm else "amd64",
    }
