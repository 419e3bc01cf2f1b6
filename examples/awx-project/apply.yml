---
- name: Apply the approved plan
  ansible.builtin.import_playbook: kopsible.kops.awx_apply
