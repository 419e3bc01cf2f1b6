"""Managed instance groups."""

from __future__ import annotations

import copy
import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from ...cloud import LaunchFault
from ...emulation import Failure, Json, Timeline
from ..discovery import invalid, required
from ..wire import Ask, project_number
from .instances import Instances
from .inventory import Inventory
from .links import beside, completed, last, project_of, scope_of

ACTIONS = {"recreateInstances": "RECREATING", "deleteInstances": "DELETING", "abandonInstances": "ABANDONING"}
# What a running instance can take from another template.
_REFRESHED = ("labels", "metadata", "tags")
_LAUNCH_ERRORS: dict[LaunchFault, tuple[str, str]] = {
    "quota": ("QUOTA_EXCEEDED", "Quota 'CPUS' exceeded. Limit: 32.0 in this region."),
    "capacity": ("ZONE_RESOURCE_POOL_EXHAUSTED", "The zone does not have enough resources available."),
    "key": ("KMS_PERMISSION_DENIED", "Cloud KMS error when using the key: permission to use it is denied."),
}


class Managers:
    def __init__(self, inventory: Inventory, instances: Instances, timeline: Timeline) -> None:
        self._inventory, self._instances, self._timeline = inventory, instances, timeline
        self._actions: dict[str, str] = {}
        # For each manager, its instances and the templates that they were made from.
        self.members: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._errors: dict[str, Failure] = {}
        self._launch_faults: dict[tuple[str, str], LaunchFault] = {}

    def fail_launches(self, faults: Mapping[tuple[str, str], LaunchFault]) -> None:
        self._launch_faults = dict(faults)
        failed, self._errors = self._errors, {}
        for link in failed:
            if not self._inventory.find(link):
                self.replace_if_managed(link)

    def converge(self, manager: Json) -> None:
        members = self.members[manager["selfLink"]]
        staying = [link for link in members if self._actions.get(link) in (None, "RECREATING")]
        for link in staying[manager["targetSize"] :]:
            del members[link]
            self._instances.remove(link)
        while len(staying) < manager["targetSize"]:
            suffix = "".join(random.choices(string.ascii_lowercase + string.digits, k=4))
            link = beside(manager["selfLink"], "instances", f"{manager['baseInstanceName']}-{suffix}")
            if not self._inventory.find(link):
                self._launch(manager, link)
                staying.append(link)
        if manager["updatePolicy"]["type"] == "PROACTIVE":
            for link in [link for link, template in members.items() if template != manager["instanceTemplate"]]:
                self._launch(manager, link)
        self._inventory.add(manager["instanceGroup"], {"size": len(members)})

    def _launch(self, manager: Json, link: str) -> None:
        """An instance that cannot be made stays a member that is being created."""
        self._instances.remove(link)
        template = self.members[manager["selfLink"]][link] = manager["instanceTemplate"]
        properties = self._properties(manager, link, template)
        metadata = {item["key"]: item.get("value", "") for item in properties["metadata"]["items"]}
        owner = metadata.get("cluster-name", ""), metadata.get("kops-k8s-io-instance-group-name", "")
        try:
            if fault := self._launch_faults.get(owner):
                raise Failure(403, *_LAUNCH_ERRORS[fault])
            self._instances.start(self._inventory.draft(link, properties))
        except Failure as failure:
            self._errors[link] = failure

    def _properties(self, manager: Json, link: str, template: str) -> Json:
        properties: Json = copy.deepcopy(self._inventory.get(template)["properties"])
        properties["machineType"] = beside(link, "machineTypes", properties["machineType"])
        project = f"projects/{project_number(project_of(link))}"
        properties["metadata"].setdefault("items", []).extend(
            [
                {"key": "instance-template", "value": f"{project}/global/instanceTemplates/{last(template)}"},
                {"key": "created-by", "value": f"{project}/{scope_of(link)}/instanceGroupManagers/{manager['name']}"},
            ]
        )
        return properties

    def refresh(self, manager: Json, ask: Ask) -> None:
        """Brings instances to the manager's template. Of the actions that Google offers, only REFRESH is known here."""
        members, template = self.members[manager["selfLink"]], manager["instanceTemplate"]
        if (action := ask.body.get("mostDisruptiveAllowedAction")) != "REFRESH":
            raise invalid("resource.mostDisruptiveAllowedAction", action, "The sandbox only refreshes.")
        links = {completed(name, manager["selfLink"]) or name for name in ask.body.get("instances", ())}
        if strangers := links - members.keys():
            raise invalid("resource.instances", min(strangers), "The instance is not a member of the group.")
        for link in links:
            old, new = (self._inventory.get(each)["properties"] for each in (members[link], template))
            if any(old.get(name) != new.get(name) for name in {*old, *new}.difference(_REFRESHED)):
                raise invalid("resource.instances", link, "Its update needs a more disruptive action than REFRESH.")

        def carry_out() -> None:
            for item in filter(None, map(self._inventory.find, links & members.keys())):
                properties = self._properties(manager, item["selfLink"], template)
                self._inventory.save(item | {name: properties[name] for name in _REFRESHED if name in properties})
                members[item["selfLink"]] = template

        self._after_lag(ask, carry_out)

    def _after_lag(self, ask: Ask, carry_out: Callable[[], None]) -> None:
        """An operation only flags the instances, and may be done long before they are."""
        if ask.quirks.lag:
            self._timeline.after(2 * ask.quirks.lag, carry_out)
        else:
            carry_out()

    def replace_if_managed(self, link: str) -> None:
        for manager, members in self.members.items():
            if link in members and manager not in self._inventory.unready:
                self._launch(self._inventory.get(manager), link)

    def dissolve(self, manager: Json) -> None:
        for link in self.members.pop(manager["selfLink"], {}):
            self._instances.remove(link)
        self._inventory.remove(manager["instanceGroup"])

    def act(self, manager: Json, verb: str, ask: Ask) -> None:
        """Recreate, delete or abandon the instances that the request names."""
        members, named = self.members[manager["selfLink"]], ask.body.get("instances")
        if not named:
            raise required("instances")
        links = {completed(name, manager["selfLink"]) or name for name in named}
        if (strangers := links - members.keys()) and not ask.body.get("skipInstancesOnValidationError"):
            raise invalid("resource.instances", min(strangers), "The instance is not a member of the group.")
        links -= strangers | self._actions.keys()
        self._actions |= dict.fromkeys(links, ACTIONS[verb])
        if verb != "recreateInstances":
            manager["targetSize"] -= len(links)
        self._after_lag(ask, partial(self._carry_out, manager["selfLink"], links))

    def _carry_out(self, manager_link: str, links: set[str]) -> None:
        actions = {link: self._actions.pop(link) for link in links}
        manager = self._inventory.find(manager_link)
        if manager is None or manager_link in self._inventory.unready:
            return
        members = self.members[manager_link]
        for link in links & members.keys():
            if actions[link] == "RECREATING":
                self._launch(manager, link)
                continue
            del members[link]
            if actions[link] == "DELETING":
                self._instances.remove(link)
            elif item := self._inventory.find(link):
                item["metadata"]["items"] = [each for each in item["metadata"]["items"] if each["key"] != "created-by"]
        self.converge(self._inventory.save(manager))

    def status(self, manager: Json) -> Json:
        members = self.members.get(manager["selfLink"], {})
        actions = Counter(self._member(*member)["currentAction"].lower() for member in members.items())
        reached = set(members.values()) <= {manager["instanceTemplate"]}
        return {
            "currentActions": {
                name: actions[name] for name in ("none", "creating", "recreating", "deleting", "abandoning")
            },
            "status": {"isStable": actions["none"] == len(members), "versionTarget": {"isReached": reached}},
        }

    def listed(self, manager: Json, ask: Ask) -> Json:
        members = self.members.get(manager["selfLink"], {})
        paged = manager["listManagedInstancesResults"] == "PAGINATED"
        links, more = ask.page(members, 500) if paged else (sorted(members), {})
        return {"managedInstances": [self._member(link, members[link]) for link in links], **more}

    def _member(self, link: str, template: str) -> Json:
        member = {"instance": link, "name": last(link), "version": {"instanceTemplate": template}}
        if item := self._inventory.find(link):
            action = self._actions.get(link, "NONE") if item["status"] == "RUNNING" else "DELETING"
            return member | {"id": item["id"], "instanceStatus": item["status"], "currentAction": action}
        errors = [{"code": error.code, "message": error.message} for error in [self._errors.get(link)] if error]
        return member | {"currentAction": "CREATING", "lastAttempt": {"errors": {"errors": errors}}}
