---
- name: Apply the reviewed plans, and stop at the first environment that fails
  hosts: all
  gather_facts: false
  serial: 1
  vars_files:
    - options.yml
    - environments/{{ inventory_hostname }}.yml
  pre_tasks:
    - name: Read what the review approved
      ansible.builtin.include_vars:
        file: "{{ playbook_dir }}/plans/{{ inventory_hostname }}.json"
        name: approved
  roles:
    - role: kopsible.kops.cluster
      vars:
        cluster_connection: "{{ kops_connection }}"
        cluster_options: "{{ kops_options | combine({'plan_digest': approved.digest}) }}"
        cluster_approved_instances: "{{ approved.instances }}"
        # No plan shows a new bucket.
        cluster_create_store: false
