---
major_changes:
  - >-
    A cluster keeps the release of kOps that last applied it, so upgrading the collection rolls nothing. The built-in
    engine knows 1.36.0, 1.36.1 and 1.36.2. The option ``kops_version`` of ``kops_cluster`` moves a cluster to another.
breaking_changes:
  - >-
    With the built-in engine, ``allow_kops_upgrade`` no longer moves a cluster from kOps 1.36.0 or 1.36.1, and gives a
    warning. To upgrade such a cluster, give ``kops_version`` to ``kops_cluster``.
