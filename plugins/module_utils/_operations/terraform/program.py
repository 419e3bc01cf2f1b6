"""Running the user's OpenTofu or Terraform, with the task's credentials."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..._common.data import Json, dig, without_none
from ..._common.errors import KopsError, Problem, Refused, refuse
from ..._kops.environment import real_environment
from ..._kops.program import Program
from ..._sessions.sandbox import sandbox_environment
from ..._spec.cluster import Cluster
from ..workspace import Workspace

_QUIET = ("-input=false", "-no-color")


class Step(NamedTuple):
    # As in https://opentofu.org/docs/internals/machine-readable-ui/#planned-change, and `import` for a plain import.
    action: str
    type: str
    address: str


def _environment(workspace: Workspace, cluster: Cluster, private: Path) -> dict[str, str]:
    task = workspace.task
    own = {"TF_IN_AUTOMATION": "1", "CHECKPOINT_DISABLE": "1"}
    if task.mock:  # The home folder may hold real credentials.
        settings = {name: value for name, value in os.environ.items() if name.startswith("TF_") or name == "PATH"}
        return settings | without_none(sandbox_environment()) | own | {"HOME": str(private)}
    remedy = "put it into a profile, or into the provider's settings under spec.target.terraform"
    unusable = (option for option in ("assume_role", "s3_endpoint") if getattr(task.aws, option))
    refuse(Problem(f"aws.{option}", f"cannot be handed to Terraform; {remedy}") for option in unusable)
    google = {
        "GOOGLE_OAUTH_ACCESS_TOKEN": task.gcp.access_token,
        "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT": task.gcp.impersonate_service_account,
    }
    keys_only = replace(task, gcp=replace(task.gcp, access_token=None, impersonate_service_account=None))
    return real_environment(keys_only, workspace.sessions, cluster, private) | without_none(google) | own


class Terraform(Program):
    """`private` is a folder for the saved plan, which holds secrets."""

    # It finishes the calls under way and saves its state before it ends.
    grace = 300

    def __init__(self, workspace: Workspace, cluster: Cluster, binary: str, folder: Path, private: Path) -> None:
        if not (found := shutil.which(binary)):
            remedy = "install OpenTofu or Terraform, or give its path"
            raise Refused([Problem("binary", f"{binary!r} is no program on PATH or on disk; {remedy}")])
        super().__init__(os.path.abspath(found), folder, _environment(workspace, cluster, private), ())
        self.name, self._saved = Path(found).name, private / "plan"

    def plan(self, targets: Sequence[str], destroy: bool) -> list[Step]:
        self.ask("init", *_QUIET)
        scope = [*(f"-target={target}" for target in targets), *["-destroy"] * destroy]
        output = self.attempt("plan", *_QUIET, "-json", f"-out={self._saved}", *scope)
        messages = [json.loads(line) for line in output.text.splitlines() if line.startswith("{")]
        if output.status:
            raise KopsError("\n".join([f"{self.name} plan failed:", *self._errors(messages), output.log_tail]).strip())
        changes = (message["change"] for message in messages if message["type"] == "planned_change")
        steps = (Step(each["action"], each["resource"]["resource_type"], each["resource"]["addr"]) for each in changes)
        return sorted(step for step in steps if step.action not in ("noop", "read"))

    def _errors(self, messages: Sequence[Json]) -> Iterator[str]:
        for error in (each["diagnostic"] for each in messages if dig(each, "diagnostic.severity") == "error"):
            yield self._scrubbed(": ".join(filter(None, map(error.get, ("address", "summary", "detail")))))

    def apply(self, guard: Callable[[], None]) -> None:
        """Carries out the saved plan and no other."""
        guard()
        self._succeeded("apply", self._run(["apply", *_QUIET, str(self._saved)], guard))
