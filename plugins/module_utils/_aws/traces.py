"""What an AWS account holds under a cluster's name."""

from __future__ import annotations

import base64
from collections.abc import Sequence

from .._common.data import Json
from .._model.etcd_members import MEMBER_TAG, members_of
from .._model.traces import Traces, traces_of
from .._node.boot_script import meaning
from .._plan.observe import Observation
from .._plan.resource import Found
from .account import Account
from .outdated import NO_TEMPLATE

_MACHINES = ("launch-template", "autoscaling-group", "instance")
TRACED_KINDS = (*_MACHINES, "volume")
_CONTROL_PLANE_TAGS = {"k8s.io/role/control-plane", "k8s.io/role/master"}


def aws_traces(account: Account, seen: Observation) -> Traces:
    owned = {kind: [each for each in seen.found(kind) if each.owned] for kind in _MACHINES if kind in seen.kinds}
    templates = owned["launch-template"]
    scripts = [template.fields["userData"] for template in templates if template.fields["userData"]]
    volumes = (volume.name for volume in seen.found("volume") if _is_of_etcd(account, volume))
    return traces_of(any(owned.values()), volumes, scripts or _control_plane_script(account, templates))


def _is_of_etcd(account: Account, volume: Found) -> bool:
    is_named = any(member.has_volume_named(volume.name) for member in members_of(account.cluster))
    return is_named or any(key.startswith(MEMBER_TAG) for key in volume.fields["tags"])


def _control_plane_script(account: Account, templates: Sequence[Found]) -> list[Json]:
    """A teardown lists templates without their content. One of the control plane's names the store."""
    template = next((each for each in templates if _CONTROL_PLANE_TAGS & each.fields["tags"].keys()), None)
    if template is None:
        return []
    reply = account.api("ec2").optional(
        "describe_launch_template_versions", NO_TEMPLATE, LaunchTemplateId=template.outputs["id"], Versions=["$Latest"]
    )
    versions = reply["LaunchTemplateVersions"] if reply else []
    return [meaning(base64.b64decode(version["LaunchTemplateData"].get("UserData", ""))) for version in versions]
