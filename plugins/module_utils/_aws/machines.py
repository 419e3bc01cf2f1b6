"""Images and instance types, as EC2 knows them. Each is asked for once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from functools import partial

from .._common.concurrency import Memo, background
from .._common.data import Json, dig
from .._common.errors import CloudError
from .._model.aws_instances import image_owner_and_name
from .._spec.cluster import Cluster, Group
from .account import Account
from .model.facts import Image, InstanceType
from .resources.tagged import batches
from .tags import filter_by

_NO_IMAGE = ("InvalidAMIID.NotFound", "InvalidAMIID.Malformed", "InvalidAMIID.Unavailable", "InvalidUserID.Malformed")
# In order of preference, by whether the group is a bastion and whether its image is for ARM.
_DEFAULT_TYPES = {
    (False, False): ("t3.medium", "c5.large", "c4.large"),
    (False, True): ("t4g.medium",),
    (True, False): ("t3.micro", "t2.micro"),
    (True, True): ("t4g.micro",),
}
_TYPES_PER_CALL = 100


def _architecture(name: str) -> str:
    return "amd64" if name == "x86_64" else name


class Machines:
    def __init__(self, account: Account) -> None:
        self._account = account
        self.image: Memo[str, Image | None] = Memo(self._find_image)
        self._type_batches: dict[str, Future[dict[str, InstanceType]]] = {}
        self._offered: Memo[tuple[str, ...], set[tuple[str, str]]] = Memo(self._find_offerings)

    def prefetch(self, images: Iterable[str], types: Iterable[str]) -> None:
        for image in images:
            self.image.start(image)
        for batch in batches(sorted(set(types).difference(self._type_batches)), _TYPES_PER_CALL):
            self._type_batches |= dict.fromkeys(batch, background(partial(self._find_types, batch)))

    def instance_type(self, name: str) -> InstanceType | None:
        if name not in self._type_batches:
            self.prefetch((), [name])
        return self._type_batches[name].result().get(name)

    def default_type(self, cluster: Cluster, group: Group) -> str | None:
        image = self.image(group.spec["image"]) if group.get("image") else None
        candidates = _DEFAULT_TYPES[group.is_bastion, image is not None and image.architecture == "arm64"]
        offered, zones = self._offered(candidates), cluster.zones_of(group)
        return next((name for name in candidates if all((name, zone) in offered for zone in zones)), None)

    def _find_offerings(self, names: tuple[str, ...]) -> set[tuple[str, str]]:
        offerings = self._account.api("ec2").items(
            "describe_instance_type_offerings",
            "InstanceTypeOfferings",
            LocationType="availability-zone",
            Filters=[filter_by("instance-type", *names)],
        )
        return {(offering["InstanceType"], offering["Location"]) for offering in offerings}

    def _find_types(self, names: Sequence[str]) -> dict[str, InstanceType]:
        describe = partial(self._account.api("ec2").items, "describe_instance_types", "InstanceTypes")
        try:
            found = describe(InstanceTypes=list(names))
        except CloudError as error:
            if not error.code.startswith("InvalidInstanceType"):
                raise
            # One unknown name fails the whole call. A filter is slower, but leaves it out.
            found = describe(Filters=[filter_by("instance-type", *names)])
        return {item["InstanceType"]: _instance_type(item) for item in found}

    def _find_image(self, name: str) -> Image | None:
        """By ID, by `ssm:parameter`, by `owner/name`, or by the name of one of the account's own."""
        if name.startswith("ssm:"):
            reply = self._account.api("ssm").optional("get_parameter", ["ParameterNotFound"], Name=name[4:])
            return self._newest(ImageIds=[reply["Parameter"]["Value"]]) if reply else None
        if name.startswith("ami-"):
            return self._newest(ImageIds=[name])
        owner, pattern = image_owner_and_name(name)
        query: Json = {"Owners": [owner], "Filters": [filter_by("name", pattern)]}
        # Public images drop out of searches after two years, but still boot.
        return self._newest(**query) or self._newest(**query, IncludeDeprecated=True)

    def _newest(self, **query: object) -> Image | None:
        try:
            images = self._account.api("ec2").items("describe_images", "Images", **query)
        except CloudError as error:
            if error.code not in _NO_IMAGE:
                raise
            return None
        image = max(images, key=lambda image: image.get("CreationDate", ""), default=None)
        return Image(image["ImageId"], image["RootDeviceName"], _architecture(image["Architecture"])) if image else None


def _instance_type(item: Json) -> InstanceType:
    return InstanceType(
        architectures=tuple(map(_architecture, item["ProcessorInfo"]["SupportedArchitectures"])),
        gpu="GpuInfo" in item,
        local_disks=sum(disk["Count"] for disk in dig(item, "InstanceStorageInfo.Disks", ())),
    )
