"""Moving a node's pods away through the eviction API, which keeps to their disruption budgets."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable

from .._common.concurrency import TimedOut, parallel, wait_until
from .._common.data import Json, dig
from .._common.errors import KopsError
from .._common.log import log
from .._plan.risks import Hazard
from .budgets import Budgets
from .client import Client, resource_path
from .errors import KubeError
from .objects import (
    NODES,
    PODS,
    SAFE_TO_EVICT,
    controller_of,
    is_leaving,
    is_lost,
    is_ready,
    is_unmanaged,
    label_selector,
    labels_of,
    must_move,
    name_of,
)

_LONGEST_PAUSE = 2.0
# A kubelet reports every 10 s. The wait has an end because a daemon set's volume is never released.
_UNMOUNT_TIMEOUT = 60


class DrainFailed(KopsError):
    pass


def spare_unmanaged(pods: Iterable[Json], may_lose: Callable[[Json], bool]) -> None:
    """Raises if one of these pods, whose nodes are to be drained, would be lost without approval."""
    if spared := [pod for pod in pods if is_unmanaged(pod) and not may_lose(pod)]:
        blocked = [{"pod": name_of(pod), "node": pod["spec"]["nodeName"], "budgets": []} for pod in spared]
        head = "The drain stopped, as pods without a controller have appeared, which it would end for good:"
        lines = (f"- Pod {each['pod']} on {each['node']}" for each in blocked)
        remedy = (
            f'Move them, give them the annotation {SAFE_TO_EVICT}: "true", '
            f"or add {Hazard.UNMANAGED_POD_EVICTED.value} to allow_risks. Then run the task again."
        )
        raise DrainFailed("\n".join([head, *lines, remedy]), blocked_pods=blocked)


class Drain:
    """Of one node, which must be cordoned. `may_lose` says whether a pod without a controller may be evicted."""

    def __init__(
        self, client: Client, node_name: str, guard: Callable[[], None], may_lose: Callable[[Json], bool]
    ) -> None:
        self._client, self._node_name, self._guard, self._may_lose = client, node_name, guard, may_lose
        self._left: list[Json] = []
        self._refusals: dict[str, KubeError] = {}
        # By namespace and label selector, how many pods were ready before.
        self._ready_before: dict[tuple[str, str], int] = {}

    def run(self, timeout: float) -> None:
        # A pod may have been bound just before the cordon, so those on the node after the first ones have gone
        # are evicted too. Any that come still later ignore cordons, and would come back for ever.
        waves = [self._pods()]
        families = list({_family(pod) for pod in waves[0] if _gets_successor(pod)})
        self._ready_before = dict(zip(families, parallel(self._count_ready, families), strict=True))

        def emptied() -> bool:
            while not self._evict(waves[-1]):
                if len(waves) == 2 or not (late := self._pods()):
                    return True
                waves.append(late)
            return False

        try:
            wait_until(emptied, f"the pods of {self._node_name} to leave", timeout, _LONGEST_PAUSE)
        except TimedOut:
            raise self._failure(timeout) from None
        if any(_has_claim(pod) for wave in waves for pod in wave):
            self._await_unmounts()

    def _await_unmounts(self) -> None:
        """If the machine ends before it has reported them, Kubernetes holds on to its volumes for six minutes."""

        def unmounted() -> bool:
            node = self._node()
            return is_lost(node) or not dig(node, "status.volumesInUse")

        try:
            wait_until(unmounted, f"{self._node_name} to release its volumes", _UNMOUNT_TIMEOUT, _LONGEST_PAUSE)
        except TimedOut:
            log.info("%s still uses some volumes; going on", self._node_name)

    def settle(self, timeout: float) -> None:
        """Give the evicted pods' successors time to get ready. It protects workloads that have no budget."""

        def settled() -> bool:
            with contextlib.suppress(KubeError):
                counts = parallel(self._count_ready, self._ready_before)
                pairs = zip(self._ready_before.items(), counts, strict=True)
                self._ready_before = {family: before for (family, before), now in pairs if now < before}
            return not self._ready_before

        try:
            wait_until(settled, f"the pods from {self._node_name} to be ready elsewhere", timeout, _LONGEST_PAUSE)
        except TimedOut:
            log.info("some pods from %s are not ready elsewhere yet; going on", self._node_name)

    def _node(self) -> Json | None:
        return self._client.get(f"{NODES}/{self._node_name}")

    def _pods(self) -> list[Json]:
        pods = self._client.items(PODS, fields=f"spec.nodeName={self._node_name}", keep=must_move)
        spare_unmanaged(pods, self._may_lose)
        if any(map(is_leaving, pods)) and is_lost(self._node()):  # nobody will confirm their end
            return [pod for pod in pods if not is_leaving(pod)]
        return pods

    def _count_ready(self, family: tuple[str, str]) -> int:
        pods = self._client.items(resource_path("v1", "pods", family[0]), labels=family[1])
        return sum(is_ready(pod) and not is_leaving(pod) for pod in pods)

    def _evict(self, wave: list[Json]) -> bool:
        """Whether any of these pods is still there."""
        uids = {pod["metadata"]["uid"] for pod in wave}
        self._left = [pod for pod in self._pods() if pod["metadata"]["uid"] in uids] if uids else []
        self._refusals = {}
        parallel(self._evict_one, [pod for pod in self._left if not is_leaving(pod)])
        return bool(self._left)

    def _evict_one(self, pod: Json) -> None:
        self._guard()
        try:
            self._client.evict(pod)
        except KubeError as error:  # a budget, a webhook or a namespace that is being deleted may yet give way
            self._refusals[name_of(pod)] = error

    def _failure(self, timeout: float) -> DrainFailed:
        budgets = None
        with contextlib.suppress(KubeError):  # a hint must not hide the failure that it explains
            budgets = Budgets(self._client)
        blocked, lines = [], []
        for pod in self._left:
            refusal = self._refusals.get(name_of(pod))
            names = [name_of(budget) for budget in budgets.of(pod)] if refusal and budgets else []
            cause = "is still stopping"
            if refusal:
                said = " ".join(entry.get("message", "") for entry in refusal.causes) or refusal.detail
                cause = "was not evicted" + (f" (disruption budget {', '.join(names)})" if names else "") + f": {said}"
            blocked.append({"pod": name_of(pod), "node": self._node_name, "budgets": names})
            lines.append(f"- Pod {name_of(pod)} {cause}")
        head = f"Failed to drain {self._node_name} within {timeout:g} s, so its instance was kept:"
        remedy = "Let these pods move, or raise drain_timeout, and run the task again."
        return DrainFailed("\n".join([head, *lines, remedy]), blocked_pods=blocked)


def _has_claim(pod: Json) -> bool:
    return any("persistentVolumeClaim" in volume or "ephemeral" in volume for volume in dig(pod, "spec.volumes", ()))


def _gets_successor(pod: Json) -> bool:
    replicated = controller_of(pod).get("kind") in ("ReplicaSet", "StatefulSet", "ReplicationController")
    return replicated and is_ready(pod) and not is_leaving(pod)


def _family(pod: Json) -> tuple[str, str]:
    """Where to find the pod and its like, of whichever revision."""
    labels = {key: value for key, value in labels_of(pod).items() if not key.endswith("-hash")}
    return pod["metadata"]["namespace"], label_selector(labels)
