"""Users' text stays text in HCL."""

import random
import re

from ansible_collections.kopsible.kops.plugins.module_utils._terraform.hcl import quoted

# The tokens of a quoted template, from https://github.com/hashicorp/hcl/blob/main/hclsyntax/spec.md
TOKEN = re.compile(r"\\u[0-9a-f]{4}|\\.|\$\$\{|%%\{|[$%]\{|.", re.DOTALL)
PLAIN = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}


def test_any_text_reads_back_as_it_was():
    chance = random.Random(17)
    for _round in range(2000):
        text = "".join(chance.choices('$%{}"\\\n\x00 ué', k=chance.randrange(8)))
        tokens = TOKEN.findall(quoted(text)[1:-1])
        assert not {"${", "%{", '"', "\n"}.intersection(tokens)
        assert "".join(chr(int(each[2:], 16)) if len(each) == 6 else PLAIN.get(each, each) for each in tokens) == text
