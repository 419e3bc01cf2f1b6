# Roles for service accounts, Karpenter, and Cilium's optional parts.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.35.5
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
  iam: {legacy: false, useServiceAccountExternalPermissions: true}
  kubelet: {anonymousAuth: false}
  kubernetesApiAccess: [0.0.0.0/0]
  sshAccess: [0.0.0.0/0]
  networkCIDR: 10.10.0.0/16
  networking:
    cilium:
      enableEncryption: true
      encryptionType: wireguard
      enableNodePort: true
      enablePrometheusMetrics: true
      gatewayAPI: {enabled: true}
      hubble:
        enabled: true
        metrics: [drop]
      ingress: {enabled: true}
  subnets:
    - {name: a, type: Public, zone: us-east-1a}
    - {name: b, type: Public, zone: us-east-1b}
  topology:
    dns: {type: None}
  kubeProxy: {enabled: false}
  certManager: {enabled: true}
  serviceAccountIssuerDiscovery: {discoveryStore: 's3://discovery-store/issuer', enableAWSOIDCProvider: true}
  podIdentityWebhook: {enabled: true}
  awsLoadBalancerController: {enabled: true}
  karpenter: {enabled: true}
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
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: elastic
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: t3.medium
  minSize: 1
  maxSize: 1
  manager: Karpenter
  taints: ['a=b:NoSchedule']
