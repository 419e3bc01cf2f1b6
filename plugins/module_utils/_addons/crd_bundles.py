"""The custom resource definitions that each add-on brings, pinned by digest."""

from __future__ import annotations

from .crds import Bundle, kinds

ADMIN_NETWORK_POLICY = Bundle(
    kinds("policy.networking.k8s.io", "v1alpha1", "AdminNetworkPolicy"),
    "161068e629d040083588bbfb99d831e7e6972309285d74768bd9ca1de2437d6a",
)
BASELINE_ADMIN_NETWORK_POLICY = Bundle(
    kinds("policy.networking.k8s.io", "v1alpha1", "BaselineAdminNetworkPolicy"),
    "93b10d70b4ea8f9aa6917e01f400dad13530339aa22eeb5711b855ac7650c51a",
)
AMAZON_VPC = Bundle(
    kinds("crd.k8s.amazonaws.com", "v1alpha1", "ENIConfig")
    + kinds("networking.k8s.aws", "v1alpha1", namespaced="PolicyEndpoint"),
    "aef4756977c85af1d6e72ede42a0b3a8a9dd9ce0eed7d21daa094fa1750ede8c",
)
CALICO = Bundle(
    kinds(
        "crd.projectcalico.org",
        "v1",
        """BGPConfiguration BGPFilter BGPPeer BlockAffinity CalicoNodeStatus ClusterInformation FelixConfiguration
        GlobalNetworkPolicy GlobalNetworkSet HostEndpoint IPAMBlock IPAMConfig IPAMHandle IPPool IPReservation
        KubeControllersConfiguration StagedGlobalNetworkPolicy Tier""",
        namespaced="NetworkPolicy NetworkSet StagedKubernetesNetworkPolicy StagedNetworkPolicy",
    )
    + ADMIN_NETWORK_POLICY.kinds
    + BASELINE_ADMIN_NETWORK_POLICY.kinds,
    "9a23a31cae030df70b6ba3e9bbc2b44f3130d8cd5cd698f8f92df68eca3d90f1",
)
CERT_MANAGER = Bundle(
    kinds("acme.cert-manager.io", "v1", namespaced="Challenge Order")
    + kinds("cert-manager.io", "v1", "ClusterIssuer", namespaced="CertificateRequest Certificate Issuer"),
    "fd23e3600e4a33c1c3ce95dc533fa02fe5a0734b1e8c95c35bd7dda58a40cf99",
)
IAM_AUTHENTICATOR = Bundle(
    kinds("iamauthenticator.k8s.aws", "v1alpha1", "IAMIdentityMapping"),
    "0a340a997b1b85bab5e106c50b1c4ec0ece1adf7b92e3967bf3ad612f7fb7395",
)
KARPENTER = Bundle(
    kinds("karpenter.k8s.aws", "v1", "EC2NodeClass")
    + kinds("karpenter.sh", "v1", "NodeClaim NodePool")
    + kinds("karpenter.sh", "v1alpha1", "NodeOverlay"),
    "213f33fc041b4a2caaffa7fc8280d9f22ba456e3fce795340e34b5c190f78b67",
)
LOAD_BALANCER_CONTROLLER = Bundle(
    kinds("aga.k8s.aws", "v1beta1", namespaced="GlobalAccelerator")
    + kinds("elbv2.k8s.aws", "v1beta1", "IngressClassParams")
    + kinds("elbv2.k8s.aws", "v1beta1 v1alpha1", namespaced="TargetGroupBinding")
    + kinds(
        "gateway.k8s.aws",
        "v1beta1",
        namespaced="ListenerRuleConfiguration LoadBalancerConfiguration TargetGroupConfiguration",
    ),
    "67133e462bee3bc593b6f3749f160dcdc0edbe82a1409dfbc8f6757e164547fa",
)
SNAPSHOTS = Bundle(
    kinds(
        "snapshot.storage.k8s.io",
        "v1 v1beta1",
        "VolumeSnapshotClass VolumeSnapshotContent",
        namespaced="VolumeSnapshot",
    ),
    "5ae8e6daf5cef5cc49bd5b0512af6fa2db726be35427192142c465862ea076ed",
)
