from __future__ import annotations

from ..plugin_utils.manifest_files import KubernetesManifestAction

# isort: split
from ..modules.kops_manifest import OPERATION


class ActionModule(KubernetesManifestAction):
    operation = OPERATION
