"""A made-up service account, and access tokens for any key."""

from __future__ import annotations

import json
import secrets
from pathlib import Path
from urllib.parse import parse_qsl

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from ..messages import Request, Response, json_response

PROJECT = "sandbox-project"
ACCOUNT = f"sandbox@{PROJECT}.iam.gserviceaccount.com"
TOKEN_LIFETIME = 3600
_GRANTS = {"urn:ietf:params:oauth:grant-type:jwt-bearer": "assertion", "refresh_token": "refresh_token"}


def environment(folder: Path) -> dict[str, str]:
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {
        "type": "service_account",
        "project_id": PROJECT,
        "private_key_id": "sandbox",
        "private_key": key.decode(),
        "client_email": ACCOUNT,
        "token_uri": "https://oauth2.googleapis.com/token",
    }
    file = folder / "google-credentials.json"
    file.write_text(json.dumps(account))
    return {
        "GOOGLE_APPLICATION_CREDENTIALS": str(file),
        "GOOGLE_CLOUD_PROJECT": PROJECT,
        "CLOUDSDK_CONFIG": str(folder / "sandbox-cache"),
    }


def new_token() -> str:
    return f"sandbox.{secrets.token_hex(16)}"


def answer(request: Request) -> Response:
    if request.path.endswith("/tokeninfo"):
        return json_response({"email": ACCOUNT, "scope": "https://www.googleapis.com/auth/cloud-platform"})
    form = dict(parse_qsl(request.body.decode()))
    if not form.get(_GRANTS.get(form.get("grant_type", ""), "")):
        return json_response({"error": "invalid_request", "error_description": "No valid grant was given."}, 400)
    return json_response({"access_token": new_token(), "expires_in": TOKEN_LIFETIME, "token_type": "Bearer"})
