---
- name: Read the cluster
  kopsible.kops.kops_cluster_info:
    name: "{{ rotate_keys_cluster }}"
  module_defaults:
    kopsible.kops.kops_cluster_info: "{{ rotate_keys_connection }}"
  register: rotate_keys_found

- name: Stop if the cluster does not run
  ansible.builtin.fail:
    msg: "rotate_keys_cluster: {{ rotate_keys_cluster }} is not stored or was never applied; check the name and the store."
  when: rotate_keys_found.clusters | selectattr('applied') | list | length == 0

- name: Start at the first stage
  ansible.builtin.set_fact:
    rotate_keys_is_behind: false

# A stage that is already done changes nothing, which is how a run resumes.
- name: Go through the stages
  ansible.builtin.include_tasks: stage.yml
  loop: "{{ _rotate_keys_stages[: _rotate_keys_stages.index(rotate_keys_until) + 1] }}"
  loop_control:
    loop_var: rotate_keys_stage
