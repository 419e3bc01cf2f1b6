---
- name: Plan a change to a kOps cluster, for approval
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/kopsible.kops.kops: "{{ kops_connection | default({}) }}"
  tasks:
    - name: Find the manifest
      ansible.builtin.import_tasks: tasks/awx_manifest.yml

    - name: Plan the change
      kopsible.kops.kops_cluster:
      module_defaults:
        kopsible.kops.kops_cluster: "{{ kops_options | default({}) | combine(_awx_manifest) }}"
      check_mode: true
      diff: true
      register: planned
      vars:
        kops_print_summary: false

    # The next job's roll replaces these too, although no change of the plan outdates them.
    - name: Find the instances that are outdated already
      kopsible.kops.kops_status_info:
        name: "{{ planned.name }}"
        api_server: "{{ kops_options.api_server | default(omit) }}"
      register: status

    - name: Sum up for the approver
      kopsible.kops.kops_summary_info:
        name: "{{ planned.name }}"
        results:
          - "{{ planned }}"
          - replaced: "{{ status.instances | selectattr('needs_update') | list if kops_roll | default(true) | bool else [] }}"
      check_mode: true
      register: whole

    - name: Hand the plan to the workflow
      ansible.builtin.set_stats:
        data:
          plan_digest: "{{ planned.plan_digest }}"
          summary: "{{ whole.summary }}"
          plan_summary: "{{ _summary }}"
        # Otherwise Ansible would join this digest to an earlier one.
        aggregate: false
  vars:
    _outdated: >-
      {{ status.instances | selectattr('needs_update') | rejectattr('id', 'in', planned.spared_instances | default([])) | list }}
    _summary:
      cluster: "{{ planned.name }}"
      changes: "{{ planned.plan.summary }}"
      needs_roll: "{{ planned.needs_roll }}"
      waiting_groups: "{{ planned.waiting_groups | default([]) }}"
      outdated_instances: "{{ _outdated | map(attribute='name') | list }}"
      outdated_instance_ids: "{{ _outdated | map(attribute='id') | list }}"
