#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_summary_info
short_description: Sum up several tasks on one cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Joins the results of this collection's tasks into one summary, and prints it. It reads no store and no cloud.
  - It warns if an upgrade is not finished.
  - To keep those tasks from printing their own summaries, set the variable C(kops_print_summary) to V(false) for them.
attributes:
  action:
    description: Runs on the controller, whatever the task's host.
    support: full
  async:
    description: Can run with the C(async) keyword.
    support: none
  check_mode:
    description: In check mode, it takes the results for plans.
    support: full
  diff_mode:
    description: It changes nothing, so it has no diff.
    support: none
options:
  name:
    description: The cluster's name, for the heading.
    type: str
    required: true
  results:
    description: What the tasks registered, in the order in which they ran. Skipped tasks and loops may be among them.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
- name: Plan two tasks, and sum them up for one pull request
  check_mode: true
  vars:
    kops_print_summary: false
  block:
    - name: Plan a setting of the cluster
      kopsible.kops.kops_cluster:
        state_store: s3://kops-state
        name: demo.k8s.local
        set: {kubelet.maxPods: 60}
      register: setting

    - name: Plan a secret
      kopsible.kops.kops_secret:
        state_store: s3://kops-state
        cluster: demo.k8s.local
        name: dockerconfig
        content: {auths: {}}
      register: secret

    - name: Sum up
      kopsible.kops.kops_summary_info:
        name: demo.k8s.local
        results: ["{{ setting }}", "{{ secret }}"]
      register: whole
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines.
  returned: success
  type: str
finished:
  description:
    - Whether no task has failed, no roll has left an instance and no group waits for the control plane.
    - In check mode, waiting groups do not count, as the next stage would take them.
  returned: success
  type: bool
remaining:
  description: The instances that a roll has left, as M(kopsible.kops.kops_rolling_update) returns them.
  returned: success
  type: list
  elements: dict
waiting_groups:
  description: The groups of workers that still wait for the control plane to be upgraded.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import option
from ..module_utils._operations.summary.whole_run import sum_up

OPERATION = Operation(
    {"name": option("str", required=True), "results": option("list", elements="dict", required=True)},
    sum_up,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
