"""Running the user's kops: no shell, no terminal, and none of the user's own settings."""

from __future__ import annotations

import logging
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path

from .._common.concurrency import background, pause
from .._common.errors import KopsError, Problem, Refused
from .._common.log import DETAIL, log
from .._plan.redact import Scrubber

_QUOTED_LINES = 15
_SECRET_VARIABLE = re.compile(r"SECRET|PASSWORD|TOKEN|_KEY$|CONNECTION_STRING")
# Shorter ones would blot out ordinary words.
_SHORTEST_SECRET = 8
# A resource's fields may hold user data. The warnings are noise, of which there is a lot.
_UNSHOWN = re.compile(r" +\t|\s*$|.*(local filesystem state store is not functional|has no supported checksum)")


@dataclass(frozen=True)
class Output:
    status: int
    text: str
    # The last lines of what it logged.
    log_tail: str


def find_binary(given: str) -> str:
    if found := shutil.which(given):
        return str(Path(found).absolute())
    raise Refused(
        [Problem("kops_binary", f"{given!r} is no program on PATH or on disk; install kops, or give its path")]
    )


class Program:
    """`common` joins every command. Whatever comes from a user must be passed as `--flag=value`, or after `--`."""

    name = "kops"
    # The seconds that it gets to end by itself, once it is told to.
    grace = 10

    def __init__(
        self,
        binary: str,
        folder: Path,
        environment: Mapping[str, str],
        common: Collection[str],
        secrets: Iterable[str] = (),
    ) -> None:
        self._binary, self._folder, self._environment, self._common = binary, folder, environment, common
        credentials = [
            value
            for name, value in environment.items()
            if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET
        ]
        self._scrubbed = Scrubber([*credentials, *secrets])

    def ask(self, command: str, *arguments: str) -> str:
        """What a command that changes nothing prints."""
        return self._succeeded(command, self.attempt(command, *arguments)).text

    def attempt(self, command: str, *arguments: str) -> Output:
        """Like `ask`, for a command that may fail."""
        return self._run([*command.split(), *self._common, *arguments], None)

    def act(self, guard: Callable[[], None], command: str, *arguments: str) -> None:
        """With all its output as progress. It is stopped as soon as `guard` raises."""
        guard()
        log.info("running kops %s", command)
        self._succeeded(command, self._run([*command.split(), *self._common, "--yes", *arguments], guard))

    def accepts(self, command: str, flag: str) -> bool:
        return bool(re.search(rf"^\s+(-\w, )?{flag}\s", self.ask(command, "--help"), re.MULTILINE))

    def _run(self, arguments: list[str], guard: Callable[[], None] | None) -> Output:
        log.debug("%s %s", self.name, " ".join(arguments))
        process = subprocess.Popen(
            [self._binary, *arguments],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        printed, logged = process.stdout or (), process.stderr or ()
        readers = (
            background(lambda: self._relay(printed, logging.INFO) if guard else "".join(printed)),
            background(lambda: self._relay(logged, logging.INFO if guard else DETAIL)),
        )
        try:
            while wait(readers, timeout=0.2).not_done:
                pause(0)
                if guard:
                    guard()
            return Output(process.wait(), *(reader.result() for reader in readers))
        finally:
            _end(process, self.grace)

    def _relay(self, lines: Iterable[str], level: int) -> str:
        tail: deque[str] = deque(maxlen=_QUOTED_LINES)
        for line in lines:
            if not _UNSHOWN.match(line):
                tail.append(self._scrubbed(line.rstrip()))
                log.log(level, "%s", tail[-1])
        return "\n".join(tail)

    def _succeeded(self, command: str, output: Output) -> Output:
        if output.status:
            raise KopsError(f"{self.name} {command} failed with status {output.status}:\n{output.log_tail}")
        return output


def _end(process: subprocess.Popen[str], grace: float) -> None:
    process.terminate()
    try:
        process.wait(grace)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
