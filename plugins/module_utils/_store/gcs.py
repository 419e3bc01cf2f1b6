"""State stores on Google Cloud Storage. A file's version is its generation."""

from __future__ import annotations

import base64
import hashlib
import json
import uuid
from collections.abc import Sequence
from datetime import datetime
from urllib.parse import quote

from .._common.concurrency import Memo, parallel
from .._common.data import Json, dig
from .._common.errors import CloudError, KopsError
from .._common.retries import unless_missing
from .._sessions.google import GoogleSession
from .store import ABSENT, Blob, Conflict, Entry, Event, OldVersion, Store, bucket_and_key

_HOST = "https://storage.googleapis.com"
_EVERYONE = "allUsers"
_PUBLIC_ROLES = ("roles/storage.objectViewer", "roles/storage.legacyObjectReader")


def bucket_address(bucket: str) -> str:
    return f"{_HOST}/storage/v1/b/{quote(bucket, safe='')}"


def _object_address(url: str) -> str:
    bucket, key = bucket_and_key(url)
    return f"{bucket_address(bucket)}/o/{quote(key, safe='')}"


def _time(text: str) -> datetime:
    return datetime.fromisoformat(f"{text[:19]}+00:00")


def _multipart(metadata: Json, data: bytes) -> Json:
    boundary = uuid.uuid4().hex
    parts = (("application/json", json.dumps(metadata).encode()), ("application/octet-stream", data))
    body = b"".join(f"--{boundary}\r\nContent-Type: {kind}\r\n\r\n".encode() + part + b"\r\n" for kind, part in parts)
    headers = {"Content-Type": f"multipart/related; boundary={boundary}"}
    return {"data": body + f"--{boundary}--\r\n".encode(), "headers": headers}


