"""Deleting objects, in the reverse of the order in which they are applied."""

from __future__ import annotations

from .._common.concurrency import parallel
from .._common.data import dig
from .._common.errors import KopsError
from .._common.log import DETAIL, log
from .client import Client
from .discovery import Discovery
from .errors import KubeError
from .objects import is_leaving
from .ordering import in_stages
from .readiness import wait_until_ready
from .rejections import explained
from .step import Step


def plan_removal(client: Client, discovery: Discovery, steps: list[Step], namespace: str) -> None:
    def look(step: Step) -> None:
        # An object outlives the API version that its manifest names.
        resource = discovery.find(step.body["apiVersion"], step.kind) or discovery.find_in_group(*step.type)
        if resource:
            step.resolve(resource, namespace)
            step.live = client.get(step.path)
        elif "." not in step.identity.group:
            raise KopsError(f"{step.origin}: the server has no kind {step.kind}; correct the kind or the apiVersion.")
        if step.live and not is_leaving(step.live):
            step.plan_deletion()

    parallel(look, steps)


def remove(client: Client, step: Step, propagation: str = "Background", dry_run: bool = False) -> None:
    """Only the very object that was seen."""
    try:
        client.delete(step.path, dig(step.live, "metadata.uid"), propagation, dry_run)
    except KubeError as error:
        raise KopsError(f"Failed to delete {step}: {explained(error, step)}") from None


def rehearse_removal(client: Client, steps: list[Step]) -> None:
    parallel(lambda step: remove(client, step, dry_run=True), [step for step in steps if step.due])


def remove_all(client: Client, steps: list[Step], timeout: float, wait: bool) -> None:
    def delete(step: Step) -> None:
        has_pods = step.is_built_in and dig(step.live, "spec.template")
        remove(client, step, "Foreground" if wait and has_pods else "Background")
        step.due = False
        log.log(DETAIL, "%s: delete", step)

    stages = in_stages(step for step in steps if step.live)[::-1]
    for stage in stages:
        parallel(delete, [step for step in stage if step.due])
        if stage is not stages[-1]:
            # A custom resource's finalizer needs its operator, which a later stage may take away.
            held = [step for step in stage if not step.is_built_in and dig(step.live, "metadata.finalizers")]
            wait_until_ready(client, held, timeout, gone=True)
    if wait:
        wait_until_ready(client, [step for stage in stages for step in stage], timeout, gone=True)
