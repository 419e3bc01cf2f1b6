from __future__ import annotations

from ..plugin_utils.action import ManifestAction

# isort: split
from ..modules.kops_instance_group import OPERATION


class ActionModule(ManifestAction):
    operation = OPERATION
