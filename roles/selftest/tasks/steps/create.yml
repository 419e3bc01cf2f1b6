---
- name: Create the cluster
  kopsible.kops.kops_cluster:
    name: "{{ _selftest_name }}"
  module_defaults:
    kopsible.kops.kops_cluster: "{{ _selftest_cluster }}"
