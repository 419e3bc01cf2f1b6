"""A program that plays kops, with what kOps 1.36.2 printed against the sandbox. It records how it was called."""

import json
import os
import sys
import time
from pathlib import Path

CAPTURED = Path(__file__).with_name("kops_output")
_KUBECONFIG = {"clusters": [{"name": "any", "cluster": {"server": "https://api.kops.test"}}]}


def captured(name):
    return (CAPTURED / name).read_text()


class StandIn:
    """Each has a folder of its own, so that the tasks of one playbook can meet different answers.

    An answer goes by the command's first word, with `_yes` if it has --yes. It is the name of a captured file,
    or a dict with any of `out`, `err`, `status` and `hang`.
    """

    def __init__(self, folder, **answers):
        self.folder = folder
        folder.mkdir()
        usual = {"version": {"out": "1.36.2\n"}, "help": "help.txt", "update": "no-changes.txt"}
        script = {
            name: {"out": captured(answer)} if isinstance(answer, str) else answer
            for name, answer in (usual | answers).items()
        }
        (folder / "answers.json").write_text(json.dumps(script))
        program = folder / "kops"
        program.write_text(f"#!{sys.executable} -IS\n{Path(__file__).read_text()}")
        program.chmod(0o755)
        self.options = {"engine": "kops", "kops_binary": str(program)}

    @property
    def calls(self):
        log = self.folder / "calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    @property
    def actions(self):
        return [call for call in self.calls if "--yes" in call["arguments"]]


def _play(folder, arguments):
    store = Path(next(each for each in arguments if each.startswith("--state=")).partition("file://")[2])
    files = {str(path.relative_to(store)).partition("/")[2]: path for path in store.rglob("*") if path.is_file()}
    call = {
        "arguments": arguments,
        "environment": dict(os.environ),
        "store": {name: path.read_text() for name, path in files.items()},
        "pid": os.getpid(),
    }
    with (folder / "calls").open("a") as log:
        print(json.dumps(call), file=log)
    name = "help" if "--help" in arguments else arguments[0] + "_yes" * ("--yes" in arguments)
    if name == "export":
        Path(os.environ["KUBECONFIG"]).write_text(json.dumps(_KUBECONFIG))
    answer = json.loads((folder / "answers.json").read_text()).get(name.replace("-", "_"), {})
    print(answer.get("out", ""), end="", flush=True)
    print(answer.get("err", ""), end="", file=sys.stderr, flush=True)
    time.sleep(answer.get("hang", 0))
    return answer.get("status", 0)


if __name__ == "__main__":
    sys.exit(_play(Path(__file__).parent, sys.argv[1:]))
