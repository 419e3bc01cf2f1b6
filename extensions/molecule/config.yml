---
# What all scenarios share. Each has a sandbox of its own, for the cloud that CLOUD names.
ansible:
  env:
    KOPS_SANDBOX_DIR: ${MOLECULE_EPHEMERAL_DIRECTORY}/sandbox
  executor:
    args:
      ansible_playbook:
        - --extra-vars=sandbox_cloud=${CLOUD:-aws}
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
# The collection is on ANSIBLE_COLLECTIONS_PATH already.
prerun: false
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
