"""Copying an image between registries with crane, the program of the library that kOps copies with.

It streams the layers of every architecture, checks each against its digest, and skips those that the target has. It
reads the same logins as `registry.py`.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile

from .._common.concurrency import pause
from .._common.errors import KopsError, Problem, Refused


class Crane:
    def __init__(self, program: str) -> None:
        if not (found := shutil.which(program)):
            remedy = "install crane from go-containerregistry, or give its path"
            raise Refused([Problem("crane_binary", f"images have to be copied, but {program!r} is missing; {remedy}")])
        self._program = found

    def copy(self, source: str, target: str) -> None:
        # Go has its own variable for the authorities that the task trusts.
        authorities = os.environ.get("REQUESTS_CA_BUNDLE")
        variables = ({"SSL_CERT_FILE": authorities} if authorities else {}) | dict(os.environ)
        command = [self._program, "copy", "--", source, target]
        with (
            tempfile.TemporaryFile() as output,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=variables) as crane,
        ):
            try:
                while crane.poll() is None:
                    pause(0.05)
            finally:
                crane.kill()
            if crane.returncode:
                output.seek(0)
                printed = output.read().decode(errors="replace").strip()
                raise KopsError(f"crane failed: {printed.rpartition('Error: ')[2][-500:]}")
