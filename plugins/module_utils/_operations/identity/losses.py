"""The risks of going on without something that an applied cluster had, and that cannot be made again."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator

from ..._model.etcd_members import members_of
from ..._pki.keyset import Keyset
from ..._pki.kinds import KEYSET, SECRET
from ..._pki.layout import keyset_locations
from ..._pki.resources import CLUSTER_CA, keyset_names, read_keyset
from ..._pki.user_secrets import ENCRYPTION
from ..._plan.plan import Change, Plan
from ..._plan.risks import Hazard, Risk
from .subject import Purpose, Subject

_RESTORE = "Bring it back with the role recover_store, or from an archive with kops_backup (docs/lost-files.md)."


def losses(subject: Subject, plan: Plan) -> list[Risk]:
    absence = list(_absence(subject))
    if subject.purpose is Purpose.DELETE:
        return absence
    created = [change for change in (*plan.changes, *plan.delegated) if change.action == "create"]
    if subject.purpose is Purpose.KEYS:
        return [*absence, *_other_keysets(subject, created), *_other_encryption(subject, created)]
    volumes = absence or _lost_volumes(subject, created)
    return [*volumes, *_lost_keysets(subject), *_lost_secrets(subject, created)]


def _absence(subject: Subject) -> Iterator[Risk]:
    deletes = subject.purpose is Purpose.DELETE
    if subject.traces is None or not (subject.traces.is_empty or subject.namesake) or not subject.was_built:
        return
    if deletes and subject.unfinished == "delete":
        return
    cause = (
        f"{subject.cluster.name} was applied, but this account or project has none of its instances or etcd volumes."
    )
    effect = "Deleting its keys would strand it if it runs elsewhere." if deletes else "Its files would not fit it."
    if subject.purpose is Purpose.APPLY:
        effect = "An empty second copy would be built, and its files would point at that one."
    remedy = "Check the credentials, the role that is assumed and the region."
    if not deletes:
        remedy += " If it is really lost, the role kopsible.kops.restore builds it again from etcd's backups."
    yield Risk(Hazard.CLUSTER_NOT_IN_CLOUD, f"cluster {subject.cluster.name}", f"{cause} {effect} {remedy}")


def _lost_volumes(subject: Subject, created: list[Change]) -> Iterator[Risk]:
    for member in (each for each in members_of(subject.cluster) if each in subject.footprint.members):
        if subject.purpose is Purpose.ROLL:
            is_lost = bool(subject.traces and not any(map(member.has_volume_named, subject.traces.etcd_volumes)))
            lost = [f"volume {member.volume_name(subject.cluster)}"] * is_lost
        else:
            lost = [str(change.key) for change in created if member.has_volume_named(change.key.name)]
        for resource in lost:
            yield Risk(
                Hazard.ETCD_VOLUME_REPLACED,
                resource,
                f"The volume of member {member.name} of etcd {member.etcd} is not found, and a new one would be empty. "
                "If it still exists, put its tags back. Otherwise run the role kopsible.kops.restore, which replaces "
                "the member or, if most are gone, restores etcd's backup.",
            )


def _key_risk(subject: Subject, name: str, cause: str) -> Risk:
    location = subject.home.url(keyset_locations(subject.cluster, name)[0])
    effect = "With another key, running nodes and issued credentials are locked out."
    return Risk(Hazard.KEY_REPLACED, f"{KEYSET} {name}", f"{location} {cause}. {effect} {_RESTORE}")


def _lacks_used_keypair(subject: Subject, keyset: Keyset) -> bool:
    used = subject.footprint.keypairs[keyset.name]
    return bool(used) and not any(item.id in used for item in keyset.items)


def _is_unknown_to_workers(subject: Subject, keyset: Keyset) -> bool:
    bundles = subject.traces.authorities if subject.traces and keyset.name == CLUSTER_CA else ()
    known = [item.certificate.strip() for item in keyset.items if item.certificate]
    return bool(bundles) and not any(certificate in bundle for certificate in known for bundle in bundles)


def _lost_keysets(subject: Subject) -> Iterator[Risk]:
    for name in (each for each in keyset_names(subject.cluster) if each in subject.footprint.keypairs):
        keyset = read_keyset(subject.home, subject.cluster, name)
        if keyset is None:
            yield _key_risk(subject, name, "is missing, although the cluster had it")
        elif _lacks_used_keypair(subject, keyset) or _is_unknown_to_workers(subject, keyset):
            yield _key_risk(subject, name, "no longer holds the keypair that instances boot with")


def _lost_secrets(subject: Subject, created: list[Change]) -> Iterator[Risk]:
    """Every cluster gets the same generated secrets, so none is ever newly needed."""
    for change in created:
        if change.key.kind.lower() == SECRET and subject.footprint.was_built:
            message = f"It is missing from the secret store, although the cluster had it. {_RESTORE}"
            yield Risk(Hazard.KEY_REPLACED, str(change.key), message)


def _other_keysets(subject: Subject, created: list[Change]) -> Iterator[Risk]:
    """Giving a lost keypair again replaces nothing."""
    for change in created:
        name = change.key.name
        if change.key.kind == KEYSET and change.resource and name in subject.footprint.keypairs:
            used = subject.footprint.keypairs[name]
            if not any(item.id in used for item in Keyset.parse(name, change.resource.settings["data"]).items):
                yield _key_risk(subject, name, "is missing, although the cluster had it")


def _other_encryption(subject: Subject, created: list[Change]) -> Iterator[Risk]:
    for change in created:
        if change.key == (SECRET, ENCRYPTION) and change.resource and (used := subject.footprint.encryption):
            digest = base64.urlsafe_b64encode(hashlib.sha256(change.resource.fields["content"]).digest()).decode()
            if digest not in used:
                message = f"It is missing, and this is not the one that etcd's data is encrypted with. {_RESTORE}"
                yield Risk(Hazard.KEY_REPLACED, str(change.key), message)
