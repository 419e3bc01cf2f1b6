---
- name: Take a cluster through its life, in the local sandbox
  hosts: localhost
  gather_facts: false
  vars:
    cluster:
      name: demo.k8s.local
      cloud: aws
      zones: [us-east-1a, us-east-1b, us-east-1c]
      control_plane_count: 3
  module_defaults:
    group/kopsible.kops.kops:
      mock: true
  tasks:
    - name: Start the sandbox
      kopsible.kops.kops_sandbox:
        kubernetes: false

    - name: Create the cluster
      kopsible.kops.kops_cluster: &cluster
        name: "{{ cluster.name }}"
        cloud: "{{ cluster.cloud }}"
        zones: "{{ cluster.zones }}"
        control_plane_count: "{{ cluster.control_plane_count }}"

    - name: Run the same task again, which changes nothing
      kopsible.kops.kops_cluster: *cluster
      register: again
      failed_when: again is changed

    - name: Show what narrowing SSH access would change
      kopsible.kops.kops_cluster: &changed
        <<: *cluster
        ssh_access: [198.51.100.0/24]
      check_mode: true
      diff: true
      register: planned

    - name: Apply that plan and no other
      kopsible.kops.kops_cluster:
        <<: *changed
        plan_digest: "{{ planned.plan_digest }}"

    - name: Delete the cluster
      kopsible.kops.kops_cluster:
        name: "{{ cluster.name }}"
        state: absent

    - name: Stop the sandbox
      kopsible.kops.kops_sandbox:
        state: stopped
