---
major_changes:
  - A plan lists its risks in ``plan.risks``, each with a stable name, the resource and a sentence. ``docs/risks.md`` has
    every name.
breaking_changes:
  - A change that loses data or cuts nodes off is refused, such as dropping ``encryptionConfig``, changing a subnet's type
    or egress, switching the pod network or changing the service-account issuer. To go ahead, name the risk in
    ``allow_risks`` or give the plan's ``plan_digest``.
  - kops_manifest - pruning or recreating a claim, volume, snapshot, namespace or CRD is refused, and so is any pruning
    while a file is empty. Add ``data-pruned`` to ``allow_risks``, or give the ``plan_digest`` from check mode.
  - kops_secret - check mode no longer fails for a change that needs ``force``. Read ``plan.needs_approval`` instead.
bugfixes:
  - kops_manifest - a file whose suffix is in upper case, such as ``db.YAML``, is read. Its objects used to be pruned.
