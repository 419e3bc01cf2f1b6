---
- name: Restore etcd
  kopsible.kops.kops_etcd_restore:
    name: "{{ restore_name }}"
    backup: "{{ restore_backup | default('', true) | string }}"
    source: "{{ restore_source | default(omit, true) }}"
    force: "{{ restore_force }}"
    allow_risks: "{{ restore_allow_risks }}"
    api_server: "{{ restore_api_server | default(omit, true) }}"
    health_timeout: "{{ restore_wait_timeout }}"
  module_defaults:
    kopsible.kops.kops_etcd_restore: "{{ restore_connection | combine(restore_options) }}"
  register: restore_result

- name: Say what is restored and what is lost
  ansible.builtin.debug:
    msg: "{{ restore_result.summary }}"

- name: Roll the workers from before the restore
  kopsible.kops.kops_rolling_update:
    name: "{{ restore_name }}"
    roles: [Node]
    allow_risks: "{{ restore_roll_options.allow_risks | default([]) + restore_allow_risks }}"
    api_server: "{{ restore_api_server | default(omit, true) }}"
    lifecycle_overrides: "{{ restore_options.lifecycle_overrides | default(omit) }}"
    reason: "{{ restore_options.reason | default(omit) }}"
  module_defaults:
    kopsible.kops.kops_rolling_update: "{{ restore_connection | combine(restore_roll_options) }}"
  register: restore_rolled
  when: restore_roll | bool and restore_result.workers | length > 0

- name: Wait for the cluster's health
  kopsible.kops.kops_status_info:
    name: "{{ restore_name }}"
    api_server: "{{ restore_api_server | default(omit, true) }}"
    wait: true
    wait_timeout: "{{ restore_wait_timeout }}"
  module_defaults:
    kopsible.kops.kops_status_info: "{{ restore_connection }}"
  register: restore_status
  when: not ansible_check_mode
