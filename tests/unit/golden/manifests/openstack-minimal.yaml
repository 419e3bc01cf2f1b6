# One zone with floating addresses, with nearly every default.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: openstack
  kubernetesVersion: 1.34.3
  api:
    dns: {}
  authorization:
    rbac: {}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-a}
    - name: events
      etcdMembers:
        - {name: a, instanceGroup: control-a}
  iam: {legacy: false}
  kubelet: {anonymousAuth: false}
  kubernetesApiAccess: [0.0.0.0/0]
  sshAccess: [0.0.0.0/0]
  networkCIDR: 10.10.0.0/16
  networking:
    flannel: {backend: vxlan}
  subnets:
    - {name: zone-a, zone: zone-a, type: Public}
  topology:
    dns: {type: None}
  cloudConfig:
    openstack:
      router: {externalNetwork: public}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-a
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Master
  subnets: [zone-a]
  image: ubuntu-24.04
  machineType: m1.medium
  minSize: 1
  maxSize: 1
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [zone-a]
  image: ubuntu-24.04
  machineType: m1.medium
  minSize: 1
  maxSize: 1
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata:
  name: admin
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec: {publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHOGgjUXqJAGOKbfnunZOeJtagko5lq8MRujdQf015TC test}
