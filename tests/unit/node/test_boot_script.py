"""The script really runs here, with the system's folders and programs replaced by a temporary folder's."""

import email
import gzip
import hashlib
import random
import re
import shutil
import subprocess

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._assets.catalog import FileAsset
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._node.boot_script import boot_script, meaning, user_data
from support.web import serving

AWKWARD = 'it\'s "$(touch hacked)" `touch hacked` \\ größe'
CONFIG = {"ClusterName": AWKWARD, "Text": "a\nEND_OF_CONFIG\nexport X=1\n"}
NODEUP = {"amd64": FileAsset(("https://a.test/n", "https://b.test/n"), "a" * 64)}
PROXY = {"http_proxy": "http://proxy.test:3128", "no_proxy": "127.0.0.1,.test"}
REAL_PROGRAMS = ("base64", "cat", "chmod", "gzip", "mkdir", "rm", "sha256sum")


def stand_in_nodeup(architecture):
    return f'#!/bin/bash\nprintf "%s\\n" {architecture} "$*" "${{NOTE-}}" "${{https_proxy-}}" >"$ROOT/ran"\n'.encode()


class Machine:
    def __init__(self, root):
        self.root = root
        self.fetched = []
        self.failures = 0
        for folder in ("bin", "etc/apt/apt.conf.d", "etc/systemd", "proc"):
            (root / folder).mkdir(parents=True)
        (root / "proc/version").write_text("Linux (Ubuntu 13.2)")
        for name in REAL_PROGRAMS:
            self.install(name)
        for name in ("systemctl", "sleep"):
            self.fake(name)
        for name in ("sysctl", "systemd-machine-id-setup"):
            self.fake(name, "exit 1")
        self.fake("uname", "echo x86_64")

    def install(self, name):
        (self.root / "bin" / name).symlink_to(shutil.which(name) or pytest.skip(f"{name} is not installed"))

    def fake(self, name, then=""):
        program = self.root / "bin" / name
        program.write_text(f'#!/bin/bash\necho "{name} $*" >>"$ROOT/calls"\n{then}\n')
        program.chmod(0o700)

    def answer(self, request):
        self.fetched.append(request.path)
        _root, mirror, architecture = request.path.split("/")
        if mirror == "missing" or len(self.fetched) <= self.failures:
            return 404, {}, b""
        return 200, {}, stand_in_nodeup("tampered" if mirror == "corrupt" else architecture)

    def boot(self, mirrors=("good",), variables=None, proxy=None, compress=False):
        nodeup = {
            name: FileAsset(
                tuple(f"http://{self.host}/{mirror}/{name}" for mirror in mirrors),
                hashlib.sha256(stand_in_nodeup(name)).hexdigest(),
            )
            for name in ("amd64", "arm64")
        }
        script = boot_script(nodeup, CONFIG, variables or {}, proxy or {}, compress)
        # Every absolute path moves under the temporary folder, also one that the script gains later.
        script = re.sub(r"(?<=[ =<>])/(?=[a-z])", f"{self.root}/", script)
        environment = {"PATH": str(self.root / "bin"), "ROOT": str(self.root)}
        return subprocess.run(
            ["/bin/bash", "-c", script], env=environment, cwd=self.root, timeout=60, check=False
        ).returncode

    def lines(self, path):
        return (self.root / path).read_text().splitlines()


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.install("curl")
    with serving(machine.answer) as machine.host:
        yield machine


@pytest.mark.parametrize("compress", [False, True])
def test_nodeup_gets_its_configuration_and_variables_as_they_are(machine, compress):
    assert machine.boot(variables={"NOTE": AWKWARD}, compress=compress) == 0
    config = machine.root / "opt/kops/conf/kube_env.yaml"
    assert machine.lines("ran") == ["amd64", f"--install-systemd-unit --conf={config} --v=8", AWKWARD, ""]
    assert yaml_text.load(config.read_bytes()) == CONFIG
    assert list(machine.root.rglob("hacked")) == []
    assert machine.lines("calls")[:5] == [
        "sysctl -w net.core.rmem_max=16777216",
        "sysctl -w net.core.wmem_max=16777216",
        "sysctl -w net.ipv4.tcp_rmem=4096 87380 16777216",
        "sysctl -w net.ipv4.tcp_wmem=4096 87380 16777216",
        "systemd-machine-id-setup ",
    ]


def test_container_optimized_os_on_arm(machine):
    (machine.root / "var/lib/toolbox").mkdir(parents=True)
    machine.fake("uname", "echo aarch64")
    assert machine.boot() == 0
    assert machine.lines("ran")[0] == "arm64"
    assert (machine.root / "var/lib/toolbox/kops/bin/nodeup").exists()
    assert not (machine.root / "opt").exists()


def test_an_unknown_architecture_stops_it(machine):
    machine.fake("uname", "echo riscv64")
    assert (machine.boot(), machine.fetched) == (1, [])


