"""The kinds behind a cluster's instances."""

from __future__ import annotations

from ..._plan.resource import Kind
from ..account import Account
from .autoscaling_groups import AutoScalingGroups
from .iam_roles import Roles
from .instance_profiles import InstanceProfiles
from .instances import Instances
from .key_pairs import KeyPairs
from .launch_templates import LaunchTemplates
from .oidc_providers import OidcProviders
from .termination_queue import EventRules, Queues
from .volumes import Volumes

# Those with the longest chains of reads come first, as they start in this order.
_KINDS = (
    AutoScalingGroups,
    LaunchTemplates,
    Roles,
    Queues,
    EventRules,
    InstanceProfiles,
    OidcProviders,
    Volumes,
    KeyPairs,
)


def compute_kinds(account: Account) -> list[Kind]:
    kinds: list[Kind] = [kind(account) for kind in _KINDS]
    return [*kinds, Instances(account)] if account.teardown else kinds
