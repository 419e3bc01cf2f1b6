"""One cluster's view of an AWS account, which every kind is made with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .._common.data import Json
from .._common.shared_lists import Keys, SharedLists
from .._model.cloud import Teardown
from .._plan.resource import Kind
from .._sessions.aws import Api, AwsSession
from .._spec.cluster import Cluster

EVERY_CLUSTER = "*"


@dataclass(frozen=True)
class Account:
    session: AwsSession
    region: str
    # As stored, not completed.
    cluster: Cluster
    teardown: Teardown | None = None
    # The specs in force before this run. Only they tell a dropped label or route from one that somebody else added.
    earlier: Callable[[], Sequence[Cluster]] = tuple
    shared_lists: SharedLists | None = None

    def api(self, service: str) -> Api:
        return self.session.api(service, self.region)


class AwsKind(Kind):
    service = "ec2"

    def __init__(self, account: Account) -> None:
        self.account = account

    @property
    def api(self) -> Api:
        return self.account.api(self.service)

    def own_part(
        self, listing: Callable[[str], list[Json]], keys_of: Keys, keys: Iterable[str], question: str = ""
    ) -> list[Json]:
        """`listing` gets the cluster's name, or `*` for all. Of all, this cluster's items have one of `keys`."""
        account = self.account
        if account.shared_lists is None:
            return listing(account.cluster.name)
        asked = (account.region, self.name, question)
        return account.shared_lists.part(asked, lambda: listing(EVERY_CLUSTER), keys_of, keys)
