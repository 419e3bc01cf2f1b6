"""Creating the bucket that a state store lives in, and protecting it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from .._common.concurrency import parallel
from .._common.data import Json, dig
from .._common.errors import CloudError, Problem, Refused
from .._common.retries import unless_missing
from .._sessions.aws import AwsSession
from .._sessions.google import GoogleSession
from .._sessions.openstack import OpenStackSession
from .gcs import bucket_address
from .s3 import encrypts_by_default

PRIVATE, VERSIONED, ENCRYPTED = "private", "versioned", "encrypted"

_S3_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


class Bucket(ABC):
    # Those that this kind of store lets a client turn on.
    protections: Sequence[str] = (PRIVATE, VERSIONED, ENCRYPTED)

    @abstractmethod
    def holds_files(self, prefix: str) -> bool | None:
        """None if there is no such bucket."""

    @abstractmethod
    def create(self) -> None:
        """One that the same owner has just created is no error."""

    @abstractmethod
    def missing_protections(self) -> list[str]: ...

    @abstractmethod
    def protect(self, protection: str) -> None: ...


class S3Bucket(Bucket):
    def __init__(self, session: AwsSession, name: str, location: str | None) -> None:
        self._name, self._api = name, session.api("s3", location)
        if session.options.s3_endpoint:  # other makers' stores have settings of their own for the rest
            self.protections = (VERSIONED,)

    def holds_files(self, prefix: str) -> bool | None:
        reply = self._api.optional("list_objects_v2", ["NoSuchBucket"], Bucket=self._name, Prefix=prefix, MaxKeys=1)
        return None if reply is None else bool(reply.get("Contents"))

    def create(self) -> None:
        region = self._api.client.meta.region_name
        # S3 refuses to be told its first region.
        place = None if region == "us-east-1" else {"LocationConstraint": region}
        self._api.optional(
            "create_bucket",
            ["BucketAlreadyOwnedByYou"],
            retry_on=["OperationAborted"],
            Bucket=self._name,
            CreateBucketConfiguration=place,
        )

    def missing_protections(self) -> list[str]:
        return [
            name for name, has in zip(self.protections, parallel(self._has, self.protections), strict=True) if not has
        ]

    def _has(self, protection: str) -> bool:
        if protection == VERSIONED:
            return self._read("get_bucket_versioning").get("Status") == "Enabled"
        if protection == PRIVATE:
            reply = self._read("get_public_access_block", "NoSuchPublicAccessBlockConfiguration")
            return all(dig(reply, f"PublicAccessBlockConfiguration.{block}") for block in _S3_BLOCKS)
        unset = "ServerSideEncryptionConfigurationNotFoundError"
        return encrypts_by_default(self._read("get_bucket_encryption", unset))

    def _read(self, operation: str, *unset: str) -> Json:
        return self._api.optional(operation, unset, retry_on=["NoSuchBucket"], Bucket=self._name) or {}

    def protect(self, protection: str) -> None:
        encryption = {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}
        calls: dict[str, tuple[str, Json]] = {
            PRIVATE: ("put_public_access_block", {"PublicAccessBlockConfiguration": dict.fromkeys(_S3_BLOCKS, True)}),
            VERSIONED: ("put_bucket_versioning", {"VersioningConfiguration": {"Status": "Enabled"}}),
            ENCRYPTED: ("put_bucket_encryption", {"ServerSideEncryptionConfiguration": encryption}),
        }
        operation, setting = calls[protection]
        self._api.call(operation, ["NoSuchBucket", "OperationAborted"], Bucket=self._name, **setting)


class GcsBucket(Bucket):
    # Cloud Storage encrypts everything.
    protections = (PRIVATE, VERSIONED)

    def __init__(self, session: GoogleSession, name: str, location: str | None, project: str | None) -> None:
        self._session, self._name, self._location, self._project = session, name, location, project
        self._address = bucket_address(name)

    def holds_files(self, prefix: str) -> bool | None:
        page = self._session.optional("GET", f"{self._address}/o", prefix=prefix or None, maxResults=1)
        if page is None and not self._project:
            raise Refused([Problem("project", f"is missing, and gs://{self._name} does not exist; give its project")])
        return None if page is None else bool(page.get("items") or page.get("nextPageToken"))

    def create(self) -> None:
        access = {"uniformBucketLevelAccess": {"enabled": True}}
        bucket = {"name": self._name, "location": self._location or "US", "iamConfiguration": access}
        try:
            self._session.call("POST", self._address.rpartition("/")[0], bucket, project=self._project)
        except CloudError as error:
            if error.status != 409:  # if it is somebody else's, the next call is refused
                raise

    def missing_protections(self) -> list[str]:
        bucket = self._session.call("GET", self._address)
        private = dig(bucket, "iamConfiguration.publicAccessPrevention") == "enforced"
        return [PRIVATE] * (not private) + [VERSIONED] * (not dig(bucket, "versioning.enabled"))

    def protect(self, protection: str) -> None:
        settings: dict[str, Json] = {
            PRIVATE: {"iamConfiguration": {"publicAccessPrevention": "enforced"}},
            VERSIONED: {"versioning": {"enabled": True}},
        }
        self._session.call("PATCH", self._address, settings[protection])


class SwiftContainer(Bucket):
    # Encryption is the operator's setting. Versions would keep every renewal of a lease, and kOps cannot delete them.
    protections = (PRIVATE,)

    def __init__(self, session: OpenStackSession, name: str) -> None:
        self._session, self._name = session, name

    def holds_files(self, prefix: str) -> bool | None:
        query = {"prefix": prefix, "limit": 1, "format": "json"}
        reply = unless_missing(lambda: self._session.request("GET", "object-store", self._name, query))
        return None if reply is None else bool(reply.content and reply.json())

    def create(self) -> None:
        self._session.request("PUT", "object-store", self._name)

    def _readers(self) -> list[str]:
        headers = self._session.request("HEAD", "object-store", self._name).headers
        return [entry.strip() for entry in headers.get("X-Container-Read", "").split(",")]

    def missing_protections(self) -> list[str]:
        return [PRIVATE] * any(map(_is_anonymous, self._readers()))

    def protect(self, protection: str) -> None:
        named = ",".join(entry for entry in self._readers() if not _is_anonymous(entry))
        self._session.request("PUT", "object-store", self._name, headers={"X-Container-Read": named})


def _is_anonymous(entry: str) -> bool:
    """Whether it is a referrer's, or lets every user of the cloud read."""
    return entry.startswith(".r") or entry == "*:*"
