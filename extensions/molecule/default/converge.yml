---
- name: Bring up a cluster
  hosts: localhost
  gather_facts: false
  roles:
    - role: kopsible.kops.sandbox
    - role: kopsible.kops.cluster
      vars:
        cluster_connection: "{{ sandbox_connection }}"
        cluster_options: "{{ sandbox_cluster | combine({'name': 'molecule.k8s.local'}) }}"
        cluster_kubeconfig: "{{ sandbox_result.folder }}/kubeconfig"
