"""The lease that lets one writer at a time change a cluster.

The holder rewrites the file every few seconds. A waiter that sees no change for `EXPIRY` seconds of its own clock
takes over, so no two clocks need to agree. Every write is conditional on the version that was read.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import tempfile
import threading
import time
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import TypeVar

from .._common.concurrency import TimedOut, background, pause, wait_until
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .._sessions.deadlines import timing_out_after
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import erase_old_versions, own_bytes, own_content
from .store import ABSENT, Blob, Conflict

L = TypeVar("L", bound="Lease")

LEASE = OWN_FILES + "lease.json"
RENEWAL = 10.0
EXPIRY = 45.0
# The holder stops writing well before anybody may take over.
_TRUSTED_FOR = EXPIRY - RENEWAL
# Several attempts to renew must fit into that time.
RENEWAL_TIMEOUT = 5.0
# In a versioned bucket, each renewal leaves an old version. They are erased after this many.
_RENEWALS_KEPT = 30
# For the last writes of a holder that has only just died to show in the cloud's lists.
SETTLING = 5.0


def _life_sign(token: str) -> Path:
    """The holder keeps this file locked, so a waiter on the same machine sees its death at once."""
    return Path(tempfile.gettempdir(), f"kopsible-lease-{uuid.UUID(token).hex}")


def _died_here(token: str) -> bool:
    try:
        with _life_sign(token).open("rb") as sign:
            fcntl.flock(sign, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _life_sign(token).unlink()
    except (OSError, ValueError):
        return False
    return True


def _record(url: str, blob: Blob | None) -> Json:
    try:
        return own_content(blob.data) if blob else {}
    except KopsError as error:
        raise KopsError(f"Failed to read {url}: {error}") from error
    except (ValueError, TypeError):
        return {"holder": "an unknown writer"}


def was_written_since_listing(folder: ClusterFolder) -> bool:
    """Whether a writer holds the lease, or has held it since the folder was listed."""
    url, listed = folder.url(LEASE), folder.entries.get(LEASE)
    blob = folder.stores.of(url).read(url)
    return (blob and blob.version) != (listed and listed.version) or bool(_record(url, blob).get("holder"))


class Lease:
    def __init__(self, folder: ClusterFolder, purpose: str, timeout: float, author: str = "") -> None:
        self._folder = folder
        self._url = folder.url(LEASE)
        self._store = folder.stores.of(self._url)
        self._timeout = timeout
        self._token = str(uuid.uuid4())
        self._holder = f"{purpose} on {socket.gethostname()} (process {os.getpid()}) {author}".rstrip()
        self._since = datetime.now(timezone.utc).isoformat(timespec="seconds")
        self._version = ABSENT
        self._renewals = 0
        self._renewed = 0.0
        self._other = "another writer"
        self._other_seen = ("", 0.0)
        self._lost = False
        self._just_died = False
        # Whether the store may name this run as the holder.
        self._named = False
        self._ending = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)
        self._cleanup = contextlib.ExitStack()
        # Whether another writer has been at work since the folder was listed.
        self.others_wrote = False
        # Set once the cluster is gone, so that the lease's file goes too.
        self.discard = False

    def __enter__(self: L) -> L:
        with contextlib.ExitStack() as cleanup:
            sign = cleanup.enter_context(_life_sign(self._token).open("xb"))
            cleanup.callback(self._drop_life_sign)
            fcntl.flock(sign, fcntl.LOCK_EX)
            try:
                wait_until(self._try_to_take, f"the lease on {self._folder.base}", self._timeout, longest_pause=2)
            except TimedOut:
                raise KopsError(
                    f"{self._folder.base} is being changed by {self._other}. Nothing was written. "
                    "Run the task again when that has finished, or raise lock_timeout."
                ) from None
            if self._just_died:
                pause(SETTLING)
            if time.monotonic() - self._renewed > RENEWAL:  # taking it was so slow that it may soon run out
                self._renew()
            self._cleanup = cleanup.pop_all()
        self._renewer.start()
        background(self._erase_old_versions)
        return self

    def _drop_life_sign(self) -> None:
        """If the lease was not released, the unlocked file tells the next run here that it need not wait."""
        if not self._named:
            _life_sign(self._token).unlink(missing_ok=True)

    def _try_to_take(self) -> bool:
        blob = self._store.read(self._url) if self.others_wrote or LEASE in self._folder.entries else None
        record, listed = _record(self._url, blob), self._folder.entries.get(LEASE)
        self._version = blob.version if blob else ABSENT
        if record.get("holder") or self._version != (listed.version if listed else ABSENT):
            self.others_wrote = True
        if record.get("holder") and not self._abandoned(record):
            return False
        try:
            self._write(self._holder)
        except Conflict:
            first_sight, self.others_wrote = not self.others_wrote, True
            return first_sight and self._try_to_take()
        return True

    def _abandoned(self, record: Json) -> bool:
        other = f"{record['holder']}, since {record.get('since')}"
        if other != self._other:
            log.info("the lease is held by %s", other)
            self._other = other
        if self._other_seen[0] != self._version:
            self._other_seen = (self._version, time.monotonic())
        self._just_died = _died_here(str(record.get("token")))
        return self._just_died or time.monotonic() - self._other_seen[1] > EXPIRY

    def _write(self, holder: str | None) -> None:
        started = time.monotonic()
        record = {"holder": holder, "since": self._since, "token": self._token, "renewals": self._renewals}
        self._renewals += 1  # with each attempt, as waiters must see the file change
        self._named = True
        try:
            self._version = self._store.write(self._url, own_bytes(record), self._version)
        except Conflict:
            blob = self._store.read(self._url)
            if not blob or _record(self._url, blob).get("token") != self._token:
                self._named = False
                raise
            # An earlier write took effect, and its reply never came.
            self._version = self._store.write(self._url, own_bytes(record), blob.version)
        self._named, self._renewed = holder is not None, started

    def _keep_renewing(self) -> None:
        """After a renewal that failed or was slow, the next is due almost at once."""
        while not self._lost:
            due_in = self._renewed + RENEWAL - time.monotonic()
            if self._ending.wait(max(due_in, RENEWAL / 10)):
                return
            self._renew()
            if self._renewals % _RENEWALS_KEPT == 0:
                background(self._erase_old_versions)

    def _renew(self) -> None:
        try:
            with timing_out_after(RENEWAL_TIMEOUT):
                self._write(self._holder)
        except Conflict:
            self._lost = True
        except (KopsError, OSError) as error:
            log.info("the lease could not be renewed: %s", error)

    def _erase_old_versions(self) -> None:
        erase_old_versions(self._store, self._url)

    def check(self) -> None:
        """Raises unless it is still safe to write."""
        if self._lost or time.monotonic() - self._renewed > _TRUSTED_FOR:
            raise KopsError(f"The lease on {self._folder.base} was lost, so the task stopped. Run it again to finish.")

    def __exit__(self, *_failure: object) -> None:
        self._ending.set()
        self._renewer.join()
        with self._cleanup:
            try:
                if self.discard:
                    self.check()
                    self._store.delete([self._url])
                    self._named = False
                    self._erase_old_versions()
                    self._store.tidy(self._folder.base)
                elif not self._lost:
                    # The file stays, so that its version tells the next writer whether its plan is still fresh.
                    self._write(None)
            except (KopsError, OSError) as error:
                log.warning("The lease was not released, and frees itself within a minute: %s", error)
