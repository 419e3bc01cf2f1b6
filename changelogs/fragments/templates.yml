---
minor_changes:
  - kops_cluster, kops_instance_group - ``template`` renders the manifest from Jinja templates. The AWX workflow takes
    ``kops_template`` and ``kops_vars_file``.
  - "``examples/environments`` is a repository with three environments, a job that posts each pull request's plans, and one that
    applies them."
