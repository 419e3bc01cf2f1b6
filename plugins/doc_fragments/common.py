# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state_store:
    description:
      - Where the clusters' specs, keys and generated files are kept, such as V(s3://bucket) or V(s3://bucket/folder).
      - A V(file:///folder) store can only hold specs, because nodes cannot read it.
      - Falls back on E(KOPS_STATE_STORE), and with O(mock=true) on the sandbox's V(s3://kops-state).
    type: str
  aws:
    description:
      - How to reach AWS and S3. What is left out comes from botocore's usual sources, such as E(AWS_PROFILE),
        E(AWS_ACCESS_KEY_ID), E(AWS_SECRET_ACCESS_KEY), E(AWS_SESSION_TOKEN) and an instance's role.
    type: dict
    suboptions:
      profile:
        description: A profile in the AWS configuration files.
        type: str
      region:
        description:
          - The region to ask first for the state store. A cluster's region always follows from its zones.
          - Falls back on E(AWS_REGION).
        type: str
      access_key:
        description: The access key's ID.
        type: str
      secret_key:
        description: The secret access key.
        type: str
      session_token:
        description: The token that goes with temporary keys.
        type: str
      assume_role:
        description: The ARN of a role to assume, and to renew in a long run. Falls back on E(KOPS_AWS_ROLE_ARN).
        type: str
      endpoint_url:
        description: Another endpoint for all AWS services. Falls back on E(AWS_URL) and E(AWS_ENDPOINT_URL).
        type: str
      s3_endpoint:
        description:
          - The endpoint of an S3-compatible state store. Falls back on E(S3_ENDPOINT).
          - As with kOps, the control plane is given this endpoint and its keys.
        type: str
      s3_region:
        description: The region of that store. Falls back on E(S3_REGION).
        type: str
      s3_access_key:
        description: The access key's ID for that store. Falls back on E(S3_ACCESS_KEY_ID).
        type: str
      s3_secret_key:
        description: The secret key for that store. Falls back on E(S3_SECRET_ACCESS_KEY).
        type: str
      skip_region_check:
        description: Accept a region or zone that EC2 does not list. Falls back on E(SKIP_REGION_CHECK).
        type: bool
        default: false
  gcp:
    description:
      - How to reach Google Cloud and V(gs://) stores. The first of O(gcp.access_token), O(gcp.service_account_contents)
        and O(gcp.service_account_file) counts. Without any, the application default credentials are used.
    type: dict
    suboptions:
      service_account_file:
        description:
          - The path of a service account's JSON key.
          - Falls back on E(GCP_SERVICE_ACCOUNT_FILE) and E(GCE_CREDENTIALS_FILE_PATH), which AWX sets.
        type: path
      service_account_contents:
        description: What such a file holds, as text. Falls back on E(GCP_SERVICE_ACCOUNT_CONTENTS).
        type: jsonarg
      access_token:
        description: An OAuth 2 token, which cannot be renewed in a long run. Falls back on E(GCP_ACCESS_TOKEN).
        type: str
      impersonate_service_account:
        description:
          - The address of a service account to act as. Any delegates come before it, separated by commas.
          - Falls back on E(GOOGLE_IMPERSONATE_SERVICE_ACCOUNT).
        type: str
  openstack:
    description:
      - How to reach OpenStack and V(swift://) stores. What is left out comes from the C(OS_*) variables, or from the
        C(clouds.yaml) that E(OS_CLIENT_CONFIG_FILE) names, as AWX sets it.
      - As with kOps, the control plane is given these credentials.
    type: dict
    suboptions:
      cloud:
        description: The name of a cloud in C(clouds.yaml). Falls back on E(OS_CLOUD), or on the file's only cloud.
        type: str
      auth_url:
        description: Keystone's address. Falls back on E(OS_AUTH_URL).
        type: str
      region_name:
        description: The region. Falls back on E(OS_REGION_NAME).
        type: str
      username:
        description: The user's name. Falls back on E(OS_USERNAME).
        type: str
      password:
        description: The user's password. Falls back on E(OS_PASSWORD).
        type: str
      project_name:
        description: The project's name. Falls back on E(OS_PROJECT_NAME).
        type: str
      project_id:
        description: The project's ID. Falls back on E(OS_PROJECT_ID).
        type: str
      tenant_name:
        description: The project's name, under its older name. Falls back on E(OS_TENANT_NAME).
        type: str
      tenant_id:
        description: The project's ID, under its older name. Falls back on E(OS_TENANT_ID).
        type: str
      domain_name:
        description: The name of the domain of both user and project. Falls back on E(OS_DOMAIN_NAME).
        type: str
      domain_id:
        description: The ID of the domain of both user and project. Falls back on E(OS_DOMAIN_ID).
        type: str
      user_domain_name:
        description: The name of the user's domain. Falls back on E(OS_USER_DOMAIN_NAME).
        type: str
      user_domain_id:
        description: The ID of the user's domain. Falls back on E(OS_USER_DOMAIN_ID).
        type: str
      project_domain_name:
        description: The name of the project's domain. Falls back on E(OS_PROJECT_DOMAIN_NAME).
        type: str
      project_domain_id:
        description: The ID of the project's domain. Falls back on E(OS_PROJECT_DOMAIN_ID).
        type: str
      application_credential_id:
        description: An application credential's ID. Falls back on E(OS_APPLICATION_CREDENTIAL_ID).
        type: str
      application_credential_secret:
        description: Its secret. Falls back on E(OS_APPLICATION_CREDENTIAL_SECRET).
        type: str
      ca_cert:
        description: A file of the authorities to trust. Falls back on E(OS_CACERT).
        type: path
  feature_flags:
    description:
      - The kOps feature flags to turn on (V(+APIServerNodes)) or off (V(-ImageDigest)).
      - Falls back on E(KOPS_FEATURE_FLAGS).
    type: list
    elements: str
  mock:
    description:
      - Send every call to the local sandbox that M(kopsible.kops.kops_sandbox) started, and nowhere else.
      - Credentials and endpoints, from options or from the environment, are then not used.
    type: bool
    default: false
  engine:
    description:
      - Who does the cloud work of applying, rolling, validating and deleting. V(kops) hands it to O(kops_binary), for
        another version of kOps, another cloud provider, or a field that V(builtin) refuses.
      - The state store, the lease and kubeconfigs are handled the same either way. See C(docs/engine-kops.md).
    type: str
    choices: [builtin, kops]
    default: builtin
  kops_binary:
    description: The program that O(engine=kops) runs, as a path or as a name on E(PATH).
    type: path
    default: kops
requirements:
  - Python 3.10 or newer
  - the packages in the collection's C(requirements.txt)
"""

    LEASE = r"""
options:
  lock_timeout:
    description:
      - How many seconds to wait while another run is changing the cluster, before failing with that run's name.
      - The lease of a run that died frees itself within a minute.
    type: int
    default: 120
  reason:
    description:
      - Why the change is made, such as a ticket's number. Only its first 1,000 characters are kept.
      - It goes into the record that M(kopsible.kops.kops_history_info) returns, and a run that has to wait is told it.
    type: str
"""

    MANIFEST = r"""
options:
  src:
    description:
      - A kOps manifest on the controller, found as M(ansible.builtin.copy) finds its source. It may be in a vault.
    type: path
  template:
    description:
      - Jinja templates or folders on the controller, found as M(ansible.builtin.template) finds its source. They are
        rendered with the task's variables, and together they are the manifest.
      - Of a folder, the files that end in C(.yaml), C(.yml), C(.json) or C(.j2) are read, in order of name.
    type: list
    elements: path
  definition:
    description:
      - A kOps manifest as YAML text, as one document or as a list of documents.
    type: raw
"""

    APPROVAL = r"""
options:
  plan_digest:
    description:
      - The digest that an earlier run in check mode returned. If the plan is now another one, the task fails and
        writes nothing, even if there is nothing to do.
      - The digest that was applied last still passes, until the cluster is changed again or deleted.
    type: str
  allow_risks:
    description:
      - The names of the risks that the task may take. A plan that would lose data or cut nodes off is refused unless
        its risks are named here or O(plan_digest) is its digest. Check mode lists them in C(plan.risks).
    type: list
    elements: str
"""

    PLAN = r"""
options:
  apply:
    description:
      - Whether to provision the cloud too. With V(false) the spec is only stored, which works for any cloud provider.
    type: bool
    default: true
  cloud_only:
    description:
      - Do not use the Kubernetes API. The instances that a group loses are ended without a drain, so expect downtime.
      - In an upgrade, the control plane counts as upgraded once all its instances fit their templates.
    type: bool
    default: false
  lifecycle_overrides:
    description:
      - Kinds of resource that somebody else manages, as the plan names them, each with V(check) (must exist and match),
        V(warn) (must exist; a difference is a warning), V(ignore) or V(sync).
      - 'For example V({iam-role: check}). The spellings of kOps, such as V({IAMRole: ExistsAndValidates}), work too.'
    type: dict
  allow_kops_upgrade:
    description:
      - Move a cluster from an older release of kOps that the engine cannot keep. Every group will need a roll.
      - The built-in engine moves it to its newest release, but leaves a cluster on any release that it knows.
        To move one of those, give C(kops_version) to M(kopsible.kops.kops_cluster).
    type: bool
    default: false
  allow_kops_downgrade:
    description: Let the task move a cluster to an older release of kOps. Every group will need a roll.
    type: bool
    default: false
"""

    WRITES = r"""
options: {}
attributes:
  check_mode:
    description: Reports what would change, and writes nothing.
    support: full
  diff_mode:
    description: Shows each changed field, with secrets redacted.
    support: full
"""

    READS = r"""
options: {}
attributes:
  check_mode:
    description: Never writes, so it runs the same in check mode.
    support: full
  diff_mode:
    description: Changes nothing, so there is no diff.
    support: N/A
"""
