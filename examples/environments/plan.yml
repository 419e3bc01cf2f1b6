---
- name: Plan every environment, and change none
  hosts: all
  gather_facts: false
  vars_files:
    - options.yml
    - environments/{{ inventory_hostname }}.yml
  vars:
    _outdated: "{{ status.instances | selectattr('needs_update') | list }}"
  module_defaults:
    group/kopsible.kops.kops: "{{ kops_connection }}"
  tasks:
    - name: Plan the change
      kopsible.kops.kops_cluster:
      module_defaults:
        kopsible.kops.kops_cluster: "{{ kops_options }}"
      check_mode: true
      diff: true
      register: planned

    # The roll replaces these too, so the reviewer has to see them.
    - name: Find the instances that are outdated already
      kopsible.kops.kops_status_info:
        name: "{{ planned.name }}"
      register: status

    - name: Create the folder for the plans
      ansible.builtin.file:
        path: "{{ playbook_dir }}/plans"
        state: directory
        mode: "0755"

    - name: Keep the summary for the pull request
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/plans/{{ inventory_hostname }}.md"
        content: |+
          {{ planned.summary }}
          {% if _outdated %}

          The roll also replaces what is outdated already: {{ _outdated | map(attribute='name') | join(', ') }}.
          {% endif %}

        mode: "0644"

    - name: Keep what the review approves
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/plans/{{ inventory_hostname }}.json"
        content: "{{ {'digest': planned.plan_digest, 'instances': _outdated | map(attribute='id') | list} | to_json }}"
        mode: "0644"
