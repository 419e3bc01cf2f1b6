---
- name: Create the state store if it is missing
  kopsible.kops.kops_state_store:
  module_defaults:
    kopsible.kops.kops_state_store: "{{ _cluster_store }}"
  when: cluster_create_store | bool
  register: cluster_store_result

# In check mode, a bucket that is yet to be created cannot be read.
- name: Apply the spec
  kopsible.kops.kops_cluster:
    state: present
    # With a roll, the role itself takes the next stage, and its summary tells if it did not.
    warn_if_waiting: "{{ not cluster_roll | bool }}"
    look_if_unchanged: "{{ _cluster_may_be_settled }}"
  module_defaults:
    kopsible.kops.kops_cluster: "{{ _cluster_access | combine(cluster_options) }}"
  when: not (ansible_check_mode and cluster_store_result.created | default(false))
  register: cluster_result

- name: Follow the spec up in the running cluster
  ansible.builtin.include_tasks: "{{ 'settled.yml' if cluster_result.settled_status is defined else 'follow_up.yml' }}"
