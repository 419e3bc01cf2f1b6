"""Which release of kOps a cluster is applied as. Moving to another one rolls every group, so a task has to ask."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._common.errors import Problem, Refused
from ..._common.log import log
from ..._release.known import NEWEST, RELEASES
from ..._spec.cluster import Cluster, version_tuple
from ..._store.cluster_folder import ClusterFolder
from ..._store.stored import KOPS_VERSION_FILE
from ..task import Applying

_CONTROLLER = "addons/kops-controller.addons.k8s.io/k8s-1.16.yaml"
_VERSION_LABEL = re.compile(rb'\bversion"?: ?"?v(\d+\.\d+\.[\w.-]+)')


def with_release(cluster: Cluster, options: Applying, home: ClusterFolder) -> Cluster:
    """The built-in engine takes the release that the task names, or else the cluster's own, or else the newest."""
    named = named_release(options)
    if named and named not in RELEASES:
        remedy = f"give one of {', '.join(RELEASES)}, or use engine: kops with a kops of that version"
        raise Refused([Problem("kops_version", f"the built-in engine does not know kOps {named}; {remedy}")])
    last = last_release(home) if options.apply or named else ""
    chosen = named or (last if last in RELEASES else NEWEST.version)
    if not options.apply and chosen != last and named:
        log.warning("kops_version is not stored with apply: false. Give it to the task that applies the cluster.")
    if options.allow_kops_upgrade and not named and chosen != NEWEST.version:
        log.warning("The cluster stays on kOps %s. To upgrade it, set kops_version to %s.", chosen, NEWEST.version)
    return replace(cluster, kops_version=chosen)


def named_release(options: Applying) -> str:
    return options.kops_version.strip().removeprefix("v")


def release_problems(options: Applying, home: ClusterFolder, own: str) -> Iterator[Problem]:
    """`own` is the release that the task would apply the cluster as."""
    named, last = named_release(options), last_release(home)
    if named and named != own:
        yield Problem("kops_version", f"is {named}, but kops_binary is kOps {own}; correct one of them")
    elif last and last != own:
        cause = f"kOps {last} last applied this cluster, and this would move it to kOps {own}"
        stay = f"set kops_version to {last}" if last in RELEASES and named else f"use engine: kops with a kops {last}"
        # An old copy of a playbook names an old release too, so naming one is not enough to go back.
        if _is_newer(last, own):
            if not options.allow_kops_downgrade:
                yield Problem("allow_kops_downgrade", f"{cause}; set it to true to go ahead, or {stay}")
        elif not (named or options.allow_kops_upgrade):
            remedy = f"set it to true, or kops_version to {own}, to go ahead, or {stay}"
            yield Problem("allow_kops_upgrade", f"{cause}; {remedy}")


def last_release(home: ClusterFolder) -> str:
    """It is empty for a new cluster. If the file that names it is lost, kops-controller's label still does."""
    if stored := (home.read(KOPS_VERSION_FILE) or b"").decode("utf-8-sig").strip():
        return stored
    label = _VERSION_LABEL.search(home.read(_CONTROLLER) or b"")
    return label[1].decode() if label else ""


def _is_newer(last: str, own: str) -> bool:
    try:
        return version_tuple(last) > version_tuple(own)
    except ValueError:
        return True
