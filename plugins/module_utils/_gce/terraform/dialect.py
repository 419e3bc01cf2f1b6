"""Google Cloud in Terraform, after `RenderTerraform` in kOps's upup/pkg/fi/cloudup/gcetasks."""

from __future__ import annotations

import re

from ..._plan.diff import Difference
from ..._plan.resource import Found
from ..._plan.values import Key
from ..._terraform.module import Dialect
from .compute import COMPUTE
from .identities import IDENTITIES
from .network import NETWORK


def _shows_direct_apply(key: Key, found: Found) -> bool:
    """A direct apply ends a template's name in the Unix time, and Terraform in a much longer number."""
    return key.kind == "instance-template" and bool(re.search(r"-\d{10}$", found.outputs["link"]))


def _differs_by_design(key: Key, difference: Difference) -> bool:
    """kOps's output sets a group's size only once, and leaves the alias ranges out. The provider adds a label."""
    return not {"targetSize", "aliasIpRanges", "goog-terraform-provisioned"}.isdisjoint(difference.path)


GOOGLE = Dialect(
    provider="google",
    provider_arguments=lambda context: {"project": context.account, "region": context.region},
    translations={**NETWORK, **IDENTITIES, **COMPUTE},
    finish=lambda module: module.output("project", module.evidence.context.account),
    shows_direct_apply=_shows_direct_apply,
    differs_by_design=_differs_by_design,
)
