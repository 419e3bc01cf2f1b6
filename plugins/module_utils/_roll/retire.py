"""Taking instances out of service: out of the load balancers, drained, and only then terminated."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._common.concurrency import parallel
from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .._kube.client import Client
from .._kube.drain import Drain
from .._kube.objects import NODES, is_ready, labels_of, name_of
from .._model.fleet import Fleet, Instance
from . import marks
from .survey import nodes_by_instance

_API_SERVER_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/api-server"}


@dataclass(frozen=True)
class DrainOptions:
    drain_timeout: float = 900
    settle_timeout: float = 60
    # Whether this pod, which has no controller, may be evicted.
    may_lose: Callable[[Json], bool] = lambda pod: False


def retire(
    client: Client | None,
    fleet: Fleet,
    instances: Sequence[Instance],
    replace: bool,
    options: DrainOptions,
    guard: Callable[[], None],
) -> None:
    """One after the other. Without a client, nothing is drained. `guard` is called before each write.

    After a failure, the instances that are left serve as before, and the error's `retired` lists the others.
    """
    retirer = Retirer(client, fleet, options, guard)
    nodes = nodes_by_instance(client.items(NODES) if client and instances else [], instances)
    left = {instance.id: instance for instance in instances}
    try:
        with retirer.restoring(lambda: [(each, nodes[each.id]) for each in left.values() if each.id in nodes]):
            retirer.taint((instance, nodes[instance.id]) for instance in instances if instance.id in nodes)
            for instance in instances:
                settle = retirer.retire(instance, nodes.get(instance.id), replace)
                del left[instance.id]
                if left:
                    settle()
    except KopsError as error:
        error.result["retired"] = [instance.id for instance in instances if instance.id not in left]
        raise


def _is_only_api_server(client: Client, node: Json) -> bool:
    def serves(candidate: Json) -> bool:
        return not _API_SERVER_LABELS.isdisjoint(labels_of(candidate))

    def stands_in(other: Json) -> bool:
        drained = (marks.note_of(other) or marks.Note()).is_draining
        return serves(other) and is_ready(other) and not drained and name_of(other) != name_of(node)

    return serves(node) and not any(map(stands_in, client.items(NODES)))


@dataclass(frozen=True)
class Retirer:
    client: Client | None
    fleet: Fleet
    options: DrainOptions
    guard: Callable[[], None]

    def taint(self, pairs: Iterable[tuple[Instance, Json]]) -> None:
        """So that evicted pods move once, to a node that stays."""
        parallel(lambda pair: self._mark(*pair, {marks.TAINT}), pairs)

    def retire(self, instance: Instance, node: Json | None, replace: bool = True) -> Callable[[], None]:
        """Returns a function that waits for the evicted pods' successors."""
        drain, only_api_server = None, False
        if self.client and node:
            only_api_server = _is_only_api_server(self.client, node)
            log.info("draining %s of %s", name_of(node), instance.group)
            balancing = () if only_api_server else (marks.EXCLUSION, marks.DEREGISTRATION)
            self._mark(instance, node, {marks.CORDON, *balancing})
            if balancing:
                self.guard()
                self.fleet.leave_load_balancers(instance)
            drain = Drain(self.client, name_of(node), self.guard, self.options.may_lose)
            drain.run(self.options.drain_timeout)
        if only_api_server:  # nobody would answer afterwards
            self._forget(node)
        log.info("terminating %s of %s", instance.name or instance.id, instance.group)
        self.guard()
        self.fleet.terminate(instance, replace)
        if not only_api_server:
            self._forget(node)
        return lambda: drain.settle(self.options.settle_timeout) if drain and not only_api_server else None

    def restore(self, pairs: Iterable[tuple[Instance | None, Json]]) -> None:
        """Undo what this run or an earlier one did to these nodes."""
        parallel(lambda pair: self._unmark(*pair), pairs)

    @contextlib.contextmanager
    def restoring(self, staying: Callable[[], Iterable[tuple[Instance | None, Json]]]) -> Iterator[None]:
        """Restores the nodes that stay, however the block ends."""
        try:
            yield
        except BaseException:
            try:
                self.restore(staying())
            except KopsError as error:
                log.warning("Some nodes are still tainted or cordoned, until the next rolling update: %s", error)
            raise
        self.restore(staying())

    def _mark(self, instance: Instance, node: Json, changes: Collection[str]) -> None:
        if self.client:
            self.guard()
            marks.mark(self.client, node, instance.id, changes)

    def _unmark(self, instance: Instance | None, node: Json) -> None:
        def rejoin() -> None:
            if instance and not instance.detached:
                self.fleet.join_load_balancers(instance)

        if self.fleet.reuses_names and instance and marks.is_left_behind(node, instance.id):
            self._forget(node)
        elif self.client:
            self.guard()
            marks.unmark(self.client, node, rejoin)

    def _forget(self, node: Json | None) -> None:
        if self.client and node and self.fleet.reuses_names:
            self.guard()
            self.client.delete(f"{NODES}/{name_of(node)}", node["metadata"]["uid"])
