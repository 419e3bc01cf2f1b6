from __future__ import annotations

from ..plugin_utils.manifest_files import ManifestFilesAction

# isort: split
from ..modules.kops_manifest import OPERATION


class ActionModule(ManifestFilesAction):
    operation = OPERATION
