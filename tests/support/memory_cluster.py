"""A cluster in memory, with a fleet and just enough of the API for a roll. Time passes only when the fleet is listed.

It judges each write as it happens, and keeps the complaints in `violations`.
"""

import copy
import itertools
import json
import threading
from collections import Counter
from dataclasses import replace

from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import Client
from ansible_collections.kopsible.kops.plugins.module_utils._kube.connection import Credentials, Endpoint
from ansible_collections.kopsible.kops.plugins.module_utils._kube.errors import KubeError
from ansible_collections.kopsible.kops.plugins.module_utils._model.fleet import CloudGroup, Fleet, Instance
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group

from . import manifests

STATIC_PODS = (
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "etcd-manager-main",
    "etcd-manager-events",
)


class Killed(BaseException):
    pass


def _merge(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict):
            _merge(target.setdefault(key, {}), value)
        else:
            target[key] = value


def pod(name, node, namespace="default", ready=True, labels=None, priority=None, **metadata):
    return {
        "metadata": {"name": name, "namespace": namespace, "uid": name, "labels": labels or {}, **metadata},
        "spec": {"nodeName": node, "priorityClassName": priority},
        "status": {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"name": "main", "ready": ready}],
        },
    }


class MemoryCluster(Fleet):
    surges = True

    def __init__(self, groups=None, control_planes=1, boot_looks=lambda: 2, **spec):
        first, *others = manifests.cluster(groups=groups, control_planes=control_planes, **spec)
        members = sorted((Group(each["metadata"], each["spec"]) for each in others), key=lambda group: group.name)
        self.cluster = Cluster(first["metadata"], first["spec"], tuple(members))
        self.sizes = {group.name: group.spec["minSize"] for group in members}
        self.instances, self.nodes, self.pods, self.booting = {}, {}, {}, {}
        self.deregistered, self.protected = set(), set()
        # By group: what is wrong with its next instances, and the version that they boot.
        self.flaws, self.versions = {}, dict.fromkeys(self.sizes, "1.34.3")
        self.writes, self.violations = [], []
        self.looks, self.dies_at, self.parallel_groups = 0, None, 1
        # By group, how many may drain and how many may be missing.
        self.limits = dict.fromkeys(self.sizes, (1, 0))
        self.most_draining = self.most_booting = 0
        self.boot_looks, self.lock, self._numbers = boot_looks, threading.RLock(), itertools.count()
        self.client = _MemoryClient(self)
        self.fill()
        for instance_id in list(self.booting):
            self._join(instance_id)

    def outdate(self, *groups):
        chosen = [each for each in self.instances.values() if not groups or each.group in groups]
        self.instances |= {each.id: replace(each, outdated=("old",)) for each in chosen}
        return [each.id for each in chosen]

    def of(self, group):
        return [each for each in self.instances.values() if each.group == group]

    def done(self, verb):
        return [subject for action, subject in self.writes if action == verb]

    def launch(self, group, state="running"):
        name = f"{group}-{next(self._numbers)}"
        self.instances[name] = Instance(name, group, f"memory:///{name}", state)
        if state == "running":
            self.booting[name] = self.looks + self.boot_looks()
        return name

    def fill(self):
        with self.lock:
            for group, size in self.sizes.items():
                for _number in range(size - sum(not each.detached and each.state != "warm" for each in self.of(group))):
                    if warm := next((each for each in self.of(group) if each.state == "warm"), None):
                        self.instances[warm.id], self.booting[warm.id] = replace(warm, state="running"), self.looks
                    else:
                        self.launch(group)
            self.most_booting = max(self.most_booting, len(self.booting) * bool(self.looks))

    def _join(self, name):
        del self.booting[name]
        group = self.cluster.groups_by_name[self.instances[name].group]
        flaw = self.flaws.get(group.name)
        if flaw == "no_join" or group.is_bastion:
            return
        labels = {"node-role.kubernetes.io/control-plane": ""} if group.is_control_plane else {}
        self.nodes[name] = {
            "metadata": {"name": name, "uid": name, "resourceVersion": "1", "labels": labels, "annotations": {}},
            "spec": {"providerID": f"memory:///{name}"},
            "status": {
                "conditions": [{"type": "Ready", "status": "True"}],
                "nodeInfo": {"kubeletVersion": f"v{self.versions[group.name]}", "bootID": name},
            },
        }
        self.nodes[name]["metadata"]["creationTimestamp"] = f"{self.looks:09}"
        owner = {"kind": "Job", "controller": True}
        self.pods[f"work-{name}"] = pod(f"work-{name}", name, labels={"app": "work"}, ownerReferences=[owner])
        for app in STATIC_PODS if group.is_control_plane else ():
            ready = not (flaw == "unhealthy_etcd" and app == "etcd-manager-events")
            mirror = {"kubernetes.io/config.mirror": "x"}
            self.pods[f"{app}-{name}"] = pod(
                f"{app}-{name}", name, "kube-system", ready, {"k8s-app": app}, annotations=mirror
            )

    def write(self, action, subject):
        """From the write at which it dies, a run has no effect."""
        if self.dies_at is not None and len(self.writes) >= self.dies_at:
            raise Killed
        self.writes.append((action, subject))

    def _is_cordoned(self, instance):
        return bool(self.nodes.get(instance.id, {}).get("spec", {}).get("unschedulable"))

    def _serves(self, instance):
        pods = (each for each in self.pods.values() if each["spec"]["nodeName"] == instance.id)
        sound = all(each["status"]["conditions"][0]["status"] == "True" for each in pods)
        return instance.id in self.nodes and sound and not self._is_cordoned(instance)

    def judge_cordon(self, name):
        instance = self.instances[name]
        group = self.cluster.groups_by_name[instance.group]
        draining = Counter(each.group for each in self.instances.values() if self._is_cordoned(each))
        serving = Counter(each.group for each in self.instances.values() if self._serves(each))
        self.most_draining = max(self.most_draining, draining.total())
        peers = [each.name for each in self.cluster.groups_in_role(group.role)]
        disrupted = [each for each in peers if draining[each] or serving[each] < self.sizes[each]]
        most, missing = (1, 1) if group.is_control_plane else self.limits[group.name]
        if draining[group.name] > most or self.sizes[group.name] - serving[group.name] > missing:
            self.violations.append(f"{name} is beyond its group's budget")
        if len(disrupted) > (1 if group.is_control_plane else self.parallel_groups):
            self.violations.append(f"{name} makes too many groups disrupted: {disrupted}")

    def groups(self):
        with self.lock:
            self.looks += 1
            for name in [name for name, due in self.booting.items() if due <= self.looks]:
                self._join(name)
            return {name: CloudGroup(name, size, size, size, tuple(self.of(name))) for name, size in self.sizes.items()}

    def api_host(self):
        return None

    def detach(self, instances):
        with self.lock:
            for instance in instances:
                self.write("detach", instance.id)
                self.instances[instance.id] = replace(self.instances[instance.id], detached=True)
                most, missing = self.limits[instance.group]
                if sum(each.detached for each in self.of(instance.group)) > most - missing:
                    self.violations.append(f"{instance.id} is beyond its group's surge")
                self.fill()

    def leave_load_balancers(self, instance):
        with self.lock:
            self.write("deregister", instance.id)
            self.deregistered.add(instance.id)

    def join_load_balancers(self, instance):
        with self.lock:
            self.write("register", instance.id)
            self.deregistered.discard(instance.id)

    def terminate(self, instance, replace=True):
        with self.lock:
            self.write("terminate", instance.id)
            if f"work-{instance.id}" in self.pods:
                self.violations.append(f"{instance.id} was not drained")
            self.sizes[instance.group] -= not replace
            for table in (self.instances, self.booting, {} if self.reuses_names else self.nodes):
                table.pop(instance.id, None)
            self.deregistered.discard(instance.id)
            self.pods = {key: each for key, each in self.pods.items() if each["spec"]["nodeName"] != instance.id}
            if self.heals:
                self.fill()

    def traces(self):
        """Whatever a finished roll must not leave."""
        marked = [
            name
            for name, node in self.nodes.items()
            if node["spec"].get("taints")
            or node["spec"].get("unschedulable")
            or node["metadata"]["annotations"]
            or any("exclude" in label for label in node["metadata"]["labels"])
        ]
        return [*marked, *self.deregistered, *(each.id for each in self.instances.values() if each.detached)]


