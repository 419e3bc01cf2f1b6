---
- name: Plan a change
  ansible.builtin.import_playbook: kopsible.kops.awx_plan
