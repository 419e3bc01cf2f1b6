---
argument_specs:
  main:
    short_description: Delete a kOps cluster
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Removes what the cluster owns in the cloud, and then its spec. The state store's bucket stays.
      - It registers C(teardown_result) from M(kopsible.kops.kops_cluster).
    options:
      teardown_name:
        description: The cluster's name.
        type: str
        required: true
      teardown_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
      teardown_purge_data:
        description: Whether to delete the workloads' volumes and etcd's snapshots too.
        type: bool
        default: false
      teardown_options:
        description: Further options of M(kopsible.kops.kops_cluster), such as C(plan_digest) or C(lifecycle_overrides).
        type: dict
        default: {}
