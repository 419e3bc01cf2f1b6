---
kops_connection:
  state_store: s3://example-kops-state-staging

environment_name: staging
kubernetes_version: 1.34.8
network_cidr: 10.20.0.0/16
zones: [us-east-1a]
# Replace with the addresses of your team and of the jobs that plan and apply.
api_access: [192.0.2.0/24]
worker_groups:
  nodes: {machine_type: m6i.large, min_size: 2, max_size: 4}
