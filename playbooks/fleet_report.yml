---
- name: Report on all the clusters of a state store
  hosts: localhost
  gather_facts: false
  vars:
    _fleet_report_folder: "{{ fleet_report_dest | default('.') | expanduser | realpath }}"
    _fleet_report: >-
      {{ _fleet_report_result | dict2items
         | selectattr('key', 'in', ['state_store', 'checked_at', 'summary', 'clusters', 'unreadable']) | items2dict }}
  tasks:
    - name: Check the clusters
      kopsible.kops.kops_fleet_info:
      module_defaults:
        kopsible.kops.kops_fleet_info: "{{ kops_connection | default({}) | combine(fleet_report_options | default({})) }}"
      register: _fleet_report_result

    - name: Create the folder # noqa: risky-file-permissions (one that exists keeps its own)
      ansible.builtin.file:
        path: "{{ _fleet_report_folder }}"
        state: directory

    - name: Write the JSON file and the page
      ansible.builtin.template:
        src: fleet_report.{{ item }}.j2
        dest: "{{ _fleet_report_folder }}/fleet-report.{{ item }}"
        mode: "0640"
      loop: [json, html]
      diff: false

    - name: Keep the report as an artifact of the job
      ansible.builtin.set_stats:
        data:
          fleet_report: "{{ _fleet_report }}"
        aggregate: false

    - name: Sum up
      ansible.builtin.debug:
        msg: "{{ _fleet_report.summary }}"
      failed_when: >-
        fleet_report_fail | default(false) | bool and _fleet_report.summary.critical + _fleet_report.summary.unreadable > 0