class GcsStore(Store):
    def __init__(self, session: GoogleSession) -> None:
        self._session = session
        self._settings: Memo[str, Json] = Memo(
            lambda bucket: session.call("GET", bucket_address(bucket), projection="full")
        )
        self._is_public = Memo(self._has_public_policy)
        self._default_account = Memo(self._read_default_account)

    def _listing(self, folder: str, listing: str, **query: str) -> list[Json]:
        bucket, key = bucket_and_key(folder + "/")
        try:
            return self._session.items(f"{bucket_address(bucket)}/o", listing, prefix=key or None, **query)
        except CloudError as error:
            remedy = " Create the bucket, for example with the state_store role." if error.status == 404 else ""
            raise CloudError(f"Failed to list {folder}: {error}{remedy}", error.code, error.status) from error

    def files(self, folder: str) -> dict[str, Entry]:
        def entry(item: Json) -> Entry:
            updated = item.get("updated", "1970-01-01T00:00:00Z")
            size, md5 = int(item.get("size", 0)), base64.b64decode(item.get("md5Hash", "")).hex()
            return Entry(item["generation"], _time(updated), size, md5)

        items = self._listing(folder, "items", fields="nextPageToken,items(name,generation,updated,size,md5Hash)")
        return {f"gs://{bucket_and_key(folder)[0]}/{item['name']}": entry(item) for item in items}

    def folders(self, folder: str) -> list[str]:
        return [str(prefix).split("/")[-2] for prefix in self._listing(folder, "prefixes", delimiter="/")]

    def read(self, url: str) -> Blob | None:
        reply = unless_missing(lambda: self._session.request("GET", _object_address(url), {"alt": "media"}))
        return None if reply is None else Blob(reply.content, reply.headers["x-goog-generation"])

    def _put(self, url: str, data: bytes, expect: str | None, public: bool) -> str:
        bucket, key = bucket_and_key(url)
        checksum = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        metadata = {"name": key, "md5Hash": checksum, **self._access(bucket, public)}
        query = {"uploadType": "multipart", "ifGenerationMatch": 0 if expect == ABSENT else expect}
        address = bucket_address(bucket).replace(_HOST, f"{_HOST}/upload") + "/o"
        try:
            return str(self._session.request("POST", address, query, **_multipart(metadata, data)).json()["generation"])
        except CloudError as error:
            if error.status == 412 and error.code == "conditionNotMet":
                raise Conflict(url) from error
            raise

    def upload_settings(self, url: str, public: bool) -> Json:
        return self._access(bucket_and_key(url)[0], public)

    def _access(self, bucket: str, public: bool) -> Json:
        """Where objects have access lists, kOps lets the default service account of a GCE cluster's project read."""
        project = self._session.cluster_project
        if public and self._is_public(bucket):
            return {}
        inherited = self._default_acl(bucket) if public or project else None
        if inherited is None:
            if public:
                raise KopsError(f"gs://{bucket} must be public; grant {_PUBLIC_ROLES[0]} on it to {_EVERYONE}.")
            return {}
        reader = _EVERYONE if public else f"user-{self._default_account(project or '')}"
        roles = {reader: "READER"} | {entry["entity"]: entry["role"] for entry in inherited}
        return {"acl": [{"entity": entity, "role": role} for entity, role in roles.items()]}

    def delete(self, urls: Sequence[str]) -> None:
        parallel(lambda url: self._session.optional("DELETE", _object_address(url)), urls)

    def keeps_versions(self, url: str) -> bool:
        try:
            return bool(dig(self._settings(bucket_and_key(url)[0]), "versioning.enabled"))
        except CloudError as error:
            if error.status != 403:
                raise
            return True

    def _versions(self, prefix: str) -> list[Json]:
        bucket, key = bucket_and_key(prefix)
        fields = "nextPageToken,items(name,generation,timeCreated,timeDeleted)"
        return self._session.items(f"{bucket_address(bucket)}/o", prefix=key, versions="true", fields=fields)

    def past(self, prefix: str) -> list[Event]:
        """Generations need not rise, so the time at which each one ended gives the order."""
        bucket, items = bucket_and_key(prefix)[0], self._versions(prefix)
        seen = {item["name"] for item in items if "timeDeleted" not in item}
        ended = (item for item in items if "timeDeleted" in item)
        events = []
        for item in sorted(ended, key=lambda item: (item["timeDeleted"], int(item["generation"])), reverse=True):
            url = f"gs://{bucket}/{item['name']}"
            if item["name"] not in seen:
                seen.add(item["name"])
                events.append(Event(url, None, _time(item["timeDeleted"])))
            events.append(Event(url, item["generation"], _time(item["timeCreated"])))
        return events

    def read_past(self, event: Event) -> bytes:
        return self._session.request(
            "GET", _object_address(event.url), {"alt": "media", "generation": event.id}
        ).content

    def old_versions(self, prefix: str) -> list[OldVersion]:
        bucket, items = bucket_and_key(prefix)[0], self._versions(prefix)
        present = {item["name"] for item in items if "timeDeleted" not in item}
        return [
            OldVersion(f"gs://{bucket}/{item['name']}", item["generation"], item["name"] not in present)
            for item in items
            if "timeDeleted" in item
        ]

    def erase(self, versions: Sequence[OldVersion]) -> None:
        parallel(lambda each: self._session.optional("DELETE", _object_address(each.url), generation=each.id), versions)

    def lacks_public_access(self, url: str) -> bool:
        bucket = bucket_and_key(url)[0]
        if self._is_public(bucket):
            return False
        acl = self._session.call("GET", _object_address(url), projection="full").get("acl", ())
        return not any(entry["entity"] == _EVERYONE for entry in acl)

    def _default_acl(self, bucket: str) -> list[Json] | None:
        """None if IAM alone decides who may read."""
        settings = self._settings(bucket)
        uniform = dig(settings, "iamConfiguration.uniformBucketLevelAccess.enabled")
        return None if uniform else list(settings.get("defaultObjectAcl", ()))

    def _read_default_account(self, project: str) -> str:
        address = f"https://compute.googleapis.com/compute/v1/projects/{quote(project, safe=':')}"
        return str(self._session.call("GET", address)["defaultServiceAccount"])

    def _has_public_policy(self, bucket: str) -> bool:
        policy = self._session.call("GET", f"{bucket_address(bucket)}/iam", optionsRequestedPolicyVersion=3)
        return any(
            entry["role"] in _PUBLIC_ROLES and _EVERYONE in entry["members"] for entry in policy.get("bindings", ())
        )
