---
- name: Check the cluster, and then its teardown
  hosts: localhost
  gather_facts: false
  vars:
    teardown_name: molecule.k8s.local
    teardown_connection: "{{ sandbox_connection }}"
  module_defaults:
    kopsible.kops.kops_status_info:
      name: "{{ teardown_name }}"
      state_store: "{{ sandbox_connection.state_store | default(omit) }}"
      mock: true
  roles:
    - kopsible.kops.sandbox
  tasks:
    - name: The cluster is healthy and up to date
      kopsible.kops.kops_status_info:
      register: status
      failed_when: not status.healthy or status.needs_update or status.instances | length != 4

    - name: Only its owner can read the kubeconfig
      ansible.builtin.stat:
        path: "{{ sandbox_result.folder }}/kubeconfig"
      register: kubeconfig
      failed_when: kubeconfig.stat.mode != '0600'

    - name: Tear it down twice
      ansible.builtin.include_role:
        name: kopsible.kops.teardown
      loop: [first, second]

    - name: It is gone, and the second time changed nothing
      kopsible.kops.kops_status_info:
      register: status
      failed_when: status.exists or teardown_result is changed
