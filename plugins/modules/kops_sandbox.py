#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_sandbox
short_description: Start or stop a local cloud for tests
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Runs an emulated cloud on the controller's loopback interface. Tasks with C(mock=true) go there and nowhere else.
  - It needs no account. It keeps everything in memory, so stopping it discards every cluster and bucket.
  - Its files are in E(KOPS_SANDBOX_DIR), by default C(~/.local/state/kopsible/sandbox). Each folder is one sandbox.
  - A sandbox that already runs takes on the options given, and keeps its contents.
requirements:
  - The packages in the collection's C(requirements-sandbox.txt), on the controller.
attributes:
  action:
    description: Runs on the controller, whatever the task's host.
    support: full
  async:
    description: Can run with the C(async) keyword.
    support: none
  check_mode:
    description: Can predict a change without making it.
    support: full
  diff_mode:
    description: Shows what changes in diff mode.
    support: full
options:
  state:
    description: V(stopped) also ends every process that the sandbox started.
    type: str
    choices: [started, stopped]
    default: started
  buckets:
    description: The buckets that exist from the start. Taking one off the list does not delete it.
    type: list
    elements: str
    default: [kops-state]
  kubernetes:
    description:
      - Give each cluster a real etcd, kube-apiserver, kube-controller-manager and kube-scheduler, and let its
        instances join as nodes. Use V(false) for tests that need only the cloud.
      - Programs that are not on E(PATH) are installed from conda-forge into the user's cache, once.
    type: bool
    default: true
  addons:
    description:
      - Install each cluster's add-ons from the state store and follow their updates, as a real control plane does.
        Health checks and drains then meet CoreDNS and the others. V(false) makes a cluster start sooner.
    type: bool
    default: true
  boot_time:
    description: Seconds from an instance's launch until it joins.
    type: float
    default: 1
  pod_stop_time:
    description: Seconds that a deleted pod takes to stop, if its grace period allows as many.
    type: float
    default: 0
"""

EXAMPLES = r"""
- name: Start the sandbox
  kopsible.kops.kops_sandbox:
  register: sandbox

- name: Create a cluster in it
  kopsible.kops.kops_cluster:
    name: demo.k8s.local
    zones: [us-east-1a]
    state_store: "{{ sandbox.state_store }}"
    mock: true

- name: Stop the sandbox
  kopsible.kops.kops_sandbox:
    state: stopped
"""

RETURN = r"""
state_store:
  description: The first of O(buckets), as a state store.
  returned: success and O(state=started)
  type: str
  sample: s3://kops-state
environment:
  description: Variables that lead other tools to the sandbox. Empty in check mode if none runs.
  returned: success and O(state=started)
  type: dict
control_url:
  description: The address of the control API, which has the call log and fault injection. Its path is the token.
  returned: success and O(state=started)
  type: str
  sample: http://127.0.0.1:40123/0f1e2d3c4b5a69788796a5b4c3d2e1f0
folder:
  description: Where the sandbox keeps its certificate authority and logs.
  returned: success and O(state=started)
  type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import option
from ..module_utils._operations.sandbox import manage_sandbox

OPERATION = Operation(
    {
        "state": option("str", choices=["started", "stopped"], default="started"),
        "buckets": option("list", elements="str", default=["kops-state"]),
        "kubernetes": option("bool", default=True),
        "addons": option("bool", default=True),
        "boot_time": option("float", default=1),
        "pod_stop_time": option("float", default=0),
    },
    manage_sandbox,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
