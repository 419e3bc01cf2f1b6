# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster:
    description:
      - The name of a cluster in O(state_store). A short-lived certificate from its CA is used, and no kubeconfig.
      - Give this, O(kubeconfig), O(context) or O(host). No task falls back on the current context by itself.
    type: str
  kubeconfig:
    description:
      - The path of a kubeconfig on the machine that runs the task, or its content as text or as a dictionary.
      - Exec plugins are run. The file is never written.
    type: raw
  context:
    description:
      - The context in O(kubeconfig), by default its current one.
      - Given alone, it is looked up in E(KUBECONFIG), or else in C(~/.kube/config).
    type: str
  host:
    description: The HTTPS address of any Kubernetes API.
    type: str
  token:
    description: A bearer token for O(host).
    type: str
  username:
    description: The user for basic authentication at O(host), which takes a proxy in front of the API.
    type: str
  password:
    description: That user's password.
    type: str
  client_cert:
    description: A client certificate for O(host), as PEM text or as a path on the machine that runs the task.
    type: str
  client_key:
    description: That certificate's key, as PEM text or as a path.
    type: str
  ca_cert:
    description: The authority to trust for O(host), as PEM text or as a path. By default the system's are trusted.
    type: str
  validate_certs:
    description: Whether to verify the certificate of O(host).
    type: bool
    default: true
"""
