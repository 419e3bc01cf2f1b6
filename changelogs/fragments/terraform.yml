---
minor_changes:
  - kops_cluster - with ``target=terraform`` and ``out``, it writes kOps's Terraform configuration for AWS and Google Cloud,
    with ``import`` blocks for a cluster that was applied directly. A direct apply or delete of such a cluster is then the
    risk ``owned-by-terraform``.
