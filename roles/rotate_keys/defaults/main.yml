---
rotate_keys_connection: {}
rotate_keys_api_server: ""
rotate_keys_keysets: [all]
rotate_keys_until: distrusted
rotate_keys_min_interval: 24
rotate_keys_apply_options: {}
rotate_keys_roll_options: {}
rotate_keys_wait_timeout: 900
rotate_keys_kubeconfig: ""
rotate_keys_kubeconfig_options: {}
