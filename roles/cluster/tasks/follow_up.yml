---
- name: Hand the output to Terraform
  ansible.builtin.include_tasks: terraform.yml
  vars:
    _cluster_written: "{{ cluster_result }}"
  when: cluster_result.apply_first is defined

- name: Look at the cluster
  kopsible.kops.kops_status_info:
    name: "{{ cluster_result.name }}"
  module_defaults:
    kopsible.kops.kops_status_info: "{{ _cluster_access }}"
  when: cluster_result is not skipped and cluster_options.apply | default(true) | bool
  register: cluster_status

- name: Bring the running cluster up to date
  ansible.builtin.include_tasks: running.yml
  when: cluster_status.api_server | default(none) is not none and not _cluster_awaits_pipeline
