# Three control-plane servers in a private subnet behind Octavia.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: openstack
  kubernetesVersion: 1.36.1
  api:
    loadBalancer: {type: Public}
  authorization:
    rbac: {}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-a}
        - {name: b, instanceGroup: control-b}
        - {name: c, instanceGroup: control-c}
    - name: events
      etcdMembers:
        - {name: a, instanceGroup: control-a}
        - {name: b, instanceGroup: control-b}
        - {name: c, instanceGroup: control-c}
  iam: {legacy: false}
  kubelet: {anonymousAuth: false}
  kubernetesApiAccess: [0.0.0.0/0]
  sshAccess: [0.0.0.0/0]
  networkCIDR: 10.10.0.0/16
  networking:
    flannel: {backend: vxlan}
  subnets:
    - {name: zone-a, zone: zone-a, type: Private}
  topology:
    dns: {type: None}
  cloudConfig:
    openstack:
      router: {externalNetwork: public}
      loadbalancer: {useOctavia: true, provider: amphora, method: ROUND_ROBIN, floatingNetwork: public}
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
  name: control-b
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
  name: control-c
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
  annotations: {openstack.kops.io/osVolumeBoot: 'true'}
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [zone-a]
  image: ubuntu-24.04
  machineType: m1.medium
  minSize: 2
  maxSize: 2
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata:
  name: admin
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec: {publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHOGgjUXqJAGOKbfnunZOeJtagko5lq8MRujdQf015TC test}
