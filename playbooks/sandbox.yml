---
- name: Start or stop a local cloud for tests
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.sandbox
