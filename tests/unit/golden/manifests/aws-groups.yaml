# Spot and mixed instances, a warm pool, ARM, and what a group can put on its nodes.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.32.13
  api:
    loadBalancer: {class: Network, type: Public}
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
    kuberouter: {}
  subnets:
    - {name: a, type: Public, zone: us-east-1a}
  topology:
    dns: {type: None}
  kubeProxy: {enabled: false}
  fileAssets:
    - name: motd
      path: /etc/motd
      content: Welcome
      roles: [Node]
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
  name: nodes
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  warmPool: {minSize: 1, maxSize: 2}
  compressUserData: true
  rootVolumeSize: 200
  nodeLabels: {tier: web}
  kubelet: {maxPods: 50}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: spot
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  mixedInstancesPolicy:
    instances: [m5.large, m5.xlarge]
    onDemandAboveBase: 0
    spotAllocationStrategy: capacity-optimized
  taints: ['spot=true:NoSchedule']
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: arm
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-arm64-server-20260101
  machineType: m6g.large
  minSize: 1
  maxSize: 1
  volumes:
    - {device: /dev/xvdd, size: 20, type: gp3}
  additionalUserData:
    - {name: hello.sh, type: text/x-shellscript, content: '#!/bin/sh

        echo hello

        '}
