---
# See ../config.yml.
scenario:
  name: state_store
