requires_ansible: ">=2.16.0"
action_groups:
  kops:
    - kops_cluster
