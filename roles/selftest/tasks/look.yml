---
- name: See which account the credentials lead to
  kopsible.kops.kops_leftovers_info:
    name: "{{ _selftest_name }}"
  module_defaults:
    kopsible.kops.kops_leftovers_info: "{{ _selftest_cluster }}"
  register: _selftest_before

- name: Refuse a name that is in use
  ansible.builtin.fail:
    msg: "{{ _selftest_name }} exists already. Run again, to get another name."
  when: not _selftest_only_deletes and _selftest_before.resources + _selftest_before.files != []

- name: See what else the store holds
  kopsible.kops.kops_cluster_info:
  module_defaults:
    kopsible.kops.kops_cluster_info: "{{ selftest_connection }}"
  register: _selftest_store

- name: Plan the cluster
  kopsible.kops.kops_cluster:
    name: "{{ _selftest_name }}"
  module_defaults:
    kopsible.kops.kops_cluster: "{{ _selftest_cluster }}"
  check_mode: true
  when: not _selftest_only_deletes
  register: _selftest_plan
