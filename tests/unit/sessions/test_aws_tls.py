import ssl
from concurrent.futures import ThreadPoolExecutor

from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession


def test_connections_that_open_together_load_the_ca_bundle_once(monkeypatch):
    loads = []
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda context, *places: loads.append(places))
    client = AwsSession(AwsOptions()).api("s3").client
    context = client._endpoint.http_session._manager.connection_pool_kw["ssl_context"]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: context.load_verify_locations("bundle.pem", None, None), range(64)))
    assert loads == [("bundle.pem", None, None)]
