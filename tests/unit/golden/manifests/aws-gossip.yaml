# Gossip, Flannel and kube-dns on the oldest Kubernetes, behind a classic load balancer.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.31.14
  api:
    loadBalancer: {class: Classic, type: Public}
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
    - {name: a, type: Public, zone: us-east-1a}
  topology:
    dns: {type: Private}
  kubeDNS: {provider: KubeDNS}
  authentication:
    kopeio: {}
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
