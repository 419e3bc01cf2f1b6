"""IAM policy documents: building them, and one spelling for comparing them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..._common.data import Json, without_empty
from ..._model.context import Context
from ..._spec.validation.formats import STATEMENT_KEYS


def canonical(value: Any) -> Any:
    """In a policy, lists have no order, and a list of one text means that text."""
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if any(isinstance(item, dict) for item in value):
        return sorted(map(canonical, value), key=lambda item: json.dumps(item, sort_keys=True))
    unique = sorted(set(value), key=str)
    return unique[0] if len(unique) == 1 else unique


def document(statements: Iterable[Json]) -> Json:
    return {"Version": "2012-10-17", "Statement": canonical(list(statements))}


def as_text(policy: Json) -> str:
    return json.dumps(policy, separators=(",", ":"))


def allow(actions: Iterable[str], resources: Iterable[str] = ("*",), **condition: Json) -> Json:
    return without_empty(
        {"Effect": "Allow", "Action": list(actions), "Resource": list(resources), "Condition": condition}
    )


def actions(service: str, names: str) -> list[str]:
    return [f"{service}:{name}" for name in names.split()]


def parse_statements(text: str | None) -> list[Json]:
    """A user's list of statements. As in kOps, keys match whatever their case, and `Sid` is dropped."""
    return [
        {STATEMENT_KEYS[key.lower()]: value for key, value in statement.items() if value and key.lower() != "sid"}
        for statement in json.loads(text or "[]") or ()
    ]


class Policy:
    """Collects what a role may do. Actions with the same scope share one statement, as policies must be small."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.cluster = context.cluster
        self._statements: list[Json] = []
        self._anywhere: set[str] = set()
        self._on_tagged: set[str] = set()
        self._creating: set[str] = set()

    def arn(self, service: str, resource: str) -> str:
        place = "*:*" if service == "ec2" else ":"
        return f"arn:{self.context.partition}:{service}:{place}:{resource}"

    @property
    def resource_tag(self) -> Json:
        return {"aws:ResourceTag/KubernetesCluster": self.cluster.name}

    @property
    def request_tag(self) -> Json:
        return {"aws:RequestTag/KubernetesCluster": self.cluster.name}

    def add(self, *statements: Json) -> None:
        self._statements.extend(statements)

    def add_once(self, statement: Json) -> None:
        if statement not in self._statements:
            self.add(statement)

    def anywhere(self, service: str, names: str) -> None:
        self._anywhere.update(actions(service, names))

    def on_tagged(self, service: str, names: str) -> None:
        """Only on what bears the cluster's tag."""
        self._on_tagged.update(actions(service, names))

    def creating(self, service: str, names: str) -> None:
        """Only if the new resource gets the cluster's tag."""
        self._creating.update(actions(service, names))

    def creating_in_ec2(self, names: str, resource_types: str) -> None:
        """Also to tag these at creation, and later to change any tag but the cluster's."""
        self.creating("ec2", names)
        resources = [self.arn("ec2", f"{kind}/*") for kind in resource_types.split()]
        self.add(
            allow(["ec2:CreateTags"], resources, StringEquals={**self.request_tag, "ec2:CreateAction": names.split()}),
            allow(
                actions("ec2", "CreateTags DeleteTags"),
                resources,
                Null=dict.fromkeys(self.request_tag, "true"),
                StringEquals=self.resource_tag,
            ),
        )

    def statements(self) -> list[Json]:
        shared = [
            allow(self._anywhere),
            allow(self._on_tagged, StringEquals=self.resource_tag),
            allow(self._creating, StringEquals=self.request_tag),
        ]
        return self._statements + [statement for statement in shared if "Action" in statement]
