---
- name: Bring up a cluster in the sandbox
  hosts: localhost
  gather_facts: false
  roles:
    - role: kopsible.kops.sandbox
    - role: kopsible.kops.cluster
      vars:
        cluster_connection: "{{ sandbox_connection }}"
        cluster_options: "{{ sandbox_cluster | combine({'name': 'test.k8s.local'}) }}"
