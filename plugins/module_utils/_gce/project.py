"""One run's view of a Google project, which every kind is made with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from .._common.concurrency import Memo
from .._common.data import Json, dig
from .._model.cloud import Teardown
from .._model.gce_names import CLUSTER_LABEL, dashed
from .._spec.cluster import Cluster
from .compute import Compute, metadata_of
from .model.templates import CLUSTER_KEY


def labelled(cluster: Cluster) -> str:
    """The filter for what bears the cluster's label."""
    return f'labels.{CLUSTER_LABEL} = "{dashed(cluster.name)}"'


def cluster_of(template: Json) -> str | None:
    return metadata_of(template.get("properties", {})).get(CLUSTER_KEY)


class Project:
    """`cluster` is as stored. Most things bear no label, so `earlier` specs tell which names were the cluster's."""

    def __init__(
        self,
        compute: Compute,
        cluster: Cluster,
        teardown: Teardown | None = None,
        earlier: Callable[[], Sequence[Cluster]] = tuple,
    ) -> None:
        self.compute = compute
        self.session = compute.session
        self.place = compute.place
        self.cluster = cluster
        self.teardown = teardown
        self._earlier: Memo[None, Sequence[Cluster]] = Memo(lambda _key: earlier())
        self._lists: Memo[tuple[str, str | None, str | None], list[Json]] = Memo(lambda key: compute.listed(*key))

    @property
    def specs(self) -> list[Cluster]:
        return [self.cluster, *self._earlier(None)]

    def listed(self, collection: str, scope: str | None = None, matching: str | None = None) -> list[Json]:
        """Read once, however many kinds ask."""
        return self._lists((collection, scope, matching))

    def global_and_regional(self, collection: str) -> list[Json]:
        return [*self.listed(collection, "global"), *self.listed(collection)]

    @cached_property
    def templates(self) -> dict[str, Json]:
        """Of the whole project, by link."""
        return {template["selfLink"]: template for template in self.listed("instanceTemplates")}

    def template_of(self, manager: Json) -> Json:
        link = manager.get("instanceTemplate") or dig((manager.get("versions") or [{}])[0], "instanceTemplate")
        return self.templates.get(link, {})

    @property
    def managers(self) -> list[Json]:
        managers = self.listed("instanceGroupManagers", "aggregated")
        return [manager for manager in managers if cluster_of(self.template_of(manager)) == self.cluster.name]

    @property
    def instances(self) -> list[Json]:
        instances = self.listed("instances", "aggregated", labelled(self.cluster))
        return [instance for instance in instances if metadata_of(instance).get(CLUSTER_KEY) == self.cluster.name]
