---
- name: Take a small cluster through its life in your own cloud account
  hosts: localhost
  gather_facts: false
  roles:
    - role: kopsible.kops.selftest
