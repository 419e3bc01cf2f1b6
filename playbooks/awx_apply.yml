---
- name: Apply the approved plan to a kOps cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse to go ahead without a plan
      ansible.builtin.assert:
        that: plan_digest | default('', true) | length > 0
        fail_msg: plan_digest is missing. Launch the workflow, whose plan job provides it.
        quiet: true

    - name: Find the manifest
      ansible.builtin.import_tasks: tasks/awx_manifest.yml

    - name: Apply, wait and roll
      ansible.builtin.import_role:
        name: kopsible.kops.cluster
      vars:
        cluster_connection: "{{ kops_connection | default({}) }}"
        cluster_options: >-
          {{ kops_options | default({}) | combine(_awx_manifest, {'plan_digest': plan_digest}) }}
        cluster_roll: "{{ kops_roll | default(true) | bool }}"
        cluster_approved_instances: "{{ plan_summary.outdated_instance_ids | default([]) }}"
        # No plan shows a new bucket.
        cluster_create_store: false
