"""Reading what exists: every kind at once, starting before the wanted resources are known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

from .._common.concurrency import Memo
from .handover import Handover
from .resource import Found, Kind, Resource


class Observation:
    """The `Scope` that kinds observe in."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self.kinds = {kind.name: kind for kind in kinds}
        self._wanted: Future[dict[str, list[Resource]]] = Future()
        self._found: Memo[str, list[Found]] = Memo(lambda name: list(self.kinds[name].observe(self)))
        for name in self.kinds:
            self._found.start(name)

    def want(self, build: Callable[[], Iterable[Resource]]) -> list[Resource]:
        """Build the wanted resources and hand them, or the failure, to the kinds that wait for them."""
        try:
            resources = list(build())
        except BaseException as error:
            self._wanted.set_exception(error)
            raise
        by_kind = defaultdict(list)
        for resource in resources:
            by_kind[resource.kind].append(resource)
        self._wanted.set_result(by_kind)
        return resources

    def wanted(self, kind: str) -> Sequence[Resource]:
        return self._wanted.result().get(kind, ())

    def found(self, kind: str) -> Sequence[Found]:
        return self._found(kind)

    def handover(self) -> Handover:
        whole = Handover()
        for part in (kind.handover(self) for kind in self.kinds.values()):
            whole.given |= part.given
            whole.borrowed += part.borrowed
            whole.needs |= part.needs
        return whole
