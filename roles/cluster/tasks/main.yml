---
- name: Refuse a state that the role would not bring about
  ansible.builtin.fail:
    msg: "cluster_options.state: this role only creates and changes a cluster; delete one with kopsible.kops.teardown."
  when: cluster_options.state | default('present', true) != 'present'

- name: Check the gates
  ansible.builtin.import_tasks: check_gates.yml

# Registered results outlive a run of the role, and a later run does not reach every task.
- name: Forget an earlier run
  ansible.builtin.set_fact:
    cluster_result: &skipped {changed: false, skipped: true}
    cluster_control_plane_result: *skipped
    cluster_workers_result: *skipped
    cluster_roll_result: *skipped
    cluster_manifests_result: *skipped
  when: cluster_summary_result is defined

- name: Converge, and say how far that came
  block:
    - name: Converge the cluster
      ansible.builtin.import_tasks: converge.yml
      vars:
        kops_print_summary: false
  always:
    - name: Sum up the run
      kopsible.kops.kops_summary_info:
        name: "{{ cluster_result.name | default(cluster_store_result.state_store) }}"
        results:
          - "{{ cluster_store_result }}"
          - "{{ cluster_result }}"
          - "{{ cluster_control_plane_result | default({}) }}"
          - "{{ cluster_workers_result | default({}) }}"
          - "{{ cluster_roll_result | default({}) }}"
          - "{{ cluster_manifests_result | default({}) }}"
      when: cluster_result is defined and cluster_result is not failed and cluster_store_result is not failed
      register: cluster_summary_result
