---
# A whole scenario. Copy its folder into the `molecule/` folder of a role or a project.
ansible:
  env:
    # Each scenario has a sandbox of its own.
    KOPS_SANDBOX_DIR: ${MOLECULE_EPHEMERAL_DIRECTORY}/sandbox
  executor:
    args:
      ansible_playbook:
        - --extra-vars=sandbox_cloud=${CLOUD:-aws}
# The collection is installed already.
prerun: false
scenario:
  # Check mode makes no cluster, so tasks that need one can be checked only after `converge`.
  test_sequence: [destroy, create, converge, check, idempotence, verify, destroy]
