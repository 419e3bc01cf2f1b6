---
- name: Replace the control plane, and then let the workers follow
  when: cluster_roll | bool
  block:
    - name: Roll the control plane to the new version
      kopsible.kops.kops_rolling_update:
        name: "{{ cluster_result.name }}"
        roles: [ControlPlane, APIServer]
      module_defaults:
        kopsible.kops.kops_rolling_update: "{{ _cluster_roll }}"
      when: cluster_result.waiting_groups | length > 0 and not (ansible_check_mode or _cluster_is_gated)
      register: cluster_control_plane_result

    - name: Roll the control plane through the gates
      ansible.builtin.include_tasks: gated_roll.yml
      vars:
        _cluster_gated_options: "{{ _cluster_roll | combine({'roles': ['ControlPlane', 'APIServer']}) }}"
        _cluster_gated_result: cluster_control_plane_result
      when: cluster_result.waiting_groups | length > 0 and _cluster_is_gated

    - name: Apply the new version to the workers
      kopsible.kops.kops_cluster:
        state: present
      module_defaults:
        kopsible.kops.kops_cluster: "{{ _cluster_access | combine(cluster_options) }}"
      when: cluster_control_plane_result is not skipped and cluster_control_plane_result.remaining | length == 0
      register: cluster_workers_result

    - name: Hand the workers' output to Terraform
      ansible.builtin.include_tasks: terraform.yml
      vars:
        _cluster_written: "{{ cluster_workers_result }}"
      when: cluster_workers_result.apply_first is defined

    - name: Stop if the control plane did not come up in the new version
      ansible.builtin.fail:
        msg: "{{ cluster_workers_result.waiting_groups | join(', ') }} still wait for the control plane; see the warning."
      when: cluster_workers_result.waiting_groups | default([]) | length > 0

# An outdated instance may be the one that is unhealthy, so then the roll comes first. It makes its own checks.
- name: Wait until the cluster is healthy
  ansible.builtin.import_tasks: wait.yml
  when: not (cluster_status.healthy or cluster_status.needs_update or cluster_workers_result is changed)

- name: Replace outdated instances
  kopsible.kops.kops_rolling_update:
    name: "{{ cluster_result.name }}"
  module_defaults:
    kopsible.kops.kops_rolling_update: "{{ _cluster_roll }}"
  when: cluster_roll | bool and (ansible_check_mode or not _cluster_upgrading) and not _cluster_is_gated
  register: cluster_roll_result
  # Check mode has applied nothing, so the roll does not see what the plan would outdate.
  changed_when: cluster_roll_result.changed or (ansible_check_mode and _cluster_outdates)

- name: Replace outdated instances through the gates
  ansible.builtin.include_tasks: gated_roll.yml
  vars:
    _cluster_gated_options: "{{ _cluster_roll }}"
    _cluster_gated_result: cluster_roll_result
  when: cluster_roll | bool and _cluster_is_gated and not _cluster_upgrading

- name: Confirm that the cluster is healthy
  ansible.builtin.import_tasks: wait.yml
  when: cluster_status.needs_update or cluster_workers_result is changed or cluster_roll_result is changed

- name: Write the kubeconfig and apply the manifests
  ansible.builtin.import_tasks: use.yml
