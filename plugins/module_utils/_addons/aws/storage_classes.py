"""Storage classes for EBS volumes."""

from __future__ import annotations

from typing import Any

from ..._common.data import Json
from ..addon import Addon
from ..builders.cloud_controller import WRITE_EVENTS
from ..builders.csi import ON_DEMAND, default_class
from ..builders.objects import storage_class
from ..builders.rbac import cluster_access, rule


def storage_classes() -> Addon:
    def ebs_class(name: str, is_default: bool, provisioner: str, parameters: Json, **rest: Any) -> Json:
        return storage_class(name, provisioner, annotations=default_class(is_default), parameters=parameters, **rest)

    in_tree, gp2 = "kubernetes.io/aws-ebs", {"type": "gp2"}
    objects = [
        storage_class("default", in_tree, parameters=gp2),
        ebs_class("gp2", False, in_tree, gp2),
        ebs_class("kops-ssd-1-17", False, in_tree, {**gp2, "encrypted": "true"}, **ON_DEMAND),
        ebs_class("kops-csi-1-21", True, "ebs.csi.aws.com", {"type": "gp3", "encrypted": "true"}, **ON_DEMAND),
        *cluster_access(
            "system:aws-cloud-provider", "aws-cloud-provider", [rule("nodes", "get list patch"), WRITE_EVENTS]
        ),
    ]
    return Addon("storage-aws.addons.k8s.io", "v1.15.0", objects)
