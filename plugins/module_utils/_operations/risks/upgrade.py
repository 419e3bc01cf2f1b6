"""What stands in the way of a newer version of Kubernetes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._kube.budgets import budget_obstacles
from ..._kube.client import Client
from ..._kube.deprecations import requested_deprecated_apis
from ..._plan.risks import Hazard, Risk
from ..._release.kubernetes_removals import BY_MINOR, Removals
from ..._spec.cluster import Cluster, version_tuple
from ..._spec.short_form.settings import GATED_COMPONENTS
from ..._spec.validation.section import path_of
from ..access import Access

# It is enough for a server that is busy, and does not hold up the plan of a cluster that cannot be reached.
_API_PATIENCE = 1
# Go's strconv.ParseBool reads the value of a feature gate.
_SPELLINGS = {True: ("1", "t", "true"), False: ("0", "f", "false")}


@dataclass(frozen=True)
class Blockers:
    found: list[Risk]
    # By the kind of blocker, why it could not be looked for.
    unchecked: dict[str, str]

    @property
    def warnings(self) -> list[str]:
        return [f"The upgrade was not checked for {name}: {cause}" for name, cause in self.unchecked.items()]


def upgrade_blockers(access: Access, wanted: Cluster, running: str, asks_api: bool) -> Blockers:
    """`wanted` has the new version of Kubernetes, and `running` is the one before."""
    old, new = (version_tuple(version)[1] for version in (running, wanted.spec["kubernetesVersion"]))
    found = [risk for minor in range(old + 1, new + 1) for risk in removed_settings(wanted, minor)]
    questions: dict[Hazard, Callable[[Client], Iterator[Risk]]] = {Hazard.EVICTION_BLOCKED: _blocked_evictions}
    if new > old:
        questions[Hazard.API_REMOVED] = lambda client: _removed_apis(client, new)
    if not asks_api:
        return Blockers(found, {})
    unchecked: dict[str, str] = {}

    def answers(hazard: Hazard) -> list[Risk]:
        try:
            return list(questions[hazard](access.client.with_patience(_API_PATIENCE)))
        except KopsError as error:
            unchecked[hazard.value] = str(error)
            return []

    found += (risk for risks in parallel(answers, questions) for risk in risks)
    return Blockers(found, dict(sorted(unchecked.items())))


def removed_settings(cluster: Cluster, minor: int) -> Iterator[Risk]:
    """Of this minor version alone, as a cluster that runs the one before can have no earlier ones."""
    removals = BY_MINOR.get(minor, Removals())
    for place, component, settings in _component_settings(cluster):
        for field, cause in _refused_settings(component, settings, removals):
            message = f"In Kubernetes 1.{minor} {cause}, so the program would not start. Remove it from the spec."
            yield Risk(Hazard.SETTING_REMOVED, f"{place}.{field}", message)


def _component_settings(cluster: Cluster) -> Iterator[tuple[str, str, Json]]:
    """Each place in the spec that configures one of Kubernetes's programs, with that program and its settings."""
    for component in GATED_COMPONENTS:
        yield f"spec.{component}", component, cluster.get(component, {})
    yield "spec.masterKubelet", "kubelet", cluster.get("masterKubelet", {})
    for group in cluster.groups:
        yield f"{path_of(group)}.spec.kubelet", "kubelet", group.get("kubelet", {})


def _refused_settings(component: str, settings: Json, removals: Removals) -> Iterator[tuple[str, str]]:
    for field, value in settings.items():
        if f"{component}.{field}" in removals.fields.split() and value not in (None, ""):
            yield field, "its flag is gone"
    locked = {True: removals.gates_always_on.split(), False: removals.gates_always_off.split()}
    for gate, value in (settings.get("featureGates") or {}).items():
        if gate in removals.gates.split():
            yield f"featureGates.{gate}", "this feature gate is gone"
        for only_value, gates in locked.items():
            if gate in gates and str(value).lower() not in _SPELLINGS[only_value]:
                yield f"featureGates.{gate}", f"this feature gate can only be {str(only_value).lower()}"


def _removed_apis(client: Client, minor: int) -> Iterator[Risk]:
    for api in requested_deprecated_apis(client):
        if api.removed_in and version_tuple(api.removed_in)[1] <= minor:
            yield Risk(
                Hazard.API_REMOVED,
                f"{api.api_version} {api.resource}",
                f"Kubernetes {api.removed_in} removes this API, and a client has used it since the API server "
                "started. Move that client to a newer version of the API. An audit log names it.",
            )


def _blocked_evictions(client: Client) -> Iterator[Risk]:
    for names, obstacle in budget_obstacles(client).items():
        message = f"{obstacle} Add a replica or loosen the budget."
        yield Risk(Hazard.EVICTION_BLOCKED, f"PodDisruptionBudget {names}", message)
