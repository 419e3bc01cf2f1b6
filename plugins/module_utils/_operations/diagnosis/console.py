"""Reading a machine's console output for why it did not become a node."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .finding import Cause

REPLACE = "replace the instance with kops_rolling_update"
REBUILD = f"Run kops_cluster for the cluster, which makes boot configs and templates fit again. Then {REPLACE}."
_LONGEST_LINE = 500
_CONTROL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")
# A complaint before one of these was overcome. They are nodeup's, kOps's boot script's and ours.
_PROGRESS = re.compile(r"nodeup(\[\d+\])?: success$|== Running nodeup ==|nodeup is installed")


@dataclass(frozen=True)
class Complaint:
    pattern: str
    cause: Cause
    # It follows "An instance of the group".
    message: str
    remedy: str


# nodeup's words are from cmd/nodeup and upup/pkg/fi/nodeup of kOps. For one line, the first that fits counts.
_COMPLAINTS = (
    Complaint(
        r"nodeup config hash mismatch|error loading NodeupConfig.*not exist",
        Cause.BOOT_CONFIG_MISMATCH,
        "does not find the boot config that it was launched for",
        REBUILD,
    ),
    Complaint(
        r"keypair ID .* didn't match",
        Cause.BOOT_CONFIG_MISMATCH,
        "asks for a keypair that the control plane does not sign with",
        "Roll the control plane first, with kops_rolling_update.",
    ),
    Complaint(
        r"must issue restore-backup command",
        Cause.ETCD_NEEDS_RESTORE,
        "finds that etcd has no quorum and waits for a restore",
        "Restore a backup with the role restore. See docs/recovery.md.",
    ),
    Complaint(
        r"All downloads failed|No mirror gave a nodeup|error downloading|error doing HTTP fetch",
        Cause.BOOT_FAILED,
        "cannot download its programs",
        "Check its way to the internet or to spec.assets: the NAT, the routes, egressProxy and DNS. It keeps trying.",
    ),
    Complaint(
        r"nodeup.*(AccessDenied|not authorized|Forbidden|does not have storage\.)",
        Cause.BOOT_FAILED,
        "is denied access",
        "Give its role what the line names. Check the state store's own policy and encryption key too.",
    ),
    Complaint(
        r"failed to get node config from server",
        Cause.KOPS_CONTROLLER_UNREACHABLE,
        "gets no config from kops-controller",
        "Check that the control plane is up, and that the instance can resolve it and reach its port 3988.",
    ),
    Complaint(
        r"No space left on device",
        Cause.BOOT_FAILED,
        "has a full disk",
        f"Raise the group's rootVolumeSize, apply it, and {REPLACE}.",
    ),
    Complaint(
        r"Kernel panic|Out of memory: Kill|emergency mode",
        Cause.BOOT_FAILED,
        "has crashed or run out of memory",
        f"Check the group's image and machineType, and {REPLACE}.",
    ),
    Complaint(
        r"got error running nodeup|error running task|Failed to run module scripts.user",
        Cause.BOOT_FAILED,
        "fails to set itself up",
        f"Mend what the line names. If the instance still does not join, {REPLACE}.",
    ),
)


def lines_of(output: str) -> list[str]:
    """Without colours and blank lines."""
    return list(filter(None, map(str.strip, _CONTROL_CODES.sub("", output).splitlines())))


def last_complaint(output: str) -> tuple[Complaint, str] | None:
    """With its line."""
    for line in reversed(lines_of(output)):
        if _PROGRESS.search(line):
            return None
        for complaint in _COMPLAINTS:
            if re.search(complaint.pattern, line[:_LONGEST_LINE]):
                return complaint, line
    return None
