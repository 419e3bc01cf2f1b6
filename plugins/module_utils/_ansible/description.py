"""The options with which a task describes a whole cluster."""

from __future__ import annotations

from .._spec.short_form.options import OPTIONS as SHORT_FORM
from .options import MANIFEST, option

DESCRIPTION = {
    **MANIFEST,
    **SHORT_FORM,
    "name": option("str"),
    "spec": option("dict"),
    "instance_groups": option("list", elements="dict"),
    "kops_version": option("str"),
    "purge_instance_groups": option("bool", default=False),
}

# These are AnsibleModule's rules between them.
ONE_DESCRIPTION = {
    "mutually_exclusive": [
        ("src", "template", "definition", "spec"),
        ("src", "template", "definition", "instance_groups"),
    ],
    "required_one_of": [("name", "src", "template", "definition")],
}
