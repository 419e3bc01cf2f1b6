---
- name: Stop the sandbox
  ansible.builtin.import_playbook: kopsible.kops.sandbox
  vars:
    sandbox_state: stopped
