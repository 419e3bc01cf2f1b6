import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.pools import pooled_adapter

REQUEST = requests.Request("GET", "https://127.0.0.1/").prepare()


def botocore_context():
    return AwsSession(AwsOptions()).api("s3").client._endpoint.http_session._manager.connection_pool_kw["ssl_context"]


def botocore_proxy_context():
    connections = AwsSession(AwsOptions()).api("s3").client._endpoint.http_session
    return connections._get_proxy_manager("http://127.0.0.1:9").connection_pool_kw["ssl_context"]


def context_of(adapter, verify):
    return adapter.build_connection_pool_key_attributes(REQUEST, verify)[1].get("ssl_context")


@pytest.mark.parametrize("make", [botocore_context, botocore_proxy_context, lambda: context_of(pooled_adapter(), True)])
def test_connections_that_open_together_load_the_ca_bundle_once(monkeypatch, make):
    loads = []
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda context, *places: loads.append(places))
    context = make()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: context.load_verify_locations("bundle.pem", None, None), range(64)))
    assert loads == [("bundle.pem", None, None)]


def test_only_connections_that_trust_the_same_authorities_share_a_context():
    adapter = pooled_adapter()
    usual, again, other = (context_of(adapter, verify) for verify in (True, True, "other.pem"))
    assert usual is again and usual is not other
    assert (usual.verify_mode, usual.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_behind_a_proxy_a_body_is_sent_without_delay():
    pool = pooled_adapter().get_connection_with_tls_context(REQUEST, True, {"https": "http://127.0.0.1:9"})
    assert (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1) in pool.conn_kw["socket_options"]


def test_a_service_without_paginators_still_lists():
    assert not AwsSession(AwsOptions()).api("sts").client.can_paginate("get_caller_identity")
