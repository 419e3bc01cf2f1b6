---
# In the middle of an upgrade, a new group is missing by design.
- name: Wait for health
  kopsible.kops.kops_status_info:
    name: "{{ cluster_result.name }}"
    wait: true
    wait_timeout: "{{ cluster_wait_timeout }}"
  module_defaults:
    kopsible.kops.kops_status_info: "{{ _cluster_access }}"
  when: cluster_wait | bool and not (ansible_check_mode or _cluster_upgrading)
