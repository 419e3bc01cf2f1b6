"""Findings about instances: why one was not launched, did not boot, did not join or is not ready."""

from __future__ import annotations

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator

from ..._common.concurrency import parallel
from ..._common.data import dig
from ..._model.fleet import Instance
from ..._node.resources import config_folder
from ..._spec.cluster import Group
from .console import REBUILD, REPLACE, Complaint, last_complaint, lines_of
from .examination import Examination, label_of
from .finding import Cause, Finding
from .infrastructure import APPLY

_LAST_LINES = 5
_LAUNCH_REMEDIES = {
    "passing": "The cloud keeps trying. If it lacks capacity for long, choose another machineType or zone.",
    "lasting": "Remove the cause that the cloud gives, such as a quota or a key's policy. The cloud keeps trying.",
    "final": f"Remove the cause that the cloud gives, which does not try again before that. {APPLY}",
}


def of_launches(exam: Examination) -> Iterator[Finding]:
    for name, failures in exam.survey.launch_failures.items():
        if failures:
            evidence, remedy = [failure.cause for failure in failures], _LAUNCH_REMEDIES[failures[0].outlook]
            yield Finding(Cause.LAUNCH_FAILED, f"The cloud cannot launch an instance of {name}", evidence, remedy, name)


def of_boot_configs(exam: Examination) -> Iterator[Finding]:
    """nodeup refuses a stored config whose digest is not the one in the instance's user data."""
    groups = [group for group in exam.cluster.groups if not group.is_bastion]
    stored, promised = exam.access.home.read_all(map(_config_path, groups)), exam.inspector.group_digests(exam.seen)
    suspects = [each for instances in exam.suspects.values() for each in instances if each.outdated]
    unjoined = [each for each in suspects if each.id not in exam.survey.node_of and exam.asked_api]

    def insisted_on(instance: Instance) -> str | None:
        return exam.attempt("user data", lambda: exam.inspector.instance_digest(instance), None)

    insisting = dict(zip(unjoined, parallel(insisted_on, unjoined), strict=True))
    for group in groups:
        name, path = group.name, _config_path(group)
        if path not in stored:
            if name in exam.survey.groups:
                evidence = [f"{path} is not in the state store."]
                yield Finding(Cause.BOOT_CONFIG_MISMATCH, f"The boot config of {name} is gone", evidence, REBUILD, name)
            continue
        digest = base64.b64encode(hashlib.sha256(stored[path]).digest()).decode()
        fact = f"{path} has the digest {digest}."
        if promised.get(name) not in (None, digest):
            evidence = [f"Its template has the NodeupConfigHash {promised[name]}.", fact]
            message = f"The boot config of {name} no longer fits its template, so no new instance can join"
            yield Finding(Cause.BOOT_CONFIG_MISMATCH, message, evidence, REBUILD, name)
        elif stale := [each for each in insisting if each.group == name and insisting[each] not in (None, digest)]:
            evidence = [*(f"{label_of(each)} has the NodeupConfigHash {insisting[each]}." for each in stale), fact]
            # Without the API, it is not known whether it had joined before the config changed.
            cause = Cause.BOOT_CONFIG_OUTDATED if exam.survey.api_error else Cause.BOOT_CONFIG_MISMATCH
            message = f"An instance of {name} was launched for an earlier boot config, and cannot boot from this one"
            yield Finding(cause, message, evidence, f"If it is not a ready node, {REPLACE}.", name)


def _config_path(group: Group) -> str:
    return f"{config_folder(group)}/nodeupconfig.yaml"


def of_consoles(exam: Examination) -> Iterator[Finding]:
    complaints: defaultdict[tuple[str, Complaint], list[str]] = defaultdict(list)
    for instance, output in exam.consoles(each for some in exam.suspects.values() for each in some).items():
        if found := last_complaint(output):
            complaints[instance.group, found[0]].append(f"Console of {label_of(instance)}: {found[1]}")
    for (group, complaint), evidence in complaints.items():
        yield Finding(complaint.cause, f"An instance of {group} {complaint.message}", evidence, complaint.remedy, group)


def of_health(exam: Examination) -> Iterator[Finding]:
    """The health check's own failures, so that an unhealthy cluster always has a finding."""
    by_kind: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
    for failure in exam.failures:
        if failure.kind in _SYMPTOMS and not exam.survey.launch_failures.get(failure.group or ""):
            by_kind[failure.kind, failure.group].append(failure.message)
    if exam.survey.api_error:  # so no instance is known to have joined
        by_kind.update({("Server", name): [] for name in sorted(exam.serving_groups) if exam.suspects[name]})
    for (kind, group), messages in by_kind.items():
        cause, message, remedy = _SYMPTOMS[kind]
        details = [line for each in exam.suspects.get(group or "", ())[:1] for line in _details(exam, each)]
        evidence = [*messages[:_LAST_LINES], *details] or [str(exam.survey.api_error)]
        yield Finding(cause, message.format(group), evidence, remedy, group)


def _details(exam: Examination, instance: Instance) -> Iterator[str]:
    for condition in dig(exam.survey.node_of.get(instance.id), "status.conditions", ()):
        if (condition["status"] == "True") != (condition["type"] == "Ready"):
            yield f"{condition['type']} is {condition['status']}: {condition.get('message') or 'no reason is given'}"
    for line in lines_of(exam.console(instance))[-_LAST_LINES:]:
        yield f"Console of {label_of(instance)}: {line}"


_ON_THE_MACHINE = (
    f"A new one takes some minutes. After that, read journalctl -u kops-configuration -u kubelet on it, or {REPLACE}."
)
_SYMPTOMS = {
    "InstanceGroup": (Cause.GROUP_SHORT, "{} lacks instances", f"If the cloud does not launch them soon: {APPLY}"),
    "Machine": (Cause.NOT_JOINED, "An instance of {} has not joined", _ON_THE_MACHINE),
    "Server": (Cause.NOT_JOINED, "An instance of {} runs, but no API server answers", _ON_THE_MACHINE),
    "Node": (Cause.NODE_NOT_READY, "A node of {} is not ready", _ON_THE_MACHINE),
    "Etcd": (
        Cause.ETCD_UNHEALTHY,
        "etcd is not healthy",
        "Read the log of the member's etcd-manager pod. Replace one instance at a time, and only while the others are "
        "healthy. If the quorum is lost, see docs/recovery.md.",
    ),
}
