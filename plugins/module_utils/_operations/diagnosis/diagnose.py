"""The use case of `kops_diagnosis_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._common.log import log
from ..._spec.validation.formats import address
from ..access import open_access
from ..task import Task
from ..workspace import Workspace
from . import api, infrastructure, keys, machines, pods
from .bundle import bundle_files, dest_problems, write_bundle
from .examination import Examination
from .finding import Cause, Finding, ranked
from .secrecy import Censor, known_secrets

_LONGEST_EVIDENCE = 600
_CHECKS = {
    "keys and certificates": keys.of_keysets,
    "resources": infrastructure.of_resources,
    "load balancer targets": infrastructure.of_load_balancers,
    "DNS records": infrastructure.of_dns,
    "etcd volumes": infrastructure.of_etcd_volumes,
    "launches": machines.of_launches,
    "boot configs": machines.of_boot_configs,
    "console output": machines.of_consoles,
    "health": machines.of_health,
    "pods": pods.of_pods,
    "the way to the API": api.of_api,
}


@dataclass(frozen=True, kw_only=True)
class DiagnosisTask(Task):
    name: str
    dest: str | None
    controller_address: str | None
    cloud_only: bool


def diagnosis_info(task: DiagnosisTask) -> Json:
    problems = [] if task.dest is None else list(dest_problems(task.dest))
    if task.controller_address and not address(task.controller_address):
        problems.append(Problem("controller_address", "is no IP address; give one such as 198.51.100.7"))
    refuse(problems)
    access = open_access(Workspace(task), task.name)
    if not access.is_provisioned:
        evidence = [f"{access.home.base} holds no record of a finished apply."]
        message = f"{task.name} is stored, but has not been applied"
        finding = Finding(Cause.NOT_APPLIED, message, evidence, infrastructure.APPLY)
        return {"name": task.name, "healthy": False, "findings": [finding.report()], "unchecked": {}, "dest": None}
    exam = Examination(access, not task.cloud_only, task.controller_address or None)
    censor = Censor(known_secrets(exam))
    report = {"name": task.name, "healthy": not exam.failures, "findings": _findings(exam, censor)}
    dest = None if task.check_mode else task.dest
    if dest:
        write_bundle(dest, bundle_files(exam, report, censor))
    if exam.unchecked:
        log.warning("Some causes may be hidden, as these could not be checked: %s.", ", ".join(sorted(exam.unchecked)))
    return report | {"unchecked": censor(exam.unchecked), "dest": dest}


def _findings(exam: Examination, censor: Censor) -> list[Json]:
    def check(what: str) -> list[Finding]:
        return exam.attempt(what, lambda: list(_CHECKS[what](exam)), [])

    found = [finding for some in parallel(check, _CHECKS) for finding in some]
    reports = censor([each.report() for each in ranked(found, exam.serving_groups, bool(exam.survey.api_error))])
    # A line is cut only now, as half a secret would not be recognised.
    return [each | {"evidence": [line[:_LONGEST_EVIDENCE] for line in each["evidence"]]} for each in reports]


def findings_of(task: Task, name: str, asks_api: bool) -> list[Json]:
    exam = Examination(open_access(Workspace(task), name), asks_api)
    return _findings(exam, Censor(known_secrets(exam)))
