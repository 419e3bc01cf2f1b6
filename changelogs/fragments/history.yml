major_changes:
  - Each run that changes a cluster adds a record to its history, which kops_history_info returns. The option ``revision`` of
    kops_cluster goes back to an earlier spec (docs/history.md).
minor_changes:
  - The modules that change a cluster take a ``reason``. The lease names it, with its holder's user, cloud identity, Git commit
    and AWX job.
