"""State stores on S3 and on stores that speak its API."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from .._common.concurrency import Memo, parallel
from .._common.data import Json, dig
from .._common.errors import CloudError
from .._sessions.aws import Api, AwsSession
from .store import ABSENT, Blob, Conflict, Entry, Event, OldVersion, Store, bucket_and_key

_MOST_PER_DELETE = 1000
_EVERYONE = "http://acs.amazonaws.com/groups/global/AllUsers"


def encrypts_by_default(encryption: Json | None) -> bool:
    rules = dig(encryption, "ServerSideEncryptionConfiguration.Rules", ())
    return any("ApplyServerSideEncryptionByDefault" in rule for rule in rules)


class S3Store(Store):
    def __init__(self, session: AwsSession) -> None:
        self._session = session
        self._encrypts_by_default = Memo(self._has_default_encryption)
        self._is_public = Memo(self._has_public_policy)
        self._is_versioned = Memo(self._has_versioning)
        self._regions = Memo(self._read_region)
        self._wants_bare_etags = False

    @property
    def _api(self) -> Api:
        """botocore finds a bucket's own region by itself."""
        return self._session.api("s3")

    def _listing(self, folder: str, listing: str, **params: str) -> list[Json]:
        bucket, key = bucket_and_key(folder + "/")
        try:
            return self._api.items("list_objects_v2", listing, Bucket=bucket, Prefix=key, **params)
        except CloudError as error:
            remedy = " Create it, for example with the state_store role." if error.code == "NoSuchBucket" else ""
            raise CloudError(f"Failed to list {folder}: {error}.{remedy}", error.code, error.status) from error

    def files(self, folder: str) -> dict[str, Entry]:
        bucket = bucket_and_key(folder)[0]
        return {
            f"s3://{bucket}/{item['Key']}": Entry(
                item["ETag"], item["LastModified"], item["Size"], item["ETag"].strip('"')
            )
            for item in self._listing(folder, "Contents")
        }

    def folders(self, folder: str) -> list[str]:
        return [item["Prefix"].split("/")[-2] for item in self._listing(folder, "CommonPrefixes", Delimiter="/")]

    def read(self, url: str) -> Blob | None:
        try:
            return Blob(*self._api.download(*bucket_and_key(url)))
        except CloudError as error:
            if error.code == "NoSuchKey":
                return None
            raise CloudError(f"Failed to read {url}: {error}", error.code, error.status) from error

    def _put(self, url: str, data: bytes, expect: str | None, public: bool) -> str:
        bucket, key = bucket_and_key(url)
        try:
            reply = self._put_if(
                expect,
                Bucket=bucket,
                Key=key,
                Body=data,
                **self._protection(bucket, public),
            )
        except CloudError as error:
            if error.code in ("PreconditionFailed", "NoSuchKey"):
                raise Conflict(url) from error
            if error.code == "AccessControlListNotSupported" and public and not self._is_public(bucket):
                raise CloudError(
                    f"Failed to write {url}: it must be public, but the bucket is not and takes no ACLs. Give it a "
                    "policy that lets everybody read, or set its object ownership to BucketOwnerPreferred."
                ) from error
            if error.code == "NotImplemented":
                raise CloudError(
                    f"Failed to write {url}: {error}. The store must offer server-side encryption, as kOps and its "
                    "nodes need, and conditional writes; on MinIO, configure a KMS key."
                ) from error
            raise
        return str(reply["ETag"])

    def _protection(self, bucket: str, public: bool) -> Json:
        needs_acl = public and not self._is_public(bucket)
        return {
            "ACL": "public-read" if needs_acl else os.environ.get("KOPS_STATE_S3_ACL", "").strip() or None,
            "ServerSideEncryption": None if self._encrypts_by_default(bucket) else "AES256",
        }

    def upload_settings(self, url: str, public: bool) -> Json:
        bucket = bucket_and_key(url)[0]
        region = self._regions.start(bucket)
        return self._protection(bucket, public) | {"region": region.result()}

    def _read_region(self, bucket: str) -> str:
        """GetBucketLocation gives no name for us-east-1, and an old one for eu-west-1."""
        location = self._api.call("get_bucket_location", Bucket=bucket).get("LocationConstraint") or "us-east-1"
        return "eu-west-1" if location == "EU" else str(location)

    def _put_if(self, expect: str | None, **params: Any) -> Json:
        """Ceph RGW and Spaces answer 412 to an ETag in the quotes that RFC 7232 asks for, and take it without."""
        put = partial(self._api.call, "put_object", ("ConditionalRequestConflict",), **params)
        if not expect:
            return put(IfNoneMatch="*" if expect == ABSENT else None)
        if not self._wants_bare_etags:
            try:
                return put(IfMatch=expect)
            except CloudError as error:
                if error.code != "PreconditionFailed":
                    raise
        reply = put(IfMatch=expect.strip('"'))
        self._wants_bare_etags = True
        return reply

    def delete(self, urls: Sequence[str]) -> None:
        self._delete((url, {}) for url in urls)

    def keeps_versions(self, url: str) -> bool:
        return self._is_versioned(bucket_and_key(url)[0])

    def _has_versioning(self, bucket: str) -> bool:
        reply = self._api.optional("get_bucket_versioning", ("AccessDenied", "NotImplemented"), Bucket=bucket)
        return reply is None or "Status" in reply

    def _versions(self, prefix: str) -> tuple[list[Json], list[Json]]:
        """The contents and the markers of deletion. S3 lists those of one file newest first."""
        bucket, key = bucket_and_key(prefix)
        try:
            pages = self._api.pages("list_object_versions", Bucket=bucket, Prefix=key)
        except CloudError as error:
            if error.code == "NotImplemented":
                return [], []
            raise
        contents = [item for page in pages for item in page.get("Versions", ())]
        return contents, [item for page in pages for item in page.get("DeleteMarkers", ())]

    def past(self, prefix: str) -> list[Event]:
        bucket, (contents, markers) = bucket_and_key(prefix)[0], self._versions(prefix)
        deleted = [(item, None) for item in markers if item["IsLatest"]]
        written = [(item, item["VersionId"]) for item in contents if not item["IsLatest"]]
        return [
            Event(f"s3://{bucket}/{item['Key']}", ident, item["LastModified"]) for item, ident in (*deleted, *written)
        ]

    def read_past(self, event: Event) -> bytes:
        return self._api.download(*bucket_and_key(event.url), VersionId=str(event.id))[0]

    def old_versions(self, prefix: str) -> list[OldVersion]:
        bucket, (contents, markers) = bucket_and_key(prefix)[0], self._versions(prefix)
        present = {item["Key"] for item in contents if item["IsLatest"]}
        return [
            OldVersion(f"s3://{bucket}/{item['Key']}", item["VersionId"], item["Key"] not in present, item["IsLatest"])
            for item in (*(item for item in contents if not item["IsLatest"]), *markers)
        ]

    def erase(self, versions: Sequence[OldVersion]) -> None:
        # The markers go last, so that no file comes back if the run is interrupted.
        for markers in (False, True):
            self._delete((each.url, {"VersionId": each.id}) for each in versions if each.hides_file == markers)

    def _delete(self, targets: Iterable[tuple[str, Json]]) -> None:
        keys: dict[str, list[Json]] = {}
        for url, version in targets:
            bucket, key = bucket_and_key(url)
            keys.setdefault(bucket, []).append({"Key": key, **version})
        for bucket, objects in keys.items():
            starts = range(0, len(objects), _MOST_PER_DELETE)
            parallel(self._delete_batch, [(bucket, objects[start : start + _MOST_PER_DELETE]) for start in starts])

    def _delete_batch(self, batch: tuple[str, list[Json]]) -> None:
        bucket, objects = batch
        reply = self._api.call("delete_objects", Bucket=bucket, Delete={"Objects": objects, "Quiet": True})
        for error in reply.get("Errors", ()):  # they come with status 200
            raise CloudError(f"s3://{bucket}/{error['Key']}: {error['Code']}: {error.get('Message')}", error["Code"])

    def lacks_public_access(self, url: str) -> bool:
        bucket, key = bucket_and_key(url)
        if self._is_public(bucket):
            return False
        grants = self._api.call("get_object_acl", Bucket=bucket, Key=key)["Grants"]
        return not any(dig(grant, "Grantee.URI") == _EVERYONE for grant in grants)

    def _has_default_encryption(self, bucket: str) -> bool:
        """A bucket's own setting may be a KMS key, which asking for AES256 would bypass."""
        unknown = ("ServerSideEncryptionConfigurationNotFoundError", "AccessDenied", "NotImplemented")
        return encrypts_by_default(self._api.optional("get_bucket_encryption", unknown, Bucket=bucket))

    def _has_public_policy(self, bucket: str) -> bool:
        reply = self._api.optional("get_bucket_policy_status", ("NoSuchBucketPolicy",), Bucket=bucket)
        return bool(dig(reply, "PolicyStatus.IsPublic"))
