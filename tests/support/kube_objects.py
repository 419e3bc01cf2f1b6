"""Small Kubernetes objects."""

RBAC = "rbac.authorization.k8s.io"


def thing(api_version, kind, name, namespace=None, **content):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def namespace(name):
    return thing("v1", "Namespace", name)


def config_map(name, namespace=None, **data):
    return thing("v1", "ConfigMap", name, namespace, data=data)


def secret(name, **texts):
    return thing("v1", "Secret", name, stringData=texts)


def pod_template(name, image="app:1", restart="Always", **container):
    spec = {"restartPolicy": restart, "containers": [{"name": "app", "image": image, **container}]}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def workload(kind, name, image="app:1", **container):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name, image, **container)}
    return thing("apps/v1", kind, name, spec=spec)


def job(name, image="app:1", **container):
    return thing("batch/v1", "Job", name, spec={"template": pod_template(name, image, "Never", **container)})


def definition(group, *fields):
    """Of the kind Widget."""
    spec = {"type": "object", "properties": {field: {"type": "integer"} for field in ("size", *fields)}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    names = {"kind": "Widget", "plural": "widgets"}
    content = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=content)


def widget(group, name="one", **spec):
    return thing(f"{group}/v1", "Widget", name, spec=spec or {"size": 1})


def of_each_kind(name, version):
    """Another `version` changes each in a field that may change."""
    image, rules = f"app:{version}", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"][:version]}]
    subjects = [{"kind": "User", "apiGroup": RBAC, "name": f"user-{version}"}]
    once, backend = job(f"{name}-job"), {"service": {"name": name, "port": {"number": 80 + version}}}
    schedule = {"schedule": f"{version} 0 29 2 *", "jobTemplate": {"spec": once["spec"]}}
    return [
        widget(f"{name}.example.com", size=version),
        workload("Deployment", f"{name}-deployment", image, resources={"limits": {"cpu": "1000m", "memory": "1024Mi"}}),
        workload("DaemonSet", f"{name}-daemons", image),
        workload("StatefulSet", f"{name}-stateful", image),
        once | {"metadata": once["metadata"] | {"labels": {"version": str(version)}}},
        thing("batch/v1", "CronJob", name, spec=schedule),
        thing("networking.k8s.io/v1", "Ingress", name, spec={"defaultBackend": backend}),
        thing("v1", "Service", name, spec={"ports": [{"port": 80 + version}]}),
        secret(name, word=f"planted-{version}"),
        *(thing(f"{RBAC}/v1", role, name, rules=rules) for role in ("Role", "ClusterRole")),
        *(
            thing(f"{RBAC}/v1", f"{role}Binding", name, subjects=subjects)
            | {"roleRef": {"apiGroup": RBAC, "kind": role, "name": name}}
            for role in ("Role", "ClusterRole")
        ),
        definition(f"{name}.example.com", *["weight"][: version - 1]),
    ]
