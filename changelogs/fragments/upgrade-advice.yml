---
minor_changes:
  - kops_upgrade_info - a new module that finds newer versions and images in each cluster's channel, and what would block the
    upgrade.
  - kops_cluster - an upgrade's plan has the risks ``setting-removed``, ``api-removed`` and ``eviction-blocked``.
  - kops_fleet_info - the checks ``upgrade``, ``images`` and ``last_change`` are new, and on by default. A blocker of an upgrade is
    a warning.
  - The playbook ``fleet_report`` merges the stores in ``fleet_report_stores``.
breaking_changes:
  - kops_cluster - an upgrade is refused if the spec has a flag or feature gate with which a program of the new Kubernetes
    would not start. Remove it from the spec, or add ``setting-removed`` to ``allow_risks``.
