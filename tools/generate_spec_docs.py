"""Write the tables of docs/spec.md from the code that enforces them.

Usage: PYTHONPATH=.dev python tools/generate_spec_docs.py
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ansible_collections.kopsible.kops.plugins.module_utils._release.known import NEWEST
from ansible_collections.kopsible.kops.plugins.module_utils._spec import parse_yaml, support
from ansible_collections.kopsible.kops.plugins.module_utils._spec.support_table import SUPPORT, Status

PAGE = Path(__file__).parent.parent / "docs/spec.md"
MARKER = "<!-- tools/generate_spec_docs.py writes everything below this line. -->\n"
OWNERS = {"ClusterSpec": "Cluster", "InstanceGroupSpec": "InstanceGroup"}


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def section(title: str, text: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"\n{title}\n\n{text}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def limits() -> str:
    rows = [
        ("Size", f"{parse_yaml.MAX_CHARACTERS >> 20} MiB"),
        ("Keys and values", f"{parse_yaml.MAX_VALUES:,}"),
        ("Levels of nesting", parse_yaml.MAX_DEPTH),
    ]
    return section("## Limits", "A YAML alias counts in full each time it is used.", ("Of a manifest", "At most"), rows)


def overview() -> str:
    counts = [Counter(entry.status for entry in support.classified(struct).values()) for struct in SUPPORT]
    rows = [(status.value[0].upper() + status.value[1:], *(count[status] for count in counts)) for status in Status]
    text = "Every field of kOps 1.36.2's schema is in one of four classes."
    return section("## Fields", text, ("Class", *(OWNERS[struct] for struct in SUPPORT)), rows)


def fields(status: Status, title: str, text: str) -> str:
    """A field stands for all below it that are in the same class."""
    paths = defaultdict(list)
    for struct in SUPPORT:
        classes = support.classified(struct)
        for path, entry in classes.items():
            if entry.status is status and classes.get(path.rpartition(".")[0]) != entry:
                paths[OWNERS[struct], entry.reason].append(path)
    width = 2 if status is Status.PASSED_ON else 3
    rows = [(owner, code(names), reason)[:width] for (owner, reason), names in paths.items()]
    return section(f"### {title}", text, ("In", "Fields under `spec`", "Why")[:width], rows)


def values() -> str:
    rows = [
        ("`cloudProvider`", code(support.CLOUDS)),
        ("`kubernetesVersion`", f"{support.kubernetes_range(NEWEST)}, as a version and not a URL"),
        ("`containerRuntime`", "`containerd`"),
        ("`etcdClusters.version`", f"{support.etcd_range(NEWEST)}; any 3.x with the flag `SkipEtcdVersionCheck`"),
        ("`networking.cilium.version`", f"{support.series(NEWEST.versions['cilium'])}.x"),
        ("`feature_flags`", f"all but {code(support.REFUSED_FLAGS)}"),
    ]
    return section("### Refused values", "Other values are refused in the same way.", ("Field", "Supported"), rows)


def page() -> str:
    parts = [
        limits(),
        overview(),
        fields(
            Status.REFUSED, "Refused fields", "These can be stored with `apply: false`, or used with `engine: kops`."
        ),
        values(),
        fields(Status.PASSED_ON, "Fields for the nodes", "These reach kOps's own programs on the nodes."),
        fields(Status.IGNORED, "Fields without effect", "These are accepted, and do nothing here or in kOps."),
    ]
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
