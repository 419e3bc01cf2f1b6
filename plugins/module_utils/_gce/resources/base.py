"""The one way in which Compute's collections are read and written. A kind adds its data, and who owns what."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError, Problem, refuse
from ..._model.gce_names import CLUSTER_LABEL, dashed
from ..._plan.diff import Difference, differences
from ..._plan.plan import changed_fields
from ..._plan.resource import Found, Kind, Resource, Scope
from ..project import Project
from .shape import sent, shaped

_TAKEN = "another cluster's has the same name; rename this cluster, or the group or subnet that it is named after"


class GceKind(Kind):
    def __init__(self, project: Project) -> None:
        self.project = project
        self.cluster = project.cluster
        self.place = project.place
        self.compute = project.compute


class ComputeKind(GceKind):
    """Fields are those of the REST body. What was found holds the whole body, and its `link` as an output."""

    collection: str
    # Global or aggregated, if not where kOps puts the collection.
    scope: str | None = None
    # Fields that have a method of their own. Others are patched.
    setters: Collection[tuple[str, str]] = ()
    # Maps in which a key that is not wanted is a difference too.
    exact: Collection[str] = ()

    def items(self) -> Iterable[Json]:
        return self.project.listed(self.collection, self.scope)

    def owns(self, item: Json) -> bool:
        raise NotImplementedError

    def is_rivals(self, item: Json) -> bool:
        """Names can coincide: subnet x of cluster a gives the same ones as cluster x.a."""
        return dig(item, "labels", {}).get(CLUSTER_LABEL) not in (None, dashed(self.cluster.name))

    def found(self, item: Json) -> Found:
        return Found(item["name"], item, {"link": item["selfLink"]}, self.owns(item) and not self.is_rivals(item))

    def observe(self, scope: Scope) -> Iterable[Found]:
        found = list(map(self.found, self.items()))
        wanted = {resource.name for resource in scope.wanted(self.name)}
        taken = [each.name for each in found if each.name in wanted and self.is_rivals(each.fields)]
        refuse(Problem(f"{self.name} {name}", _TAKEN) for name in taken)
        return found

    def initial(self, resource: Resource) -> Json:
        return dict(sent(resource.fields))

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        wanted = resource.fields

        def comparable(fields: Json) -> Json:
            parts = {name: fields.get(name) for name in wanted}
            return {name: part if name in self.exact else shaped(part, wanted[name]) for name, part in parts.items()}

        return list(differences(comparable(found.fields), comparable(wanted)))

    def link(self, resource: Resource) -> str:
        return self.place.link(self.collection, resource.name, resource.settings.get("zone"))

    def create(self, resource: Resource) -> Json:
        link = self.link(resource)
        try:
            self.compute.write("POST", link.rpartition("/")[0], {"name": resource.name, **sent(resource.fields)})
        except CloudError as error:
            if error.status != 409:
                raise
            self._catch_up(resource, self.found(self.compute.shown(link)))
        return {"link": link}

    def _catch_up(self, resource: Resource, found: Found) -> None:
        """It exists after all, as an earlier run was killed while Google was still making it."""
        changed = changed_fields(self.compare(resource, found))
        if self.is_rivals(found.fields) or changed.intersection(self.immutable):
            raise KopsError(_TAKEN)
        if changed:
            self.update(resource, found, changed)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        link, setters = found.outputs["link"], dict(self.setters)
        if patched := {name: resource.fields[name] for name in changed if name not in (*setters, "labels")}:
            self.patch(link, patched)
        for name in sorted(setters.keys() & changed):
            self.compute.write("POST", f"{link}/{setters[name]}", {name: resource.fields[name]})
        if "labels" in changed:
            self.label(link, resource.fields["labels"])
        return None

    def patch(self, link: str, fields: Json) -> None:
        self.compute.amend(link, "PATCH", "", lambda item: fields | fingerprint(item))

    def label(self, link: str, labels: Json) -> None:
        """Other people's labels stay."""

        def body(item: Json) -> Json:
            return {"labels": item.get("labels", {}) | labels, "labelFingerprint": item["labelFingerprint"]}

        self.compute.amend(link, "POST", "setLabels", body)

    def delete(self, found: Found) -> None:
        self.compute.delete(found.outputs["link"])


def fingerprint(item: Json) -> Json:
    return {"fingerprint": item["fingerprint"]} if "fingerprint" in item else {}


def kept_if_used(found: Found, reference: str, used: Collection[str]) -> Found:
    """Instances keep the subnetwork and the account that they were made with until they are replaced."""
    reason = "instances still use it; it goes in the first run after they are rolled"
    return replace(found, keep=reason) if reference in used else found
