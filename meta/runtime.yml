requires_ansible: ">=2.16.0"
action_groups:
  kops:
    - kops_cluster
    - kops_rolling_update
    - kops_status_info
