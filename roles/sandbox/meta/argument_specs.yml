---
argument_specs:
  main:
    short_description: Start or stop a local cloud for tests
    version_added: 0.1.0
    author: The kopsible.kops contributors (@kopsible)
    description:
      - Runs M(kopsible.kops.kops_sandbox), also in check mode, as the tasks after it need a cloud to read.
      - It registers C(sandbox_result), and sets two facts for the other roles. C(sandbox_connection) leads them to the
        sandbox, and C(sandbox_cluster) holds the short form's options for a three-zone cluster on O(sandbox_cloud).
    options:
      sandbox_state:
        description: V(stopped) discards everything in the sandbox.
        type: str
        choices: [started, stopped]
        default: started
      sandbox_cloud:
        description: The cloud that the facts are for.
        type: str
        choices: [aws, gce, openstack]
        default: aws
      sandbox_options:
        description: Options of M(kopsible.kops.kops_sandbox), such as C(kubernetes) or C(boot_time).
        type: dict
        default: {}
