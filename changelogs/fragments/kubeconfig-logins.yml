---
minor_changes:
  - kops_kubeconfig - ``user`` and ``groups`` give a certificate without ``system:masters``. ``exec``, ``oidc`` and
    ``credentials`` write a plugin's entry instead, or no credentials at all.
breaking_changes:
  - kops_kubeconfig - a new certificate for ``system:masters`` that lasts over 30 days is refused. Shorten ``lifetime``, or add
    ``lasting-admin-certificate`` to the task's ``allow_risks``.
