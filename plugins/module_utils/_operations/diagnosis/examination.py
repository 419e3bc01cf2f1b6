"""Reading all that a diagnosis goes by, side by side. What cannot be read is noted, and hides nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ..._common.concurrency import Memo, background, parallel
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._kube.client import resource_path
from ..._kube.objects import is_ready
from ..._model.fleet import Instance
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Resource
from ..._roll.health import failures
from ..._roll.survey import Survey, Surveyor
from ..._store.outdated import read_marks
from ..access import Access
from ..builtin.planner import BuiltinPlanner
from ..builtin.provision import Provisioner
from ..orchestration.spec_update import Intent
from ..task import Applying

T = TypeVar("T")

# The instances of a group boot alike, so a few of them tell what is wrong with all.
_SUSPECTS_PER_GROUP = 3
_API_PATIENCE = 2


class Examination:
    def __init__(self, access: Access, asks_api: bool = True, controller_address: str | None = None) -> None:
        self.access, self.cluster = access, access.cluster
        self.asked_api, self.controller_address = asks_api, controller_address
        self.inspector = access.cloud.inspector()
        # By what was asked, why there is no answer.
        self.unchecked: dict[str, str] = {}
        self.console: Memo[Instance, str] = Memo(self._read_console)
        self.events: Memo[str, list[Json]] = Memo(self._read_events)
        surveying = background(lambda: self._survey(asks_api))
        self.seen, self.plan = self._compare()
        self.survey = surveying.result()
        self.failures = failures(self.cluster, self.survey)

    def attempt(self, what: str, read: Callable[[], T], otherwise: T) -> T:
        try:
            return read()
        except KopsError as error:
            self.unchecked.setdefault(what, str(error))
            return otherwise

    def _survey(self, asks_api: bool) -> Survey:
        access, marks = self.access, read_marks(self.access.folder)
        try:
            return Surveyor(access.fleet, access.client if asks_api else None, marks).look()
        except KopsError as error:
            # Without its CA there is no way to the API. If it is the cloud that fails, this raises again.
            return replace(Surveyor(access.fleet, None, marks).look(), api_error=str(error))

    def _compare(self) -> tuple[Observation, Plan]:
        """Even for a spec that cannot be planned, the kinds tell what exists."""
        access, what, nothing = self.access, "the comparison with the spec", Plan({})

        def checked() -> Provisioner | None:
            return BuiltinPlanner(access.workspace, access.folder, Intent(Applying())).provisioner

        provisioner = self.attempt(what, checked, None)
        seen = Observation(provisioner.kinds() if provisioner else access.cloud.kinds())
        wanted: list[Resource] = []

        def build() -> list[Resource]:
            wanted.extend(self.attempt(what, lambda: provisioner.build()[1], []) if provisioner else ())
            return wanted

        plan = self.attempt(what, lambda: make_plan(seen, build), nothing)
        return seen, plan if wanted else nothing

    @cached_property
    def serving_groups(self) -> set[str]:
        return {group.name for group in self.cluster.groups if group.has_api_server}

    def running(self, group: str) -> list[Instance]:
        listed = self.survey.groups.get(group)
        failed = {failure.instance for failure in self.survey.launch_failures.get(group, ())}
        return [
            each for each in (listed.instances if listed else ()) if each.state == "running" and each.id not in failed
        ]

    @cached_property
    def suspects(self) -> dict[str, list[Instance]]:
        """By group, some of the instances that are not known to be well."""
        node_of = self.survey.node_of

        def is_suspect(instance: Instance) -> bool:
            if self.survey.etcd_error and instance.group in self.serving_groups:
                return True
            return not is_ready(node_of[instance.id]) if instance.id in node_of else not instance.detached

        names = (group.name for group in self.cluster.groups if not group.is_bastion)
        return {name: list(filter(is_suspect, self.running(name)))[:_SUSPECTS_PER_GROUP] for name in names}

    def consoles(self, instances: Iterable[Instance]) -> dict[Instance, str]:
        listed = list(instances)
        return dict(zip(listed, parallel(self.console, listed), strict=True))

    def _read_console(self, instance: Instance) -> str:
        return self.attempt("console output", lambda: self.inspector.console(instance), "")

    def _read_events(self, namespace: str) -> list[Json]:
        """The warnings, oldest first."""
        client = self.access.client.with_patience(_API_PATIENCE)
        path = resource_path("v1", "events", namespace)
        events: list[Json] = self.attempt("events", lambda: client.items(path, fields="type=Warning"), [])
        return sorted(events, key=lambda event: event.get("lastTimestamp") or event["metadata"]["creationTimestamp"])


def label_of(instance: Instance) -> str:
    return instance.name or instance.id
