"""Which disruption budgets cover a pod, and which of them would block a drain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from .._common.data import Json, dig
from .client import Client
from .objects import PODS, is_leaving, is_ready, labels_of, must_move, name_of, selects

_BUDGETS = "/apis/policy/v1/poddisruptionbudgets"


class Budgets:
    def __init__(self, client: Client) -> None:
        self._by_namespace: defaultdict[str, list[Json]] = defaultdict(list)
        for budget in client.items(_BUDGETS):
            self._by_namespace[budget["metadata"]["namespace"]].append(budget)

    def __bool__(self) -> bool:
        return bool(self._by_namespace)

    def of(self, pod: Json) -> list[Json]:
        nearby = self._by_namespace.get(pod["metadata"]["namespace"], ())
        return [budget for budget in nearby if selects(dig(budget, "spec.selector"), labels_of(pod))]


def blocking_budgets(client: Client, node_names: Collection[str]) -> Iterable[str]:
    """A warning for each budget that would refuse an eviction from these nodes now."""
    return budget_obstacles(client, node_names).values()


def budget_obstacles(client: Client, node_names: Collection[str] | None = None) -> dict[str, str]:
    """Those warnings by the names of their budgets. Without `node_names`, every node counts."""
    budgets = Budgets(client)

    def would_be_evicted(pod: Json) -> bool:
        is_concerned = node_names is None or dig(pod, "spec.nodeName") in node_names
        return is_concerned and must_move(pod) and not is_leaving(pod)

    def obstacles() -> Iterator[tuple[str, str, Json]]:
        for pod in client.items(PODS, fields="status.phase=Running", keep=would_be_evicted) if budgets else ():
            found = budgets.of(pod)
            names = " and ".join(map(name_of, found))
            if len(found) > 1:
                yield names, f"The disruption budgets {names} overlap, which forbids any eviction", pod
            elif found and _refuses(found[0], pod):
                yield names, f"The disruption budget {names} allows no eviction now", pod

    return {
        names: f"{cause}, so it will block the drain of pod {name_of(pod)} from {pod['spec']['nodeName']}."
        for names, cause, pod in obstacles()
    }


def _refuses(budget: Json, pod: Json) -> bool:
    if not is_ready(pod):
        intact = dig(budget, "status.currentHealthy", 0) >= dig(budget, "status.desiredHealthy", 0) > 0
        if intact or dig(budget, "spec.unhealthyPodEvictionPolicy") == "AlwaysAllow":
            return False
    return not dig(budget, "status.disruptionsAllowed")
