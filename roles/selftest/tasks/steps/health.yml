---
- name: Wait until the cluster is healthy
  kopsible.kops.kops_status_info:
    name: "{{ _selftest_name }}"
    wait: true
    wait_timeout: "{{ selftest_timeout }}"
