"""The S3 store against a stub with the habits of Ceph RGW, Spaces and older MinIO."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession
from ansible_collections.kopsible.kops.plugins.module_utils._store.s3 import S3Store
from ansible_collections.kopsible.kops.plugins.module_utils._store.store import ABSENT, Conflict

URL = "s3://state/file"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b"", error=None):
        body = f"<Error><Code>{error}</Code></Error>".encode() if error else body
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{self.etag()}"')
        self.end_headers()
        self.wfile.write(body)

    def etag(self):
        return hashlib.md5(self.server.content or b"").hexdigest()

    def do_GET(self):
        return self.reply(501, error="NotImplemented") if "?" in self.path else self.reply(200, self.server.content)

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["If-Match"] not in (None, self.server.etag_form.format(self.etag())):
            return self.reply(412, error="PreconditionFailed")
        self.server.content = body
        return self.reply(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-MD5"] != base64.b64encode(hashlib.md5(body).digest()).decode():
            return self.reply(400, error="MissingContentMD5")
        self.server.content = None
        return self.reply(200, b"<DeleteResult/>")

    def log_message(self, *_arguments):
        pass


@pytest.mark.parametrize("etag_form", ["{}", '"{}"'])
def test_conditional_writes_and_deletes_work(etag_form):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.etag_form = None, etag_form
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            store = S3Store(AwsSession(AwsOptions(s3_endpoint=f"http://127.0.0.1:{server.server_port}")))
            first = store.write(URL, b"one", ABSENT)
            second = store.write(URL, b"two", first)
            with pytest.raises(Conflict):
                store.write(URL, b"stale", first)
            store.write(URL, b"three", second)
            assert store.read(URL).data == b"three"
            assert store.old_versions(URL) == []
            store.delete([URL])
            assert server.content is None
        finally:
            server.shutdown()
