"""What a group's instances get, whether a launch template describes them or Karpenter does."""

from __future__ import annotations

from .._common.data import Json, without_none
from .._spec.cluster import Cluster, Group
from .volumes import root_volume_size

DEFAULT_VOLUME_TYPE = "gp3"

_LEAST_IOPS = {"gp3": 3000, "io1": 100, "io2": 100}
_LEAST_THROUGHPUT = {"gp3": 125}
_IMAGE_OWNERS = {
    "amazon": "137112412989",
    "amazon.com": "137112412989",
    "debian": "136693071363",
    "debian11": "136693071363",
    "flatcar": "075585003325",
    "redhat": "309956199498",
    "redhat.com": "309956199498",
    "rocky": "792107900819",
    "rockylinux": "792107900819",
    "ubuntu": "099720109477",
}


def image_owner_and_name(image: str) -> tuple[str, str]:
    """Of `owner/name`, or of the name of one of the account's own images."""
    owner, name = image.split("/", 1) if "/" in image else ("self", image)
    return _IMAGE_OWNERS.get(owner, owner), name


def performance(volume_type: str, iops: int | None, throughput: int | None) -> tuple[int | None, int | None]:
    """IOPS and throughput, raised to the least that the type offers. None where the type has no such setting."""
    least_iops, least_throughput = _LEAST_IOPS.get(volume_type), _LEAST_THROUGHPUT.get(volume_type)
    return least_iops and max(iops or 0, least_iops), least_throughput and max(throughput or 0, least_throughput)


def root_volume(group: Group) -> Json:
    """In EC2's terms."""
    volume_type = group.get("rootVolumeType") or DEFAULT_VOLUME_TYPE
    iops, throughput = performance(volume_type, group.get("rootVolumeIops"), group.get("rootVolumeThroughput"))
    # As in kOps, the key counts only if encryption is asked for in so many words.
    key = group.get("rootVolumeEncryption") and group.get("rootVolumeEncryptionKey")
    volume = {
        "VolumeSize": root_volume_size(group),
        "VolumeType": volume_type,
        "Iops": iops,
        "Throughput": throughput,
        "Encrypted": group.get("rootVolumeEncryption", True),
        "KmsKeyId": key or None,
        "DeleteOnTermination": True,
    }
    return without_none(volume)


def has_public_address(cluster: Cluster, group: Group) -> bool:
    return cluster.subnets_of(group)[0]["type"] in ("Public", "Utility") and group.get("associatePublicIp", True)
