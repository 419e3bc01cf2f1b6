---
argument_specs:
  main:
    short_description: Bring back the lost files of a kOps cluster
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Brings back the keys, secrets and specs that a versioned bucket still has as old versions. Check mode lists them.
      - It registers C(recover_store_result) from M(kopsible.kops.kops_lost_files).
    options:
      recover_store_name:
        description: The cluster's name.
        type: str
        required: true
      recover_store_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
      recover_store_files:
        description: Bring back only these paths or patterns, even if they were deleted on purpose.
        type: list
        elements: str
      recover_store_versions:
        description: By path, the ID of the old version that a file is to have, even if it is intact.
        type: dict
      recover_store_options:
        description: Further options of M(kopsible.kops.kops_lost_files), such as C(reason) or C(allow_risks).
        type: dict
        default: {}
