"""A misspelt path reads as unset and raises nothing, so the source's literal paths are checked against the schema."""

import ast
import re
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins import module_utils
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import (
    MAP,
    STRUCTS,
    element_type,
    fields_of,
)

ENGINE = Path(module_utils.__file__).parent
# What the source calls a cluster and a group.
_BY_NAME = {"cluster": "ClusterSpec", "group": "InstanceGroupSpec"}
_BY_ANNOTATION = {"Cluster": "ClusterSpec", "Group": "InstanceGroupSpec"}
_LISTS = {"groups": "InstanceGroupSpec", "subnets": "ClusterSubnetSpec", "etcd_clusters": "EtcdClusterSpec"}
_PATH = re.compile(r"[a-z]\w*(\.[a-zA-Z]\w*)+")
_FREE = "a map with free-form keys"


def type_below(kind, path):
    """None if there is no such field."""
    for name in path.split("."):
        if kind == _FREE or kind.startswith(MAP):
            return _FREE
        if element_type(kind) not in STRUCTS or name not in fields_of(element_type(kind)):
            return None
        kind = fields_of(element_type(kind))[name].type
    return kind


class Reader(ast.NodeVisitor):
    """Follows parts of a spec through a function's variables, and notes each path that is read from one."""

    def __init__(self):
        self.variables, self.checked, self.unknown = {}, 0, []

    def type_of(self, node):
        match node:
            case ast.Name(name) if name in self.variables:
                return self.variables[name]
            case ast.Name("cluster") | ast.Attribute(attr="cluster" | "_cluster"):
                return "ClusterSpec"
            case ast.Attribute(owner, "spec"):
                return self.type_of(owner) if self.type_of(owner) in _BY_NAME.values() else None
            case ast.Attribute(owner, name) if name in _LISTS and self.type_of(owner) == "ClusterSpec":
                return _LISTS[name]
            case ast.Call(ast.Attribute(_, "groups_in_role")):
                return "InstanceGroupSpec"
            case ast.BoolOp(_, [first, *_]) | ast.NamedExpr(_, first):
                return self.type_of(first)
        owner, path = self.read_by(node)
        kind = path and self.type_of(owner)
        return kind and type_below(kind, path)

    @staticmethod
    def read_by(node):
        """What a node reads from, and the literal path."""
        match node:
            case ast.Call(ast.Attribute(ast.Name("attributes"))):  # AWS's names for these have dots too.
                return None, None
            case ast.Call(ast.Attribute(owner, "get" | "has" | "at" | "each"), [ast.Constant(str(path)), *_]):
                return owner, path
            case ast.Call(ast.Name("dig"), [owner, ast.Constant(str(path)), *_]):
                return owner, path
            case ast.Subscript(owner, ast.Constant(str(path)), ast.Load()):
                return owner, path
        return None, None

    def visit_FunctionDef(self, node):
        outer = self.variables
        annotated = {item.arg: ast.unparse(item.annotation) for item in node.args.args if item.annotation}
        self.variables = outer | {name: _BY_ANNOTATION.get(kind.split(" |")[0]) for name, kind in annotated.items()}
        self.generic_visit(node)
        self.variables = outer

    def bind(self, target, value):
        match target, value:
            case ast.Name(name), _ if (kind := self.type_of(value)) or name != "cluster":
                self.variables = self.variables | {name: kind}
            case ast.Tuple(targets), ast.Tuple(values):
                for pair in zip(targets, values, strict=False):
                    self.bind(*pair)

    def visit(self, node):
        for loop in getattr(node, "generators", [node] * isinstance(node, ast.For)):
            self.bind(loop.target, loop.iter)
        self.check(node)
        super().visit(node)
        if isinstance(node, (ast.Assign, ast.NamedExpr)):
            self.bind(node.targets[0] if isinstance(node, ast.Assign) else node.target, node.value)

    def check(self, node):
        owner, path = self.read_by(node)
        if path and (kind := self.type_of(owner)):
            candidates = [kind]
        elif path and isinstance(getattr(node, "func", None), ast.Attribute) and _PATH.fullmatch(path):
            candidates = STRUCTS  # Only the parts of a spec take a dotted path, so some type must have it.
        else:
            return
        self.checked += 1
        if not any(type_below(candidate, path) for candidate in candidates):
            self.unknown.append(f"{node.lineno}: {path}")


def read(source):
    reader = Reader()
    reader.visit(ast.parse(source))
    return reader


def test_every_literal_path_is_in_the_schema():
    # In _kube, a cluster is an entry of a kubeconfig.
    paths = [path for path in ENGINE.rglob("*.py") if path.parent.name != "_kube"]
    readers = {path.relative_to(ENGINE): read(path.read_text()) for path in paths}
    unknown = [f"{path}:{place}" for path, reader in readers.items() for place in reader.unknown]
    assert not unknown, "\n".join(unknown)
    assert sum(reader.checked for reader in readers.values()) > 700


@pytest.mark.parametrize(
    "source",
    [
        "cluster.get('kubeDNS.provder')",
        "self._cluster.has('sshKeyname')",
        "context.cluster.spec['netwrkID']",
        "def f(owner: Group): owner.get('networkID')",
        "[each.get('zome') for each in cluster.subnets]",
        "cilium = cluster.get('networking.cilium', {}); cilium.get('ipan')",
        "section.get('kubelet.maxPod')",
    ],
)
def test_a_misspelt_path_is_found(source):
    assert len(read(source).unknown) == 1
