---
- name: Bring back the lost files
  kopsible.kops.kops_lost_files:
    name: "{{ recover_store_name }}"
    files: "{{ recover_store_files | default(omit) }}"
    versions: "{{ recover_store_versions | default(omit) }}"
  module_defaults:
    kopsible.kops.kops_lost_files: "{{ recover_store_connection | combine(recover_store_options) }}"
  register: recover_store_result

- name: List the files that have old versions
  ansible.builtin.debug:
    var: recover_store_result.files
  when: ansible_check_mode
