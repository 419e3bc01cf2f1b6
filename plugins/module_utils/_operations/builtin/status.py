"""A cluster's health and instances, as the built-in engine sees them."""

from __future__ import annotations

import contextlib
import socket
from dataclasses import asdict
from urllib.parse import urlsplit
from urllib.request import getproxies

from ..._common.concurrency import TimedOut, wait_until
from ..._common.data import Json, dig
from ..._common.errors import KopsError
from ..._common.log import log
from ..._kube.objects import is_ready
from ..._model.fleet import Instance
from ..._roll.health import Failure, failures
from ..._roll.launches import LAUNCH_REMEDY, LaunchWatch
from ..._roll.rollouts import stalled_rollouts
from ..._roll.selection import Selection, find_work
from ..._roll.survey import Survey, Surveyor
from ..._store.outdated import read_marks
from ..access import Access
from ..orchestration.status import status_of, unhealthy

# What kOps puts into the API's DNS record until the control plane has come up and corrected it.
_PLACEHOLDERS = {"203.0.113.123", "fd00:dead:add::"}


def watch_health(access: Access, timeout: float) -> Json:
    """The status as soon as the cluster is healthy, or else after `timeout` seconds. A wait in vain raises."""
    surveyor = Surveyor(access.fleet, access.client, read_marks(access.folder))
    status: Json = {}
    launches, groups = LaunchWatch(), access.cluster.groups_by_name

    def is_healthy() -> bool:
        survey = surveyor.look()
        status.update(_look(access, survey))
        if timeout and not status["healthy"] and launches.is_in_vain(survey, groups):
            head = f"{access.cluster.name} is not healthy, as an instance cannot be launched:"
            raise unhealthy(head, status, LAUNCH_REMEDY)
        for rollout in stalled_rollouts(survey.pods) if status["healthy"] else ():
            log.warning("%s", rollout.warning)
        return bool(status["healthy"])

    with contextlib.suppress(TimedOut):
        wait_until(is_healthy, f"{access.cluster.name} to be healthy", timeout)
    return status


def settled_status(access: Access) -> Json | None:
    """None unless the cluster is healthy, and neither a roll nor a look at its status would have anything to say."""
    try:
        survey = Surveyor(access.fleet, access.client, read_marks(access.folder)).look()
    except KopsError:  # The apply has succeeded all the same, and kops_status_info tells the cause.
        return None
    status = _look(access, survey)
    if not status["healthy"] or status["needs_update"] or any(stalled_rollouts(survey.pods)):
        return None
    return None if find_work(access.cluster, access.fleet, survey, Selection()) or access.fleet.remnants() else status


def _look(access: Access, survey: Survey) -> Json:
    cluster, url = access.cluster, access.client.endpoint.url
    found = failures(cluster, survey)
    if survey.api_error and cluster.publishes_dns_records:
        found = [*_dns_failures(url), *found]
    instances, groups = [], {}
    for group in (group for group in cluster.groups if group.name in survey.groups):
        listed = survey.groups[group.name]
        members = [_instance(instance, group.role, survey) for instance in listed.instances]
        instances += members
        groups[group.name] = {
            "role": group.role,
            "min_size": listed.min_size,
            "max_size": listed.max_size,
            "target_size": listed.target_size,
            "ready": sum(member["ready"] for member in members),
            "needs_update": sum(member["needs_update"] for member in members),
        }
    return status_of(cluster.name, found, instances, groups) | {"exists": True, "api_server": url}


def _instance(instance: Instance, role: str, survey: Survey) -> Json:
    node, reasons = survey.node_of.get(instance.id), survey.reasons(instance)
    return {
        **{key: value for key, value in asdict(instance).items() if key not in ("outdated", "has_former_config")},
        "name": instance.name or instance.id,
        "role": role,
        "node": survey.node_name(instance),
        "ready": instance.state == "running" if role == "Bastion" else node is not None and is_ready(node),
        "cordoned": dig(node, "spec.unschedulable", False),
        "kubelet_version": survey.kubelet_version(instance),
        "needs_update": bool(reasons),
        "reasons": reasons,
    }


def _dns_failures(url: str) -> list[Failure]:
    """Behind a proxy, it is not this machine's name server that counts."""
    host = urlsplit(url).hostname or ""
    if getproxies().keys() & {"https", "all"}:
        return []
    try:
        addresses = {str(entry[4][0]) for entry in socket.getaddrinfo(host, None)}
    except OSError as error:
        return [Failure("DNS", host, f"{host} does not resolve: {error}")]
    message = f"{host} still has its placeholder address, which the cluster replaces once its control plane runs"
    return [Failure("DNS", host, message)] if addresses & _PLACEHOLDERS else []
