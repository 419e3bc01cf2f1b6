#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_kubeconfig
short_description: Get an admin's kubeconfig for a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Signs a short-lived client certificate in the group C(system:masters) with the cluster's CA from the state store.
    Kubernetes cannot revoke it.
  - Without O(dest), the kubeconfig is returned with its private key, so set C(no_log) on the task.
  - With O(dest), it is merged into that file and not returned. No other module touches a kubeconfig.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  dest:
    description:
      - A kubeconfig file on the task's host. It is replaced in one step and gets mode 0600.
      - Other entries stay, as do a namespace or proxy that were added to these. Comments are lost, as with kubectl.
    type: path
  context:
    description:
      - The name of the context, and of its cluster and user entries. If omitted, the cluster's name.
      - The task is refused if O(dest) has entries of this name that log in another way, such as through OIDC.
    type: str
  use_context:
    description: Make it the current context of O(dest). If V(false), that happens only where there is none.
    type: bool
    default: false
  lifetime:
    description: Seconds for which a new certificate is valid. The default is 18 hours.
    type: int
    default: 64800
  renew_before:
    description:
      - The certificate in O(dest) is kept while it has more than this many seconds left, and is from the current CA.
      - If omitted, half of O(lifetime).
    type: int
  internal:
    description: Use the API's internal name, which is for clients inside the cluster's network.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Add the cluster to my kubeconfig
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    dest: ~/.kube/config
    use_context: true

- name: Get credentials for ten minutes, with nothing on disk
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    lifetime: 600
  register: access
  no_log: true

- name: Use them
  kubernetes.core.k8s_info:
    kubeconfig: "{{ access.kubeconfig }}"
    kind: Node
"""

RETURN = r"""
kubeconfig:
  description: A whole kubeconfig, with the private key. The modules of C(kubernetes.core) take it as it is.
  returned: success, without O(dest)
  type: dict
dest:
  description: The file, with links followed.
  returned: success, with O(dest)
  type: str
context:
  description: The context's name.
  returned: success
  type: str
server:
  description: The API's address.
  returned: success
  type: str
expires:
  description: When the certificate ends.
  returned: success
  type: str
  sample: "2027-01-02T18:00:00Z"
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, KUBERNETES, option
from ..module_utils._operations.running.kubeconfig import export_kubeconfig

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        "name": option("str", required=True),
        "dest": option("path"),
        "context": option("str"),
        "use_context": option("bool", default=False),
        "lifetime": option("int", default=64800),
        "renew_before": option("int"),
        "internal": option("bool", default=False),
    },
    export_kubeconfig,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
