"""kOps's feature flags, as `KOPS_FEATURE_FLAGS` spells them."""

from __future__ import annotations

from collections.abc import Iterable

_ON_BY_DEFAULT = frozenset({"ImageDigest", "TerraformManagedFiles"})


class FeatureFlags:
    def __init__(self, settings: Iterable[str] = ()) -> None:
        names = [setting.strip() for setting in settings if setting.strip()]
        self.given = {name.lstrip("+-"): not name.startswith("-") for name in names}

    def enabled(self, name: str) -> bool:
        return self.given.get(name, name in _ON_BY_DEFAULT)
