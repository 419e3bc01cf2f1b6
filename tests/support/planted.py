"""Manifests with a marker in every place that can hold a secret. The schema says which places exist."""

import base64
import itertools
import json
import re

from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.types import LIST, MAP, type_at, walk

MARK = "planted"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# Written apart from the collection's own rules, by the paths of the schema.
_TEXT = re.compile(
    r".*(\.secret|[pP]assword|\.env\.value|\.content|hooks\.manifest|\.command|\.environment|\.configOverride"
    r"|\.configAdditions|\.webhook(URL|Template)|[pP]roviderExtraConfig)"
)
_URL = re.compile(r".*(URLs?|\.url\w*|Mirrors|Repository|\.channel|addons\.manifest|\.master)")
_SERVER = re.compile(r".*(httpProxy\.host|containerProxy|containerRegistry)")
_VARIABLES = ("AZURE_STORAGE_KEY", "DSN", "DB_PASS", "license", "S3_SECRET_ACCESS_KEY")


def leaks(output):
    text = output if isinstance(output, str) else json.dumps(output, default=repr)
    encoded = base64.b64encode(MARK[:6].encode()).decode()
    return re.findall(rf".{{0,120}}(?:{MARK}|{encoded}).{{0,20}}", text) if MARK in text or encoded in text else []


def places(kind):
    return [
        path
        for path, field in walk(kind)
        if field.type.lstrip(LIST + MAP) in ("string", "intOrString")
        and any(pattern.fullmatch(path) for pattern in (_TEXT, _URL, _SERVER))
    ]


class Planter:
    def __init__(self, random):
        self.random = random
        self._numbers = itertools.count()

    def marker(self):
        return f"{MARK}{next(self._numbers)}x{self.random.randrange(3)}"

    def text(self):
        form = self.random.choice(["{0}", "{0} {0}", "{0}\n{0}", '{{"{0}": "{0}"}}', "{0}@{0}"])
        return form.format(self.marker())

    def login(self):
        return self.random.choice(["bob:{0}", "{0}", "bob:{0}/{0}", "{0}:{0}@{0}"]).format(self.marker())

    def variables(self):
        names = self.random.sample(_VARIABLES, self.random.randint(1, 2))
        entries = [{"name": name, "value": self.text()} for name in names] + [{"name": "GOGC", "value": "50"}]
        return self.random.sample(entries, len(entries))

    def document(self, kind, paths):
        """It need not be valid."""
        document = {"kind": kind}
        for path in paths:
            holder, (*outer, last) = document, path.split(".")
            for depth, name in enumerate(outer, 1):
                is_list = type_at(".".join([kind, *outer[:depth]])).startswith(LIST)
                holder = holder.setdefault(name, [{}])[0] if is_list else holder.setdefault(name, {})
            holder[last] = self._value(path, type_at(f"{kind}.{path}"))
            if last == "value":
                holder["name"] = self.random.choice(_VARIABLES)
        return document

    def _value(self, path, kind):
        if kind.startswith((LIST, MAP)):
            inner = self._value(path, kind[2:])
            return [inner] if kind.startswith(LIST) else {self.random.choice("ab"): inner}
        if _TEXT.fullmatch(path):
            return self.text()
        return "https://" * bool(_URL.fullmatch(path)) + f"{self.login()}@example.com"

    def objects(self):
        """Their names, kinds and order differ from call to call, and their number often does not."""
        encoded = base64.b64encode(self.marker().encode()).decode()
        pod = {"containers": [{"name": "c", "image": "i", "env": self.variables()}]}
        bodies = [
            ({"kind": "Secret", "stringData": {self.random.choice("ab"): self.text()}}, {"note": self.marker()}),
            ({"kind": "Secret", "data": {"a": encoded}}, {_LAST_APPLIED: json.dumps({"data": {"a": encoded}})}),
            ({"kind": "ConfigMap", "data": {"a": "plain"}}, {}),
            ({"kind": "Pod", "spec": pod}, {_LAST_APPLIED: json.dumps({"spec": pod})}),
        ]
        chosen = self.random.sample(bodies, self.random.choice([3, 4, 4]))
        return [
            {"apiVersion": "v1", **body, "metadata": {"name": name, "namespace": "default", "annotations": notes}}
            for (body, notes), name in zip(chosen, self.random.sample("wxyz", 4), strict=False)
        ]

    def node_settings(self):
        """Valid in a cluster and in a group."""
        runner = {"image": "busybox", "command": ["run", self.text()], "environment": {"A": self.text()}}
        hooks = [{"name": "a.service", "manifest": self.text()}, {"name": "b.service", "execContainer": runner}]
        files = [{"name": name, "path": f"/etc/{name}", "content": self.text()} for name in "ab"]
        return {
            "hooks": self.random.sample(hooks, self.random.randint(1, 2)),
            "fileAssets": self.random.sample(files, self.random.randint(1, 2)),
            "containerd": {
                "configAdditions": {"plugins.auth": self.marker()},
                "registryMirrors": {"docker.io": [f"https://{self.login()}@mirror.example.com"]},
            },
        }

    def manifest(self, builders, **options):
        """A valid cluster."""
        part = {"name": "login.sh", "type": "text/x-shellscript", "content": self.text()}
        group = builders.group("nodes", additionalUserData=[part], **self.node_settings())
        gossip = {"protocol": "mesh", "listen": "0.0.0.0:3999", "secret": self.text()}
        documents = builders.cluster(
            groups=[group],
            egressProxy={"httpProxy": {"host": f"{self.login()}@proxy.example.com", "port": 3128}},
            kubeAPIServer={"env": self.variables()},
            assets={"fileRepository": f"https://bob:{self.marker()}@files.example.com"},
            gossipConfig=gossip,
            dnsControllerGossipConfig=gossip,
            **self.node_settings() | options,
        )
        spec = documents[0]["spec"]
        spec["etcdClusters"] = [etcd | {"manager": {"env": self.variables()}} for etcd in spec["etcdClusters"]]
        if spec["cloudProvider"] == "aws":
            spec["networking"] = {"amazonvpc": {"env": self.variables()}}
            spec["topology"] = {"dns": {"type": "Public"}}
            webhook = {"webhookURL": f"https://example.com/{self.marker()}", "webhookTemplate": self.text()}
            spec["nodeTerminationHandler"] = webhook
        return [*documents, *self.objects()]
