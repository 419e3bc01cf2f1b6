"""Named sets of objects, and finding those that have left one.

Members carry a label. A ConfigMap records where to look for it, and gains each place before anything is written
there, so a run that is killed leaves no member that the next one cannot find.
"""

from __future__ import annotations

from collections.abc import Iterable

from .._common.concurrency import parallel
from .._common.data import Json, dig, merged
from .._common.errors import KopsError, Problem
from .client import Client, resource_path
from .discovery import Discovery, Resource, defined_by
from .errors import KubeError
from .objects import annotations_of, is_leaving, labels_of, name_of
from .rejections import may_pass
from .step import DEFINITION, NAMESPACE, Identity, Step, identity_of

SET_LABEL = "kopsible.io/set"
# Controllers and people copy labels and annotations to other objects. This one names the object that it was put on.
_PROOF = "kopsible.io/applied-as"
# What Kubernetes puts into a namespace by itself.
_FURNITURE = {("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")}


def _places(steps: Iterable[Step]) -> set[str]:
    return {"/".join(step.identity[:3]) for step in steps}


def _proof(set_id: str, identity: Identity) -> str:
    return f"{set_id} {'/'.join(identity)}"


def set_of(item: Json) -> str | None:
    """The namespace and name of the set that applied this very object."""
    proof = annotations_of(item).get(_PROOF, "")
    set_id = proof.partition(" ")[0]
    return set_id if proof == _proof(set_id, identity_of(item)) and SET_LABEL in labels_of(item) else None


class NamedSet:
    def __init__(self, client: Client, discovery: Discovery, name: str, namespace: str) -> None:
        self._client, self._discovery, self._name = client, discovery, name
        self._id = f"{namespace}/{name}"
        self._path = resource_path("v1", "configmaps", namespace, f"kopsible-set-{name}")
        self._record = client.get(self._path)
        # Why a place could not be searched. It stays on record for the next run.
        self.unsearched: dict[str, str] = {}

    @property
    def _recorded(self) -> set[str]:
        return set(dig(self._record, "data.places", "").split())

    def marked(self, body: Json) -> Json:
        proof = _proof(self._id, identity_of(body))
        return merged(body, {"metadata": {"labels": {SET_LABEL: self._name}, "annotations": {_PROOF: proof}}})

    def rivals(self, steps: list[Step]) -> list[Problem]:
        """Either set would prune an object that two of them share."""
        remedy = "keep it in one set, or move it here with force_conflicts: true"
        return [
            Problem(step.origin, f"{step} belongs to the set {other}; {remedy}")
            for step in steps
            if step.live and (other := set_of(step.live)) not in (None, self._id)
        ]

    def leavers(self, steps: list[Step]) -> list[Step]:
        """The members that are not among `steps`."""
        named = {step.identity for step in steps}
        found = [step for members in parallel(self._members, sorted(self._recorded)) for step in members]
        return [step for step in found if step.identity not in named]

    def _members(self, place: str) -> list[Step]:
        group, kind, namespace = place.split("/")
        try:
            resource = self._discovery.find_in_group(group, kind)
            items = resource.items(self._client, namespace, f"{SET_LABEL}={self._name}") if resource else []
        except KubeError as error:
            if not may_pass(error):
                raise
            # This very task may be meant to mend the aggregated API or the conversion webhook.
            self.unsearched[place] = f"{kind} objects cannot be listed: {error.detail}"
            return []
        members = [Step(f"set {self._name}", item, resource, item) for item in items if set_of(item) == self._id]
        for step in members:
            if not is_leaving(step.body):
                step.plan_deletion()
        return members

    def spared(self, leavers: list[Step], doomed: list[Step], staying: list[Step]) -> dict[Step, str]:
        """The namespaces and definitions whose deletion would take along what is not `doomed`, with the reason."""
        going = {step.identity for step in doomed}
        reasons = {}
        for step in (step for step in leavers if step.due and step.type in (NAMESPACE, DEFINITION)):
            needed = (other.body for other in staying if _is_inside(other, step))
            try:
                inhabitant = next(needed, None) or self._stranger(step, going)
            except KubeError as error:
                reasons[step] = f"its contents cannot be listed: {error.detail}"
                continue
            if inhabitant:
                reasons[step] = f"deleting it would also delete {inhabitant['kind']} {name_of(inhabitant)}"
        return reasons

    def _stranger(self, container: Step, going: set[Identity]) -> Json | None:
        kinds: list[Resource] = defined_by(container.body)[:1] if container.type == DEFINITION else []
        namespace = container.identity.name if container.type == NAMESPACE else None
        if namespace:
            kinds = [kind for kind in self._discovery.stored_kinds() if kind.namespaced and kind.kind != "Event"]
        items = [item for found in parallel(lambda kind: kind.items(self._client, namespace), kinds) for item in found]
        uids = {item["metadata"].get("uid") for item in items}
        for item in items:
            identity = identity_of(item)
            if identity.kind == "Endpoints":  # goes with its Service, without an owner reference
                identity = identity._replace(kind="Service")
            # What has an owner in a namespace is judged by that owner.
            is_owned = any(owner["uid"] in uids for owner in dig(item, "metadata.ownerReferences", ()))
            follows = namespace and (is_owned or (identity.kind, identity.name) in _FURNITURE)
            if not (identity in going or follows or is_leaving(item)):
                return item
        return None

    def widen(self, steps: list[Step]) -> None:
        self._save(self._recorded | _places(steps))

    def narrow(self, steps: list[Step]) -> None:
        self._save(_places(steps) | self.unsearched.keys())

    def _save(self, places: set[str]) -> None:
        if places == self._recorded:
            return
        metadata = {
            "name": f"kopsible-set-{self._name}",
            "resourceVersion": dig(self._record, "metadata.resourceVersion"),
        }
        body = {"metadata": metadata, "data": {"places": "\n".join(sorted(places))}}
        try:
            if not places:
                self._client.delete(self._path, dig(self._record, "metadata.uid"))
            elif self._record:
                self._record = self._client.request("PUT", self._path, body)
            else:
                self._record = self._client.request("POST", self._path.rpartition("/")[0], body)
        except KubeError as error:
            if error.status == 409:  # the write itself may have come first, if its reply was lost
                self._record = self._client.get(self._path)
                if places == self._recorded:
                    return
            remedy = "Another run is changing it; run again" if error.status == 409 else "Check set_namespace"
            raise KopsError(f"Failed to record the set {self._id}: {error.detail}. {remedy}.") from None


def _is_inside(step: Step, container: Step) -> bool:
    if container.type == NAMESPACE:
        return step.identity.namespace == container.identity.name
    return step.type == (dig(container.body, "spec.group"), dig(container.body, "spec.names.kind"))
