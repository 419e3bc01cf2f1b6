"""What `kops_cluster` wants for a manifest, as text that is the same in every run.

The task runs against an empty sandbox and is stopped before it plans. So keys, IDs and addresses are still references.
"""

import collections
import difflib
import re
from pathlib import Path
from unittest import mock

import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._plan.observe import Observation
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import resolve
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster

from . import gce, openstack
from .runs import run_here
from .sandbox import BUCKET

FOLDER = Path(__file__).parents[1] / "unit" / "golden"
NAMES = sorted(path.stem for path in (FOLDER / "manifests").glob("*.yaml"))
_STORES = {"aws": f"s3://{BUCKET}", "gce": gce.STORE, "openstack": openstack.STORE}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z")
# What the sandbox makes up: the IDs of DNS zones, of machine images and of everything on OpenStack.
_ID = re.compile(r"\b([0-9A-Z]{22}|ami-[0-9a-f]{17}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})\b")
_LONGEST_ON_ONE_LINE = 120


class _Captured(BaseException):
    """Carries the wanted resources out of the task, past its handling of errors."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True

    def represent_data(self, data):
        node = super().represent_data(data)
        if isinstance(data, (dict, list)):
            node.flow_style = len(text := str(data)) <= _LONGEST_ON_ONE_LINE and "\\n" not in text
        elif isinstance(data, str) and "\n" in data:
            node.style = "|"
        return node


def cloud_of(name):
    return name.partition("-")[0]


def wanted_resources(name, **options):
    want = Observation.want

    def capture(observation, build):
        resources = want(observation, build)
        if any(resource.name == "kops-version.txt" for resource in resources):
            raise _Captured(resources)
        return resources

    manifest = (FOLDER / "manifests" / f"{name}.yaml").read_text()
    try:
        with mock.patch.object(Observation, "want", capture):
            result = run_here(kops_cluster, definition=manifest, state_store=_STORES[cloud_of(name)], **options)
    except _Captured as captured:
        return captured.args[0]
    raise AssertionError(f"The task ended before it built the cluster: {result.get('msg')}")


def terraform_output(name, out):
    """Only `kubernetes.tf`. Its data files hold the new keys, and otherwise what the other golden output has."""
    manifest = (FOLDER / "manifests" / f"{name}.yaml").read_text()
    options = {"state_store": _STORES[cloud_of(name)], "target": "terraform", "out": str(out)}
    result = run_here(kops_cluster, definition=manifest, **options)
    assert result["changed"], result
    return _ID.sub("(ID)", (out / "kubernetes.tf").read_text())


def sections(resources):
    """The text of each resource, by its kind and name."""
    return {str(item.key): _text(item) for item in sorted(resources, key=lambda item: item.key)}


def _text(resource):
    unknown = collections.defaultdict(dict)
    # A file's format is code, and a kind's settings are what it needs only to create the resource.
    settings = {key: value for key, value in resource.settings.items() if key != "format"}
    notes = {"settings": settings, "shared": resource.shared, "group": resource.group, "rolls": resource.rolls}
    shown = {"fields": resource.fields} | {key: value for key, value in notes.items() if value}
    text = yaml.dump(_plain(resolve(shown, unknown)), Dumper=_Dumper, width=2**30)
    return _ID.sub("(ID)", _TIME.sub("(time)", text))


def _plain(value):
    if isinstance(value, dict):
        if value.get("kind") == "CustomResourceDefinition":
            return f"CustomResourceDefinition {value['metadata']['name']}"
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, (list, tuple)):
        return list(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value


def report(own, base):
    """A resource that `base` has too is given as its difference from that, and left out if there is none."""
    parts = [f"==== absent: {title}\n" for title in base if title not in own]
    for title, text in own.items():
        if title not in base:
            parts.append(f"==== {title}\n{text}")
        elif text != base[title]:
            lines = list(difflib.unified_diff(base[title].splitlines(True), text.splitlines(True), n=1))[2:]
            parts.append(f"==== changed: {title}\n" + re.sub(r"(?m)^@@.*", "...", "".join(lines)))
    return "\n".join(parts)
