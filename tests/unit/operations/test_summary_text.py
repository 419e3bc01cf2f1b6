"""Whatever a plan holds, its summary is short, and users' text in it stays text."""

import random
import re

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._operations.summary.markdown import code, prose
from ansible_collections.kopsible.kops.plugins.module_utils._operations.summary.summary import summary_of
from ansible_collections.kopsible.kops.plugins.module_utils._plan.risks import Hazard
from ansible_collections.kopsible.kops.plugins.modules import kops_summary_info

PIECES = ["`", "``", "\n", "\r\n# ", "<img src=x>", "[a](b)", "**", " _x_ ", " @team ", "\x1b[2J", "\\", "a", "\u2028"]
CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")


def change(action, kind, name, **fields):
    listed = [{"field": field, "before": before, "after": after} for field, (before, after) in fields.items()]
    return {"action": action, "kind": kind, "name": name, "fields": listed}


def random_result(rng):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(6)))

    def some():
        return range(rng.choice([0, 1, 5, 60]))

    changes = [change("update", "spec", "instancegroup/" + text(), **{text(): (text(), [text()])}) for _turn in some()]
    changes += [change(rng.choice(["create", "update", "delete"]), text(), text(), x=(1, 2)) for _turn in some()]
    risks = [
        {"name": rng.choice(list(Hazard)).value, "resource": text(), "message": text(), "needs_approval": True}
        for _turn in some()
    ]
    instances = [{"id": text(), "group": text(), "reasons": [text()]} for _turn in some()]
    return {
        "plan": {"changes": changes, "risks": risks},
        "needs_roll": {text(): [text()] for _turn in some()},
        **{key: rng.sample(instances, len(instances) // 2) for key in ("replaced", "remaining", "drained")},
    }


@pytest.mark.parametrize("seed", range(40))
def test_it_has_at_most_40_lines_and_every_kind_of_risk(seed):
    result = random_result(random.Random(seed))
    summary = summary_of("a", [result], planned=bool(seed % 2))
    lines = summary.splitlines()
    assert len(lines) <= 40 and all(line.isprintable() and re.match("$|#{3,4} |- ", line) for line in lines)
    assert all(f"**{risk['name']}**" in summary for risk in result["plan"]["risks"] if "nodes-" not in risk["name"])


@pytest.mark.parametrize("seed", range(40))
def test_no_text_becomes_markup(seed):
    text = "".join(random.Random(seed).choices(PIECES, k=6))
    assert CODE_SPAN.fullmatch(code(text))
    assert not re.search(r"[`*<\[@]| _|_ ", CODE_SPAN.sub("", re.sub(r"\\.", "x", prose(text))))


def test_many_groups_with_one_edit_and_all_changes_of_tags_take_a_line_each():
    names = [f"g{number:03}" for number in range(500)]
    changes = [change("update", "spec", f"instancegroup/{name}", **{"content.spec.x": ("a", "b")}) for name in names]
    changes += [change("update", "group", name, **{"tags.team": (None, "x")}) for name in names]
    result = {
        "plan": {"changes": changes},
        "needs_roll": {name: [f"template {name}.k8s.local: type"] for name in names},
        "outdated_instances": dict.fromkeys(names, 2),
    }
    assert [line for line in summary_of("a", [result], planned=True).splitlines() if line.startswith("- ")] == [
        "- Groups `g000`, `g001`, `g002`, `g003` and 496 more: `spec.x`: `a` → `b`",
        "- `g000` (2), `g001` (2), `g002` (2), `g003` (2) and 496 more: 1000 nodes to be replaced. Cause: `type`",
        "- Only the tags of 500 resources: `tags.team`",
    ]


def sum_up(*results):
    return kops_summary_info.OPERATION.execute({"name": "a", "results": list(results)}, print)


def test_a_refused_plan_does_not_count_as_done():
    refusal = {"failed": True, "changed": False, "plan": {"changes": [change("delete", "volume", "data")]}}
    whole = sum_up({"skipped": True}, {"results": [refusal]})
    assert not whole["finished"] and "data" not in whole["summary"] and "failure" in whole["summary"]


def test_what_is_no_result_is_refused():
    assert "results: holds something" in sum_up({"plan": "text"})["msg"]
