# A public zone kept by external-dns, the VPC's own networking, and no load balancer.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.example.com}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.12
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
    amazonvpc: {}
  subnets:
    - {name: a, type: Public, zone: us-east-1a}
  topology:
    dns: {type: Public}
  externalDns: {provider: external-dns}
  nodeTerminationHandler: {enabled: true, enableSQSTerminationDraining: false}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-a
  labels: {kops.k8s.io/cluster: test.example.com}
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
  name: nodes
  labels: {kops.k8s.io/cluster: test.example.com}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 1
