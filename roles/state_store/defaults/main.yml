---
state_store_url: ""
state_store_location: ""
state_store_project: ""
state_store_connection: {}
