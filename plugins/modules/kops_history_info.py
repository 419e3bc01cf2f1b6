#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_history_info
short_description: Read who changed a kOps cluster, when and why
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists the last 100 runs that changed the cluster's spec, cloud resources, keys or instances, or restored it.
  - Reads the state store only. A cluster that does not exist or has no history gives an empty list.
  - To go back to a spec, give its number to the option C(revision) of M(kopsible.kops.kops_cluster).
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  name:
    description: The cluster's name.
    type: str
    required: true
    aliases: [cluster]
  revision:
    description: Return only this record, with its whole manifest. The task fails if the history lacks it.
    type: int
  reveal:
    description: Also return what may be secret in a spec, such as the content of files. Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the history
  kopsible.kops.kops_history_info:
    state_store: s3://kops-state
    name: demo.k8s.local
  register: history

- name: Plan the way back to the spec of one of its records
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    name: demo.k8s.local
    revision: 1
  check_mode: true
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
revisions:
  description: The newest comes first. What was not known is null.
  returned: success
  type: list
  elements: dict
  contains:
    revision:
      description: The record's number. The first is 1.
      type: int
    time:
      description: When the run began, in UTC.
      type: str
      sample: "2027-01-04T09:30:00Z"
    action:
      description:
        - V(spec) for storing or applying a spec, V(keys) for keypairs, secrets and SSH keys, V(roll) or V(restore).
        - V(found) is a spec that another tool had stored, as the next run came upon it.
      type: str
    outcome:
      description: V(done), V(failed), or V(unfinished) for a run that was killed or is still under way.
      type: str
    reason:
      description: The task's option C(reason).
      type: str
    identity:
      description: The AWS ARN, Google account or OpenStack user that the run acted as.
      type: str
    user:
      description: The user who launched the AWX job, or else the one who ran Ansible.
      type: str
    host:
      description: The machine that ran the task.
      type: str
    commit:
      description: The Git commit of the playbook.
      type: str
    job:
      description: The ID of the AWX job.
      type: str
    plan_digest:
      description: The digest of the run's plan.
      type: str
    summary:
      description: What the run changed, as Markdown.
      type: str
    spec:
      description: The Cluster's spec after the run. What may be secret reads C((redacted)).
      type: dict
    instance_groups:
      description: The names of the groups after the run.
      type: list
      elements: str
    definition:
      description: The whole manifest after the run, with the Cluster first, and redacted in the same way.
      returned: with O(revision)
      type: list
      elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.history.info import history_info

OPERATION = Operation(
    {
        **CONNECTION,
        "name": option("str", required=True, aliases=["cluster"]),
        "revision": option("int"),
        "reveal": option("bool", default=False),
    },
    history_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
