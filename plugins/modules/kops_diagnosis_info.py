#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_diagnosis_info
short_description: Tell why a kOps cluster is not healthy, or a node does not join
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Looks at the cloud, the state store and, if it answers, the Kubernetes API. It needs neither SSH nor a working API.
  - Returns the possible causes, the most likely first, each with its evidence and its remedy.
  - It changes nothing in the cluster, and never reports a change.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  dest:
    description:
      - Where to write a bundle without secrets, for somebody else to look at. Check mode writes none.
      - A name that ends in C(.tar.gz) or C(.tgz) gives an archive, and any other a folder.
      - An earlier bundle is replaced. Anything else that is there, except an empty folder, is refused.
    type: path
  controller_address:
    description:
      - The IP address from which the API sees this machine, to compare with C(spec.kubernetesApiAccess).
      - It is needed only behind NAT or a proxy. No outside service is asked for it.
    type: str
  cloud_only:
    description: Do not ask the Kubernetes API.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find out what is wrong
  kopsible.kops.kops_diagnosis_info:
    state_store: s3://kops-state
    name: demo.k8s.local
    dest: demo-diagnosis.tar.gz
  register: diagnosis

- name: Show the most likely causes
  ansible.builtin.debug:
    msg: "{{ diagnosis.findings[:3] }}"
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
healthy:
  description:
    - Whether it passes the checks of M(kopsible.kops.kops_status_info).
    - A healthy cluster can have findings too, such as a fault that only its next instance will meet.
  returned: success
  type: bool
findings:
  description: The possible causes, the most likely first.
  returned: success
  type: list
  elements: dict
  contains:
    cause:
      description: The kind of cause, such as C(launch_failed). C(docs/diagnosis.md) lists them.
      type: str
    message:
      description: What is wrong.
      type: str
    evidence:
      description: What shows it, mostly in the words of the cloud, the machine or Kubernetes.
      type: list
      elements: str
    remedy:
      description: What to do.
      type: str
    group:
      description: The instance group that it concerns. It is null where it concerns no one group.
      type: str
unchecked:
  description: What could not be looked at, each with the reason, such as a missing permission.
  returned: success
  type: dict
dest:
  description: Where the bundle is. It is null if none was written.
  returned: success
  type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, KUBERNETES, option
from ..module_utils._operations.diagnosis.diagnose import diagnosis_info

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        "name": option("str", required=True),
        "dest": option("path"),
        "controller_address": option("str"),
        "cloud_only": option("bool", default=False),
    },
    diagnosis_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
