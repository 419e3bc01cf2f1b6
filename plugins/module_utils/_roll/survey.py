"""One look at a cluster: its instances as the cloud lists them, with their nodes and the pods that matter."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._common.concurrency import background, parallel
from .._common.data import Json, dig
from .._kube.client import Client, resource_path
from .._kube.errors import KubeError
from .._kube.objects import NODES, PODS, annotations_of, name_of
from .._model.fleet import CloudGroup, Fleet, Instance, LaunchFailure
from .._store.outdated import Marks

NODE_CRITICAL, CLUSTER_CRITICAL = "system-node-critical", "system-cluster-critical"
SYSTEM_NAMESPACE = "kube-system"
NEEDS_UPDATE = "kops.k8s.io/needs-update"
CANNOT_JOIN = "its nodeup configuration changed before it had joined"

# Listing every pod is costly. In between, only the namespaces that had critical ones are listed.
# The pause is this many seconds, or this many times as long as the list took.
_FULL_LIST_EVERY, _FULL_LIST_SPACING = 60, 10
_PATIENCE = 2


def is_critical(pod: Json) -> bool:
    return dig(pod, "spec.priorityClassName") in (NODE_CRITICAL, CLUSTER_CRITICAL)


def _matters(pod: Json) -> bool:
    return is_critical(pod) or pod["metadata"]["namespace"] == SYSTEM_NAMESPACE


def nodes_by_instance(nodes: Iterable[Json], instances: Iterable[Instance]) -> dict[str, Json]:
    """Only the last part of a provider ID counts, as the rest is not spelt alike by all cloud controllers."""
    by_machine = {dig(node, "spec.providerID", "").rpartition("/")[2]: node for node in nodes}
    by_machine.pop("", None)
    machines = ((instance.id, instance.provider_id.rpartition("/")[2]) for instance in instances)
    return {instance_id: by_machine[machine] for instance_id, machine in machines if machine in by_machine}


@dataclass(frozen=True)
class Survey:
    # Without the instances that are terminating.
    groups: dict[str, CloudGroup]
    # None if the API was not asked, or did not answer.
    nodes: list[Json] | None = None
    pods: list[Json] = field(default_factory=list)
    api_error: str | None = None
    etcd_error: str | None = None
    # By group, why instances did not launch.
    launch_failures: Mapping[str, Sequence[LaunchFailure]] = field(default_factory=dict)

    @cached_property
    def instances(self) -> dict[str, Instance]:
        return {instance.id: instance for group in self.groups.values() for instance in group.instances}

    @cached_property
    def node_of(self) -> dict[str, Json]:
        """By instance ID."""
        return nodes_by_instance(self.nodes or (), self.instances.values())

    @cached_property
    def instance_of(self) -> dict[str, Instance]:
        """By node name."""
        return {name_of(node): self.instances[instance_id] for instance_id, node in self.node_of.items()}

    @cached_property
    def _by_name(self) -> dict[str, Instance]:
        return {instance.name or instance.id: instance for instance in self.instances.values()}

    def host_of(self, pod: Json) -> Instance | None:
        """Also if its node has been deleted, as that of the only API server is before the instance."""
        name = dig(pod, "spec.nodeName")
        return self.instance_of.get(name) or self._by_name.get(name)

    def node_name(self, instance: Instance) -> str | None:
        return name_of(self.node_of[instance.id]) if instance.id in self.node_of else None

    def kubelet_version(self, instance: Instance) -> str | None:
        version: str | None = dig(self.node_of.get(instance.id), "status.nodeInfo.kubeletVersion")
        return version

    def cannot_join(self, instance: Instance) -> bool:
        return instance.has_former_config and self.nodes is not None and instance.id not in self.node_of

    def reasons(self, instance: Instance) -> list[str]:
        """Why it needs an update."""
        found = list(instance.outdated)
        if not found and self.cannot_join(instance):
            found.append(CANNOT_JOIN)
        if instance.detached:
            found.append("it is detached from its group")
        if instance.id in self.node_of and NEEDS_UPDATE in annotations_of(self.node_of[instance.id]):
            found.append(f"its node has the annotation {NEEDS_UPDATE}")
        return found


class Surveyor:
    """Clouds and controllers take a while to show what was done, so it lays that over what they say."""

    def __init__(self, fleet: Fleet, client: Client | None, marks: Marks | None = None) -> None:
        self._fleet, self._marks = fleet, marks or {}
        self._client = client.with_patience(_PATIENCE) if client else None
        self._namespaces: set[str] = set()
        self._next_full_list = 0.0
        self._terminated: set[str] = set()
        self._ended_nodes: set[str] = set()
        self._detached: set[str] = set()
        # Those that the cloud has not listed as detached yet. For a moment, it may not list them at all.
        self._unconfirmed: dict[str, Instance] = {}

    def note_detached(self, instances: Iterable[Instance]) -> None:
        for instance in instances:
            self._detached.add(instance.id)
            self._unconfirmed[instance.id] = instance

    def note_terminated(self, instance: Instance, node_name: str | None) -> None:
        self._terminated.add(instance.id)
        self._ended_nodes.update(filter(None, [node_name]))

    def look(self, health: bool = True) -> Survey:
        """Without `health`, the API is asked only for the nodes."""
        listing = background(self._fleet.groups)
        seen = self._look_inside(self._client, health) if self._client else Survey({})
        survey = replace(seen, groups={name: self._corrected(group) for name, group in listing.result().items()})
        ended = self._ended_nodes - survey.instance_of.keys()
        pods = [pod for pod in survey.pods if dig(pod, "spec.nodeName") not in ended]
        return replace(survey, pods=pods, launch_failures=self._launch_failures(survey) if health else {})

    def _launch_failures(self, survey: Survey) -> dict[str, list[LaunchFailure]]:
        """An instance that has a node did launch, whatever became of it later."""
        return {
            name: [failure for failure in self._fleet.launch_failures(group) if failure.instance not in survey.node_of]
            for name, group in survey.groups.items()
        }

    def _corrected(self, group: CloudGroup) -> CloudGroup:
        for instance in (instance for instance in group.instances if instance.detached):
            self._unconfirmed.pop(instance.id, None)
        unlisted = {each.id: each for each in self._unconfirmed.values() if each.group == group.name}
        known = (unlisted | {each.id: each for each in group.instances}).values()
        live = (each for each in known if each.state != "terminating" and each.id not in self._terminated)
        return replace(group, instances=tuple(map(self._annotated, live)))

    def _annotated(self, instance: Instance) -> Instance:
        outdated = (*instance.outdated, *self._marks.get(instance.id, ()))
        return replace(instance, outdated=outdated, detached=instance.detached or instance.id in self._detached)

    def _look_inside(self, client: Client, health: bool) -> Survey:
        try:
            if not health:
                return Survey({}, client.items(NODES))
            pods, etcd_error = background(lambda: self._pods(client)), background(lambda: _etcd_error(client))
            return Survey({}, client.items(NODES), pods.result(), etcd_error=etcd_error.result())
        except KubeError as error:
            return Survey({}, api_error=str(error))

    def _pods(self, client: Client) -> list[Json]:
        started = time.monotonic()
        if started < self._next_full_list:
            paths = (resource_path("v1", "pods", namespace) for namespace in self._namespaces)
            return [pod for pods in parallel(lambda path: client.items(path, keep=_matters), paths) for pod in pods]
        pods, ended = client.items(PODS, keep=_matters), time.monotonic()
        self._namespaces = {SYSTEM_NAMESPACE, *(pod["metadata"]["namespace"] for pod in pods)}
        self._next_full_list = ended + max(_FULL_LIST_EVERY, _FULL_LIST_SPACING * (ended - started))
        return pods


def _etcd_error(client: Client) -> str | None:
    try:
        client.send("GET", "/readyz/etcd")
    except KubeError as error:
        return error.detail
    return None