def test_bad_mirrors_are_passed_over(machine):
    assert machine.boot(mirrors=("missing", "corrupt", "good")) == 0
    assert machine.lines("ran")[0] == "amd64"


def test_it_tries_until_a_mirror_answers_and_keeps_a_good_download(machine):
    machine.failures = 5
    assert machine.boot() == machine.boot() == 0
    assert len(machine.fetched) == 6
    assert machine.lines("calls").count("sleep 15") == 2


def test_wget_serves_if_there_is_no_curl(machine):
    (machine.root / "bin/curl").unlink()
    machine.install("wget")
    assert machine.boot(mirrors=("corrupt", "good")) == 0
    assert machine.lines("ran")[0] == "amd64"


@pytest.mark.parametrize(
    ("kernel", "path", "line"),
    [
        ("Linux (Debian 12)", "etc/apt/apt.conf.d/30proxy", 'Acquire::http::Proxy "{}";'),
        ("Linux (Red Hat 11)", "etc/yum.conf", "proxy={}"),
    ],
)
def test_the_proxy_reaches_nodeup_systemd_and_the_package_manager(machine, kernel, path, line):
    (machine.root / "proc/version").write_text(kernel)
    (machine.root / "etc/environment").write_text('# note\n\nNOTE="from the image"\n')
    url, excludes = f"http://{machine.host}", "127.0.0.1,$(touch hacked)"
    assert machine.boot(proxy={"http_proxy": url, "no_proxy": excludes}) == 0
    settings = [f"http_proxy={url}", f"https_proxy={url}", f"no_proxy={excludes}", f"NO_PROXY={excludes}"]
    assert machine.lines("etc/environment")[3:] == settings
    assert machine.lines("etc/systemd/system.conf") == ['DefaultEnvironment="' + '" "'.join(settings) + '"']
    assert machine.lines(path) == [line.format(url)]
    assert machine.lines("ran")[2:] == ["from the image", url]
    assert machine.lines("calls")[:2] == ["systemctl daemon-reload", "systemctl daemon-reexec"]
    assert list(machine.root.rglob("hacked")) == []


def test_the_script_leaves_most_of_the_limit_to_the_user():
    assert len(boot_script(NODEUP, CONFIG, {}, PROXY)) < 3500


def test_another_wording_means_the_same():
    other = f"""#!/bin/sh
NODEUP_URL_AMD64=https://a.test/n,https://b.test/n
NODEUP_HASH_AMD64={"a" * 64}
export OS_PASSWORD='a b'
export S3_REGION=
  echo "http_proxy=http://proxy.test:3128"
  echo "no_proxy=127.0.0.1,.test"
cat > conf/kube_env.yaml << 'X'
{{ClusterName: a}}

X
"""
    variables = {"OS_PASSWORD": "a b", "S3_REGION": ""}
    ours = boot_script(NODEUP, {"ClusterName": "a"}, variables, PROXY, compress=True)
    assert meaning(other.encode()) == meaning(gzip.compress(ours.encode()))
    assert meaning(other.encode())["proxy"] == PROXY["http_proxy"]


def test_credentials_are_compared_but_not_shown():
    def shown(secret):
        proxy = PROXY | {"http_proxy": f"http://ann:{secret}@proxy.test"}
        return meaning(boot_script(NODEUP, {}, {"S3_SECRET_ACCESS_KEY": secret}, proxy).encode())

    assert "hunter2" not in repr(shown("hunter2"))
    assert all(shown("hunter2")[fact] != shown("hunter3")[fact] for fact in ("environment", "proxy"))


@pytest.mark.parametrize("seed", range(40))
def test_any_text_survives_in_variables_and_parts(seed):
    chance = random.Random(seed)
    pieces = ["'", '"', "\\", "$(x)", " ", "ö", "€", "\n", "\r\n", "--", "From ", "#", "a", "export A=", "="]
    value, content = ("".join(chance.choices(pieces, k=8)) for _each in range(2))
    part = {"name": 'my "part"; ö', "type": "text/cloud-config", "content": content}
    data = user_data(boot_script(NODEUP, CONFIG, {"NOTE": value}, PROXY | {"no_proxy": value}), [part]).encode()
    own, theirs = email.message_from_bytes(data).get_payload()
    assert (own.get_filename(), theirs.get_payload(decode=True).decode()) == ("nodeup.sh", content)
    facts = meaning(data)
    assert (facts["environment"], facts["no_proxy"], facts["kube_env"]) == ({"NOTE": value}, value, CONFIG)
    assert facts["parts"] == [part | {"content": content.strip()}]


@pytest.mark.parametrize("data", [b"#!/bin/sh\necho password", b"\x1f\x8bbroken", b"\xff\xfe"])
def test_foreign_user_data_differs_without_being_shown(data):
    assert list(meaning(data)) == ["unrecognized"]
    assert meaning(b"") == {}
