---
- name: Delete the cluster
  kopsible.kops.kops_cluster:
    name: "{{ teardown_name }}"
    state: absent
    purge_data: "{{ teardown_purge_data }}"
  module_defaults:
    kopsible.kops.kops_cluster: "{{ teardown_connection | combine(teardown_options) }}"
  register: teardown_result

- name: List what stays
  ansible.builtin.debug:
    var: teardown_result.plan.kept
  when: teardown_result.plan.kept | length > 0
