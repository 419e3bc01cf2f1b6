---
# The store comes from KOPS_STATE_STORE. In AWX, set that among the inventory source's variables.
plugin: kopsible.kops.kops
keyed_groups:
  - key: kops_cloud_labels.team
    prefix: team
