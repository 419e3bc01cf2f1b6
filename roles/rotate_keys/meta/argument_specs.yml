---
argument_specs:
  main:
    short_description: Rotate the keys of a kOps cluster
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Stages new keypairs, promotes them and distrusts the former ones. After each stage, the C(cluster) role applies
        the stored spec, rolls the cluster and waits for its health.
      - After an interruption, run it again. In check mode it shows the next step.
    options:
      rotate_keys_cluster:
        description: The cluster's name.
        type: str
        required: true
      rotate_keys_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
      rotate_keys_api_server:
        description: The address of the Kubernetes API, such as that of a tunnel. If empty, the cluster's own.
        type: str
        default: ""
      rotate_keys_keysets:
        description: The keysets to rotate, such as V(kubernetes-ca) or V(service-account).
        type: list
        elements: str
        default: [all]
      rotate_keys_until:
        description: The last stage of this run. Stop early to hand out the new CA or new credentials to other clients.
        type: str
        choices: [staged, primary, distrusted]
        default: distrusted
      rotate_keys_min_interval:
        description: A keyset that was rotated less than this many hours ago is left alone. With V(0), it is not.
        type: float
        default: 24
      rotate_keys_apply_options:
        description:
          - Options of M(kopsible.kops.kops_cluster) that the cluster needs, such as C(lifecycle_overrides).
          - Its C(allow_risks) also counts for the rolls.
        type: dict
        default: {}
      rotate_keys_roll_options:
        description: Options of M(kopsible.kops.kops_rolling_update), such as C(parallel_groups).
        type: dict
        default: {}
      rotate_keys_wait_timeout:
        description: How many seconds to wait for the cluster's health.
        type: int
        default: 900
      rotate_keys_kubeconfig:
        description: A file whose admin kubeconfig is renewed after each stage. If empty, none is written.
        type: str
        default: ""
      rotate_keys_kubeconfig_options:
        description: Options of M(kopsible.kops.kops_kubeconfig), such as C(lifetime).
        type: dict
        default: {}
