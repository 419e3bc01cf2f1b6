"""The tutorial works as it is written, and prints what it shows."""

import re
import shlex

import pytest
from support.playbooks import CHECKOUT

PAGE = (CHECKOUT / "docs/tutorial.md").read_text()
BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def comparable(output):
    """The lines without what differs between runs: IDs, the number of tasks and Ansible's padding."""
    lines = (re.sub(r"\bi-[0-9a-f]+|(ok|skipped)=\d+ *|[ *]+$", "", line) for line in output.splitlines())
    return [line for line in lines if line]


def edit(playbook, diff):
    old, new = (line[1:] for line in diff.splitlines())
    assert old in playbook.read_text()
    playbook.write_text(playbook.read_text().replace(old, new))


def follow(play, start, end):
    for name, kind, text in BLOCK.findall(PAGE[PAGE.index(f"## {start}") : PAGE.index(f"## {end}")]):
        if kind == "yaml":
            (play.folder / name).write_text(text)
        elif kind == "diff":
            edit(play.folder / "demo.yml", text)
        elif kind == "sh":
            _program, playbook, *flags = shlex.split(text)
            play.start_playbook(playbook, flags).wait()
        else:
            printed = iter(comparable(play.last.output))
            assert all(line in printed for line in comparable(text)), f"{text}\nis not in:\n{play.last.output}"


@pytest.fixture(autouse=True)
def in_the_readers_folder(play, monkeypatch):
    monkeypatch.chdir(play.folder)


def test_up_to_the_first_plan(kube_sandbox, play):
    follow(play, "Make a cluster", "Apply the change")


@pytest.mark.thorough
def test_from_start_to_end(play, monkeypatch):
    monkeypatch.setenv("KOPS_SANDBOX_DIR", str(play.folder / "sandbox"))
    try:
        follow(play, "Start the sandbox", "Do it for real")
    finally:
        play({"kopsible.kops.kops_sandbox": {"state": "stopped"}})
