"""kOps 1.36. A comment names the place in kOps's source that a fact comes from.

`components/` is pkg/model/components/, and `addons/` is upup/models/cloudup/resources/addons/.
"""

from __future__ import annotations

from dataclasses import replace

from .release import Bundle, Download, Release, kinds
from .schema_1_36 import addons_table, cluster_table, components_table, group_table, kubernetes_table, networking_table

# pkg/apis/kops/v1alpha2/
_TABLES = (addons_table, cluster_table, components_table, group_table, kubernetes_table, networking_table)
_ETCD_OLDER, _ETCD_NEWER = "3.5.31", "3.6.12"  # components/etcd.go
_KARPENTER = "1.13.0"  # components/karpenter.go and addons/karpenter.sh/
_STORAGE = "registry.k8s.io/sig-storage"

_IMAGES = {
    "etcd-manager": "registry.k8s.io/etcd-manager/etcd-manager-slim:v3.0.20260707",  # components/etcdmanager/model.go
    "pause": "registry.k8s.io/pause:3.10.1",  # components/containerd.go
    "node-local-dns": "registry.k8s.io/dns/k8s-dns-node-cache:1.26.0",  # components/kubedns.go
    "karpenter": f"public.ecr.aws/karpenter/controller:{_KARPENTER}",
    "nvidia-device-plugin": "nvcr.io/nvidia/k8s-device-plugin:v0.17.3",  # pkg/apis/kops/containerdconfig.go
    # components/nodeproblemdetector.go
    "node-problem-detector": "registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.18",
    # components/gcpcloudcontrollermanager.go
    "gce-cloud-controller": "registry.k8s.io/cloud-provider-gcp/cloud-controller-manager:v35.0.0",
    # addons/coredns.addons.k8s.io/
    "coredns": "registry.k8s.io/coredns/coredns:v1.14.2",
    "coredns-autoscaler": "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.9.0",
    # addons/kube-dns.addons.k8s.io/
    "kube-dns": "registry.k8s.io/k8s-dns-{}:1.15.13",
    "kube-dns-autoscaler": "registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.8.8",
    "kube-router": "docker.io/cloudnativelabs/kube-router:v2.10.0",  # addons/networking.kuberouter/
    # addons/networking.flannel/
    "flannel": "ghcr.io/flannel-io/flannel:v0.27.4",
    "flannel-plugin": "ghcr.io/flannel-io/flannel-cni-plugin:v1.8.0-flannel1",
    "kopeio-networking": "kopeio/networking-agent:1.0.20181028",  # addons/networking.kope.io/
    "kopeio-authentication": "kopeio/auth-api:1.0.20171125",  # addons/authentication.kope.io/
    # addons/authentication.aws/
    "iam-authenticator": "public.ecr.aws/eks-distro/kubernetes-sigs/aws-iam-authenticator:v0.6.20-eks-1-30-7",
    # addons/eks-pod-identity-webhook.addons.k8s.io/
    "pod-identity-webhook": "amazon/amazon-eks-pod-identity-webhook:v0.5.7",
    "external-dns": "registry.k8s.io/external-dns/external-dns:v0.14.1",  # addons/external-dns.addons.k8s.io/
    "metrics-server": "registry.k8s.io/metrics-server/metrics-server:v0.8.0",  # addons/metrics-server.addons.k8s.io/
    "dcgm-exporter": "nvcr.io/nvidia/k8s/dcgm-exporter:2.4.6-2.6.10-ubuntu20.04",  # addons/nvidia.addons.k8s.io/
    "snapshots": _STORAGE + "/{}:v6.0.1",  # addons/snapshot-controller.addons.k8s.io/
    # addons/aws-ebs-csi-driver.addons.k8s.io/
    "ebs-attacher": f"{_STORAGE}/csi-attacher:v4.11.0",
    "ebs-liveness-probe": f"{_STORAGE}/livenessprobe:v2.18.0",
    "ebs-provisioner": f"{_STORAGE}/csi-provisioner:v6.2.0",
    "ebs-registrar": f"{_STORAGE}/csi-node-driver-registrar:v2.16.0",
    "ebs-resizer": f"{_STORAGE}/csi-resizer:v2.1.0",
    "ebs-snapshotter": f"{_STORAGE}/csi-snapshotter:v8.5.0",
    # addons/gcp-pd-csi-driver.addons.k8s.io/
    "pd-attacher": f"{_STORAGE}/csi-attacher:v4.8.1",
    "pd-provisioner": f"{_STORAGE}/csi-provisioner:v6.0.0",
    "pd-registrar": f"{_STORAGE}/csi-node-driver-registrar:v2.13.0",
    "pd-resizer": f"{_STORAGE}/csi-resizer:v2.0.0",
    "pd-snapshotter": f"{_STORAGE}/csi-snapshotter:v8.2.1",
    # addons/storage-openstack.addons.k8s.io/
    "cinder-attacher": f"{_STORAGE}/csi-attacher:v4.10.0",
    "cinder-liveness-probe": f"{_STORAGE}/livenessprobe:v2.17.0",
    "cinder-provisioner": f"{_STORAGE}/csi-provisioner:v5.3.0",
    "cinder-registrar": f"{_STORAGE}/csi-node-driver-registrar:v2.15.0",
    "cinder-resizer": f"{_STORAGE}/csi-resizer:v1.14.0",
    "cinder-snapshotter": f"{_STORAGE}/csi-snapshotter:v8.4.0",
}
_VERSIONS = {
    "runc": "1.3.5",  # components/containerd.go
    "cilium": "v1.18.6",  # components/cilium.go
    "kindnet": "v1.0.0",  # components/kindnet.go
    "ebs-driver": "v1.58.0",  # components/awsebscsidriver.go
    "pd-driver": "v1.22.1",  # components/gcppdcsidriver.go
    "termination-handler": "v1.25.5",  # components/nodeterminationhandler.go
    "nvidia-driver": "nvidia-driver-535-server",  # pkg/apis/kops/containerdconfig.go
    "karpenter": _KARPENTER,
    "karpenter-oldest-kubernetes": "1.19.0-0",  # addons/karpenter.sh/
    "calico": "v3.31.3",  # addons/networking.projectcalico.org/
    "amazon-vpc": "v1.21.2",  # addons/networking.amazon-vpc-routed-eni/
    "amazon-vpc-policy-agent": "v1.3.2",  # addons/networking.amazon-vpc-routed-eni/
    "cert-manager": "v1.19.5",  # addons/certmanager.io/
    "load-balancer-controller": "3.3.0",  # addons/aws-load-balancer-controller.addons.k8s.io/
    "external-dns-label": "v0.13.1",  # addons/external-dns.addons.k8s.io/
    "dcgm-exporter-label": "2.6.10",  # addons/nvidia.addons.k8s.io/
}
_BY_KUBERNETES = {
    "etcd": {"1.31": _ETCD_OLDER, "1.34": _ETCD_NEWER},
    "containerd": {"1.31": "1.7.32", "1.32": "2.2.4"},  # components/containerd.go
    # pkg/nodemodel/wellknownassets/cni.go. Each names one of the downloads.
    "cni-plugins": {"1.31": "cni-plugins-1.5", "1.32": "cni-plugins-1.6"},
    # components/awscloudcontrollermanager.go
    "aws-cloud-controller": {"1.31": "v1.31.8", "1.32": "v1.32.5", "1.33": "v1.33.2", "1.34": "v1.34.0"},
    # components/clusterautoscaler.go
    "cluster-autoscaler": {
        "1.31": "v1.31.5",
        "1.32": "v1.32.7",
        "1.33": "v1.33.5",
        "1.34": "v1.34.4",
        "1.35": "v1.35.1",
        "1.36": "v1.36.0",
    },
}
# pkg/nodemodel/fileassets.go and wellknownassets/ beside it, with the checksums in pkg/assets/assetdata/.
_DOWNLOADS = {
    "aws-credential-provider": Download(
        "https://artifacts.k8s.io/binaries/cloud-provider-aws/v1.31.7/linux/{0}/ecr-credential-provider-linux-{0}",
        "7644623e4ec9ad443ab352a8a5800a5180ee28741288be805286ba72bb8e7164",
        "1980e3a038cb16da48a137743b31fb81de6c0b59fa06c206c2bc20ce0a52f849",
    ),
    "gce-credential-provider": Download(
        "https://artifacts.k8s.io/binaries/cloud-provider-gcp/v35.0.0/auth-provider-gcp/linux/{0}/auth-provider-gcp",
        "b5852509ab5c950485794afd49a3fd1c3d6166db988c15b683d2373b7055300f",
        "510aee27ef32a27b76e461e9084719365210d56166057b37db290a72dfecbffa",
    ),
    "cni-plugins-1.5": Download(
        "https://github.com/containernetworking/plugins/releases/download/v1.5.1/cni-plugins-linux-{0}-v1.5.1.tgz",
        "77baa2f669980a82255ffa2f2717de823992480271ee778aa51a9c60ae89ff9b",
        "c2a292714d0fad98a3491ae43df8ad58354b3c0bdf5d5a3e281777967c70fcff",
    ),
    "cni-plugins-1.6": Download(
        "https://github.com/containernetworking/plugins/releases/download/v1.6.2/cni-plugins-linux-{0}-v1.6.2.tgz",
        "b8e811578fb66023f90d2e238d80cec3bdfca4b44049af74c374d4fae0f9c090",
        "01e0e22acc7f7004e4588c1fe1871cc86d7ab562cd858e1761c4641d89ebfaa4",
    ),
    "nerdctl": Download(
        "https://github.com/containerd/nerdctl/releases/download/v1.7.4/nerdctl-1.7.4-linux-{0}.tar.gz",
        "71aee9d987b7fad0ff2ade50b038ad7e2356324edc02c54045960a3521b3e6a7",
        "d8df47708ca57b9cd7f498055126ba7dcfc811d9ba43aae1830c93a09e70e22d",
    ),
    "crictl": Download(
        "https://github.com/kubernetes-sigs/cri-tools/releases/download/v1.29.0/crictl-v1.29.0-linux-{0}.tar.gz",
        "d16a1ffb3938f5a19d5c8f45d363bd091ef89c0bc4d44ad16b933eede32fdcbb",
        "0b615cfa00c331fb9c4524f3d4058a61cc487b33a3436d1269e7832cf283f925",
    ),
}
_ADMIN_POLICY = kinds("policy.networking.k8s.io", "v1alpha1", "AdminNetworkPolicy")
_BASELINE_POLICY = kinds("policy.networking.k8s.io", "v1alpha1", "BaselineAdminNetworkPolicy")
# By their folder in addons/. The first two are in networking.kindnet/, and go by the field that asks for them.
_DEFINITIONS = {
    "adminNetworkPolicies": Bundle(_ADMIN_POLICY, "161068e629d040083588bbfb99d831e7e6972309285d74768bd9ca1de2437d6a"),
    "baselineAdminNetworkPolicies": Bundle(
        _BASELINE_POLICY, "93b10d70b4ea8f9aa6917e01f400dad13530339aa22eeb5711b855ac7650c51a"
    ),
    "networking.amazon-vpc-routed-eni": Bundle(
        kinds("crd.k8s.amazonaws.com", "v1alpha1", "ENIConfig")
        + kinds("networking.k8s.aws", "v1alpha1", namespaced="PolicyEndpoint"),
        "aef4756977c85af1d6e72ede42a0b3a8a9dd9ce0eed7d21daa094fa1750ede8c",
    ),
    "networking.projectcalico.org": Bundle(
        kinds(
            "crd.projectcalico.org",
            "v1",
            """BGPConfiguration BGPFilter BGPPeer BlockAffinity CalicoNodeStatus ClusterInformation FelixConfiguration
        GlobalNetworkPolicy GlobalNetworkSet HostEndpoint IPAMBlock IPAMConfig IPAMHandle IPPool IPReservation
        KubeControllersConfiguration StagedGlobalNetworkPolicy Tier""",
            namespaced="NetworkPolicy NetworkSet StagedKubernetesNetworkPolicy StagedNetworkPolicy",
        )
        + _ADMIN_POLICY
        + _BASELINE_POLICY,
        "9a23a31cae030df70b6ba3e9bbc2b44f3130d8cd5cd698f8f92df68eca3d90f1",
    ),
    "certmanager.io": Bundle(
        kinds("acme.cert-manager.io", "v1", namespaced="Challenge Order")
        + kinds("cert-manager.io", "v1", "ClusterIssuer", namespaced="CertificateRequest Certificate Issuer"),
        "fd23e3600e4a33c1c3ce95dc533fa02fe5a0734b1e8c95c35bd7dda58a40cf99",
    ),
    "authentication.aws": Bundle(
        kinds("iamauthenticator.k8s.aws", "v1alpha1", "IAMIdentityMapping"),
        "0a340a997b1b85bab5e106c50b1c4ec0ece1adf7b92e3967bf3ad612f7fb7395",
    ),
    "karpenter.sh": Bundle(
        kinds("karpenter.k8s.aws", "v1", "EC2NodeClass")
        + kinds("karpenter.sh", "v1", "NodeClaim NodePool")
        + kinds("karpenter.sh", "v1alpha1", "NodeOverlay"),
        "213f33fc041b4a2caaffa7fc8280d9f22ba456e3fce795340e34b5c190f78b67",
    ),
    "aws-load-balancer-controller.addons.k8s.io": Bundle(
        kinds("aga.k8s.aws", "v1beta1", namespaced="GlobalAccelerator")
        + kinds("elbv2.k8s.aws", "v1beta1", "IngressClassParams")
        + kinds("elbv2.k8s.aws", "v1beta1 v1alpha1", namespaced="TargetGroupBinding")
        + kinds(
            "gateway.k8s.aws",
            "v1beta1",
            namespaced="ListenerRuleConfiguration LoadBalancerConfiguration TargetGroupConfiguration",
        ),
        "67133e462bee3bc593b6f3749f160dcdc0edbe82a1409dfbc8f6757e164547fa",
    ),
    "snapshot-controller.addons.k8s.io": Bundle(
        kinds(
            "snapshot.storage.k8s.io",
            "v1 v1beta1",
            "VolumeSnapshotClass VolumeSnapshotContent",
            namespaced="VolumeSnapshot",
        ),
        "5ae8e6daf5cef5cc49bd5b0512af6fa2db726be35427192142c465862ea076ed",
    ),
}

