major_changes:
  - Every module that writes first checks that spec, store and cloud describe the same cluster (docs/identity.md).
breaking_changes:
  - A spec whose ``configBase``, ``keyStore``, ``secretStore``, ``discoveryStore`` or ``backupStore`` holds another
    cluster's files is refused. Give it a location of its own. Deleting such a cluster spares the location.
  - Lost keys, secrets and etcd volumes are no longer made afresh, and an applied cluster that the cloud does not have is
    neither applied nor deleted. Restore what is lost, or add ``key-replaced``, ``etcd-volume-replaced`` or
    ``cluster-not-in-cloud`` to ``allow_risks``.
  - kops_secret, kops_ssh_key and kops_keypair - a change to an applied cluster reads its instances, templates and volumes.
    Give their credentials read access to the cloud.
bugfixes:
  - kops_cluster - a delete no longer removes the cloud resources of a cluster of the same name in another store.
  - kops_cluster - an etcd volume is found by its member tag, so renaming it no longer makes a second one.
  - kops_cluster - a cluster that has lost ``kops-version.txt`` still counts as applied.
