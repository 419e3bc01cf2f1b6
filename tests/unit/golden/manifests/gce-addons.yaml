# Gossip, spot instances and the autoscaler.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: test.k8s.local}
spec:
  cloudProvider: gce
  kubernetesVersion: 1.34.3
  api:
    loadBalancer: {type: Public}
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
  networking:
    kubenet: {}
  subnets:
    - {name: a, type: Public, region: us-central1, cidr: 10.0.16.0/20}
  topology:
    dns: {type: Private}
  project: sandbox-project
  clusterAutoscaler: {enabled: true}
  metricsServer: {enabled: true, insecure: true}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-a
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Master
  subnets: [a]
  image: ubuntu-os-cloud/ubuntu-2404-noble-amd64-v20260101
  machineType: e2-medium
  minSize: 1
  maxSize: 1
  zones: [us-central1-a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels: {kops.k8s.io/cluster: test.k8s.local}
spec:
  role: Node
  subnets: [a]
  image: ubuntu-os-cloud/ubuntu-2404-noble-amd64-v20260101
  machineType: e2-medium
  minSize: 1
  maxSize: 4
  zones: [us-central1-a]
  gcpProvisioningModel: SPOT