# pkg/apis/kops/channel.go
_CHANNEL_IMAGES = (
    "kope.io/k8s-",
    "099720109477/ubuntu/images/hvm-ssd/ubuntu-focal-20.04-",
    "099720109477/ubuntu/images/hvm-ssd/ubuntu-jammy-22.04-",
    "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-",
    "cos-cloud/cos-stable-",
    "ubuntu-os-cloud/ubuntu-2004-focal-",
    "ubuntu-os-cloud/ubuntu-2204-jammy-",
    "ubuntu-os-cloud/ubuntu-2404-noble-",
    "Canonical:0001-com-ubuntu-server-focal:20_04-lts-gen2:",
    "Canonical:0001-com-ubuntu-server-jammy:22_04-lts-gen2:",
    "Canonical:ubuntu-24_04-lts:server-gen1:",
    "Canonical:ubuntu-24_04-lts:server:",
)

KOPS_1_36_0 = Release(
    version="1.36.0",
    schema={name: struct for table in _TABLES for name, struct in table.STRUCTS.items()},
    kubernetes_minors=range(31, 37),  # upup/pkg/fi/cloudup/apply_cluster.go
    etcd_versions=(_ETCD_OLDER, _ETCD_NEWER),
    images=_IMAGES,
    versions=_VERSIONS,
    by_kubernetes=_BY_KUBERNETES,
    downloads=_DOWNLOADS,
    definitions=_DEFINITIONS,
    # The three releases have the same templates, so one download serves them all.
    definitions_url="https://raw.githubusercontent.com/kubernetes/kops/v1.36.2/upup/models/cloudup/resources/addons",
    channel_images=_CHANNEL_IMAGES,
    configures_iam_authenticator=False,  # pkg/apis/nodeup/config.go clears them first.
    sets_karpenter_root_volume=False,
)
KOPS_1_36_1 = replace(KOPS_1_36_0, version="1.36.1", configures_iam_authenticator=True)
KOPS_1_36_2 = replace(
    KOPS_1_36_1,
    version="1.36.2",
    by_kubernetes=_BY_KUBERNETES | {"aws-cloud-controller": {"1.31": "v1.36.1"}},
    sets_karpenter_root_volume=True,  # upup/pkg/fi/cloudup/template_functions_karpenter.go
)
