bugfixes:
  - Conditional writes, and so the lease, work on Ceph RGW and Spaces. Deletes work on stores that want ``Content-MD5``.
  - A stalled renewal of the lease is given up after five seconds and repeated, so it no longer costs the lease.
  - The lease's old versions no longer pile up in a versioned bucket. On AWS, add ``s3:GetBucketVersioning``,
    ``s3:ListBucketVersions`` and ``s3:DeleteObjectVersion`` to your policy for that.
  - OpenStack's nodes get the project's ID if it is in another domain than the user, and no project with an application
    credential. A warning says that they do not get ``openstack.ca_cert``.
security_fixes:
  - In a versioned bucket, a deleted cluster's private keys stayed as old versions. ``purge_data`` now erases them, also
    for a cluster that was deleted earlier. Without it, ``plan.kept`` says that they stay.
breaking_changes:
  - With ``spec.assets.fileRepository``, checksums come only from the mirror. Put each file's ``.sha256`` beside it, as
    ``kops get assets --copy`` does.
