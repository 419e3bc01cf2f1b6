"""The instances of a cluster's managed instance groups."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .._common.concurrency import Memo, background, parallel
from .._common.data import Json, dig
from .._common.errors import CloudError
from .._model.blueprint import Comparison, Settings
from .._model.fleet import CloudGroup, Fleet, Instance, LaunchFailure
from .._model.gce_names import suffixed, zone_shares
from .._model.surplus import size_limits
from .._plan.resource import Resource
from .._spec.cluster import Cluster
from .blueprints import IN_PLACE_PATHS, compared, template_fields
from .compute import Compute
from .members import group_of, refresh, retire_template, template_link
from .model.load_balancers import balanced_subnets, is_public
from .place import last
from .project import Project, cluster_of

_LEAVING = ("DELETING", "ABANDONING")
_IN_SERVICE = ("NONE", "REFRESHING")
# Parts of the error codes that stay until somebody acts. Any other may pass, as ZONE_RESOURCE_POOL_EXHAUSTED does.
# The codes are those of Compute Engine's "Troubleshooting creating, updating, and deleting VMs".
_LASTING = ("QUOTA", "PERMISSION", "KMS", "CONDITION_NOT_MET", "IP_SPACE_EXHAUSTED")


def _launch_failure(instance: Instance, member: Json) -> LaunchFailure | None:
    errors = dig(member, "lastAttempt.errors.errors", ())
    if not errors or instance.state == "running" or member.get("currentAction") in _LEAVING:
        return None
    lasts = any(part in error.get("code", "") for error in errors for part in _LASTING)
    cause = "; ".join(f"{error.get('code')}: {error.get('message')}" for error in errors)
    return LaunchFailure(cause, "lasting" if lasts else "passing", instance.id)


class GceFleet(Fleet):
    # An instance is recreated under its name.
    reuses_names = True
    in_place_paths = IN_PLACE_PATHS

    def __init__(self, compute: Compute, cluster: Cluster) -> None:
        self._compute = compute
        self._cluster = cluster
        self._templates: dict[str, Json] = {}
        # By link. A template never changes.
        self._fields: Memo[str, Json] = Memo(lambda link: template_fields(self._templates[link])[0])
        self._comparisons: Memo[tuple[str, str], Comparison] = Memo(
            lambda links: compared(self._fields(links[0]), self._fields(links[1]), links[0] != links[1])
        )
        self._managers: dict[str, list[Json]] = {}
        # The manager and member of each instance that was listed.
        self._listed: dict[str, tuple[Json, Json]] = {}
        self._launch_failures: dict[str, list[LaunchFailure]] = {}
        self._ended: set[str] = set()
        # The group of each template that neither a manager nor an instance has.
        self._unused: dict[str, str] = {}

    @staticmethod
    def shares_by_zone(zones: Sequence[str], size: int) -> dict[str, int]:
        return dict(zip(zones, zone_shares(size, len(zones)), strict=True))

    def groups(self) -> dict[str, CloudGroup]:
        project = Project(self._compute, self._cluster)
        machines = background(lambda: {machine["selfLink"]: machine for machine in project.instances})
        managers: dict[str, list[Json]] = defaultdict(list)
        instances: dict[str, list[Instance]] = defaultdict(list)
        failed: dict[str, list[LaunchFailure]] = defaultdict(list)
        ours = project.managers
        self._templates |= project.templates
        listings = parallel(lambda manager: self._compute.members(manager["selfLink"]), ours)
        for manager, members in zip(ours, listings, strict=True):
            name = group_of(project.template_of(manager))
            managers[name].append(manager)
            for member in members:
                instance = self._instance(name, manager, member, machines.result().get(member["instance"], {}))
                self._listed[instance.id] = manager, member
                instances[name].append(instance)
                if failure := _launch_failure(instance, member):
                    failed[name].append(failure)
        self._managers, self._launch_failures = managers, failed
        used = {project.template_of(manager)["selfLink"] for manager in ours}
        used.update(template_link(member) for members in listings for member in members)
        self._unused = {
            link: group_of(template)
            for link, template in project.templates.items()
            if link not in used and cluster_of(template) == self._cluster.name and group_of(template) in managers
        }
        return {name: self._group(name, managers[name], instances[name]) for name in sorted(managers)}

    def _group(self, name: str, managers: list[Json], instances: list[Instance]) -> CloudGroup:
        """A manager has no limits of its own."""
        target = sum(manager.get("targetSize", 0) for manager in managers)
        group = self._cluster.groups_by_name.get(name)
        least, most = size_limits(group) if group else (target, target)
        return CloudGroup(name, least, most, target, tuple(instances))

    def _instance(self, group: str, manager: Json, member: Json, machine: Json) -> Instance:
        name, zone, action = last(member["instance"]), last(manager["zone"]), member.get("currentAction", "NONE")
        identity = str(member.get("id") or f"{name} (not yet created)")
        running = action in _IN_SERVICE and member.get("instanceStatus") == "RUNNING"
        interface = (machine.get("networkInterfaces") or [{}])[0]
        instance = Instance(
            identity,
            group,
            f"gce://{self._compute.place.project}/{zone}/{name}",
            "running" if running else "terminating" if action in _LEAVING or identity in self._ended else "pending",
            zone=zone,
            machine_type=last(machine.get("machineType", "")),
            private_ip=interface.get("networkIP"),
            public_ip=(interface.get("accessConfigs") or [{}])[0].get("natIP"),
            name=name,
        )
        used, wanted = template_link(member), manager.get("instanceTemplate", "")
        if used in self._templates and wanted in self._templates:
            return self.judge(instance, self._comparisons((used, wanted)))
        return instance if used == wanted else replace(instance, outdated=(f"its template {last(used)} is gone",))

    def compare(self, instance: Instance, wanted: Sequence[Resource]) -> Comparison | None:
        manager, member = self._listed[instance.id]
        if (used := template_link(member)) not in self._templates:
            return None
        comparison = compared(self._fields(used), wanted[0].fields, used != manager.get("instanceTemplate"))
        return replace(comparison, is_tied_to_former=True) if comparison.booted != comparison.wanted else comparison

    def amend(self, instances: Sequence[Instance], changes: Settings, wanted: Sequence[Resource]) -> None:
        """A manager would undo what is set on an instance itself, so it is told to bring them to its template."""
        managers, listed = self._managers[instances[0].group], [self._listed[each.id] for each in instances]
        for manager in managers:
            links = [member["instance"] for own, member in listed if own["selfLink"] == manager["selfLink"]]
            if links:
                refresh(self._compute, manager["selfLink"], links)
        current = {self._compute.shown(manager["selfLink"]).get("instanceTemplate") for manager in managers}
        for former in sorted({template_link(member) for _manager, member in listed} - current):
            retire_template(self._compute, former, managers)

    def launch_failures(self, group: CloudGroup) -> list[LaunchFailure]:
        return self._launch_failures.get(group.name, [])

    def api_host(self) -> str | None:
        cluster = self._cluster
        if cluster.has("api.loadBalancer"):
            stems = ["api"] if is_public(cluster) else [f"api-{subnet['name']}" for subnet in balanced_subnets(cluster)]
            links = (self._compute.place.link("addresses", suffixed(cluster, stem)) for stem in stems)
            return next((address["address"] for address in map(self._compute.get, links) if address), None)
        groups = self.groups()
        serving = [groups[group.name] for group in cluster.groups if group.has_api_server and group.name in groups]
        running = (instance for group in serving for instance in group.instances if instance.state == "running")
        return next((instance.public_ip or instance.private_ip for instance in running), None)

    def remnants(self) -> list[str]:
        return sorted(self._unused)

    def remove_remnant(self, remnant: str) -> None:
        retire_template(self._compute, remnant, self._managers[self._unused[remnant]])

    def terminate(self, instance: Instance, replace: bool = True) -> None:
        manager, member = self._listed[instance.id]
        link = manager["selfLink"]
        # Its name may by now be its successor's.
        if not any(now.get("id") == member.get("id") for now in self._compute.members(link)):
            return
        verb = "recreateInstances" if replace else "deleteInstances"
        try:
            self._compute.write("POST", f"{link}/{verb}", {"instances": [member["instance"]]})
        except CloudError:
            if any(now["instance"] == member["instance"] for now in self._compute.members(link)):
                raise
        self._ended.add(instance.id)
        if template_link(member) not in ("", manager.get("instanceTemplate")):
            retire_template(self._compute, template_link(member), self._managers[instance.group])
