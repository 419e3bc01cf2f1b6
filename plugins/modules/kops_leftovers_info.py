#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_leftovers_info
short_description: List what a cloud and a state store hold under a cluster's name
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Shows that a name is free, or that a deleted cluster has left nothing. It needs no stored spec.
  - Describe the cluster in the short form, as you would to create it. That tells the module where to look.
  - It finds resources as a delete does, by the cluster's tags and names, and it always uses the built-in engine.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
  - kopsible.kops.short_form
options:
  name:
    description: The cluster's name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: See that a deleted cluster has left nothing
  kopsible.kops.kops_leftovers_info:
    state_store: s3://kops-state
    name: demo.k8s.local
    zones: [eu-west-1a]
  register: left
  failed_when: left.resources + left.files != []
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
state_store:
  description: The address of the store that was read.
  returned: success
  type: str
whereabouts:
  description: The account or project that the credentials lead to, and the region.
  returned: success
  type: str
  sample: 123456789012/eu-west-1
resources:
  description: The cloud resources, each with C(kind) and C(name). The workloads' volumes are among them.
  returned: success
  type: list
  elements: dict
files:
  description: The paths of the files in the cluster's folder, without old versions.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.clusters.leftovers import leftovers_info
from ..module_utils._spec.short_form.options import OPTIONS as SHORT_FORM

OPERATION = Operation({**CONNECTION, **SHORT_FORM, "name": option("str", required=True)}, leftovers_info)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
