"""A workload to roll under, and a judge that reads only the sandbox's event log."""

from collections import Counter

from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import resource_path
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import NODES
from ansible_collections.kopsible.kops.plugins.module_utils._operations.access import open_access
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._operations.workspace import Workspace
from ansible_collections.kopsible.kops.plugins.module_utils._roll import marks

from .manifests import NAME
from .sandbox import eventually

_LABELS = {"app": "web"}
_BUDGET = resource_path("policy/v1", "poddisruptionbudgets", "default", "web")


def access(**options):
    return open_access(Workspace(Task(mock=True, **options)), NAME)


def deploy(client, replicas):
    """At most one pod on each worker, and a budget that lets one go at a time."""
    apart = {"labelSelector": {"matchLabels": _LABELS}, "topologyKey": "kubernetes.io/hostname"}
    pod = {
        "containers": [{"name": "web", "image": "web"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
    }
    template = {"metadata": {"labels": _LABELS}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": _LABELS}, "template": template}
    document = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    client.apply(resource_path("apps/v1", "deployments", "default", "web"), document)
    allow_evictions(client, 1)
    eventually(lambda: client.get(_BUDGET)["status"]["currentHealthy"] == replicas)


def allow_evictions(client, count):
    spec = {"maxUnavailable": count, "selector": {"matchLabels": _LABELS}}
    document = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": spec}
    generation = client.apply(_BUDGET, document)["metadata"]["generation"]
    eventually(lambda: client.get(_BUDGET)["status"].get("observedGeneration") == generation)


def marked_nodes(client):
    return [
        node["metadata"]["name"]
        for node in client.items(NODES)
        if marks.note_of(node)
        or marks.is_tainted(node)
        or node["spec"].get("unschedulable")
        or (marks.EXCLUSION_LABEL in node["metadata"]["labels"] and not node["spec"].get("taints"))
    ]


def violations(events, sizes, pod_stop_time):
    """Against kOps's defaults: one node drains at a time, workers stay at full strength, and etcd keeps its quorum.

    `sizes` are those of the groups of workers. Any other group is taken for the control plane.
    """
    found, serving, stopping_until = [], {}, {}
    control_plane = len({event["group"] for event in events} - sizes.keys())
    for event in sorted(events, key=lambda event: event["time"]):
        kind, node, group, now = (event[key] for key in ("event", "node", "group", "time"))
        busy = {name for name, until in stopping_until.items() if until > now}
        if kind in ("joined", "uncordoned"):
            serving[node] = group
        elif kind == "pod_stopping" and event["pod"].startswith("default/"):
            stopping_until[node] = now + pod_stop_time
            if busy:
                found.append(f"{event['pod']} was evicted while another pod was stopping")
        elif kind == "left" and (node in serving or node in busy):
            found.append(f"{node} was terminated before it was drained")
        elif kind == "cordoned":
            serving.pop(node, None)
            counts = Counter(serving.values())
            if busy - {node}:
                found.append(f"{node} began to drain beside {sorted(busy)}")
            found += [f"{name} had only {counts[name]} nodes" for name, size in sizes.items() if counts[name] < size]
            if len(counts.keys() - sizes.keys()) < control_plane - 1:
                found.append(f"{node} of {group} was cordoned while the control plane was incomplete")
    return found
