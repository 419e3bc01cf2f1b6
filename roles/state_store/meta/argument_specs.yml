---
argument_specs:
  main:
    short_description: Create a private, versioned and encrypted state store
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Creates the store's bucket, or corrects the settings of one that exists.
      - It registers C(state_store_result) from M(kopsible.kops.kops_state_store).
    options:
      state_store_url:
        description: The store, such as V(s3://example-kops-state). If empty, that of O(state_store_connection).
        type: str
        default: ""
      state_store_location:
        description: The region of a new bucket. If empty, the connection's own.
        type: str
        default: ""
      state_store_project:
        description: The Google Cloud project of a new bucket.
        type: str
        default: ""
      state_store_connection:
        description:
          - The options that all modules share, such as C(state_store), C(aws) and C(mock).
          - What is left out comes from the play's C(module_defaults) for C(group/kopsible.kops.kops), or the environment.
        type: dict
        default: {}
