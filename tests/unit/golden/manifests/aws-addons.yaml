# The optional add-ons that need no roles of their own, and an object of the user's.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.34.3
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
    cilium: {}
  subnets:
    - {name: a, type: Public, zone: us-east-1a}
  topology:
    dns: {type: None}
  certManager: {enabled: true}
  clusterAutoscaler: {enabled: true, expander: priority}
  metricsServer: {enabled: true, insecure: false}
  snapshotController: {enabled: true, installDefaultClass: true}
  nodeProblemDetector: {enabled: true}
  kubeDNS:
    nodeLocalDNS: {enabled: true}
  authentication:
    aws:
      backendMode: CRD
      identityMappings:
        - {arn: 'arn:aws:iam::123456789012:role/admin', username: admin}
  containerd:
    nvidiaGPU:
      enabled: true
      dcgmExporter: {enabled: true}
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
  maxSize: 4
  containerd:
    gvisor: {enabled: true}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: gpu
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: 099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101
  machineType: g4dn.xlarge
  minSize: 1
  maxSize: 1
---
apiVersion: v1
kind: ConfigMap
metadata: {name: greeting, namespace: kube-system}
data: {text: hello}
