---
security_fixes:
  - Plans and diffs no longer show the values of a Secret among a cluster's additional objects when it is changed, renamed, moved or given another kind.
  - Results, diffs and messages hide the values of environment variables other than known settings, a Secret's annotations, and the login in a URL or in ``egressProxy.httpProxy.host``.
  - With ``engine=kops``, the secrets of the spec are taken out of what kops logs.
breaking_changes:
  - kops_manifest_info - the values of environment variables, a Secret's annotations, logins in URLs and fields named like a password read ``(redacted)``. Set ``show_secrets`` where a playbook needs them.
  - kops_cluster_info - the values of environment variables read ``(redacted)``. Set ``reveal`` where a playbook needs them.
