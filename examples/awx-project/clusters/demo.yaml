---
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: demo.k8s.local
spec:
  cloudProvider: aws
  kubernetesVersion: 1.34.3
  api:
    loadBalancer: {class: Network, type: Public}
  authorization:
    rbac: {}
  etcdClusters:
    - name: main
      etcdMembers: [{name: a, instanceGroup: control-plane}]
    - name: events
      etcdMembers: [{name: a, instanceGroup: control-plane}]
  iam: {legacy: false}
  kubelet: {anonymousAuth: false}
  # Replace with the addresses of AWX and of your team.
  kubernetesApiAccess: [192.0.2.0/24]
  networkCIDR: 172.20.0.0/16
  networking:
    cilium: {}
  subnets: [{name: us-east-1a, type: Public, zone: us-east-1a}]
  topology:
    dns: {type: None}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane
spec: {role: Master, machineType: t3.medium, minSize: 1, maxSize: 1, subnets: [us-east-1a]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec: {role: Node, machineType: t3.medium, minSize: 1, maxSize: 1, subnets: [us-east-1a]}
