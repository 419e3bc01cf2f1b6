"""What a change of a cluster's plan concerns."""

from __future__ import annotations

from .._plan.plan import Change
from .._store.files import FILE
from .._store.kinds import SPEC

# The kinds of the changes that write Terraform's output, and the record that Terraform owns the cluster.
OUTPUT_FILE, OUTPUT_RECORD = "terraform-file", "terraform-record"
# The kind of the changes in Terraform's own plan.
TERRAFORM_BLOCK = "terraform"


def group_of(change: Change) -> str | None:
    """A file that is no longer wanted tells its group only by its path."""
    if change.key.kind == FILE and change.key.name.startswith("igconfig/"):
        return change.key.name.split("/")[-2]
    return change.group


def is_cloud_resource(change: Change) -> bool:
    return change.key.kind not in (FILE, SPEC, OUTPUT_FILE, OUTPUT_RECORD)
