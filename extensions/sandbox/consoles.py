"""What each machine has written to its serial console, by the machine's ID."""

from __future__ import annotations

import time
from collections import defaultdict

_BOOT = "[    0.000000] Linux version 6.8.0 (sandbox)\n[    4.000000] systemd[1]: Reached target Network is Online.\n"
_lines: defaultdict[str, list[str]] = defaultdict(list)


def write(machine_id: str, program: str, message: str) -> None:
    """A program that keeps trying says the same thing only once."""
    lines, line = _lines[machine_id], f"{program}: {message}\n"
    if not (lines and lines[-1].endswith(line)):
        lines.append(f"{time.strftime('%b %d %H:%M:%S', time.gmtime())} {line}")


def output(machine_id: str) -> str:
    return _BOOT + "".join(_lines.get(machine_id, ()))


def clear() -> None:
    _lines.clear()
