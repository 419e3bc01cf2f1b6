---
argument_specs:
  main:
    short_description: Try the collection in your own cloud account
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Says what it will make, and asks once. It then creates a cluster of two instances under a random name, waits
        for health, runs again, rolls, deletes even after a failure, and checks that nothing is left.
      - It writes a report that names no secret and no account. Check mode only says what would be made.
    options:
      selftest_connection:
        description:
          - The options that all modules share, such as C(state_store) and C(aws). The bucket must exist.
          - By default it is C(kops_connection). What is left out comes from the environment.
        type: dict
      selftest_options:
        description:
          - Options of the short form of M(kopsible.kops.kops_cluster). C(zones) and C(admin_access) are required, and
            only the first zone is used.
          - Those that could touch another cluster, such as C(name) and C(set), are refused.
        type: dict
        default: {}
      selftest_confirm:
        description:
          - The answer to the question, for a run without a terminal. It is the account or project with the region, as
            the question shows them.
        type: str
        default: ""
      selftest_delete:
        description: The name of a cluster that an interrupted self-test left. The role then only deletes that one.
        type: str
      selftest_report:
        description: The file to write the report to.
        type: path
        default: selftest-report.json
      selftest_timeout:
        description: Seconds to wait for the cluster to be healthy, and for each replacement.
        type: int
        default: 900
