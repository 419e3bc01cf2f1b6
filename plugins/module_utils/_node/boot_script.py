"""The user data of an instance: a script that fetches and starts nodeup, and the user's own parts."""

from __future__ import annotations

import base64
import gzip
import hashlib
import re
import shlex
import zlib
from collections.abc import Mapping, Sequence

from .._assets.catalog import FileAsset
from .._common import yaml_text
from .._common.data import Json, without_empty
from .environment import concealed_value

# cloud-init runs scripts in order of name, and users name theirs to run before or after this one.
_PART_NAME = "nodeup.sh"

_USE_PROXY = r"""
proxy_settings=("http_proxy=$egress_proxy" "https_proxy=$egress_proxy" "no_proxy=$egress_excludes" "NO_PROXY=$egress_excludes")
printf '%s\n' "${proxy_settings[@]}" >>/etc/environment
while IFS= read -r setting; do
  if [[ $setting =~ ^([A-Za-z_][A-Za-z0-9_]*)=\"?([^\"]*)\"?$ ]]; then
    export "${BASH_REMATCH[1]}=${BASH_REMATCH[2]}"
  fi
done </etc/environment
kernel=$(</proc/version)
if [[ ${kernel,,} =~ debian|ubuntu ]]; then
  printf 'Acquire::http::Proxy "%s";\n' "$egress_proxy" >/etc/apt/apt.conf.d/30proxy
elif [[ ${kernel,,} =~ red\ ?hat ]]; then
  printf 'proxy=%s\n' "$egress_proxy" >>/etc/yum.conf
fi
quoted=$(printf '"%s" ' "${proxy_settings[@]}")
printf 'DefaultEnvironment=%s\n' "${quoted% }" >>/etc/systemd/system.conf
systemctl daemon-reload
systemctl daemon-reexec
"""  # noqa: E501

_PREPARE = r"""
# With small socket buffers, the download can stall on some kernels.
for setting in net.core.{r,w}mem_max=16777216 net.ipv4.tcp_{r,w}mem='4096 87380 16777216'; do
  sysctl -w "$setting" || true
done
systemd-machine-id-setup || echo "Could not set up the machine ID" >&2

# Container-Optimized OS runs nothing from /opt.
if [[ -d /var/lib/toolbox ]]; then home=/var/lib/toolbox/kops; else home=/opt/kops; fi
mkdir -p "$home/bin" "$home/conf"
"""

_RUN_NODEUP = r"""
case $(uname -m) in
  x86_64* | amd64*) sources=$NODEUP_URL_AMD64 checksum=$NODEUP_HASH_AMD64 ;;
  aarch64* | arm64*) sources=$NODEUP_URL_ARM64 checksum=$NODEUP_HASH_ARM64 ;;
  *) echo "There is no nodeup for $(uname -m)" >&2; exit 1 ;;
esac
IFS=, read -ra mirrors <<<"$sources"
cd "$home/bin"

intact() { [[ -f nodeup && $(sha256sum <nodeup) == "$checksum "* ]]; }
with_curl() { curl --fail --location --connect-timeout 20 --speed-time 60 --retry 3 --output nodeup "$@" && intact; }
with_wget() { wget --timeout=60 --tries=3 --output-document=nodeup "$@" && intact; }
download() {
  for url in "${mirrors[@]}"; do
    echo "Fetching $url"
    if with_curl --compressed "$url" || with_curl "$url" || with_wget "$url"; then return 0; fi
  done
  return 1
}
until intact || download; do
  rm -f nodeup
  echo "No mirror gave a nodeup with the checksum $checksum; trying again shortly" >&2
  sleep 15
done

chmod +x nodeup
./nodeup --install-systemd-unit "--conf=$home/conf/kube_env.yaml" --v=8
echo "nodeup is installed"
"""

