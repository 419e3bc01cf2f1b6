"""The commands with which ssh reaches an instance through its cloud's own tunnel."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from ..module_utils._common.data import Json


@dataclass(frozen=True)
class Tunnel:
    # The inventory's option. Only `ssm` and `iap` name a tunnel.
    network: str
    aws_profile: str | None = None

    def proxy_command(self, facts: Json, project: str | None) -> str | None:
        """None if the instance's cloud has no such tunnel. To ssh, %p is the port."""
        if (self.network, facts["cloud"]) == ("ssm", "aws"):
            where = _flags(target=facts["instance_id"], region=facts["zone"][:-1], profile=self.aws_profile)
            return f"aws ssm start-session --document-name=AWS-StartSSHSession --parameters=portNumber=%p {where}"
        if (self.network, facts["cloud"]) == ("iap", "gce"):
            where = _flags(project=project, zone=facts["zone"], verbosity="warning")
            return f"gcloud compute start-iap-tunnel {_word(facts['instance_name'])} %p --listen-on-stdin {where}"
        return None


def _flags(**values: str | None) -> str:
    return " ".join(f"--{name}={_word(value)}" for name, value in values.items() if value)


def _word(text: str) -> str:
    """ssh expands percent signs, and then hands the command to a shell."""
    return shlex.quote(text).replace("%", "%%")
