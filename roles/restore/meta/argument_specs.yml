---
argument_specs:
  main:
    short_description: Restore a kOps cluster's etcd from a backup
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Restores etcd with M(kopsible.kops.kops_etcd_restore), rolls the workers and waits for the cluster's health.
        It needs neither SSH nor a working API.
      - If volumes are lost while the etcd cluster C(main) keeps its quorum, its members are replaced and its data stays.
      - In check mode it says how much time would be lost. After an interruption, run it again.
      - It sets C(restore_result) to the module's result.
    options:
      restore_name:
        description: The cluster's name.
        type: str
        required: true
      restore_backup:
        description:
          - A backup's name, V(latest), or a time for the last backup up to then. A time without a zone is in UTC.
          - If empty, the role only replaces members whose volumes are lost.
        type: raw
        default: ""
      restore_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
      restore_source:
        description: Another cluster's folder, or a copy of one, with the backups and keys. If empty, the cluster's own.
        type: str
        default: ""
      restore_force:
        description: Restore even if this backup was restored already, or if replacing members would do.
        type: bool
        default: false
      restore_allow_risks:
        description: The risks that the restore and the roll may take, such as V(cluster-not-in-cloud).
        type: list
        elements: str
        default: []
      restore_api_server:
        description: The address of the Kubernetes API, such as that of a tunnel. If empty, the cluster's own.
        type: str
        default: ""
      restore_options:
        description: Further options of M(kopsible.kops.kops_etcd_restore), such as C(plan_digest) or C(reason).
        type: dict
        default: {}
      restore_roll:
        description: Whether to roll the workers now. If not, the next rolling update replaces them.
        type: bool
        default: true
      restore_roll_options:
        description: Options of M(kopsible.kops.kops_rolling_update), such as C(parallel_groups).
        type: dict
        default: {}
      restore_wait_timeout:
        description: How many seconds to wait at a stretch for etcd-manager or for the cluster's health.
        type: int
        default: 1800
