"""Mixed instances policies, which AWS fills with defaults and updates only in part."""

from __future__ import annotations

from ..._common.data import Json, dig

_DEFAULTS = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
    "SpotInstancePools": 2,
    "SpotMaxPrice": "",
}


def _defaults(mixed: Json) -> Json:
    by_requirements = any("InstanceRequirements" in override for override in mixed["overrides"])
    return _DEFAULTS | ({"OnDemandAllocationStrategy": "lowest-price"} if by_requirements else {})


def _in_effect(mixed: Json) -> Json:
    distribution: Json = _defaults(mixed) | mixed["distribution"]
    if distribution["SpotAllocationStrategy"] != "lowest-price":
        del distribution["SpotInstancePools"]
    return distribution


def comparable(mixed: Json | None) -> Json | None:
    return mixed and {**mixed, "distribution": _in_effect(mixed)}


def from_policy(policy: Json | None) -> Json | None:
    return policy and {
        "overrides": dig(policy, "LaunchTemplate.Overrides", []),
        "distribution": policy.get("InstancesDistribution", {}),
    }


def launch_parameters(template: Json, mixed: Json | None, before: Json | None = None) -> Json:
    """An update keeps what it does not mention, so a setting that left the spec is set back to its default."""
    if mixed is None:
        return {"LaunchTemplate": template}
    was = _in_effect(before) if before else {}
    reset = {name: value for name, value in _in_effect(mixed).items() if was.get(name, value) != value}
    return {
        "MixedInstancesPolicy": {
            "LaunchTemplate": {"LaunchTemplateSpecification": template, "Overrides": mixed["overrides"]},
            "InstancesDistribution": reset | mixed["distribution"],
        }
    }
