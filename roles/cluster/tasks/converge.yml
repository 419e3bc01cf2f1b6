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
  module_defaults:
    kopsible.kops.kops_cluster: "{{ _cluster_access | combine(cluster_options) }}"
  when: not (ansible_check_mode and cluster_store_result.created | default(false))
  register: cluster_result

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
