---
restore_connection: {}
restore_backup: ""
restore_source: ""
restore_force: false
restore_allow_risks: []
restore_api_server: ""
restore_options: {}
restore_roll: true
restore_roll_options: {}
restore_wait_timeout: 1800
