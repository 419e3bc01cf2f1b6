---
- name: Line up the clusters of a state store
  hosts: localhost
  gather_facts: false
  vars:
    # These describe, delete or approve one cluster, or would send the change to another store.
    _fleet_rollout_unfit: >-
      {{ fleet_rollout_change | list | intersect(['name', 'src', 'template', 'definition', 'spec', 'instance_groups',
                                                  'revision', 'state', 'apply', 'plan_digest', 'state_store']) }}
    _fleet_rollout_applied: "{{ _fleet_rollout_store.clusters | selectattr('applied') | map(attribute='name') | list }}"
    _fleet_rollout_names: >-
      {{ fleet_rollout_clusters | default(_fleet_rollout_applied) | select('in', _fleet_rollout_applied) | list }}
    _fleet_rollout_canary: "{{ fleet_rollout_canary | default(_fleet_rollout_names[0]) }}"
  tasks:
    - name: Check that there is a change
      ansible.builtin.assert:
        that: fleet_rollout_change is defined and fleet_rollout_change is mapping and fleet_rollout_change | length > 0
        fail_msg: fleet_rollout_change is empty or no map. Give options of kops_cluster, such as image.
        quiet: true

    - name: Check the variables
      ansible.builtin.assert:
        that: item.holds
        fail_msg: "{{ item.otherwise }}"
        quiet: true
      loop:
        - holds: "{{ _fleet_rollout_unfit | length == 0 }}"
          otherwise: "fleet_rollout_change has {{ _fleet_rollout_unfit | join(', ') }}, which cannot go to a fleet. Leave that out."
        - holds: "{{ fleet_rollout_change.values() | select('in', [none, '']) | list | length == 0 }}"
          otherwise: fleet_rollout_change has an empty value, which would change nothing. Fill it in, or leave it out.
        - holds: "{{ cluster_options is undefined and cluster_connection is undefined }}"
          otherwise: cluster_options and cluster_connection are for one cluster. Use fleet_rollout_change and kops_connection.
        - holds: "{{ fleet_rollout_clusters is undefined or (fleet_rollout_clusters is truthy and fleet_rollout_clusters is not string) }}"
          otherwise: fleet_rollout_clusters is empty or no list. List the clusters' names, or leave it out for all.
        # Ansible would take a size of 0, or none at all, to mean every cluster at once.
        - holds: >-
            {{ fleet_rollout_waves is undefined or (fleet_rollout_waves is truthy and fleet_rollout_waves is not string and
               fleet_rollout_waves | map('string') | reject('match', '[1-9][0-9]*%?$') | list | length == 0) }}
          otherwise: fleet_rollout_waves is no list of sizes above 0. Give one such as [2, 25%].
        - holds: "{{ fleet_rollout_soak_time | default(0) | string is match('[0-9]+$') }}"
          otherwise: fleet_rollout_soak_time is no whole number of seconds. Give 0 or more.
        - holds: "{{ fleet_rollout_gate is undefined or (fleet_rollout_gate is abs and fleet_rollout_gate is file) }}"
          otherwise: fleet_rollout_gate is no file. Give the absolute path of a task file.
      loop_control:
        label: "{{ item.otherwise.split() | first }}"

    - name: List the clusters
      kopsible.kops.kops_fleet_info:
        clusters: "{{ fleet_rollout_clusters | default(omit) }}"
        checks: []
      module_defaults:
        kopsible.kops.kops_fleet_info: "{{ kops_connection | default({}) }}"
      register: _fleet_rollout_store

    - name: Stop if a cluster cannot be read
      ansible.builtin.assert:
        that: _fleet_rollout_store.unreadable | length == 0
        fail_msg: >-
          {{ _fleet_rollout_store.unreadable | map(attribute='name') | join(', ') }} cannot be read. Mend that, or name the
          others in fleet_rollout_clusters.
        quiet: true

    - name: Stop if there is no canary
      ansible.builtin.assert:
        that: _fleet_rollout_names | length > 0 and _fleet_rollout_canary in _fleet_rollout_names
        fail_msg: >-
          fleet_rollout_canary must be one of the chosen clusters that have been applied, which are:
          {{ _fleet_rollout_names | join(', ') or 'none' }}.
        quiet: true

    - name: Name the clusters that are left out, as they were never applied
      ansible.builtin.debug:
        msg: "{{ _fleet_rollout_store.clusters | rejectattr('applied') | map(attribute='name') | list }}"
      when: _fleet_rollout_applied | length < _fleet_rollout_store.clusters | length

    # The prefix keeps these hosts apart from an inventory's, whose variables may name another store.
    - name: Make each cluster a host
      ansible.builtin.add_host:
        name: "rollout-{{ item }}"
        groups: kops_rollout
        kops_cluster: "{{ item }}"
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      loop: "{{ ([_fleet_rollout_canary] + _fleet_rollout_names) | unique }}"
      changed_when: false

- name: Take the change through a wave of clusters
  hosts: kops_rollout
  gather_facts: false
  serial: "{{ [1] + fleet_rollout_waves | default(['25%']) }}"
  any_errors_fatal: true
  tasks:
    - name: Change and roll the cluster
      ansible.builtin.include_role:
        name: kopsible.kops.cluster
      vars:
        cluster_connection: "{{ kops_connection | default({}) }}"
        cluster_options: "{{ fleet_rollout_change | combine({'name': kops_cluster}) }}"
        cluster_create_store: false

    - name: Pass the gate to the next wave
      ansible.builtin.include_tasks: tasks/wave_gate.yml
      when: not ansible_check_mode
