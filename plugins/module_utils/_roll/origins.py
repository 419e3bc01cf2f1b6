"""Whether an instance must boot differently, and what can be changed on it in place if not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from .._common.concurrency import Memo
from .._model.blueprint import Blueprint, Comparison, Settings, amendments
from .._model.fleet import Instance
from .._node.outline import Outline, outline_of
from .._spec.cluster import Cluster
from .._store.cluster_folder import ClusterFolder
from .._store.origins import Origins, amending_groups, read_origins

_MOST_NAMED = 8


@dataclass(frozen=True)
class Verdict:
    # Why it must be replaced. It is empty if it can stay.
    reasons: tuple[str, ...]
    # The digest that it booted with, and the settings that it has been given, then or since.
    has: Blueprint
    wanted: Blueprint

    @property
    def amendments(self) -> Settings:
        return amendments(self.has.settings, self.wanted.settings)

    @property
    def has_former_config(self) -> bool:
        return self.has.config != self.wanted.config


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


class Judge:
    """Adds what the state store knows to the cloud's comparison. It reads only what a difference calls for."""

    def __init__(self, folder: ClusterFolder, home: ClusterFolder, cluster: Cluster) -> None:
        self._folder, self._home, self._cluster = folder, home, cluster
        # By group, the nodeup configuration as the run found it.
        self.stored: Memo[str, Outline | None] = Memo(self._read_config)

    @cached_property
    def origins(self) -> dict[str, Origins]:
        return read_origins(self._folder)

    @cached_property
    def amending(self) -> set[str]:
        return amending_groups(self._folder)

    def _read_config(self, name: str) -> Outline | None:
        from .._node.resources import config_folder

        group = self._cluster.groups_by_name.get(name)
        data = self._home.read(f"{config_folder(group)}/nodeupconfig.yaml") if group else None
        return outline_of(data) if data else None

    def _outline(self, group: str, digest: str) -> Outline | None:
        if overwritten := self.origins.get(group, Origins()).configs.get(digest):
            return Outline(**overwritten)
        stored = self.stored(group)
        return stored if stored and stored.digest == digest else None

    def verdict(self, instance: Instance, comparison: Comparison, coming: Outline | None = None) -> Verdict:
        """`coming` is the configuration that the group has once a plan is applied."""
        has, wanted, fields = comparison.booted, comparison.wanted, list(comparison.boot_fields)
        if coming and wanted.config:
            wanted = replace(wanted, config=coming.digest)
        record = self.origins.get(instance.group, Origins()).instances.get(instance.id)
        has = Blueprint(**record) if record else has
        obstacle = ""
        if has.config != wanted.config or (has.config and (record or coming)):
            new = coming or self._outline(instance.group, wanted.config)
            old = new if has.config == wanted.config else self._outline(instance.group, has.config)
            if old and new:
                fields += old.boot_differences(new)
                has = has if record else replace(has, settings={**has.settings, **old.settings})
                wanted = replace(wanted, settings={**wanted.settings, **new.settings})
                obstacle = _obstacle(instance, new) if has.config != wanted.config else ""
            else:
                fields.append("the nodeup configuration")
        reason = f"it must boot differently: {_listed(fields)} changed" if fields else obstacle
        return Verdict((reason,) if reason else (), has, wanted)

    def judged(self, instance: Instance, comparison: Comparison) -> Instance:
        """A change that another tool has made, such as kOps, reaches an instance only by replacing it."""
        verdict = self.verdict(instance, comparison)
        reasons = verdict.reasons
        if not reasons and verdict.amendments and instance.group not in self.amending:
            reasons = (f"{_listed(list(verdict.amendments))} changed, but not in place",)
        return replace(instance, outdated=reasons, has_former_config=verdict.has_former_config)


def _obstacle(instance: Instance, config: Outline) -> str:
    """nodeup refuses a configuration whose digest has changed, so an instance that still needs it cannot stay."""
    task = "leave the warm pool" if instance.state == "warm" else config.needs_nodeup_for
    return task and f"its nodeup configuration changed, and it needs that to {task} when it boots again"
