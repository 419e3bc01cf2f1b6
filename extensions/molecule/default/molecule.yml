---
# See ../config.yml.
scenario:
  name: default
