---
minor_changes:
  - kops_cluster - with ``target=terraform`` and ``out``, it writes kOps's Terraform configuration for AWS and Google Cloud,
    with ``import`` blocks for a cluster that was applied directly. A direct apply or delete of such a cluster is then the
    risk ``owned-by-terraform``.
  - The module ``kops_terraform`` applies or destroys that configuration with OpenTofu or Terraform. The ``cluster`` role
    uses it if ``cluster_terraform_binary`` is set, and otherwise stops for a pipeline.
