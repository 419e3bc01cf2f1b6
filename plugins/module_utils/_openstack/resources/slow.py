"""Servers, volumes and load balancers: the cloud accepts a write at once, and may fail it minutes later."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from ..._common.concurrency import parallel, wait_until
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from .. import api
from .base import RestKind, is_broken

MAKING, FAILED, LEAVING = "being made", "failed", "being deleted"
PATIENCE = 900
_INFANCY = timedelta(minutes=5)


def broke_when_new(item: Json) -> bool:
    """Then it holds no data and has served nobody. Any later use would have moved `updated_at` on."""
    made, changed = (
        datetime.fromisoformat((item[key] or item["created_at"])[:19]) for key in ("created_at", "updated_at")
    )
    return is_broken(item) and changed - made < _INFANCY


class SlowKind(RestKind):
    """What an earlier run left half made is waited for. What failed before it was of use is made anew."""

    @abstractmethod
    def state(self, item: Json) -> str | None:
        """None if it is there to stay."""

    def drift(self, resource: Resource, found: Found) -> list[Difference]:
        return super().compare(resource, found)

    def amend(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        super().update(resource, found, changed)

    def collection_for(self, subject: Json) -> api.Collection:
        """`subject` is a resource's settings, or the outputs of what was found."""
        return self.collection

    def outputs_of(self, item: Json) -> Json:
        return super().outputs_of(item) | {"state": self.state(item)}

    def needs_attention(self, item: Json) -> bool:
        return is_broken(item) and not self.state(item)

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        if not (state := self.state(found.outputs["item"])):
            return self.drift(resource, found)
        if state == MAKING:
            return [Difference(("state",), state, "ready"), *self.drift(resource, found)]
        return [Difference(("state",), state, "replaced")]

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        if "state" in changed:
            item = found.outputs["item"]
            item = self.settled(found.outputs) if self.state(item) == MAKING else item
            if item is None or self.state(item):
                self.delete(found)
                self.await_gone(found.outputs)
                return self.create(resource)
        if fields := set(changed) - {"state"}:
            self.amend(resource, found, fields)
        return None

    def settled(self, outputs: Json) -> Json | None:
        """As it is once nothing is under way. None if it is gone."""

        def probe() -> list[Json | None]:
            item = self.api.get(self.collection_for(outputs), outputs["id"])
            return [] if item and self.state(item) in (MAKING, LEAVING) else [item]

        return wait_until(probe, f"{self.name} {outputs['id']} to settle", PATIENCE)[0]

    def await_deleted(self, gone: Sequence[Found]) -> None:
        parallel(self.await_gone, [found.outputs for found in gone])

    def await_gone(self, outputs: Json) -> None:
        if item := self.settled(outputs):
            raise KopsError(f"OpenStack could not delete {self.name} {item['id']}. Run the task again.")
