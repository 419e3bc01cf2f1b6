---
breaking_changes:
  - >-
    A wrong or empty ``plan_digest`` now fails even when nothing is pending. Only the digest that was applied last still
    passes, and not that of a delete. Digests of earlier releases no longer fit, so plan again after upgrading.
  - >-
    With a ``plan_digest``, the ``cluster`` role and ``awx_apply`` replace only the instances that the plan outdated or named.
    To let the role replace instances that needed an update before, list their IDs in ``cluster_approved_instances``.
  - >-
    A roll, or a group that shrinks or is removed, refuses to evict a pod that has no controller. Annotate the pod with
    ``cluster-autoscaler.kubernetes.io/safe-to-evict: "true"``, or add ``unmanaged-pod-evicted`` to ``allow_risks``.
minor_changes:
  - kops_rolling_update - gains ``allow_risks``, ``plan_digest`` and ``approved_instances``, and returns ``plan`` and ``plan_digest``.
