---
- name: Start the sandbox
  ansible.builtin.import_playbook: kopsible.kops.sandbox
