"""What a restore task has to do: nothing, finish an earlier one, replace members, or restore. It writes nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from functools import cached_property

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._common.log import log
from ..._pki.resources import CLUSTER_CA, read_keyset, read_secret
from ..._pki.user_secrets import ENCRYPTION
from ..._plan.risks import Risk, described_risks
from ..._spec.cluster import Cluster
from ..._store.approved import Grant
from ..._store.cluster_folder import ClusterFolder
from ..._store.etcd_backups import DATA, DESCRIPTION, Backup, version_in
from ..._store.outdated import read_marks
from ..._store.restoring import RestoreRecord, read_restore
from ..._store.stored import home_of, read_config
from ..approval import bound_digest, check_risks, risk_name, wrong_digest
from .backups import TIME_FORMAT, Backups, backups_in, described, shown_time
from .choice import LATEST, MAIN, choose, refusal, spoken
from .site import SERVING_ROLES, Site, beyond_volumes, label_of
from .snapshots import encryption_problems, examine, version_problems

WORKER_MARK = "it ran before etcd was restored"
# For this long, `latest` stands for the restore that it began, as etcd-manager soon takes a newer backup.
_SAME_INCIDENT = timedelta(hours=24)


@dataclass(frozen=True)
class Decision:
    record: RestoreRecord
    result: Json
    # An unfinished restore whose place this one takes.
    abandons: RestoreRecord | None = None
    # The URL that each file is copied to, by the URL that it has now.
    copies: dict[str, str] = field(default_factory=dict)


def workers_to_roll(site: Site) -> list[str]:
    marks = read_marks(site.workspace.folder(site.task.name))
    marked = {instance for instance, reasons in marks.items() if WORKER_MARK in reasons}
    return sorted(each.id for each in site.instances(site.group_names(["Node"])) if each.id in marked) if marked else []


class Decider:
    def __init__(self, site: Site) -> None:
        self._site, self._task = site, site.task
        self._now = datetime.now(timezone.utc)
        self._last = read_restore(site.folder)
        # By each backup's URL.
        self._versions: dict[str, str | None] = {}

    def decide(self) -> Decision:
        site, last = self._site, self._last
        risks = site.identity_risks()
        if last and last.stage != "done" and self._continues(last):
            return self._resumed(last, risks)
        if last and last.stage == "done" and not site.lost_members and self._repeats(last):
            return self._nothing(last)
        return self._begun(risks)

    @cached_property
    def _backups(self) -> Backups:
        found = backups_in(self._site.source)
        return {etcd: found.get(etcd, []) for etcd in self._site.controls}

    @cached_property
    def _chosen(self) -> dict[str, Backup]:
        if not self._task.request:
            cause = "too many volumes are lost to do without" if self._site.lost_members else "no volume is lost"
            raise refusal(f"is missing, and {cause}; to restore, give {LATEST}, a time or a backup's name")
        return choose(self._task.request, self._backups)

    def _is_recent(self, record: RestoreRecord) -> bool:
        return self._now - datetime.strptime(record.started, TIME_FORMAT).replace(tzinfo=timezone.utc) < _SAME_INCIDENT

    def _asks_for(self, record: RestoreRecord) -> bool:
        if self._task.request == record.request:
            return True
        if not (record.backups and self._task.request):
            return False
        return all(etcd in self._chosen and self._chosen[etcd].name == name for etcd, name in record.backups.items())

    def _continues(self, record: RestoreRecord) -> bool:
        """A repair that spares `main` goes on whatever backup is named, as the lost volumes no longer show."""
        site = self._site
        if not (self._asks_for(record) if MAIN in record.backups else not self._task.force):
            return False
        known = record.lost_members if record.stage == "prepare" else []
        if any(label_of(member) not in known for member in site.lost_members):
            return False
        if MAIN in record.backups and self._task.request == LATEST and not self._is_recent(record):
            cause = f"the restore of {record.backups[MAIN]} that began at {record.started} is unfinished"
            raise refusal(f"{cause}; give that name to finish it, or another backup's")
        return True

    def _repeats(self, record: RestoreRecord) -> bool:
        """Until its workers are rolled, a restore is not over, and not even `force` repeats it."""
        if not (self._asks_for(record) if self._task.request else not record.backups):
            return False
        if self._task.force or (self._task.request == LATEST and not self._is_recent(record)):
            return bool(workers_to_roll(self._site) and self._site.data_began())
        return True

    def _nothing(self, record: RestoreRecord) -> Decision:
        done = "restored" if record.backups else "repaired without a restore"
        summary = f"{self._task.name} was already {done}, by the run of {record.started}."
        if self._site.data_began() is None:
            remedy = "check api_server, or use force to restore now"
            raise refusal(f"{summary.removesuffix('.')}, but its API does not answer; {remedy}")
        if self._task.request:
            log.warning("%s To restore again, use force once the workers are rolled.", summary)
        return Decision(record, self._result(record, {}, []) | {"changed": False, "summary": summary})

    def _resumed(self, record: RestoreRecord, risks: list[Risk]) -> Decision:
        self._refuse_other_commands()
        chosen = {
            etcd: each for etcd, name in record.backups.items() for each in self._backups[etcd] if each.name == name
        }
        if record.stage in ("prepare", "restore"):
            if gone := [name for etcd, name in record.backups.items() if etcd not in chosen]:
                raise refusal(f"the unfinished restore needs {gone[0]}, which is gone; check source, or name another")
            self._check(chosen)
        result = self._result(record, chosen, risks)
        if self._task.plan_digest not in (None, record.plan_digest):
            raise wrong_digest(result)
        check_risks(self._task, risks, Grant(record.plan_digest, risks=record.risks), result)
        result["summary"] = f"Finish what began at {record.started}. {result['summary']}"
        return Decision(replace(record, request=self._task.request), result, copies=self._copies(chosen))

    def _begun(self, risks: list[Risk]) -> Decision:
        site, task = self._site, self._task
        self._refuse_other_commands()
        chosen = self._to_restore()
        self._check(chosen)
        serving = site.group_names(SERVING_ROLES)
        refuse(self._launch_problems(serving))
        if chosen and any(
            each.outdated for name in serving & site.groups.keys() for each in site.groups[name].instances
        ):
            log.warning("The control plane is due for a roll. Its new instances will have the spec as it was applied.")
        lacks_files = any(site.controls[etcd].spec() is None for etcd in chosen)
        rebuilds = bool(site.lost_members or lacks_files or serving - site.groups.keys())
        # A spec may need the secrets that are yet to be copied.
        if (rebuilds or not site.access.fleet.heals) and not site.keys_to_copy():
            risks = beyond_volumes(site.propose_apply().plan.risks)
        backups = {etcd: backup.name for etcd, backup in chosen.items()}
        lost, named_risks = sorted(map(label_of, site.lost_members)), sorted(map(risk_name, risks))
        record = RestoreRecord(
            request=task.request,
            started=shown_time(self._now),
            backups=backups,
            lost_members=lost,
            rebuilds=rebuilds,
            had_quorum=any(map(site.keeps_quorum, chosen)) and site.keeps_quorum(MAIN),
            had_instances=any(group.instances for group in site.groups.values()),
            plan_digest=bound_digest(site.folder.base, ["restore", backups, lost, named_risks]),
        )
        result = self._result(record, chosen, risks)
        if task.plan_digest not in (None, record.plan_digest):
            raise wrong_digest(result)
        check_risks(task, risks, Grant(task.plan_digest, risks=named_risks) if task.plan_digest else None, result)
        unfinished = self._last if self._last and self._last.stage != "done" else None
        return Decision(replace(record, risks=named_risks), result, unfinished, self._copies(chosen))

    def _to_restore(self) -> dict[str, Backup]:
        """While `main` can be saved, only what cannot be saved is restored."""
        site = self._site
        broken = [etcd for etcd in site.controls if not site.keeps_quorum(etcd)]
        needed = list(site.controls)
        if site.lost_members and MAIN not in broken and not self._task.force:
            needed = broken
            if self._task.request:
                log.warning("etcd main still has its quorum, so its data stays. To restore it too, use force.")
        for etcd in (each for each in needed if each not in self._chosen):
            if etcd in broken:
                raise refusal(f"etcd {etcd} has lost its quorum, and has no finished backup; give a source with one")
            log.warning("etcd %s has no backup, so it keeps its data.", etcd)
        if needed and self._task.request == LATEST and self._site.source is site.folder and self._last is None:
            self._refuse_latest_of_new_cluster()
        return {etcd: self._chosen[etcd] for etcd in needed if etcd in self._chosen}

    def _refuse_latest_of_new_cluster(self) -> None:
        """A cluster that was made anew has backed up its own, empty etcd beside its predecessor's backups."""
        created, newest = self._site.controls[MAIN].created(), self._chosen[MAIN]
        if created and created <= newest.time and self._now - created < _SAME_INCIDENT:
            for older in (each for each in self._backups[MAIN] if each.time < created):
                cause = f"{LATEST} is {newest.name}, of the cluster that was made anew at {shown_time(created)}"
                raise refusal(f"{cause}; give that name, or {older.name} for the last backup of the cluster before it")

    def _refuse_other_commands(self) -> None:
        site, last = self._site, self._last
        own = {control.command_url(last.command_name) for control in site.controls.values()} if last else ()
        remedy = "wait until etcd-manager has carried it out, or delete it"
        refuse(Problem(url, f"another restore waits there; {remedy}") for url in site.commands() if url not in own)

    def _launch_problems(self, groups: set[str]) -> Iterator[Problem]:
        for group in (each for each in self._site.groups.values() if each.name in groups and each.launch_ban):
            yield Problem(f"InstanceGroup[{group.name}]", f"would get no new instance, as {group.launch_ban}")

    @cached_property
    def _keys(self) -> tuple[ClusterFolder, Cluster]:
        """Where to read the keys that the cluster will run with."""
        site = self._site
        if site.keys_to_copy():
            old = read_config(site.source) or site.cluster
            return home_of(site.source, old), old
        return site.access.home, site.cluster

    def _check(self, chosen: dict[str, Backup]) -> None:
        if chosen:
            found = parallel(lambda backup: list(self._problems(backup)), chosen.values())
            if problems := [problem for of_one in found for problem in of_one]:
                raise Refused(problems)

    def _problems(self, backup: Backup) -> Iterator[Problem]:
        site, cluster = self._site, self._site.cluster
        version = self._versions[backup.url] = version_in(site.workspace.read(f"{backup.url}/{DESCRIPTION}"))
        authority = read_keyset(*self._keys, CLUSTER_CA)
        certificates = [item.certificate for item in authority.items if item.certificate] if authority else []
        snapshot = examine(site.workspace.read(f"{backup.url}/{DATA}") or b"", certificates)
        if snapshot.damage or version is None:
            older = next((each.name for each in self._backups[backup.etcd] if each.time < backup.time), None)
            cause = snapshot.damage or f"{DESCRIPTION} names no version of etcd"
            remedy = "choose another" if backup.etcd == MAIN else "delete it, so that the next nearest is taken"
            hint = f" (the one before it is {older})" if older else ""
            yield Problem("backup", f"{backup.url} is damaged: {cause}; {remedy}{hint}")
            return
        shipped, spec = cluster.release.etcd_versions, site.controls[backup.etcd].spec()
        named = {etcd["name"]: etcd.get("version") for etcd in cluster.etcd_clusters}[backup.etcd]
        running = spec["etcdVersion"] if spec else named or cluster.for_kubernetes("etcd")
        yield from version_problems(backup, version, running, shipped)
        if backup.etcd == MAIN and not self._task.force:
            config = read_secret(*self._keys, ENCRYPTION) if cluster.get("encryptionConfig") else None
            yield from encryption_problems(backup, snapshot, config)
        if backup.etcd == MAIN and not snapshot.knows_certificate:
            log.warning(
                "%s was made with other keys than the cluster has now. Kubeconfigs and service account tokens of that "
                "time will not work.",
                backup.name,
            )

    def _copies(self, chosen: dict[str, Backup]) -> dict[str, str]:
        """etcd-manager reads only its own backup store. A description follows its data."""
        copies = self._site.keys_to_copy()
        for etcd, backup in chosen.items():
            if (target := f"{self._site.controls[etcd].url}/{backup.name}") != backup.url:
                copies |= {f"{backup.url}/{file}": f"{target}/{file}" for file in (DATA, DESCRIPTION)}
        return copies

    def _result(self, record: RestoreRecord, chosen: dict[str, Backup], risks: list[Risk]) -> Json:
        lost = self._now - chosen[MAIN].time if MAIN in chosen else timedelta()
        sentences = []
        if record.lost_members:
            sentences.append(f"Give new volumes to the etcd members {', '.join(record.lost_members)}.")
        sentences += (f"Restore etcd {etcd} from {name}." for etcd, name in record.backups.items())
        if MAIN in chosen:
            sentences.append(f"All changes since {shown_time(chosen[MAIN].time)} are lost, which is {spoken(lost)}.")
        elif MAIN not in record.backups:
            sentences.append("etcd main keeps its data.")
        result = {
            "changed": True,
            "name": self._task.name,
            "summary": " ".join(sentences),
            "backups": [described(backup, self._versions.get(backup.url)) for backup in chosen.values()],
            "lost_seconds": max(0, int(lost.total_seconds())),
            "replaced_members": record.lost_members,
            "plan": described_risks(risks, self._task.allow_risks),
            "plan_digest": record.plan_digest,
        }
        return result | ({"diff": {"prepared": "\n".join([*sentences, ""])}} if self._task.diff else {})