class _MemoryClient(Client):
    def __init__(self, world):
        super().__init__(Endpoint("https://memory.invalid"), Credentials)
        self.world = world

    def send(self, method, path, body=None, query=None, headers=None):
        with self.world.lock:
            return json.dumps(self._answer(method, path.split("/"), copy.deepcopy(body), query or {})).encode()

    def _answer(self, method, parts, body, query):
        world = self.world
        if parts[-1] == "eviction":
            if parts[-2] in world.protected:
                raise KubeError("evict", "no", "TooManyRequests", 429, ({"reason": "DisruptionBudget"},))
            world.write("evict", parts[-2])
            return world.pods.pop(parts[-2], {})
        if parts[-2] == "nodes":
            return self._node(method, parts[-1], body)
        node = (query.get("fieldSelector") or "").partition("spec.nodeName=")[2]
        budget = {"metadata": {"namespace": "default", "name": "guard"}, "spec": {"selector": {}}}
        listings = {
            "etcd": [],
            "nodes": list(world.nodes.values()),
            "pods": [each for each in world.pods.values() if node in ("", each["spec"]["nodeName"])],
            "poddisruptionbudgets": [budget] if world.protected else [],
        }
        return {"items": listings[parts[-1]]}

    def _node(self, method, name, body):
        world = self.world
        if name not in world.nodes:
            raise KubeError(method, "no such node", "NotFound", 404)
        if method == "DELETE":
            world.write("delete", name)
            return world.nodes.pop(name)
        if method == "PATCH":
            cordons = body["spec"].get("unschedulable")
            world.write("cordon" if cordons else "patch", name)
            _merge(world.nodes[name], body)
            if cordons:
                world.judge_cordon(name)
        return world.nodes[name]
