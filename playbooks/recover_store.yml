---
- name: Bring back the lost files of a kOps cluster
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.recover_store
