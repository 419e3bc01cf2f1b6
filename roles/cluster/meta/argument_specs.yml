---
argument_specs:
  main:
    short_description: Bring a kOps cluster up, or up to date
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Creates the state store if it is missing, applies the spec, waits until the cluster is healthy, replaces outdated
        instances and writes a kubeconfig. It goes through all the stages of a Kubernetes upgrade.
      - After an interruption, run it again. In check mode it shows the plan, with the nodes that it would replace.
      - It registers C(cluster_result) from M(kopsible.kops.kops_cluster) and C(cluster_roll_result) from
        M(kopsible.kops.kops_rolling_update).
      - It prints one summary of the whole run, and registers C(cluster_summary_result) from
        M(kopsible.kops.kops_summary_info). There, C(finished) is false if a roll or an upgrade has stopped at its budget.
    options:
      cluster_options:
        description:
          - The options of M(kopsible.kops.kops_cluster), such as C(src), or C(name) and C(zones).
          - Its C(state) can only be C(present). The teardown role deletes a cluster.
          - A C(plan_digest) covers all the stages of an upgrade, and the roll. The role then replaces only the instances
            that this plan outdates, and those in O(cluster_approved_instances).
        type: dict
        required: true
      cluster_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
      cluster_api_server:
        description: The address of the Kubernetes API, such as that of a tunnel. If empty, the cluster's own.
        type: str
        default: ""
      cluster_create_store:
        description: Whether to create the state store's bucket if it is missing. One that holds files is never changed.
        type: bool
        default: true
      cluster_store_options:
        description: Options of M(kopsible.kops.kops_state_store) for a new bucket, such as C(location).
        type: dict
        default: {}
      cluster_terraform_binary:
        description:
          - With C(target=terraform) among O(cluster_options), the program that applies the output, such as V(tofu).
          - If empty, the role stops whenever there is output to apply. Run it again once your pipeline has done that.
        type: str
        default: ""
      cluster_terraform_path:
        description: The root module to run that program in. If empty, the C(out) of O(cluster_options).
        type: str
        default: ""
      cluster_terraform_module:
        description: The name by which that root module calls the output, if they are not the same folder.
        type: str
        default: ""
      cluster_wait:
        description: Whether to wait until the cluster is healthy, and to fail if it does not become so.
        type: bool
        default: true
      cluster_wait_timeout:
        description: How many seconds to wait.
        type: int
        default: 900
      cluster_roll:
        description: Whether to replace outdated instances. Without it, an upgrade stops after its first stage.
        type: bool
        default: true
      cluster_roll_options:
        description:
          - Options of M(kopsible.kops.kops_rolling_update), such as C(parallel_groups) or C(max_duration).
          - It takes C(lifecycle_overrides), C(drain_timeout), C(settle_timeout), C(lock_timeout), C(allow_risks),
            C(reason) and C(plan_digest) from O(cluster_options).
          - A limit counts for each of an upgrade's two rolls.
        type: dict
        default: {}
      cluster_before_node:
        description:
          - A task file to run before each node is drained. The path is absolute, or starts from the playbook's folder.
          - It sees the old instance in C(cluster_node), and its group's name in C(cluster_group).
          - With any gate, one node is replaced at a time, and a failed gate stops the roll. C(engine=kops) refuses gates.
        type: str
        default: ""
      cluster_after_node:
        description: A task file to run once each node's replacement is healthy. It also sees C(cluster_replacement).
        type: str
        default: ""
      cluster_after_group:
        description: A task file to run after each group's last node. It also sees the group's C(cluster_replaced).
        type: str
        default: ""
      cluster_approved_instances:
        description: With a C(plan_digest), the IDs of instances that needed an update already and may be replaced too.
        type: list
        elements: str
        default: []
      cluster_kubeconfig:
        description: The file to merge an admin's kubeconfig into. If empty, none is written.
        type: str
        default: ""
      cluster_kubeconfig_options:
        description: Options of M(kopsible.kops.kops_kubeconfig), such as C(lifetime) or C(use_context).
        type: dict
        default: {}
      cluster_manifests:
        description:
          - What to apply once the cluster is healthy, in this order. Each entry holds options of
            M(kopsible.kops.kops_manifest), such as C(src), C(template), C(definition), C(set) and C(wait).
          - An entry without C(allow_risks) takes that of O(cluster_options).
          - The results are registered as C(cluster_manifests_result). Check mode skips them unless the cluster is healthy.
        type: list
        elements: dict
        default: []
