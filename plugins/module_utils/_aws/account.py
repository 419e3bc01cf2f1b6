"""One cluster's view of an AWS account, which every kind is made with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._model.cloud import Teardown
from .._plan.resource import Kind
from .._sessions.aws import Api, AwsSession
from .._spec.cluster import Cluster


@dataclass(frozen=True)
class Account:
    session: AwsSession
    region: str
    # As stored, not completed.
    cluster: Cluster
    teardown: Teardown | None = None
    # The specs in force before this run. Only they tell a dropped label or route from one that somebody else added.
    earlier: Callable[[], Sequence[Cluster]] = tuple

    def api(self, service: str) -> Api:
        return self.session.api(service, self.region)


class AwsKind(Kind):
    service = "ec2"

    def __init__(self, account: Account) -> None:
        self.account = account

    @property
    def api(self) -> Api:
        return self.account.api(self.service)
