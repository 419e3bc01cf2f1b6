---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: >-
        The first release: modules, roles and an inventory that create, change, roll and delete kOps 1.36 clusters on AWS,
        Google Cloud and OpenStack without the kops program, and a local sandbox to test them in.
