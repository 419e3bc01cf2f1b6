---
- name: Create a state store
  hosts: localhost
  gather_facts: false
  roles:
    - role: kopsible.kops.sandbox
    - role: kopsible.kops.state_store
      vars:
        state_store_connection: "{{ sandbox_connection }}"
        state_store_url: "{{ sandbox_connection.state_store }}-new"
        state_store_project: "{{ sandbox_cluster.project | default('') }}"
