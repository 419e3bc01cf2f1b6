"""Putting files back into the store, wherever their content comes from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from ..._common.data import Json
from ..._plan.observe import Observation
from ..._plan.plan import make_plan
from ..._plan.resource import Found, Kind, Resource, Scope
from ..._plan.risks import Hazard, Risk
from ..._store.history import HISTORY
from ..._store.stored import CONFIG
from ..transaction import Proposal
from .layout import Sort, sort_of
from .present import Present

_KIND = "stored file"


@dataclass(frozen=True)
class Comeback:
    # It tells a reviewer where the content comes from, and makes the plan's digest depend on that content.
    origin: str
    content: Callable[[], bytes]


class _Files(Kind):
    name = _KIND

    def __init__(self, present: Present, files: Mapping[str, Comeback]) -> None:
        self._present, self._files = present, files

    def observe(self, scope: Scope) -> Iterable[Found]:
        return [Found(path, {"content": "as it is now"}) for path in self._files if path in self._present.paths]

    def create(self, resource: Resource) -> Json:
        self._present.folder.write(self._present.layout.url(resource.name), self._files[resource.name].content())
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        return self.create(resource)

    def delete(self, found: Found) -> None:
        raise NotImplementedError("these are only ever written")


def propose_comeback(present: Present, files: Mapping[str, Comeback], result: Json) -> Proposal:
    """`config` goes last, so that a run after a kill still sees that the whole folder was lost."""
    last = [path for path in (HISTORY, CONFIG) if path in files]
    resources = [Resource(_KIND, path, {"content": files[path].origin}) for path in sorted(files.keys() - set(last))]
    for path in last:
        earlier = tuple(resource.key for resource in resources)
        resources.append(Resource(_KIND, path, {"content": files[path].origin}, after=earlier))
    plan = make_plan(Observation([_Files(present, files)]), lambda: resources)
    present.subject.cloud  # noqa: B018 (opening it tells Cloud Storage whose instances must read the files)
    plan = plan.adding(risks=_replaced_keys(present, files))
    return Proposal(plan, result | {"restored": sorted(files)}, mends_store=True, subject=present.subject)


def _replaced_keys(present: Present, paths: Iterable[str]) -> Iterable[Risk]:
    for path in paths:
        data = present.read(path) if sort_of(path) in (Sort.KEYSET, Sort.SECRET) else None
        if data is not None and present.is_sound(path, data):
            message = "It is intact, and would be overwritten. What depends on its present content would be locked out."
            yield Risk(Hazard.KEY_REPLACED, f"{_KIND} {path}", message)
