---
- name: Create a private, versioned and encrypted state store
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.state_store
