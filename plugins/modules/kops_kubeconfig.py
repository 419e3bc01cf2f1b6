#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_kubeconfig
short_description: Get a kubeconfig for a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Signs a short-lived client certificate with the cluster's CA from the state store. Kubernetes cannot revoke it.
    Without O(user) and O(groups), it is an admin's, in the group C(system:masters).
  - Instead of a certificate, the kubeconfig can hold an exec plugin, an OIDC login or no credentials at all.
  - Without O(dest), the kubeconfig is returned with its private key or client secret, so set C(no_log) on the task.
  - With O(dest), it is merged into that file and not returned. No other module touches a kubeconfig.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  dest:
    description:
      - A kubeconfig file on the task's host. It is replaced in one step and gets mode 0600.
      - Other entries stay, as do a namespace or proxy that were added to these. Comments are lost, as with kubectl.
    type: path
  context:
    description:
      - The name of the context, and of its cluster and user entries. If omitted, the cluster's name.
      - The task is refused if O(dest) has entries of this name that log in with a token, a certificate file or
        another program than the task's.
    type: str
  credentials:
    description:
      - How the user logs in. If omitted, O(exec) or O(oidc) decides, and without them it is V(certificate).
      - V(none) writes only the address and the CA. It takes an embedded certificate out of the user's entry in O(dest),
        and leaves any other login as it is.
    type: str
    choices: [certificate, exec, oidc, none]
  user:
    description:
      - The certificate's user name, for RBAC and the audit log. If omitted, C(kubecfg-) and the local user's name.
    type: str
  groups:
    description:
      - The certificate's groups. If omitted, there are none with O(user), and C(system:masters) without it.
      - The module grants nothing. Bind roles to the user or the groups with M(kopsible.kops.kops_manifest).
    type: list
    elements: str
  exec:
    description: A program that kubectl runs to get credentials.
    type: dict
    suboptions:
      command:
        description: The program's name or path.
        type: str
        required: true
      args:
        description: Its arguments.
        type: list
        elements: str
      env:
        description: Further environment variables for it.
        type: dict
      api_version:
        description: The version of the credentials that it prints.
        type: str
        choices: [client.authentication.k8s.io/v1, client.authentication.k8s.io/v1beta1]
        default: client.authentication.k8s.io/v1
      interactive_mode:
        description: Whether it reads from the terminal.
        type: str
        choices: [Never, IfAvailable, Always]
        default: IfAvailable
      provide_cluster_info:
        description: Tell it the cluster's address and CA.
        type: bool
        default: false
  oidc:
    description: A login through C(kubectl oidc-login), the plugin kubelogin, which each user has to install.
    type: dict
    suboptions:
      issuer_url:
        description: If omitted, the spec's C(kubeAPIServer.oidcIssuerURL).
        type: str
      client_id:
        description: If omitted, the spec's C(kubeAPIServer.oidcClientID).
        type: str
      client_secret:
        description: For a provider that asks for one. Whoever has the kubeconfig can read it.
        type: str
      extra_scopes:
        description: Scopes beside C(openid), such as V(email) and V(groups).
        type: list
        elements: str
      extra_args:
        description: Further arguments for the plugin, such as V(--grant-type=device-code).
        type: list
        elements: str
  allow_risks:
    description:
      - A new certificate for C(system:masters) that lasts over 30 days is refused unless V(lasting-admin-certificate)
        is named here.
    type: list
    elements: str
  use_context:
    description: Make it the current context of O(dest). If V(false), that happens only where there is none.
    type: bool
    default: false
  lifetime:
    description: Seconds for which a new certificate is valid. The default is 18 hours.
    type: int
    default: 64800
  renew_before:
    description:
      - The certificate in O(dest) is kept while it has more than this many seconds left, is from the current CA
        and has the wanted user and groups.
      - If omitted, half of O(lifetime).
    type: int
  internal:
    description: Use the API's internal name, which is for clients inside the cluster's network.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Add the cluster to my kubeconfig
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    dest: ~/.kube/config
    use_context: true

- name: Write one for a developer, with only what RBAC grants her group
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    user: alice
    groups: [developers]
    dest: alice.kubeconfig

- name: Write one for the whole team, who log in through OIDC
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    oidc:
      issuer_url: https://login.example.com
      client_id: kubernetes
      extra_scopes: [email, groups]
    dest: team.kubeconfig

- name: Get credentials for ten minutes, with nothing on disk
  kopsible.kops.kops_kubeconfig:
    state_store: s3://kops-state
    name: demo.k8s.local
    lifetime: 600
  register: access
  no_log: true

- name: Use them
  kubernetes.core.k8s_info:
    kubeconfig: "{{ access.kubeconfig }}"
    kind: Node
"""

RETURN = r"""
kubeconfig:
  description: A whole kubeconfig, with its credentials. The modules of C(kubernetes.core) take it as it is.
  returned: success, without O(dest)
  type: dict
dest:
  description: The file, with links followed.
  returned: success, with O(dest)
  type: str
context:
  description: The context's name.
  returned: success
  type: str
server:
  description: The API's address.
  returned: success
  type: str
credentials:
  description: How the user logs in, as in O(credentials).
  returned: success
  type: str
user:
  description: The certificate's user name, or null without a certificate.
  returned: success
  type: str
groups:
  description: The certificate's groups.
  returned: success
  type: list
  elements: str
expires:
  description: When the certificate ends, or null without one.
  returned: success
  type: str
  sample: "2027-01-02T18:00:00Z"
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, KUBERNETES, option
from ..module_utils._operations.running.kubeconfig import export_kubeconfig
from ..module_utils._operations.running.logins import EXEC_VERSION

_EXEC = {
    "command": option("str", required=True),
    "args": option("list", elements="str"),
    "env": option("dict"),
    "api_version": option("str", choices=[EXEC_VERSION, f"{EXEC_VERSION}beta1"], default=EXEC_VERSION),
    "interactive_mode": option("str", choices=["Never", "IfAvailable", "Always"], default="IfAvailable"),
    "provide_cluster_info": option("bool", default=False),
}
_OIDC = {
    "issuer_url": option("str"),
    "client_id": option("str"),
    # Masking would spoil the returned kubeconfig, which is the only place where it shows.
    "client_secret": option("str", no_log=False),
    "extra_scopes": option("list", elements="str"),
    "extra_args": option("list", elements="str"),
}

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        "name": option("str", required=True),
        "dest": option("path"),
        "context": option("str"),
        "credentials": option("str", choices=["certificate", "exec", "oidc", "none"]),
        "user": option("str"),
        "groups": option("list", elements="str"),
        "exec": option("dict", options=_EXEC),
        "oidc": option("dict", options=_OIDC),
        "allow_risks": option("list", elements="str"),
        "use_context": option("bool", default=False),
        "lifetime": option("int", default=64800),
        "renew_before": option("int"),
        "internal": option("bool", default=False),
    },
    export_kubeconfig,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
