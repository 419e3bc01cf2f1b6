---
- name: Take a cluster through its life, in the local sandbox
  hosts: localhost
  gather_facts: false
  vars:
    sandbox_cloud: "{{ cloud | default('aws') }}"
    demo_name: demo.k8s.local
    demo_created: >-
      {{ sandbox_cluster | combine({'name': demo_name, 'control_plane_count': 3, 'kubernetes_version': '1.33.5'}) }}
    demo_changed: "{{ demo_created | combine({'ssh_access': ['198.51.100.0/24']}) }}"
    demo_upgraded: "{{ demo_changed | combine({'kubernetes_version': '1.34.3'}) }}"
    cluster_connection: "{{ sandbox_connection }}"
    # The sandbox's etcd needs no time to settle.
    cluster_roll_options: {control_plane_stable_time: 0}
  tasks:
    - name: Run the demo
      block:
        - name: Start the sandbox
          ansible.builtin.include_role:
            name: kopsible.kops.sandbox

        - name: Bring up a cluster in three zones
          ansible.builtin.include_role:
            name: kopsible.kops.cluster
          vars:
            cluster_options: "{{ demo_created }}"

        - name: Run the same role again
          ansible.builtin.include_role:
            name: kopsible.kops.cluster
          vars:
            cluster_options: "{{ demo_created }}"

        - name: See that the cluster is healthy, and that nothing changed
          ansible.builtin.assert:
            that: [cluster_status.healthy, cluster_result is not changed, cluster_roll_result is not changed]

        - name: Show what narrowing SSH access would change
          kopsible.kops.kops_cluster:
          module_defaults:
            kopsible.kops.kops_cluster: "{{ sandbox_connection | combine(demo_changed) }}"
          check_mode: true
          diff: true
          register: demo_plan

        - name: Apply that plan and no other
          kopsible.kops.kops_cluster:
            plan_digest: "{{ demo_plan.plan_digest }}"
          module_defaults:
            kopsible.kops.kops_cluster: "{{ sandbox_connection | combine(demo_changed) }}"

        - name: Start a workload that may lose only one pod at a time
          kopsible.kops.kops_manifest:
            cluster: "{{ demo_name }}"
            state_store: "{{ sandbox_connection.state_store }}"
            mock: true
            wait: true
            definition:
              - apiVersion: apps/v1
                kind: Deployment
                metadata: {name: web, namespace: default}
                spec:
                  replicas: 3
                  selector: &web {matchLabels: {app: web}}
                  template:
                    metadata: {labels: {app: web}}
                    spec:
                      containers: [{name: web, image: "nginx:1.29"}]
              - apiVersion: policy/v1
                kind: PodDisruptionBudget
                metadata: {name: web, namespace: default}
                spec: {maxUnavailable: 1, selector: *web}

        - name: Upgrade Kubernetes by a minor version
          ansible.builtin.include_role:
            name: kopsible.kops.cluster
          vars:
            cluster_options: "{{ demo_upgraded }}"

        - name: See that the cluster is healthy, and that every node runs the new version
          kopsible.kops.kops_status_info:
            name: "{{ demo_name }}"
            state_store: "{{ sandbox_connection.state_store }}"
            mock: true
            wait: true
          register: demo_status
          failed_when: >-
            not demo_status.healthy or demo_status.instances | map(attribute='kubelet_version') | unique != ['v1.34.3']

        - name: Tear the cluster down
          ansible.builtin.include_role:
            name: kopsible.kops.teardown
          vars:
            teardown_name: "{{ demo_name }}"
            teardown_connection: "{{ sandbox_connection }}"
      always:
        - name: Stop the sandbox
          ansible.builtin.include_role:
            name: kopsible.kops.sandbox
          vars:
            sandbox_state: stopped
