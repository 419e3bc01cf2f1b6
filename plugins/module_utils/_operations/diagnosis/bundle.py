"""The bundle: what a diagnosis went by, as files to hand to somebody else."""

from __future__ import annotations

import io
import json
import os
import re
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from ..._common import yaml_text
from ..._common.data import Json, dig
from ..._common.errors import Problem
from ..._kube.objects import name_of
from ..._plan.plan import changed_fields
from ..._plan.redact import shown
from .console import lines_of
from .examination import Examination, label_of
from .pods import containers_of
from .secrecy import Censor

# It comes first, and tells a bundle from anything else.
_MARK = "kops-diagnosis.json"
_ARCHIVES = (".tar.gz", ".tgz")
_MOST_CONSOLES = 100


def dest_problems(dest: str) -> Iterator[Problem]:
    path = Path(dest)
    if not dest.strip():
        yield Problem("dest", "is empty; give a folder or a name that ends in .tar.gz, or leave it out")
    elif path.exists() and not _may_be_replaced(path):
        yield Problem("dest", f"{dest} exists and is no earlier bundle; choose another name")


def _may_be_replaced(path: Path) -> bool:
    if path.is_dir():
        return (path / _MARK).is_file() or not any(path.iterdir())
    try:
        with tarfile.open(path) as archive:
            first = archive.next()
    except (tarfile.TarError, EOFError):
        return False
    return path.name.endswith(_ARCHIVES) and first is not None and first.name == _MARK


def bundle_files(exam: Examination, report: Json, censor: Censor) -> dict[str, str]:
    """No key, secret, user data, log or pod's spec goes in."""
    cluster, survey = exam.cluster, exam.survey
    suspects = (instance for instances in exam.suspects.values() for instance in instances)
    groups = sorted(survey.groups, key=lambda name: name not in exam.serving_groups)
    machines = list(dict.fromkeys([*suspects, *(each for name in groups for each in exam.running(name))]))
    consoles = exam.consoles(machines[:_MOST_CONSOLES])
    namespaces = sorted({pod["metadata"]["namespace"] for pod in survey.pods})
    documents = {
        "spec.yaml": shown([cluster.document(), *(group.document() for group in cluster.groups)]),
        "instances.yaml": [asdict(group) for group in survey.groups.values()],
        "resources.yaml": _resources(exam),
        "differences.yaml": _differences(exam),
        "nodes.yaml": list(map(_node, survey.nodes or ())),
        "pods.yaml": list(map(_pod, survey.pods)),
        "events.yaml": [_event(event) for namespace in namespaces for event in exam.events(namespace)],
    }
    return {
        _MARK: json.dumps(report | {"unchecked": censor(exam.unchecked)}, indent=2) + "\n",
        **{name: yaml_text.dump(censor(document)) for name, document in documents.items()},
        **{
            f"console/{_file_name(label_of(instance))}.log": censor("\n".join(lines_of(output))) + "\n"
            for instance, output in consoles.items()
        },
    }


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)


def _resources(exam: Examination) -> Json:
    """Only their names, as fields can hold user data."""

    def names(kind: str) -> list[str]:
        return exam.attempt(kind, lambda: sorted(each.name for each in exam.seen.found(kind) if each.owned), [])

    return {kind: found for kind in sorted(exam.seen.kinds) if (found := names(kind))}


def _differences(exam: Examination) -> list[Json]:
    return [
        {"action": change.action, "resource": str(change.key), "fields": sorted(changed_fields(change.differences))}
        for change in exam.plan.changes
    ]


def _node(node: Json) -> Json:
    status = {key: dig(node, f"status.{key}") for key in ("conditions", "addresses", "allocatable", "nodeInfo")}
    return {"name": name_of(node), "spec": node.get("spec"), **status}


def _pod(pod: Json) -> Json:
    """A container's last words are its own, and may be anything."""
    containers = [
        {key: container.get(key) for key in ("name", "image", "ready", "restartCount")}
        | {
            "waiting": dig(container, "state.waiting"),
            "last_exit_code": dig(container, "lastState.terminated.exitCode"),
        }
        for container in containers_of(pod)
    ]
    status = {key: dig(pod, f"status.{key}") for key in ("phase", "conditions")}
    return {"name": name_of(pod), "node": dig(pod, "spec.nodeName"), **status, "containers": containers}


def _event(event: Json) -> Json:
    subject = "/".join(dig(event, f"involvedObject.{key}", "") for key in ("kind", "namespace", "name"))
    return {"object": subject, **{key: event.get(key) for key in ("reason", "message", "count", "lastTimestamp")}}


def write_bundle(dest: str, files: Mapping[str, str]) -> None:
    """Only its owner can read it."""
    path = Path(dest)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.name.endswith(_ARCHIVES) and not path.is_dir():
        _replace(path, _archive(files))
        return
    for folder in (path, path / "console"):
        folder.mkdir(0o700, exist_ok=True)
    for earlier in path.glob("console/*.log"):
        earlier.unlink()
    for name, text in files.items():
        _replace(path / name, text.encode())


def _archive(files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry, data = tarfile.TarInfo(name), text.encode()
            entry.size, entry.mode, entry.mtime = len(data), 0o600, int(time.time())
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def _replace(path: Path, data: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    os.replace(file.name, path)
