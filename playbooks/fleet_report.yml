---
- name: Report on all the clusters of one or more state stores
  hosts: localhost
  gather_facts: false
  vars:
    _fleet_report_folder: "{{ fleet_report_dest | default('.') | expanduser | realpath }}"
    _fleet_report_stores: "{{ fleet_report_stores | default([{}]) }}"
    _fleet_report_store: "{{ _fleet_report_stores[_fleet_report_index] }}"
    _fleet_report_options: >-
      {{ kops_connection | default({})
         | combine(fleet_report_options | default({}),
                   _fleet_report_store if _fleet_report_store is mapping else {'state_store': _fleet_report_store}) }}
  tasks:
    - name: Check the list of stores
      ansible.builtin.assert:
        that:
          - _fleet_report_stores is sequence and _fleet_report_stores is not string and _fleet_report_stores is not mapping
          - _fleet_report_stores | length > 0
          - fleet_report_stores | default([]) | reject | list | length == 0
        fail_msg: fleet_report_stores is no list, or it or an entry is empty. List the stores' addresses or their options.
        quiet: true

    # The loop is over positions, because Ansible shows each item, and a store's options may hold credentials.
    - name: Check the clusters
      kopsible.kops.kops_fleet_info:
      module_defaults:
        kopsible.kops.kops_fleet_info: "{{ _fleet_report_options }}"
      loop: "{{ range(_fleet_report_stores | length) | list }}"
      loop_control:
        loop_var: _fleet_report_index
      register: _fleet_report_checks
      # Among several, a store that cannot be read is listed, and hides no other.
      ignore_errors: "{{ _fleet_report_stores | length > 1 }}"

    - name: Stop if no store could be read
      ansible.builtin.assert:
        that: _fleet_report_checks.results | select('succeeded') | list | length > 0
        fail_msg: No store could be read. The task above says why.
        quiet: true

    - name: Merge the results
      ansible.builtin.set_fact:
        _fleet_report: "{{ _fleet_report_checks.results | kopsible.kops.merged_fleet_report(_fleet_report_stores) }}"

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
