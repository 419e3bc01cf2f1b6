---
kops_connection:
  state_store: s3://example-kops-state-dev

environment_name: dev
kubernetes_version: 1.34.8
network_cidr: 10.10.0.0/16
zones: [us-east-1a]
# Replace with the addresses of your team and of the jobs that plan and apply.
api_access: [192.0.2.0/24]
worker_groups:
  nodes: {machine_type: t3.medium, min_size: 1, max_size: 2}
