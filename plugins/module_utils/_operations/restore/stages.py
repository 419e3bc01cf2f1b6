"""Carrying a restore out, under the lease. Each stage can be repeated, and the record says which is next."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from typing import Any

from ..._common.concurrency import TimedOut, parallel, wait_until
from ..._common.errors import KopsError
from ..._common.log import log
from ..._kube.errors import KubeError
from ..._kube.objects import NODES, name_of
from ..._model.etcd_members import members_of
from ..._model.fleet import Instance
from ..._roll.health import Failure, failures
from ..._roll.launches import LAUNCH_REMEDY, LaunchWatch
from ..._roll.survey import Survey, Surveyor
from ..._store.approved import Grant
from ..._store.etcd_backups import time_of_name
from ..._store.outdated import update_marks
from ..._store.restoring import RestoreRecord, write_restore
from ..approval import check_risks
from .backups import shown_time
from .choice import MAIN
from .decision import WORKER_MARK, Decision
from .endpoints import drop_stale_endpoints, etcd_host
from .site import SERVING_ROLES, Site, beyond_volumes, label_of


class Stages:
    def __init__(self, site: Site, decision: Decision, guard: Callable[[], None]) -> None:
        self._site, self._decision, self._guard = site, decision, guard
        self._task, self._record = site.task, decision.record
        self._serving = site.group_names(SERVING_ROLES)
        self._ended: list[Instance] = []

    def run(self) -> None:
        if abandoned := self._decision.abandons:
            self._withdraw(abandoned, self._waiting(abandoned))
        if self._record.stage == "prepare":
            self._prepare()
        if self._record.stage == "restore":
            self._restore()
        if self._record.stage == "restart":
            self._restart()
        self._mend()

    def _save(self, **changes: Any) -> None:
        record = replace(self._record, **changes)
        self._guard()
        write_restore(self._site.folder, record)
        self._record = record

    def _prepare(self) -> None:
        """The record comes first, as nothing else tells later that the new volumes are empty."""
        site = self._site
        self._save()
        for source, target in self._decision.copies.items():
            self._copy(source, target)
        for etcd in self._record.backups:
            self._guard()
            site.controls[etcd].forbid_empty_start()
        if self._record.rebuilds:
            self._apply()
            self._site = Site(self._task)  # The keys and the API's address may be new.
        for etcd in self._record.backups:
            self._guard()
            site.controls[etcd].stamp()
        self._save(stage="restore" if self._record.backups else "restart")

    def _copy(self, source: str, target: str) -> None:
        if (data := self._site.workspace.read(source)) is None:
            raise KopsError(f"{source} is gone. Run the task again.")
        self._guard()
        self._site.workspace.stores.of(target).write(target, data)

    def _apply(self) -> None:
        proposal = self._site.propose_apply()
        grant = Grant(self._record.plan_digest, risks=self._record.risks)
        check_risks(self._task, beyond_volumes(proposal.plan.risks), grant, {})
        proposal.run(self._guard)

    def _waiting(self, record: RestoreRecord) -> list[str]:
        """The etcd clusters whose commands are in the store."""
        controls = self._site.controls
        return [etcd for etcd in record.backups if etcd in controls and controls[etcd].has_command(record.command_name)]

    def _withdraw(self, record: RestoreRecord, etcds: Collection[str]) -> None:
        for etcd in etcds:
            self._guard()
            self._site.controls[etcd].withdraw(record.command_name)

    def _restore(self) -> None:
        try:
            self._give_commands()
            self._end(self._listed_once(self._site.group_names(["ControlPlane"])))
            self._wait("etcd-manager to restore the backups", self._commands_left, asks_api=False)
        except BaseException as error:
            self._take_commands_back(error)
            raise
        self._save(stage="restart", instances=None)

    def _give_commands(self) -> None:
        """A command that is missing was carried out only if etcd-manager has also replaced the stamp."""
        record, controls = self._record, self._site.controls
        waiting = self._waiting(record)
        missing = [etcd for etcd in record.backups if etcd not in waiting]
        due = [etcd for etcd in missing if controls[etcd].is_stamped()]
        # A leader remembers a command that it has read, so one that was taken back may or may not have succeeded.
        doubtful = [etcd for etcd in missing if etcd in record.withdrawn and etcd not in due]
        if doubtful and self._serves_restored_data():
            doubtful = []
        for etcd in doubtful:
            self._guard()
            controls[etcd].stamp()
        due += doubtful
        if record.withdrawn or (due and record.instances is not None):
            self._save(instances=None, withdrawn=[])
        for etcd in due:
            log.info("ordering the restore of etcd %s from %s", etcd, record.backups[etcd])
            self._guard()
            controls[etcd].order_restore(record.command_name, record.backups[etcd])

    def _take_commands_back(self, cause: BaseException) -> None:
        """Otherwise they would fire at the next reboot, however much later that is."""
        record = self._record
        try:
            waiting = self._waiting(record)
            with contextlib.suppress(KopsError):  # The commands must go even so.
                self._save(withdrawn=sorted({*record.withdrawn, *waiting}))
            self._withdraw(record, waiting)
            note = "No restore command is left in the store. Run the task again to finish."
        except (KopsError, OSError) as error:
            urls = ", ".join(self._site.controls[etcd].command_url(record.command_name) for etcd in record.backups)
            note = f"A restore command may be left ({error}). Run the task again at once, or delete {urls}."
        if isinstance(cause, KopsError):
            cause.args = (f"{cause}\n{note}",)

    def _commands_left(self, survey: Survey) -> list[Failure]:
        found = [Failure("Etcd", etcd, f"etcd {etcd} is not restored yet") for etcd in self._waiting(self._record)]
        return found and [*found, *self._of_control_plane(survey)]

    def _restart(self) -> None:
        """An API server that has seen the earlier data keeps it in its caches, and its kubelet's node may be gone."""
        site, record = self._site, self._record
        if record.backups:
            self._end(self._listed_once(self._serving if record.had_quorum else site.group_names(["APIServer"])))
        else:
            groups = {each.group for each in members_of(site.cluster) if label_of(each) in record.lost_members}
            listed = self._listed_once(groups)
            for group in sorted(groups):
                self._replace_member(group, {each.id for each in site.instances([group]) if each.id in listed})
        self._save(stage="mend", instances=None)

    def _replace_member(self, group: str, instance_ids: Collection[str]) -> None:
        """etcd-manager drops a member whose volume is empty, and adds it again (its pkg/controller/replacement.go)."""
        access = self._site.access
        nodes = self._surveyor().look(health=False).node_of if access.fleet.reuses_names else {}
        for node in (nodes[each] for each in instance_ids if each in nodes):
            self._guard()
            with contextlib.suppress(KubeError):  # The successor can also take the node over.
                access.client.delete(f"{NODES}/{name_of(node)}", node["metadata"]["uid"])
        self._end(instance_ids)
        self._wait(f"the member in {group}", lambda survey: self._of_control_plane(survey, [group]))

    def _mend(self) -> None:
        site, record = self._site, self._record
        if MAIN in record.backups:
            survey = self._wait("the API", self._lack_of_etcd_host)
            self._check_data()
            drop_stale_endpoints(site.access, survey, self._serving, self._guard, self._task.health_timeout)
        survey = self._wait("the control plane", self._of_control_plane)
        if MAIN in record.backups and (record.had_instances or record.had_quorum):
            self._outdate_workers(survey)
        self._save(stage="done", instances=None)

    def _lack_of_etcd_host(self, survey: Survey) -> list[Failure]:
        """Stale addresses can keep the pod network, and so the rest, from becoming healthy."""
        lack = Failure("Etcd", MAIN, f"no node runs etcd {MAIN}")
        return [] if etcd_host(survey) else [lack, *self._of_control_plane(survey)]

    def _serves_restored_data(self) -> bool:
        began = self._site.data_began()
        return began is not None and not self._is_after_restore(began)

    def _is_after_restore(self, moment: str) -> bool:
        taken = filter(None, map(time_of_name, self._record.backups.values()))
        return moment > max([self._record.started, *map(shown_time, taken)])

    def _check_data(self) -> None:
        if (began := self._site.data_began()) and self._is_after_restore(began):
            self._save(stage="prepare", instances=None)
            raise KopsError(f"etcd runs, but it began empty at {began}. Run the task again to repeat the restore.")

    def _outdate_workers(self, survey: Survey) -> None:
        """A worker that the backup does not know has nothing to drain, and would never join again."""
        site = self._site
        workers = self._listed_once(site.group_names(["Node"]))
        self._guard()
        update_marks(site.folder, survey.instances, dict.fromkeys(workers, (WORKER_MARK,)))
        self._end([worker for worker in workers if worker not in survey.node_of])

    def _listed_once(self, groups: Collection[str]) -> list[str]:
        """The IDs of their instances, as of the first time that this stage asked. So no successor is ended."""
        if self._record.instances is None:
            self._save(instances=[instance.id for instance in self._site.instances(groups)])
        return self._record.instances or []

    def _end(self, instance_ids: Collection[str]) -> None:
        fleet = self._site.access.fleet

        def terminate(instance: Instance) -> None:
            log.info("terminating %s of %s", instance.name or instance.id, instance.group)
            self._guard()
            fleet.terminate(instance)

        going = [each for each in self._site.instances(self._site.cluster.groups_by_name) if each.id in instance_ids]
        parallel(terminate, going)
        self._ended += going
        if not fleet.heals and (going or any(each.size < each.target_size for each in fleet.groups().values())):
            self._apply()

    def _surveyor(self, asks_api: bool = True) -> Surveyor:
        access = self._site.access
        surveyor = Surveyor(access.fleet, access.client if asks_api else None)
        for instance in self._ended:
            surveyor.note_terminated(instance, None)
        return surveyor

    def _of_control_plane(self, survey: Survey, groups: Collection[str] | None = None) -> list[Failure]:
        """Pods that can run anywhere may have to wait for new workers."""
        found = failures(self._site.cluster, survey)
        wanted = groups or self._serving
        return [each for each in found if each.group in wanted or (each.group is None and each.kind != "Pod")]

    def _wait(self, what: str, obstacles: Callable[[Survey], list[Failure]], asks_api: bool = True) -> Survey:
        surveyor, launches, timeout = self._surveyor(asks_api), LaunchWatch(), self._task.health_timeout
        found: list[Failure] = []

        def stopped(head: str, remedy: str) -> KopsError:
            lines = (f"- {failure.message}" for failure in found)
            return KopsError("\n".join([head, *lines, remedy]), failures=list(map(asdict, found)))

        def clear_look() -> Survey | None:
            survey = surveyor.look()
            found[:] = obstacles(survey)
            if found and launches.is_in_vain(survey, self._serving):
                raise stopped("The restore stopped, as an instance cannot be launched:", LAUNCH_REMEDY)
            return None if found else survey

        try:
            return wait_until(clear_look, what, timeout)
        except TimedOut:
            head = f"The restore stopped after {timeout:g} s of waiting for {what}:"
            raise stopped(head, "Mend that, or raise health_timeout, and run the task again.") from None
