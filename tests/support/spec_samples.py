"""A small valid manifest, ways to vary it, and random values of any type in the schema."""

from dataclasses import replace

from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import parse_documents
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import LIST, MAP, STRUCTS, fields_of

CLUSTER = """\
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: shop.k8s.local
spec:
  cloudProvider: aws
  configBase: s3://states/shop.k8s.local
  kubernetesVersion: 1.34.3
  kubernetesApiAccess: [192.0.2.0/24]
  networkCIDR: 10.1.0.0/16
  nonMasqueradeCIDR: 100.64.0.0/10
  subnets:
  - {name: a, zone: eu-west-1a, type: Public, cidr: 10.1.0.0/20}
  - {name: b, zone: eu-west-1b, type: Public, cidr: 10.1.16.0/20}
  etcdClusters:
  - {name: main, etcdMembers: [{name: a, instanceGroup: control}]}
"""
CONTROL = """\
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control
spec:
  role: Master
  subnets: [a]
"""
WORKERS = CONTROL.replace("control", "workers").replace("Master", "Node")
MANIFEST = f"{CLUSTER}---\n{CONTROL}---\n{WORKERS}"


def varied(spec="", workers="", control=""):
    """The sample as a Cluster, with each document's spec overlaid by the inside of a YAML flow mapping."""
    documents = yaml_text.load_all(MANIFEST)
    for document, overlay in zip(documents, (spec, control, workers), strict=True):
        document["spec"] |= yaml_text.load(f"{{{overlay}}}")
    manifest = parse_documents(documents)
    return replace(manifest.cluster, groups=manifest.groups)


_TEXTS = ("", "y", "1e3", "0644", "null", "größe", "a\nb", "$(x)", "10.0.0.0/8", "::/0", "1.2", "aws", "main", "/64#1")
_SCALARS = {
    "string": _TEXTS,
    "bool": (True, False),
    "duration": ("0", "90m", "1.5s", "250ms"),
    "quantity": ("0", "0.5", "1024Mi", "12e3"),
    "intOrString": (0, 3, "25%"),
}


def random_value(kind, rng):
    if kind in STRUCTS:
        return {name: random_value(field.type, rng) for name, field in fields_of(kind).items() if rng.random() < 0.4}
    if kind.startswith(LIST):
        return [random_value(kind[2:], rng) for _number in range(rng.randrange(3))]
    if kind.startswith(MAP):
        return {rng.choice(_TEXTS): random_value(kind[2:], rng) for _number in range(rng.randrange(3))}
    return rng.choice(_SCALARS.get(kind, (0, 1, 100)))


def random_documents(rng):
    documents = yaml_text.load_all(MANIFEST)
    for document in documents:
        document["spec"] |= random_value(document["kind"] + "Spec", rng)
    return documents
