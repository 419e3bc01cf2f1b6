"""Any machine image that is asked for exists, so that real manifests work."""

from __future__ import annotations

import hashlib
import re
from typing import Any

from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami, AmiBackend
from moto.ssm.models import Parameter, SimpleSystemManagerBackend

from .patching import around

_AMAZON = "137112412989"


def _invent(ec2: Any, owner: str, name: str, image_id: str = "") -> str:
    image_id = image_id or "ami-" + hashlib.sha256(f"{owner}/{name}".encode()).hexdigest()[:17]
    if image_id not in ec2.amis and image_id not in ec2.deleted_amis:
        owner_id = ec2.account_id if owner == "self" else owner if owner.isdigit() else _AMAZON
        ec2.amis[image_id] = Ami(
            ec2,
            image_id,
            name=name,
            owner_id=owner_id,
            owner_alias=None if owner in ("self", owner_id) else owner,
            public=True,
            architecture="arm64" if re.search("arm64|aarch64", name) else "x86_64",
            virtualization_type="hvm",
            root_device_type="ebs",
            root_device_name="/dev/sda1" if re.search("ubuntu|rhel|rocky", name, re.I) else "/dev/xvda",
            region_name=f"{ec2.region_name}a",
        )
    return image_id


@around(AmiBackend)
def describe_images(self: Any, original: Any, ami_ids: Any = None, filters: Any = None, **others: Any) -> Any:
    for image_id in ami_ids or ():
        if re.fullmatch("ami-[0-9a-f]+", image_id):
            _invent(self, _AMAZON, f"image-{image_id}", image_id)
    if found := original(ami_ids, filters, **others):
        return found
    for pattern in (filters or {}).get("name", ()):
        _invent(self, (others.get("owners") or ["self"])[0], re.sub(r"[*?]", "0", pattern))
    return original(ami_ids, filters, **others)


@around(SimpleSystemManagerBackend)
def get_parameter(self: Any, original: Any, name: str) -> Any:
    """Makers publish their images' IDs under /aws/service. Other parameters must be put first, as on AWS."""
    if not name.startswith("/aws/service/"):
        return original(name)
    return Parameter(
        account_id=self.account_id,
        name=name,
        value=_invent(ec2_backends[self.account_id][self.region_name], "amazon", name.removeprefix("/aws/service/")),
        parameter_type="String",
        description=None,
        allowed_pattern=None,
        keyid=None,
        last_modified_date=0,
        version=1,
        data_type="text",
    )
