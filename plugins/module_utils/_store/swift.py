"""State stores on OpenStack Swift. A file's version is its ETag.

Swift can only write a file on the condition that it does not exist. To replace one, a writer therefore first creates
a claim on the version that it read. Only one can, and that one checks the version, writes, and drops the claim.
"""

from __future__ import annotations

import hashlib
import itertools
import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from .._common.concurrency import Memo, TimedOut, background, parallel, wait_until
from .._common.data import Json
from .._common.errors import CloudError, KopsError
from .._common.retries import unless_missing
from .._sessions.openstack import OpenStackSession
from .store import ABSENT, Blob, Conflict, Entry, Event, Store, bucket_and_key
from .swift_versions import archive_of, archived_events, archived_name, listed_events

# Beside the clusters' folders, where kOps does not mind them.
_CLAIMS = ".kopsible-claims"
# After this many seconds a claim counts as a dead writer's, and the next one in line is tried.
CLAIM_PATIENCE = 15.0
_CLAIM_LIFETIME = 600
# The lease, which a run writes last of all.
LAST_WRITTEN = "manifests/ansible/lease.json"
_LISTING_PATIENCE = 120
# Asks every replica, and not just the first that answers.
_NEWEST = {"X-Newest": "true"}


def _version(reply: Any) -> str:
    return str(reply.headers["ETag"]).strip('"')


class SwiftStore(Store):
    def __init__(self, session: OpenStackSession) -> None:
        self._session = session
        self._settings: Memo[str, Json] = Memo(lambda container: self._request("HEAD", container).headers)

    def _request(self, method: str, url: str, query: Json | None = None, **content: Any) -> Any:
        return self._session.request(method, "object-store", quote(url.removeprefix("swift://")), query, **content)

    def _listing(self, folder: str, **query: str) -> Iterator[Json]:
        container, key = bucket_and_key(folder + "/")
        query = {"format": "json", "prefix": key, **query}
        while True:
            try:
                reply = self._request("GET", container, query, headers=_NEWEST)
            except CloudError as error:
                remedy = " Create the container, for example with the state_store role." * (error.status == 404)
                raise CloudError(f"Failed to list {folder}: {error}{remedy}", error.code, error.status) from error
            if reply.status_code == 204 or not (page := reply.json()):
                return
            yield from page
            query["marker"] = page[-1].get("name") or page[-1]["subdir"]
            if "versions" in query:
                query["version_marker"] = page[-1]["version_id"]

    def files(self, folder: str) -> dict[str, Entry]:
        """Listings lag behind writes. One that shows the lease as it is now also shows what its holder wrote before."""
        lease = f"{folder}/{LAST_WRITTEN}"

        def caught_up() -> list[dict[str, Entry]]:
            version = background(lambda: self._current_version(lease))
            entries = self._entries(folder)
            return [entries] * ((entries[lease].version if lease in entries else ABSENT) == version.result())

        return wait_until(caught_up, f"Swift's listing of {folder} to catch up", _LISTING_PATIENCE, longest_pause=2)[0]

    def _entries(self, folder: str) -> dict[str, Entry]:
        def entry(item: Json) -> Entry:
            modified = datetime.fromisoformat(f"{item['last_modified'][:19]}+00:00")
            return Entry(item["hash"], modified, item["bytes"], item["hash"])

        return {f"swift://{bucket_and_key(folder)[0]}/{item['name']}": entry(item) for item in self._listing(folder)}

    def folders(self, folder: str) -> list[str]:
        names = (item["subdir"].split("/")[-2] for item in self._listing(folder, delimiter="/") if "subdir" in item)
        return [name for name in names if name != _CLAIMS]

    def read(self, url: str) -> Blob | None:
        reply = unless_missing(lambda: self._request("GET", url, headers=_NEWEST))
        return None if reply is None else Blob(reply.content, _version(reply))

    def keeps_past(self, url: str) -> bool:
        """A container whose versioning is turned off again still has its versions, and still says so."""
        settings = self._settings(bucket_and_key(url)[0])
        return "X-Versions-Enabled" in settings or archive_of(settings) is not None

    def past(self, prefix: str) -> list[Event]:
        container, key = bucket_and_key(prefix)
        if archive := archive_of(self._settings(container)):
            events = archived_events(container, key, self._listing(f"swift://{archive}"))
        elif self.keeps_past(prefix):
            events = listed_events(container, self._listing(f"swift://{container}", prefix=key, versions=""))
        else:
            return []
        return sorted(events, key=lambda event: event.time, reverse=True)

    def read_past(self, event: Event) -> bytes:
        container, key = bucket_and_key(event.url)
        if archive := archive_of(self._settings(container)):
            return bytes(self._request("GET", f"{archive}/{archived_name(key, str(event.id))}").content)
        return bytes(self._request("GET", event.url, {"version-id": event.id}).content)

    def _put(self, url: str, data: bytes, expect: str | None, public: bool) -> str:
        if public:
            raise KopsError(f"{url} cannot be made public on Swift; use an s3:// or gs:// store for it.")
        if expect in (None, ABSENT):
            return self._upload(url, data, {"If-None-Match": "*"} if expect == ABSENT else {})
        claims = self._claim(url, str(expect))
        try:
            self._check(url, str(expect))
            return self._upload(url, data, {})
        finally:
            self.delete(claims)

    def _upload(self, url: str, data: bytes, headers: dict[str, str]) -> str:
        checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
        try:
            reply = self._request("PUT", url, data=data, headers={"ETag": checksum, **headers})
        except CloudError as error:
            if error.status == 412:
                raise Conflict(url) from error
            raise
        if reply.status_code == 202:  # Swift holds a newer write, and has dropped this one
            raise Conflict(url)
        return _version(reply)

    def _current_version(self, url: str) -> str:
        reply = unless_missing(lambda: self._request("HEAD", url, headers=_NEWEST))
        return ABSENT if reply is None else _version(reply)

    def _check(self, url: str, version: str) -> None:
        if self._current_version(url) != version:
            raise Conflict(url)

    def _claim(self, url: str, version: str) -> list[str]:
        """Returns this writer's claim, after those of the dead writers before it. Nobody removes a rival's early."""
        stem = f"swift://{bucket_and_key(url)[0]}/{_CLAIMS}/{hashlib.sha256(f'{url} {version}'.encode()).hexdigest()}"
        token = uuid.uuid4().bytes
        claims: list[str] = []

        def take() -> bool:
            try:
                self._upload(claims[-1], token, {"If-None-Match": "*", "X-Delete-After": str(_CLAIM_LIFETIME)})
            except Conflict:
                self._check(url, version)
                holder = self.read(claims[-1])
                return holder is not None and holder.data == token  # the reply was lost
            return True

        for place in itertools.count():
            claims.append(f"{stem}-{place}")
            try:
                wait_until(take, f"another writer of {url}", CLAIM_PATIENCE, longest_pause=2)
                break
            except TimedOut:
                continue
        return claims

    def delete(self, urls: Sequence[str]) -> None:
        parallel(lambda url: unless_missing(lambda: self._request("DELETE", url)), urls)
