"""The API client, against a TLS server on loopback that answers from a script."""

import datetime
import json
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._kube.client import Client, resource_path
from ansible_collections.kopsible.kops.plugins.module_utils._kube.connection import Credentials, Endpoint
from ansible_collections.kopsible.kops.plugins.module_utils._kube.errors import KubeError
from ansible_collections.kopsible.kops.plugins.module_utils._kube.objects import selects
from ansible_collections.kopsible.kops.plugins.module_utils._pki.certificates import create_ca, issue_client
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

SERVER_NAME = "api.internal.test"
CA, OTHER_CA = create_ca("kubernetes-ca"), create_ca("other")
HANG_UP = (0, None)
POD = {"metadata": {"namespace": "a", "name": "b", "uid": "1"}}


def server_pem():
    key = serialization.load_pem_private_key(CA.private_key.encode(), None)
    issuer = x509.load_pem_x509_certificate(CA.certificate.encode())
    subject = x509.Name.from_rfc4514_string("CN=server")
    draft = x509.CertificateBuilder(issuer.subject, subject, key.public_key(), 1)
    draft = draft.not_valid_before(issuer.not_valid_before_utc).not_valid_after(issuer.not_valid_after_utc)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode() + CA.private_key


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        subject = dict(part[0] for part in (self.request.getpeercert() or {}).get("subject", ()))
        self.server.seen.append((self.path, self.headers["Authorization"] or subject.get("commonName")))
        status, document = self.server.script.pop(0) if self.server.script else (200, {})
        self.close_connection = not status
        if status:
            body = json.dumps(document).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "server.pem").write_text(server_pem())
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=CA.certificate)
    context.verify_mode = ssl.CERT_OPTIONAL
    context.load_cert_chain(tmp_path / "server.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.socket = context.wrap_socket(httpd.socket, server_side=True)
        httpd.script, httpd.seen, httpd.url = [], [], f"https://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def client(server, credentials=Credentials, **endpoint):
    return Client(Endpoint(server.url, **{"ca": CA.certificate, "server_name": SERVER_NAME} | endpoint), credentials)


def test_only_the_given_authority_and_name_are_trusted(server, tmp_path, monkeypatch):
    (tmp_path / "ca.pem").write_text(CA.certificate)
    for variable in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    for wrong in ({"ca": OTHER_CA.certificate}, {"server_name": "other"}, {"server_name": None}):
        with pytest.raises(KubeError, match="CERTIFICATE_VERIFY_FAILED"):
            client(server, **wrong).get("/")
    assert server.seen == []
    for right in ({}, {"ca": None}, {"ca": OTHER_CA.certificate, "verify": False}):
        assert client(server, **right).get("/") == {}


def test_certificates_are_renewed_and_leave_no_file(server, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    lives = {"first": 0, "second": 3600, "third": 3600}

    def credentials():
        name = next(iter(lives))
        pair = issue_client(CA, name, [], datetime.timedelta(hours=1))
        return Credentials(pair.certificate, pair.private_key, renew_after=lives.pop(name))

    api = client(server, credentials)
    server.script = [(200, {}), (200, {}), (401, {}), (401, {"reason": "Unauthorized"})]
    assert api.get("/") == api.get("/") == {}
    with pytest.raises(KubeError, match="Unauthorized"):
        api.get("/")
    assert [user for _path, user in server.seen] == ["first", "second", "second", "third"]
    assert list((tmp_path / "temporary").iterdir()) == []


def test_tokens_and_passwords(server):
    client(server, lambda: Credentials(token="abc\n")).get("/")
    client(server, lambda: Credentials(username="a", password="b")).get("/")
    assert [user for _path, user in server.seen] == ["Bearer abc", "Basic YTpi"]
    with pytest.raises(KopsError) as caught:
        client(server, lambda: Credentials(token="hush\nhush")).get("/")
    assert "hush" not in str(caught.value)


def test_a_server_that_is_being_replaced_is_waited_for(server):
    server.script = [HANG_UP, (503, {}), (200, {"a": 1})]
    assert client(server).get("/") == {"a": 1}


def test_a_request_that_hung_for_longer_than_the_patience_is_repeated(server, monkeypatch):
    """Here each request takes a minute."""
    clock = SimpleNamespace(monotonic=lambda: 60 * len(server.seen))
    monkeypatch.setattr(concurrency, "time", clock)
    server.script = [HANG_UP, (200, {"a": 1}), HANG_UP, HANG_UP]
    assert client(server).get("/") == {"a": 1}
    with pytest.raises(KubeError, match="no answer"):
        client(server).get("/")


@pytest.mark.parametrize(
    ("status", "message", "passes"),
    [
        (500, "etcdserver: leader changed", True),
        (500, "Internal error occurred: etcdserver: request timed out", True),
        (500, "Internal error occurred: resource quota evaluation timed out", True),
        (500, "context deadline exceeded", True),
        (403, 'pods "a" is forbidden: not yet ready to handle request', True),
        (409, 'Operation cannot be fulfilled on resourcequotas "a": the object has been modified', True),
        (429, "storage is (re)initializing", True),
        (409, 'Operation cannot be fulfilled on nodes "a": the object has been modified', False),
        (429, 'admission webhook "a" denied the request: migrating', False),
        (500, 'Internal error occurred: failed calling webhook "a": context deadline exceeded', False),
        (500, "This pod has more than one PodDisruptionBudget", False),
        (500, "failed to create typed patch object: .a: field not declared in schema", False),
    ],
)
def test_which_errors_are_worth_repeating(status, message, passes):
    assert KubeError("GET /", message, status=status).is_passing == passes


def test_only_a_404_means_absent(server):
    server.script = [(404, {}), (403, {"reason": "Forbidden", "message": "not you"})]
    assert client(server).get("/") is None
    with pytest.raises(KubeError, match="GET /: Forbidden: not you"):
        client(server).get("/")


def page(*names, token=None, status=200):
    items = [{"metadata": {"name": name, "managedFields": []}} for name in names]
    return status, {"items": items or None, "metadata": {"continue": token}}


def test_a_list_goes_on_in_pages_after_an_empty_one_and_after_it_expires(server):
    server.script = [page("a", token="1&"), page(token="2"), page(token="3", status=410), page("b"), page(status=410)]
    assert client(server).items("/", labels="a=b") == [{"metadata": {"name": name}} for name in "ab"]
    asked = [f"/?labelSelector=a%3Db&limit=500&continue={token}" for token in ("1%26", "2", "3")]
    assert [path for path, _user in server.seen[1:]] == asked
    with pytest.raises(KubeError, match="410"):
        client(server).items("/")


def test_each_page_is_sifted_before_the_next_is_read(server):
    server.script = [page("a", token="1"), page("b")]
    assert client(server).items("/", keep=lambda _item: len(server.seen) == 1) == [{"metadata": {"name": "a"}}]


def test_an_eviction_tells_a_budget_from_throttling_and_from_a_later_pod(server):
    server.script = [(429, {}), (429, {"details": {"causes": [{"reason": "DisruptionBudget"}]}})]
    with pytest.raises(KubeError) as caught:
        client(server).evict(POD)
    assert caught.value.is_budget
    server.script = [(409, {"message": "Precondition failed: UID in precondition: 1"})]
    assert not client(server).evict(POD)


def test_a_silent_machine_is_exchanged_for_the_next(server):
    here, there = (Endpoint(f"{server.url}/{name}", CA.certificate, SERVER_NAME) for name in ("here", "there"))
    server.script = [HANG_UP]
    Client(here, Credentials, relocate=lambda: there).get("/x")
    assert [path for path, _user in server.seen] == ["/here/x", "/there/x"]


def test_names_stay_one_part_of_a_path():
    assert resource_path("apps/v1", "things", "a", "b/c?") == "/apis/apps/v1/namespaces/a/things/b%2Fc%3F"


@pytest.mark.parametrize(
    ("operator", "key", "expected"),
    [
        ("In", "a", True),
        ("In", "b", False),
        ("NotIn", "a", False),
        ("NotIn", "b", True),
        ("Exists", "b", False),
        ("DoesNotExist", "b", True),
    ],
)
def test_label_selectors(operator, key, expected):
    assert selects({"matchExpressions": [{"key": key, "operator": operator, "values": ["1"]}]}, {"a": "1"}) == expected
    assert selects({}, {}) and not selects(None, {}) and not selects({"matchLabels": {"a": "2"}}, {"a": "1"})
