---
- name: Delete the cluster
  kopsible.kops.kops_cluster:
    name: "{{ _selftest_name }}"
    state: absent
    purge_data: true
  register: _selftest_deletion
  until: _selftest_deletion is not failed
  retries: 1
  delay: 5
