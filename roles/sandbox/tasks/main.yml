---
- name: Bring the sandbox into the state {{ sandbox_state }}
  kopsible.kops.kops_sandbox:
    state: "{{ sandbox_state }}"
  module_defaults:
    kopsible.kops.kops_sandbox: "{{ sandbox_options }}"
  check_mode: "{{ ansible_check_mode and sandbox_state == 'stopped' }}"
  register: sandbox_result

- name: Tell the other roles how to use it
  ansible.builtin.set_fact:
    sandbox_connection:
      mock: true
      state_store: "{{ _sandbox_schemes[sandbox_cloud] }}://{{ _sandbox_bucket }}"
    sandbox_cluster: "{{ _sandbox_clusters[sandbox_cloud] }}"
  when: sandbox_state == 'started'
