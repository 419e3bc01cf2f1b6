requires_ansible: ">=2.16.0"
action_groups:
  kops:
    - kops_cluster
    - kops_manifest
    - kops_manifest_info
    - kops_rolling_update
    - kops_status_info
    - kops_diagnosis_info
    - kops_leftovers_info
    - kops_fleet_info
    - kops_history_info
    - kops_upgrade_info
    - kops_ssh_key
    - kops_ssh_key_info
    - kops_secret
    - kops_secret_info
    - kops_keypair
    - kops_keypair_info
    - kops_instance_group_info
    - kops_cluster_info
    - kops_instance_group
    - kops_kubeconfig
    - kops_state_store
    - kops_backup
    - kops_lost_files
    - kops_assets
    - kops_assets_info
