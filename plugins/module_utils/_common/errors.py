"""Failures that a user can act on. Anything else that is raised is a bug."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class KopsError(Exception):
    """`result` joins the failed task's result, for example to say what was already done."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Problem:
    """One fault in the input: where it is, and a message with the cause and the remedy."""

    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class Refused(KopsError):
    """The request is wrong or unsafe, and nothing was written."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__(
            "\n".join(["Refused, nothing was written:", *(f"- {problem}" for problem in self.problems)]),
            errors=[{"path": problem.path, "message": problem.message} for problem in self.problems],
        )


def refuse(problems: Iterable[Problem]) -> None:
    """Raise with all the problems at once, if there are any."""
    if found := list(problems):
        raise Refused(found)


class CloudError(KopsError):
    """An API said no. `status` is 0 when no reply arrived."""

    # The seconds that the server asked us to wait before the next attempt.
    retry_after: float = 0

    def __init__(self, message: str, code: str = "", status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
