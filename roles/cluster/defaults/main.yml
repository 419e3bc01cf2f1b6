---
cluster_connection: {}
cluster_api_server: ""
cluster_create_store: true
cluster_store_options: {}
cluster_wait: true
cluster_wait_timeout: 900
cluster_roll: true
cluster_roll_options: {}
cluster_approved_instances: []
cluster_kubeconfig: ""
cluster_kubeconfig_options: {}
cluster_manifests: []
cluster_before_node: ""
cluster_after_node: ""
cluster_after_group: ""
