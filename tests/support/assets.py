"""Assets whose questions are answered at once, for tests that run a builder a single time."""

from ansible_collections.kopsible.kops.plugins.module_utils._assets.catalog import Assets
from ansible_collections.kopsible.kops.plugins.module_utils._assets.registry import Registries
from ansible_collections.kopsible.kops.plugins.module_utils._assets.sources import Sources


class AnsweredAssets(Assets):
    def __init__(self, spec, http, pin_digests=False, environ=None, **settings):
        super().__init__(spec, pin_digests, environ)
        self.sources = Sources(http, Registries(http, environ or {}), **settings)

    def ask(self, question, stand_in):
        return self.sources.settle(self, lambda: Assets.ask(self, question, stand_in))
