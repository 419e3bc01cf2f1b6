---
- name: Report on the fleet
  ansible.builtin.import_playbook: kopsible.kops.fleet_report
