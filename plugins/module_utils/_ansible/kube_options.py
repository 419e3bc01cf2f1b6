"""The options of the modules that can reach any Kubernetes API. The doc fragment `kube_login` describes them."""

from __future__ import annotations

from .._common.data import Json
from .options import CONNECTION, KUBERNETES, option

LOGIN = {
    **CONNECTION,
    **KUBERNETES,
    "cluster": option("str"),
    "kubeconfig": option("raw"),
    "context": option("str"),
    "host": option("str"),
    "token": option("str", no_log=True),
    "username": option("str"),
    "password": option("str", no_log=True),
    "client_cert": option("str"),
    "client_key": option("str", no_log=True),
    "ca_cert": option("str"),
    "validate_certs": option("bool", default=True),
}

LOGIN_RULES: Json = {
    "mutually_exclusive": [("cluster", "kubeconfig", "host"), ("token", "username")],
    "required_together": [("username", "password"), ("client_cert", "client_key")],
}
