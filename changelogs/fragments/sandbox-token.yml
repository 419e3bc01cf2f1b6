---
security_fixes:
  - kops_sandbox - the proxy and the control API ask for a token that only the sandbox's owner can read. ``environment`` and ``control_url`` carry it. After the upgrade, stop a sandbox that still runs with ``state=stopped``.
bugfixes:
  - kops_sandbox - AWS's managed policies can be attached, and a group launches its missing instances once ``Launch`` is resumed.
  - kops_sandbox - release hosts give the checksums that kOps has built in, so taking over a cluster that kops made in the sandbox outdates no instance.
  - The Molecule guide has a scenario that works when it is copied into a role, and stops its sandbox.
