# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cloud:
    description:
      - The cloud to run on. If omitted, that of the stored cluster, or the one that the state store belongs to.
    type: str
    choices: [aws, gce, openstack]
  zones:
    description:
      - The zones to run in. Each gets a group of worker nodes. A new cluster needs at least one.
      - In a stored cluster, a new zone gets subnets and workers like the others', and the control plane stays where it
        is. Leaving out a zone that has a group of its own needs C(purge_instance_groups).
    type: list
    elements: str
  channel:
    description:
      - The kOps channel that recommends versions and images. A name, a URL or V(none).
      - If omitted, a new cluster gets V(stable).
    type: str
  kubernetes_version:
    description:
      - The full Kubernetes version, in quotes.
      - If omitted, a new cluster gets the one that the channel recommends.
    type: str
  kubernetes_feature_gates:
    description:
      - Feature gates to turn on in every Kubernetes component. A leading C(-) turns one off.
    type: list
    elements: str
  authorization:
    description:
      - How the API server authorizes requests. If omitted, a new cluster gets V(RBAC).
    type: str
    choices: [RBAC, AlwaysAllow]
  cloud_labels:
    description:
      - Tags for the cluster's cloud resources.
    type: dict
  discovery_store:
    description:
      - A public bucket location for the documents that verify service-account tokens. The cluster's name is
        appended.
      - On AWS, this also gives add-ons IAM roles of their own.
    type: str
  ssh_public_key:
    description:
      - The text of the public key that may log in to the instances. Read a file with the
        P(ansible.builtin.file#lookup) lookup.
    type: str
  set:
    description:
      - Further fields of the cluster's spec, as a map from path to value, such as C(networking.calico.bpfEnabled)
        or C(etcdClusters[0].manager.logLevel).
      - Paths are those of a v1alpha2 manifest. The index C([*]) means every entry of a list. A value replaces what
        was there.
    type: dict
  unset:
    description:
      - Paths of fields to remove from the cluster's spec before O(set) applies, which gives them their defaults.
      - The Kubernetes version and the address ranges are never chosen afresh, so they stay.
    type: list
    elements: str
  image:
    description:
      - The image of every group that has no option of its own for it.
      - If omitted, a new cluster gets the channel's image. In a stored cluster, a group whose image differs from
        the rest keeps it.
    type: str
  associate_public_ip:
    description:
      - Whether instances in public subnets get a public address.
    type: bool
  control_plane_zones:
    description:
      - The zones of the control plane. If omitted, new nodes take those of O(zones) in turn.
    type: list
    elements: str
  control_plane_count:
    description:
      - The number of control-plane nodes, which must be odd.
      - If omitted, a new cluster gets one for each of O(control_plane_zones), or else one.
    type: int
  control_plane_size:
    description:
      - The machine type of control-plane nodes. On AWS, several types make a mixed instances policy.
      - If omitted, a new cluster gets a small type.
    type: list
    elements: str
  control_plane_image:
    description:
      - The image of control-plane nodes.
    type: str
  control_plane_volume_size:
    description:
      - The size of the root volume of control-plane nodes, in GiB.
    type: int
  control_plane_volume_type:
    description:
      - The type of the root volume of control-plane nodes.
    type: str
  control_plane_security_groups:
    description:
      - Existing security groups to add to control-plane nodes.
    type: list
    elements: str
  control_plane_tenancy:
    description:
      - The tenancy of control-plane nodes on AWS.
    type: str
    choices: [default, dedicated, host]
  node_count:
    description:
      - The number of worker nodes, spread over O(zones). If omitted, a new cluster gets one in each zone.
      - In a stored cluster it sets the groups' least size. A group that may scale keeps its greatest size.
    type: int
  node_size:
    description:
      - The machine type of worker nodes. On AWS, several types make a mixed instances policy.
      - If omitted, a new cluster gets a small type.
    type: list
    elements: str
  node_image:
    description:
      - The image of worker nodes.
    type: str
  node_volume_size:
    description:
      - The size of the root volume of worker nodes, in GiB.
    type: int
  node_volume_type:
    description:
      - The type of the root volume of worker nodes.
    type: str
  node_security_groups:
    description:
      - Existing security groups to add to worker nodes.
    type: list
    elements: str
  node_tenancy:
    description:
      - The tenancy of worker nodes on AWS.
    type: str
    choices: [default, dedicated, host]
  instance_manager:
    description:
      - What starts and stops worker nodes. V(karpenter) needs O(discovery_store).
      - If omitted, a new cluster gets V(cloudgroups).
    type: str
    choices: [cloudgroups, karpenter]
  api_server_count:
    description:
      - The number of nodes that run only an API server. Needs the C(APIServerNodes) feature flag.
    type: int
  bastion:
    description:
      - Whether to add an SSH bastion. Needs O(topology=private).
    type: bool
  bastion_image:
    description:
      - The image of the bastion.
    type: str
  etcd_clusters:
    description:
      - The etcd clusters to run. If omitted, a new cluster gets V(main) and V(events).
    type: list
    elements: str
  etcd_storage_type:
    description:
      - The type of etcd's volumes.
    type: str
  encrypt_etcd_storage:
    description:
      - Whether to ask for encrypted etcd volumes. If omitted, a new cluster on AWS does.
    type: bool
  networking:
    description:
      - The pod network. With V(cni) you install one yourself. If omitted, a new cluster gets V(cilium).
    type: str
    choices: [amazonvpc, calico, cilium, cilium-eni, cilium-etcd, cni, external, flannel, flannel-udp, gcp, kindnet,
      kopeio, kube-router, kubenet]
  topology:
    description:
      - Whether instances live in public or in private subnets.
      - If omitted, a new cluster gets V(public), or V(private) with O(ipv6).
    type: str
    choices: [public, private]
  ipv6:
    description:
      - Whether pods and services use IPv6 only.
    type: bool
  network_id:
    description:
      - An existing network or VPC to run in.
    type: str
  network_cidr:
    description:
      - The address range of the network. Each further range adds a subnet for worker nodes.
    type: list
    elements: str
  subnets:
    description:
      - The IDs of existing subnets to run in. At most one for each zone, and just one on Google Cloud.
      - On OpenStack they go to the zones in alphabetical order.
    type: list
    elements: str
  utility_subnets:
    description:
      - The IDs of existing public subnets for load balancers and gateways. Needs O(topology=private).
    type: list
    elements: str
  disable_subnet_tags:
    description:
      - Whether to leave the tags of subnets alone.
    type: bool
  egress:
    description:
      - The ID of an existing NAT gateway, NAT instance or transit gateway for private subnets, or V(External).
    type: str
  dns:
    description:
      - Where the API's name is published. With V(none), clients and nodes go by the load balancer.
      - If omitted, a new cluster gets V(none), or V(public) with O(dns_zone).
    type: str
    choices: [none, public, private]
  dns_zone:
    description:
      - The name or ID of the DNS zone. If omitted, the zone that fits the cluster's name best.
    type: str
  admin_access:
    description:
      - The address ranges that may reach the Kubernetes API. If omitted, a new cluster allows all.
      - An empty list allows none.
    type: list
    elements: str
  ssh_access:
    description:
      - The address ranges that may connect over SSH. An empty list allows none.
      - If omitted, a new cluster gets those of O(admin_access). They go on following it while the two are the same.
    type: list
    elements: str
  api_public_name:
    description:
      - The API's public host name.
    type: str
  api_loadbalancer_type:
    description:
      - Puts the API behind a load balancer that faces the internet or the network only.
      - If omitted, a new cluster gets a public one, unless the topology is public and DNS records are published.
    type: str
    choices: [public, internal]
  api_loadbalancer_class:
    description:
      - Puts the API behind this kind of AWS load balancer. If omitted, a load balancer is of the V(network) kind.
    type: str
    choices: [network, classic]
  api_ssl_certificate:
    description:
      - The ARN of a certificate for the API's load balancer on AWS.
    type: str
  project:
    description:
      - The Google Cloud project. A new cluster there needs it.
    type: str
  gce_service_account:
    description:
      - The email address of an existing service account for all instances on Google Cloud.
    type: str
  os_ext_net:
    description:
      - The external network of the OpenStack router and of floating addresses.
    type: str
  os_ext_subnet:
    description:
      - The external subnet of the OpenStack router.
    type: str
  os_dns_servers:
    description:
      - The name servers of the OpenStack subnets.
    type: list
    elements: str
  os_lb_floating_subnet:
    description:
      - The external subnet of the load balancer's floating address. Needs O(api_loadbalancer_type).
    type: str
  os_octavia:
    description:
      - Whether OpenStack load balancers come from Octavia. Needs O(api_loadbalancer_type).
    type: bool
  os_octavia_provider:
    description:
      - The Octavia provider, such as V(amphora) or V(ovn).
    type: str
  os_kubelet_ignore_az:
    description:
      - Whether a Cinder volume may attach to a server in another zone.
    type: bool
"""
