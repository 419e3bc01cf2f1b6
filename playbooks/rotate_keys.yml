---
- name: Rotate the keys of a kOps cluster
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.rotate_keys
