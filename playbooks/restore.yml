---
- name: Restore a kOps cluster's etcd from a backup
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.restore
