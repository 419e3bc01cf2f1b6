"""Moving a node's pods away through the eviction API, which keeps to their disruption budgets."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from .._common.concurrency import TimedOut, parallel, wait_until
from .._common.data import Json, dig
from .._common.errors import KopsError
from .._common.log import log
from .client import Client, resource_path
from .errors import KubeError
from .objects import (
    NODES,
    PODS,
    annotations_of,
    condition_of,
    controller_of,
    is_leaving,
    is_ready,
    labels_of,
    name_of,
    selects,
)

_BUDGETS = "/apis/policy/v1/poddisruptionbudgets"
_MIRROR = "kubernetes.io/config.mirror"
_LONGEST_PAUSE = 2.0


class DrainFailed(KopsError):
    pass


def must_move(pod: Json) -> bool:
    """Static pods, those of daemon sets and finished ones end with their node."""
    bound = _MIRROR in annotations_of(pod) or controller_of(pod).get("kind") == "DaemonSet"
    return not bound and dig(pod, "status.phase") not in ("Succeeded", "Failed")


class Drain:
    """Of one node, which must be cordoned."""

    def __init__(self, client: Client, node_name: str, guard: Callable[[], None]) -> None:
        self._client, self._node_name, self._guard = client, node_name, guard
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

    def _pods(self) -> list[Json]:
        pods = list(filter(must_move, self._client.items(PODS, fields=f"spec.nodeName={self._node_name}")))
        if any(map(is_leaving, pods)):
            node = self._client.get(f"{NODES}/{self._node_name}")
            if node is None or condition_of(node, "Ready") == "Unknown":  # no kubelet will ever confirm their end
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
        budgets = _Budgets(self._client)
        blocked, lines = [], []
        for pod in self._left:
            refusal = self._refusals.get(name_of(pod))
            names = [name_of(budget) for budget in budgets.of(pod)] if refusal else []
            cause = "is still stopping"
            if refusal:
                said = " ".join(entry.get("message", "") for entry in refusal.causes) or refusal.detail
                cause = "was not evicted" + (f" (disruption budget {', '.join(names)})" if names else "") + f": {said}"
            blocked.append({"pod": name_of(pod), "node": self._node_name, "budgets": names})
            lines.append(f"- Pod {name_of(pod)} {cause}")
        head = f"Failed to drain {self._node_name} within {timeout:g} s, so its instance was kept:"
        remedy = "Let these pods move, or raise drain_timeout, and run the task again."
        return DrainFailed("\n".join([head, *lines, remedy]), blocked_pods=blocked)


def _gets_successor(pod: Json) -> bool:
    replicated = controller_of(pod).get("kind") in ("ReplicaSet", "StatefulSet", "ReplicationController")
    return replicated and is_ready(pod) and not is_leaving(pod)


def _family(pod: Json) -> tuple[str, str]:
    """Where to find the pod and its like, of whichever revision."""
    labels = sorted((key, value) for key, value in labels_of(pod).items() if not key.endswith("-hash"))
    return pod["metadata"]["namespace"], ",".join(f"{key}={value}" for key, value in labels)


class _Budgets:
    def __init__(self, client: Client) -> None:
        self._by_namespace: defaultdict[str, list[Json]] = defaultdict(list)
        for budget in client.items(_BUDGETS):
            self._by_namespace[budget["metadata"]["namespace"]].append(budget)

    def of(self, pod: Json) -> list[Json]:
        nearby = self._by_namespace[pod["metadata"]["namespace"]]
        return [budget for budget in nearby if selects(dig(budget, "spec.selector"), labels_of(pod))]


def blocking_budgets(client: Client, node_names: Collection[str]) -> Iterable[str]:
    """A warning for each budget that would refuse an eviction from these nodes now."""
    budgets = _Budgets(client)

    def obstacles() -> Iterator[tuple[str, Json]]:
        for pod in client.items(PODS, fields="status.phase=Running"):
            if dig(pod, "spec.nodeName") in node_names and must_move(pod) and not is_leaving(pod):
                found = budgets.of(pod)
                names = " and ".join(map(name_of, found))
                if len(found) > 1:
                    yield f"The disruption budgets {names} overlap, which forbids any eviction", pod
                elif found and _refuses(found[0], pod):
                    yield f"The disruption budget {names} allows no eviction now", pod

    return [
        f"{cause}, so it will block the drain of pod {name_of(pod)} from {pod['spec']['nodeName']}."
        for cause, pod in dict(obstacles()).items()
    ]


def _refuses(budget: Json, pod: Json) -> bool:
    if not is_ready(pod):
        intact = dig(budget, "status.currentHealthy", 0) >= dig(budget, "status.desiredHealthy", 0) > 0
        if intact or dig(budget, "spec.unhealthyPodEvictionPolicy") == "AlwaysAllow":
            return False
    return not dig(budget, "status.disruptionsAllowed")
