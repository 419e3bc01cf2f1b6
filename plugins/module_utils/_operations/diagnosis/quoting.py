"""Making a failed wait name its likely causes. The diagnosis is loaded only once a wait has failed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..._common.data import Json
from ..._common.errors import KopsError
from ..._common.log import log
from ..task import Task

_FINDINGS, _EVIDENCE = 3, 2


@contextlib.contextmanager
def diagnosed(task: Task, name: str, asks_api: bool = True) -> Iterator[None]:
    """A failed wait is an error with the health check's `failures`."""
    try:
        yield
    except KopsError as error:
        if "failures" in error.result and (findings := _findings(task, name, asks_api)):
            error.args = ("\n".join([str(error), *_quoted(findings)]),)
            error.result["findings"] = findings
        raise


def _findings(task: Task, name: str, asks_api: bool) -> list[Json]:
    from .diagnose import findings_of

    log.info("looking for the cause")
    try:
        return findings_of(task, name, asks_api)
    except Exception as error:  # Not even a bug in the explanation may hide the failure, or what was done before it.
        log.debug("cannot diagnose %s: %s", name, error)
        return []


def _quoted(findings: list[Json]) -> Iterator[str]:
    yield "The most likely causes, of which kops_diagnosis_info tells more:"
    for number, finding in enumerate(findings[:_FINDINGS], 1):
        yield f"{number}. {finding['message']}."
        yield from (f"   {line}" for line in finding["evidence"][:_EVIDENCE])
        yield f"   Remedy: {finding['remedy']}"
