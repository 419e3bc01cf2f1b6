"""AWS in Terraform. Addresses and arguments are those of `RenderTerraform` in kOps's upup/pkg/fi/cloudup/awstasks."""

from __future__ import annotations

from ..._common.data import dig
from ..._plan.diff import Difference
from ..._plan.resource import Found
from ..._plan.values import Key
from ..._terraform.module import Dialect
from .balancers import BALANCERS
from .compute import COMPUTE
from .firewall import FIREWALL
from .iam import IAM
from .network import NETWORK, network_outputs


def _shows_direct_apply(key: Key, found: Found) -> bool:
    """Terraform gives a group its template's version by number."""
    return key.kind == "autoscaling-group" and dig(found.fields, "launchTemplate.Version") == "$Latest"


def _differs_by_design(key: Key, difference: Difference) -> bool:
    """Terraform names versions by number, sets no default one and tags no rule. kOps's output leaves the rest out."""
    if key.kind == "security-group-rule":
        return difference.path[0] == "tags"
    is_version = difference.path in (("launchTemplate", "Version"), ("defaultVersion",))
    has_requirements = "overrides" in difference.path and "InstanceRequirements" in str(difference.after)
    return is_version or has_requirements or difference.path[-1] in ("DeleteOnTermination", "NetworkCardIndex")


AWS = Dialect(
    provider="aws",
    provider_arguments=lambda context: {"region": context.region},
    translations={**NETWORK, **FIREWALL, **BALANCERS, **IAM, **COMPUTE},
    finish=network_outputs,
    shows_direct_apply=_shows_direct_apply,
    differs_by_design=_differs_by_design,
)
