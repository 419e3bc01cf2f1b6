"""Everything that the pure builders of files and cloud resources may know."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._spec.cluster import Cluster
from .._spec.flags import FeatureFlags

if TYPE_CHECKING:
    from .._assets.catalog import Assets


@dataclass(frozen=True)
class Context:
    # Completed, with completed groups.
    cluster: Cluster
    assets: Assets
    flags: FeatureFlags = field(default_factory=FeatureFlags)
    region: str = ""
    # The AWS account or the Google project.
    account: str = ""
    partition: str = "aws"
    # The controller's environment with the connection options laid over it. kOps passes some of it on to the nodes.
    environ: Mapping[str, str] = field(default_factory=dict)
    # The stored secrets that users supply, such as `encryptionconfig`.
    secrets: Mapping[str, bytes] = field(default_factory=dict)
    # What only one cloud's builders read, such as its images.
    facts: Any = None
