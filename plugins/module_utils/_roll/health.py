"""Whether a cluster is healthy: the checks of `kops validate cluster`, and its etcd members."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from .._common.data import Json, dig
from .._kube.objects import is_ready, labels_of, name_of
from .._model.fleet import Instance
from .._spec.cluster import Cluster, Group
from .rollouts import stalled_rollouts
from .survey import NODE_CRITICAL, SYSTEM_NAMESPACE, Survey, is_critical

_CONTROL_PLANE_PODS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


@dataclass(frozen=True)
class Failure:
    # API, DNS, Etcd, InstanceGroup, Machine, Node or Pod.
    kind: str
    name: str
    message: str
    # None where it concerns the whole cluster.
    group: str | None = None
    instance: str | None = None

    @property
    def is_pod_without_node(self) -> bool:
        return self.kind == "Pod" and self.instance is None

    @property
    def is_addon_installer(self) -> bool:
        """That pod is not ready while an add-on that it has changed is unavailable, as for lack of a worker."""
        return self.kind == "Pod" and self.name.startswith(f"{SYSTEM_NAMESPACE}/kops-channels-")


def failures(cluster: Cluster, survey: Survey) -> list[Failure]:
    """Of a survey that did not ask the API, only what the cloud shows."""
    found = [failure for group in cluster.groups for failure in _of_group(group, survey)]
    if survey.api_error:
        return [Failure("API", "apiserver", f"the API does not answer: {survey.api_error}"), *found]
    if survey.nodes is None:
        return found
    if survey.etcd_error:
        found.append(Failure("Etcd", "apiserver", f"the API server cannot use etcd: {survey.etcd_error}"))
    return [*found, *_of_static_pods(cluster, survey), *_of_critical_pods(survey)]


def failures_to_await(cluster: Cluster, survey: Survey) -> list[Failure]:
    """Those that a roll waits for. While no worker is ready, it cannot wait for pods that need one, such as CoreDNS."""
    found, groups = failures(cluster, survey), {group.name for group in cluster.groups_in_role("Node")}
    workers = {instance.id for instance in survey.instances.values() if instance.group in groups}
    if any(is_ready(node) for instance_id, node in survey.node_of.items() if instance_id in workers):
        return found

    def needs_a_worker(failure: Failure) -> bool:
        is_on_worker = failure.kind == "Pod" and failure.instance in workers
        return is_on_worker or failure.is_pod_without_node or failure.is_addon_installer

    return [failure for failure in found if not needs_a_worker(failure)]


def _of_group(group: Group, survey: Survey) -> Iterator[Failure]:
    name, listed = group.name, survey.groups.get(group.name)
    if listed is None:
        yield Failure("InstanceGroup", name, f"group {name} is missing from the cloud", name)
        return
    members = [instance for instance in listed.instances if instance.state != "warm"]
    causes = {failure.instance: failure.cause for failure in survey.launch_failures.get(name, ())}
    if listed.size < listed.target_size:
        message = f"group {name} has {listed.size} of {listed.target_size} instances"
        if of_unlisted := sorted({cause for key, cause in causes.items() if key not in survey.instances}):
            message += f", and cannot launch more: {'; '.join(of_unlisted)}"
        yield Failure("InstanceGroup", name, message, name)
    for instance in members:
        label, node = instance.name or instance.id, survey.node_of.get(instance.id)
        if cause := causes.get(instance.id):
            yield Failure("Machine", label, f"machine {label} of {name} did not launch: {cause}", name, instance.id)
        elif group.is_bastion or survey.nodes is None:
            if instance.state == "pending":
                yield Failure("Machine", label, f"machine {label} of {name} is still starting", name, instance.id)
        elif node is None:
            if not instance.detached:
                yield Failure("Machine", label, f"machine {label} of {name} has not joined", name, instance.id)
        elif not is_ready(node):
            yield Failure("Node", name_of(node), f"node {name_of(node)} of {name} is not ready", name, instance.id)


def _of_static_pods(cluster: Cluster, survey: Survey) -> Iterator[Failure]:
    """A node's API server uses the etcd members beside it, and is only ready while they answer with a quorum."""
    apps: defaultdict[str, dict[str, Json]] = defaultdict(dict)
    for pod in survey.pods:
        if pod["metadata"]["namespace"] == SYSTEM_NAMESPACE:
            apps[dig(pod, "spec.nodeName")][labels_of(pod).get("k8s-app", "")] = pod

    def ready_nodes(group: str) -> Iterator[tuple[Instance, str]]:
        for instance in survey.groups[group].instances if group in survey.groups else ():
            if (node := survey.node_of.get(instance.id)) and is_ready(node):
                yield instance, name_of(node)

    for group in cluster.groups_in_role("ControlPlane"):
        for instance, node in ready_nodes(group.name):
            for app in (app for app in _CONTROL_PLANE_PODS if app not in apps[node]):
                yield Failure("Node", node, f"control-plane node {node} has no {app} pod", group.name, instance.id)
    for etcd in cluster.etcd_clusters:
        for member in etcd["etcdMembers"]:
            name, home = f"{etcd['name']}/{member['name']}", member["instanceGroup"]
            if home in survey.groups and not survey.groups[home].instances:
                yield Failure("Etcd", name, f"etcd member {name} has no instance in {home}", home)
            for instance, node in ready_nodes(home):
                manager = apps[node].get(f"etcd-manager-{etcd['name']}")
                if manager is None or not is_ready(manager):
                    yield Failure("Etcd", name, f"etcd member {name} on {node} is not healthy", home, instance.id)


def _of_critical_pods(survey: Survey) -> Iterator[Failure]:
    stood_in_for = {rollout.pod for rollout in stalled_rollouts(survey.pods)}
    for pod in filter(is_critical, survey.pods):
        if name_of(pod) not in stood_in_for and (trouble := _trouble(pod)):
            priority, instance = pod["spec"]["priorityClassName"], survey.host_of(pod)
            group = instance.group if instance and priority == NODE_CRITICAL else None
            message = f"{priority} pod {name_of(pod)} {trouble}"
            yield Failure("Pod", name_of(pod), message, group, instance.id if instance else None)


def _trouble(pod: Json) -> str | None:
    phase = dig(pod, "status.phase", "Pending")
    if phase in ("Pending", "Unknown"):
        return "is pending" if phase == "Pending" else "is in an unknown phase"
    unready = [container["name"] for container in dig(pod, "status.containerStatuses", ()) if not container["ready"]]
    return f"is not ready ({', '.join(unready)})" if unready and phase != "Succeeded" else None
