---
recover_store_connection: {}
recover_store_options: {}
