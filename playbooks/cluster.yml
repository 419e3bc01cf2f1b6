---
- name: Bring a kOps cluster up, or up to date
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.cluster
