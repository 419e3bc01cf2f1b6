---
- name: Check the state store
  hosts: localhost
  gather_facts: false
  roles:
    - kopsible.kops.sandbox
  tasks:
    - name: It takes a cluster's spec
      kopsible.kops.kops_cluster:
        name: molecule.k8s.local
        state_store: "{{ sandbox_connection.state_store }}-new"
        mock: true
        apply: false
      module_defaults:
        kopsible.kops.kops_cluster: "{{ sandbox_cluster }}"
      register: stored
      failed_when: stored is not changed
