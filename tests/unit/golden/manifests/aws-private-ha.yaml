# Three private zones behind a bastion, with Calico.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.36.1
  api:
    loadBalancer: {class: Network, type: Public}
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
  sshAccess: [192.0.2.0/24]
  networkCIDR: 10.10.0.0/16
  networking:
    calico: {typhaReplicas: 2, prometheusMetricsEnabled: true}
  subnets:
    - {name: a, type: Private, zone: us-east-1a}
    - {name: utility-a, type: Utility, zone: us-east-1a}
    - {name: b, type: Private, zone: us-east-1b}
    - {name: utility-b, type: Utility, zone: us-east-1b}
    - {name: c, type: Private, zone: us-east-1c}
    - {name: utility-c, type: Utility, zone: us-east-1c}
  topology:
    dns: {type: None}
    bastion: {}
  cloudLabels: {team: platform}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-a
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Master
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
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
  subnets: [b]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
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
  subnets: [c]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 1
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: bastions
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Bastion
  subnets: [utility-a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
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
  subnets: [a, b, c]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 6
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata:
  name: admin
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec: {publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHOGgjUXqJAGOKbfnunZOeJtagko5lq8MRujdQf015TC test}