# These patterns fit this script and kOps's.
_ASSIGNMENT = re.compile(r"""^((?:export )?\w+)=((?:'[^']*'|"'")+$|.*)""", re.MULTILINE)
_NODEUP_FACT = re.compile(r"NODEUP_(URL|HASH)_(\w+64)")
_PLAIN_CONFIG = re.compile(r"kube_env\.yaml\"? *<< ?'?(\w+)'?\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
_PACKED_CONFIG = re.compile(r"(H4sI[\w+/=]+).*kube_env\.yaml")


def boot_script(
    nodeup: Mapping[str, FileAsset],
    boot_config: Json,
    variables: Mapping[str, str],
    proxy: Mapping[str, str],
    compress: bool = False,
) -> str:
    """`nodeup` is keyed by architecture. `proxy` holds `http_proxy` and `no_proxy`, or nothing."""
    lines = ["#!/bin/bash", "set -euo pipefail", ""]
    for architecture, asset in nodeup.items():
        lines.append(f"NODEUP_URL_{architecture.upper()}={shlex.quote(','.join(asset.urls))}")
        lines.append(f"NODEUP_HASH_{architecture.upper()}={shlex.quote(asset.checksum)}")
    lines += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    if proxy:
        lines.append(f"egress_proxy={shlex.quote(proxy['http_proxy'])}")
        lines.append(f"egress_excludes={shlex.quote(proxy['no_proxy'])}{_USE_PROXY}")
    return "\n".join([*lines, _PREPARE, _write_config(yaml_text.dump(boot_config), compress), _RUN_NODEUP])


def _write_config(text: str, compress: bool) -> str:
    target = '"$home/conf/kube_env.yaml"'
    if compress:
        # The header that gzip.compress writes differs between versions of Python. 31 asks zlib for the same format.
        packer = zlib.compressobj(level=9, wbits=31)
        packed = packer.compress(text.encode()) + packer.flush()
        return f"base64 -d <<<{base64.b64encode(packed).decode()} | gzip -d >{target}"
    # YAML indents every line of a value, so none can end the here-document.
    return f"cat >{target} <<'END_OF_CONFIG'\n{text}END_OF_CONFIG"


def user_data(script: str | None, additional: Sequence[Json]) -> str:
    """The script alone, or a MIME archive if the group has `additionalUserData`."""
    if not additional:
        return script or ""
    from email.message import Message

    parts = [{"name": _PART_NAME, "type": "text/x-shellscript", "content": script}] if script else []
    parts += additional
    archive = Message()
    # The same in every run, and in no part's text.
    boundary = hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
    archive.add_header("Content-Type", "multipart/mixed", boundary=boundary)
    archive["MIME-Version"] = "1.0"
    for given in parts:
        part, content = Message(), given.get("content", "")
        part["Content-Type"] = given["type"]
        part.add_header("Content-Disposition", "attachment", filename=given["name"])
        # Naming the character set brings Base64, without which cloud-init would alter such text.
        part.set_payload(content, None if content.isascii() and "\r" not in content else "utf-8")
        archive.attach(part)
    return archive.as_string()


def meaning(data: bytes) -> Json:
    """What user data makes an instance do, whether kOps wrote it or this collection. Credentials are concealed."""
    try:
        return _meaning(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    except (ValueError, OSError, EOFError):
        return _foreign(data)


def _meaning(data: bytes) -> Json:
    if not data.startswith(b"Content-Type: multipart/"):
        return _script_meaning(data.decode()) if data.strip() else {}
    import email

    facts: Json = {"parts": []}
    for part in email.message_from_bytes(data).walk():
        if isinstance(body := part.get_payload(decode=True), bytes):
            entry = {"name": part.get_filename(), "type": part.get_content_type()}
            if entry["name"] == _PART_NAME and "nodeup" not in facts and _NODEUP_FACT.search(body.decode()):
                facts |= _script_meaning(body.decode())
            else:
                facts["parts"].append(entry | {"content": body.decode().strip()})
    return facts


def _script_meaning(script: str) -> Json:
    assigned = dict(_ASSIGNMENT.findall(script))
    nodeup: Json = {}
    environment = {}
    for target, word in assigned.items():
        if fact := _NODEUP_FACT.fullmatch(target):
            nodeup.setdefault(fact[2].lower(), {})[fact[1].lower()] = _unquoted(word)
        elif (name := target.removeprefix("export ")) != target:
            environment[name] = concealed_value(name, _unquoted(word))
    if not nodeup:
        return _foreign(script.encode())

    def proxy_setting(ours: str, theirs: str) -> str:
        echoed = re.search(rf'echo "{theirs}=([^"]*)"', script)
        return concealed_value(theirs, _unquoted(assigned[ours]) if ours in assigned else echoed[1] if echoed else "")

    return without_empty(
        {
            "nodeup": nodeup,
            "environment": environment,
            "proxy": proxy_setting("egress_proxy", "http_proxy"),
            "no_proxy": proxy_setting("egress_excludes", "no_proxy"),
            "kube_env": _boot_config(script),
        }
    )


def _foreign(data: bytes) -> Json:
    return {"unrecognized": f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}"}


def _unquoted(word: str) -> str:
    return " ".join(shlex.split(word))


def _boot_config(script: str) -> object:
    if plain := _PLAIN_CONFIG.search(script):
        return yaml_text.load(plain[2])
    packed = _PACKED_CONFIG.search(script)
    return packed and yaml_text.load(gzip.decompress(base64.b64decode(packed[1])))
