from __future__ import annotations

from ..plugin_utils.manifest_files import KopsManifestAction

# isort: split
from ..modules.kops_assets import OPERATION


class ActionModule(KopsManifestAction):
    operation = OPERATION
