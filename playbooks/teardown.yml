---
- name: Delete a kOps cluster
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.teardown
