"""Compute's methods, which are alike for all collections."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ...emulation import Failure, Json, Timeline, merged
from ..discovery import invalid, required
from ..iam import Iam
from ..wire import Ask
from . import catalog
from .filters import parse_filter
from .instances import CLUSTER_LABEL, Instances
from .inventory import Inventory
from .kinds import KINDS
from .links import ROOT, collection_of, in_project, last, parent, project_of, scope_of
from .managers import ACTIONS, Managers
from .operations import Ending, Operations
from .rules import RULES, LateFailure

_LONGEST_PAGE = 500
_DISK_UPDATES = ("provisionedIops", "provisionedThroughput", "sizeGb", "accessMode")
# Methods that set the field of this name.
_SETTERS = {
    "setLabels": "labels",
    "setInstanceTemplate": "instanceTemplate",
    "setTargetPools": "targetPools",
    "setTarget": "target",
    "setPrivateIpGoogleAccess": "privateIpGoogleAccess",
    "expandIpCidrRange": "ipCidrRange",
}
_OTHER_CHANGES = ("patch", "update", "resize", "setMetadata", "addHealthCheck", "removeHealthCheck", "detachDisk")


def _link(ask: Ask) -> str:
    return ROOT + ask.path.removeprefix("/compute/v1/")


def _check_fingerprint(body: Json, item: Json, name: str, needed: bool) -> None:
    if body.get(name, None if needed else item.get(name)) != item.get(name):
        raise Failure(412, "conditionNotMet", f"The {name} is either invalid, or the resource has changed")


class Compute:
    def __init__(self, iam: Iam, timeline: Timeline) -> None:
        self._iam, self._inventory = iam, Inventory()
        self._operations = Operations(timeline, self._inventory.find)
        self.instances = Instances(self._inventory)
        self.managers = Managers(self._inventory, self.instances, timeline)

    def handler(self, method_id: str) -> Callable[[Ask], Json] | None:
        _service, resource, verb = method_id.split(".")
        if resource.endswith("Operations"):
            return {
                "get": lambda ask: self._operations.get(_link(ask)),
                "wait": lambda ask: self._operations.wait(parent(_link(ask)), ask),
            }.get(verb)
        if resource in catalog.COLLECTIONS:
            listing = {"list": self._list_places} if resource in ("regions", "zones") else {}
            return {"get": self._get, "getFromFamily": self._get, **listing}.get(verb)
        collection = re.sub("^(?:region|global)(.)", lambda match: match[1].lower(), resource)
        if collection not in KINDS or resource == "regionInstanceGroupManagers":
            return None
        if verb in ("insert", "delete", "applyUpdatesToInstances", *ACTIONS, *_SETTERS, *_OTHER_CHANGES):
            return partial(self._write, verb)
        return {
            "get": self._get,
            "list": self._list,
            "getSerialPortOutput": self._serial_output,
            "aggregatedList": self._list_everywhere,
            "getHealth": self._health,
            "listManagedInstances": lambda ask: self.managers.listed(self._inventory.get(parent(_link(ask))), ask),
        }.get(verb)

    def _health(self, ask: Ask) -> Json:
        """An instance passes while it runs, and some firewall rule admits Google's health checkers."""
        self._inventory.get(parent(_link(ask)))
        rules = (rule for rule in self._inventory.all("firewalls") if not rule.get("disabled"))
        is_open = any("35.191.0.0/16" in rule.get("sourceRanges", ()) for rule in rules)
        manager = ask.body.get("group", "").replace("/instanceGroups/", "/instanceGroupManagers/")
        links = self.managers.members.get(manager, ()) if manager else [ask.body["instance"]]
        passes = {link: is_open and (self._inventory.find(link) or {}).get("status") == "RUNNING" for link in links}
        states = [{"instance": link, "healthState": "HEALTHY" if passes[link] else "UNHEALTHY"} for link in passes]
        return {"healthStatus": states}

    def balancer_addresses(self, cluster_name: str) -> set[str]:
        label = cluster_name.replace(".", "-")
        return {
            rule["IPAddress"]
            for rule in self._inventory.all("forwardingRules")
            if rule.get("labels", {}).get(CLUSTER_LABEL) == label or rule["name"] == f"api-{label}"
        }

    def _shown(self, item: Json) -> Json:
        link = item["selfLink"]
        collection = collection_of(link)
        if collection == "instanceGroupManagers":
            return item | self.managers.status(item)
        if collection == "targetPools":
            managers = [user for user in self._inventory.users(link) if user in self.managers.members]
            return item | {"instances": [member for user in managers for member in self.managers.members[user]]}
        if collection not in ("networks", "disks", "addresses"):
            return item
        users = self._inventory.users(link)
        if collection == "networks":
            return item | {"subnetworks": [user for user in users if collection_of(user) == "subnetworks"]}
        status = {"status": "IN_USE" if users else "RESERVED"} if collection == "addresses" else {}
        return item | {"users": users} | status

    def _get(self, ask: Ask) -> Json:
        if ask.method_id != "compute.projects.get":
            catalog.check_scope(_link(ask))
        return self._shown(self._inventory.get(self._inventory.by_name(_link(ask))))

    def _serial_output(self, ask: Ask) -> Json:
        return self.instances.serial_output(parent(_link(ask)), int(ask.query.get("start", 0)))

    def _page(self, ask: Ask, items: list[Json]) -> tuple[list[Json], Json]:
        if int(ask.query.get("maxResults", 0)) > _LONGEST_PAGE:
            raise invalid("maxResults", ask.query["maxResults"], f"Must be less than or equal to {_LONGEST_PAGE}")
        by_link = {item["selfLink"]: item for item in filter(parse_filter(ask.query.get("filter", "")), items)}
        links, more = ask.page(by_link, _LONGEST_PAGE)
        return [self._shown(by_link[link]) for link in links], more

    def _list_places(self, ask: Ask) -> Json:
        link = _link(ask)
        used = {last(subnet["region"]) for subnet in self._inventory.all("subnetworks")}
        endings = [f"-{letter}" for letter in catalog.ZONE_LETTERS] if last(link) == "zones" else [""]
        links = (f"{link}/{region}{ending}" for region in {*catalog.LISTED_REGIONS, *used} for ending in endings)
        items, more = self._page(ask, list(map(self._inventory.get, links)))
        return {"items": items, **more}

    def _list(self, ask: Ask) -> Json:
        catalog.check_scope(link := _link(ask))
        items, more = self._page(ask, [i for i in self._inventory.all(last(link)) if parent(i["selfLink"]) == link])
        return {"kind": f"compute#{KINDS[last(link)].name}List", "items": items, "selfLink": link, **more}

    def _list_everywhere(self, ask: Ask) -> Json:
        collection, project = last(ask.path), ask.arguments["project"]
        own = [item for item in self._inventory.all(collection) if project_of(item["selfLink"]) == project]
        items, more = self._page(ask, own)
        scopes: Json = {}
        for item in items:
            scopes.setdefault(scope_of(item["selfLink"]), {collection: []})[collection].append(item)
        nothing = {"warning": {"code": "NO_RESULTS_ON_PAGE", "message": "There are no results for this scope."}}
        return {"items": {f"regions/{catalog.LISTED_REGIONS[0]}": nothing} | scopes, **more}

    def _write(self, verb: str, ask: Ask) -> Json:
        catalog.check_scope(link := self._inventory.by_name(_link(ask)))
        if versions := ask.body.get("versions"):  # A manager's versions override its template.
            ask.body["instanceTemplate"] = versions[0]["instanceTemplate"]
        if verb == "insert":
            if not ask.body.get("name"):
                raise required("resource.name")
            link = f"{link}/{ask.body['name']}"
            return self._operations.run(ask, link, partial(self._insert, link, ask.body))
        if verb == "delete":
            return self._operations.run(ask, link, partial(self._delete, link))
        link = link if verb in ("patch", "update") else parent(link)
        return self._operations.run(ask, link, partial(self._change, link, verb, ask))

    def _checked(self, link: str, given: Json) -> Json:
        item = self._inventory.draft(link, given)
        if rule := RULES.get(collection_of(link)):
            rule(self._inventory, item)
        return item

    def _save(self, item: Json) -> None:
        self._inventory.save(item)
        if collection_of(item["selfLink"]) == "instanceGroupManagers":
            self.managers.converge(item)

    def _check_accounts(self, item: Json) -> None:
        """A template may name any account. It must exist once an instance is to run as it."""
        machine = self._inventory.get(item["instanceTemplate"])["properties"] if "instanceTemplate" in item else item
        for email in (account.get("email", "") for account in machine.get("serviceAccounts", ())):
            if not self._iam.is_usable(email):
                raise LateFailure(400, "SERVICE_ACCOUNT_NOT_FOUND", f"The service account '{email}' was not found.")

    def _insert(self, link: str, body: Json) -> Ending:
        inventory, collection = self._inventory, collection_of(link)
        if inventory.find(link):
            raise Failure(409, "alreadyExists", f"The resource '{link.removeprefix(ROOT)}' already exists")
        # A forwarding rule gets labels only from setLabels.
        item = self._checked(link, body | {"labels": None} if collection == "forwardingRules" else body)
        self._check_accounts(item)
        if collection == "instances":
            self.instances.start(item)
        else:
            self._save(item)
        if collection == "networks":
            gateway = in_project(link, "global/gateways/default-internet-gateway")
            route = {"network": link, "destRange": "0.0.0.0/0", "nextHopGateway": gateway}
            inventory.add(self._default_route(item), route)
        inventory.unready.add(link)
        return partial(inventory.unready.discard, link)

    def _default_route(self, network: Json) -> str:
        return in_project(network["selfLink"], f"global/routes/default-route-{int(network['id']):x}")

    def _delete(self, link: str) -> Ending:
        inventory, collection = self._inventory, collection_of(link)
        item = inventory.ready(link)
        own = [self._default_route(item)] if collection == "networks" else []
        users = [user for user in inventory.users(item.get("instanceGroup", link)) if user not in own]
        if collection == "instanceGroups":
            users += [
                each["selfLink"] for each in inventory.all("instanceGroupManagers") if each["instanceGroup"] == link
            ]
        if users:
            message = f"The {KINDS[collection].name} resource '{link}' is already being used by '{users[0]}'"
            if collection == "networks":
                raise LateFailure(400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", message)
            raise Failure(400, "resourceInUseByAnotherResource", message)
        inventory.unready.add(link)
        if collection == "instances":
            # At once, as Kubernetes looks for a successor only after a write.
            self.instances.remove(link)
            self.managers.replace_if_managed(link)
            return None
        for machine in filter(None, map(inventory.find, self.managers.members.get(link, ()))):
            machine["status"] = "STOPPING"

        def end() -> None:
            if collection == "instanceGroupManagers":
                self.managers.dissolve(item)
            for gone in (*own, link):
                inventory.remove(gone)

        return end

    def _change(self, link: str, verb: str, ask: Ask) -> Ending:
        item, kind = self._inventory.ready(link), KINDS[collection_of(link)]
        if verb == "applyUpdatesToInstances":
            self.managers.refresh(item, ask)
            return None
        if verb in ACTIONS:
            self.managers.act(item, verb, ask)
            return None
        changed = self._checked(link, self._changed(item, verb, ask))
        for name in kind.fixed if verb in ("patch", "update") else ():
            if changed.get(name) != item.get(name):
                raise invalid(f"resource.{name}", changed.get(name), "The field cannot be changed.")
        if changed.get("instanceTemplate") != item.get("instanceTemplate"):
            self._check_accounts(changed)
        self._save(changed)
        return None

    def _changed(self, item: Json, verb: str, ask: Ask) -> Json:
        body, collection = ask.body, collection_of(item["selfLink"])
        if verb == "setMetadata":
            _check_fingerprint(body, item["metadata"], "fingerprint", needed=True)
            return item | {"metadata": body}
        _check_fingerprint(body, item, "labelFingerprint", needed=verb == "setLabels")
        needed = verb in ("patch", "update") and (collection == "subnetworks" or verb == "update")
        _check_fingerprint(body, item, "fingerprint", needed)
        if verb in _SETTERS:
            return item | {_SETTERS[verb]: body.get(_SETTERS[verb])}
        if verb == "detachDisk":
            return item | {
                "disks": [disk for disk in item["disks"] if disk.get("deviceName") != ask.query["deviceName"]]
            }
        if verb == "resize":
            return item | ({"targetSize": int(ask.query["size"])} if "size" in ask.query else body)
        if verb.endswith("HealthCheck"):
            named = (each.get("healthCheck", "") for each in body.get("healthChecks", ()))
            links = {self._inventory.resolve(n, "httpHealthChecks", item["selfLink"], "healthChecks") for n in named}
            present = set(item.get("healthChecks", ()))
            return item | {"healthChecks": sorted(present | links if verb == "addHealthCheck" else present - links)}
        if collection == "disks":
            mask = re.findall(r"\w+", ask.query.get("paths", "") + "," + ask.query.get("updateMask", ""))
            if not mask or not set(mask) <= set(_DISK_UPDATES):
                raise invalid("updateMask", ",".join(mask), f"Must name some of {', '.join(_DISK_UPDATES)}.")
            return item | {name: body.get(name) for name in mask}
        return merged(item, body) if verb == "patch" else body
