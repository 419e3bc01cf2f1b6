"""The YAML examples of the manual and of the plugins."""

import re
import runpy
import textwrap

import yaml

from .playbooks import CHECKOUT

_FENCE = re.compile(r"^( *)```ya?ml\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def reference_pages():
    return runpy.run_path(str(CHECKOUT / "tools/generate_reference.py"))["pages"]()


def _texts():
    pages = {path.name: path.read_text() for path in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]}
    pages |= {name.removesuffix(".md"): page for name, page in reference_pages().items()}
    for name, page in pages.items():
        blocks = [textwrap.dedent(block) for _indent, block in _FENCE.findall(page)]
        for number, text in enumerate((part for block in blocks for part in block.split("\n---\n")), 1):
            yield f"{name}#{number}", text


# By page or plugin, and position there: `sandbox.md#2`, `kops_cluster#1`.
TEXTS = dict(_texts())


def load(name, replacements=None):
    text = TEXTS[name]
    for old, new in (replacements or {}).items():
        text = text.replace(old, new)
    return yaml.safe_load(text)


def as_plays(example):
    return example if "hosts" in example[0] else [{"hosts": "localhost", "gather_facts": False, "tasks": example}]
