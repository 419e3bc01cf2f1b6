---
teardown_connection: {}
teardown_purge_data: false
teardown_options: {}
