major_changes:
  - The role recover_store, with the module kops_lost_files, brings keys, secrets and specs back from the old versions in an
    S3, Cloud Storage or Swift bucket (docs/lost-files.md).
  - kops_backup saves all that is needed to rebuild a cluster in one encrypted archive, and reads it back. It needs the Python
    package ``pyrage``, which is new in ``requirements.txt``.
