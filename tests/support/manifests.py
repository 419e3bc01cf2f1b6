"""Small manifests to start a test from."""

NAME = "test.k8s.local"
REGION = "us-east-1"
IMAGE = "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260101"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f example"


def group(name, role="Node", size=1, **spec):
    machine = {"image": IMAGE, "machineType": "t3.medium", "minSize": size, "maxSize": size}
    return {
        "apiVersion": "kops.k8s.io/v1alpha2",
        "kind": "InstanceGroup",
        "metadata": {"name": name},
        "spec": {"role": role, "subnets": ["a"], **machine, **spec},
    }


def cluster(name=NAME, groups=None, control_planes=1, **spec):
    """The documents of a one-zone AWS cluster. `groups` replaces the one group of workers, `nodes`."""
    members = [{"name": letter, "instanceGroup": f"control-{letter}"} for letter in "abc"[:control_planes]]
    base = {
        "cloudProvider": "aws",
        "kubernetesVersion": "1.34.3",
        "api": {"loadBalancer": {"class": "Network", "type": "Public"}},
        "authorization": {"rbac": {}},
        "etcdClusters": [{"name": etcd, "etcdMembers": members} for etcd in ("main", "events")],
        "iam": {"legacy": False},
        "kubelet": {"anonymousAuth": False},
        "kubernetesApiAccess": ["0.0.0.0/0"],
        "sshAccess": ["0.0.0.0/0"],
        "networkCIDR": "10.10.0.0/16",
        "networking": {"cilium": {}},
        "subnets": [{"name": "a", "type": "Public", "zone": f"{REGION}a"}],
        "topology": {"dns": {"type": "None"}},
    }
    return [
        {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "Cluster", "metadata": {"name": name}, "spec": base | spec},
        *(group(member["instanceGroup"], "Master") for member in members),
        *([group("nodes")] if groups is None else groups),
    ]
