# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  api_server:
    description:
      - The address of the cluster's Kubernetes API, such as V(https://127.0.0.1:8443) for a tunnel.
      - By default it is the API's load balancer, or else its DNS name.
      - The server must show a certificate from the cluster's CA at any address.
    type: str
"""

    DRAIN = r"""
options:
  drain_timeout:
    description: Seconds that the pods of one node may take to leave. Then the task fails and the instance stays.
    type: float
    default: 900
  settle_timeout:
    description:
      - After a drain, the next one waits until the evicted pods' successors are ready, but at most this many seconds.
    type: float
    default: 60
"""
