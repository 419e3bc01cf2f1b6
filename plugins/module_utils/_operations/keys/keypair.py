"""The use case of `kops_keypair`."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..._common.concurrency import parallel
from ..._common.data import Json, without_none
from ..._common.errors import Problem, Refused, refuse
from ..._pki import certificates, layout
from ..._pki.certificates import Keypair
from ..._pki.keyset import Item, Keyset
from ..._pki.kinds import KEYSET, SERVICE_ACCOUNT
from ..._pki.resources import key_size, keyset_names
from ..._pki.stored import stored_keysets
from ..._plan.resource import Found, Resource
from ..access import Access
from ..transaction import Proposal
from .change import KeyFiles, KeysTask, change_keys, proposal
from .info import described_keypair
from .rotation import Rotation, Step

_ALL = "all"


@dataclass(frozen=True, kw_only=True)
class KeypairTask(KeysTask):
    name: list[str]
    id: str | None
    certificate: str | None
    private_key: str | None
    min_interval: float | None
    lifecycle_overrides: Json | None
    force: bool


def manage_keypairs(task: KeypairTask) -> Json:
    refuse(_option_problems(task))
    return change_keys(task, lambda access: _Request(access, task).propose())


def _option_problems(task: KeypairTask) -> Iterator[Problem]:
    given = without_none({"id": task.id, "certificate": task.certificate, "private_key": task.private_key})
    yield from (Problem(option, "is empty; give its value, or leave it out") for option in given if not given[option])
    if not task.name:
        yield Problem("name", f"is empty; give keysets such as kubernetes-ca, or {_ALL}")
    elif given and (len(task.name) > 1 or _ALL in task.name):
        yield Problem("name", f"{min(given)} belongs to one keyset; name just that one")
    if task.state == "trusted" and not given:
        yield Problem("id", "is missing; say which keypair to trust again")
    if (task.min_interval or 0) < 0:
        yield Problem("min_interval", "is negative; give 0 or more hours")


class _Request:
    def __init__(self, access: Access, task: KeypairTask) -> None:
        self._access, self._task = access, task
        self._stored = stored_keysets(access.home, access.cluster)
        self._rotation = Rotation(access, task.lifecycle_overrides)

    def propose(self) -> Proposal:
        access = self._access
        before = [self._stored.get(name, Keyset(name)) for name in self._names()]
        steps = [Step(*pair) for pair in zip(before, parallel(self._changed, before), strict=True)]
        changing = [step for step in steps if step.after != step.before]
        if access.is_provisioned and not self._task.force:
            refuse(self._rotation.hazards(changing))
        found = [Found(step.name, self._fields(step.before, step.before)) for step in changing if step.before.items]
        plan = KeyFiles(KEYSET, access.home, found).plan(map(self._resource, changing))
        keypairs = [described_keypair(step.after, item) for step in steps for item in step.after.items]
        return proposal(access, plan, *self._rotation.consequences(changing), keypairs=keypairs)

    def _names(self) -> list[str]:
        """As in kOps, only authorities and the key for service accounts rotate."""
        stored = {name for name in self._stored if name == SERVICE_ACCOUNT or "-ca" in name}
        known, names = sorted(stored.union(keyset_names(self._access.cluster))), set(self._task.name)
        refuse(
            Problem("name", f"the cluster has no keyset {name!r}; use {_ALL} or any of {', '.join(known)}")
            for name in sorted(names - {_ALL, *known})
        )
        return sorted(stored if _ALL in names else names)

    def _resource(self, step: Step) -> Resource:
        location = layout.keyset_locations(self._access.cluster, step.name)[0]
        settings = {"location": location, "data": step.after.render()}
        return Resource(KEYSET, step.name, self._fields(step.after, step.before), settings)

    def _fields(self, keyset: Keyset, before: Keyset) -> Json:
        """A new keypair goes by what the task says of it, so that a plan's digest holds for the next run."""
        known = {item.id for item in before.items}
        given = f"given {certificates.key_digest(self._given.certificate)}" if self._given else "generated"
        return {
            f"keypair {item.id if item.id in known else f'({given})'}": (
                "primary" if item.id == keyset.primary_id else "distrusted" if item.distrusted_at else "trusted"
            )
            for item in keyset.items
        }

    @cached_property
    def _given(self) -> Keypair | None:
        """With a certificate in any case, but perhaps without a key."""
        certificate, key, name = self._task.certificate, self._task.private_key, self._task.name[0]
        try:
            if key:
                return certificates.checked_keypair(certificate or certificates.create_ca(name, key).certificate, key)
            return Keypair(certificates.first_certificate(certificate), "") if certificate else None
        except ValueError as error:
            options = " and ".join(option for option in ("certificate", "private_key") if getattr(self._task, option))
            raise Refused([Problem(options, f"{error}; give PEM text, and the key without a password")]) from None

    def _changed(self, keyset: Keyset) -> Keyset:
        state = self._task.state
        if self._task.id or self._given:
            keyset, item = self._with_named(keyset)
            if state == "primary":
                return keyset.promoted(item.id)
            return keyset if state in ("present", "staged") else keyset.with_trust(item.id, state == "trusted")
        if state == "present":
            return keyset if keyset.items else self._with_generated(keyset)
        if not keyset.items:
            raise Refused([Problem("name", f"{keyset.name} has no keypair yet; apply the cluster first")])
        if state == "staged":
            return self._with_successor(keyset)
        if state == "primary":
            return keyset.promoted(keyset.successors[-1].id) if keyset.successors else keyset
        for item in keyset.predecessors:
            keyset = keyset.with_trust(item.id, False)
        return keyset

    def _with_named(self, keyset: Keyset) -> tuple[Keyset, Item]:
        if (given := self._given) is None:
            return keyset, keyset.item(self._task.id or "")
        same = certificates.first_certificate if self._task.certificate else certificates.key_digest
        for item in reversed(keyset.items):
            fits = item.certificate and same(item.certificate) == same(given.certificate)
            if fits and (item.private_key or not given.private_key):
                return keyset, item
        refuse(self._unfit(keyset, given))
        grown = keyset.added(given.certificate, given.private_key)
        return grown, next(item for item in grown.items if item not in keyset.items)

    def _unfit(self, keyset: Keyset, given: Keypair) -> Iterator[Problem]:
        facts = certificates.facts(given.certificate)
        if self._task.state == "distrusted":
            yield Problem("certificate", f"is not in the keyset {keyset.name}; kops_keypair_info lists those that are")
        if not (given.private_key or keyset.items):
            yield Problem("private_key", f"is missing, and the first keypair of {keyset.name} must sign; give it")
        if keyset.name == SERVICE_ACCOUNT:  # only its key counts
            return
        if not facts.is_ca:
            yield Problem("certificate", "is not that of an authority; give one with the basic constraint CA:TRUE")
        if facts.not_after < datetime.datetime.now(datetime.timezone.utc):
            yield Problem("certificate", f"expired on {facts.not_after:%Y-%m-%d}; give a valid one")

    def _with_successor(self, keyset: Keyset) -> Keyset:
        hours = self._task.min_interval
        if keyset.successors or (hours is not None and not self._rotation.is_due(keyset, hours)):
            return keyset
        facts = certificates.facts(keyset.signer.certificate)
        if facts.issuer != facts.subject and not self._task.force:
            cause = f"{keyset.name} was issued by {facts.issuer}, and a generated successor would not be"
            remedy = "stage your own with kops_keypair, leave the keyset out, or set force"
            raise Refused([Problem("name", f"{cause}; {remedy}")])
        return self._with_generated(keyset)

    def _with_generated(self, keyset: Keyset) -> Keyset:
        ca = certificates.create_ca(keyset.name, key_size=key_size(os.environ), numbered=bool(keyset.items))
        return keyset.added(ca.certificate, ca.private_key)
