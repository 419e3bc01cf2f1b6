"""The plan engine, on a cloud that is a dictionary."""

import itertools
import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._plan.apply import apply_plan
from ansible_collections.kopsible.kops.plugins.module_utils._plan.observe import Observation
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import make_plan
from ansible_collections.kopsible.kops.plugins.module_utils._plan.report import digest, report
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found, Kind, Lifecycle, Resource
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import Derived, Ref

IDS = itertools.count()


class Things(Kind):
    immutable = ("zone",)
    secret = ("pin",)

    def __init__(self, name, cloud, uses=(), foundation=False):
        self.name, self.cloud, self.uses, self.foundation = name, cloud, uses, foundation

    def observe(self, scope):
        return [found for (kind, _name), found in self.cloud.items.items() if kind == self.name]

    def create(self, resource, outputs=None):
        if resource.name in self.cloud.broken:
            raise KopsError("the cloud said no")
        found = Found(resource.name, resource.fields, outputs or {"id": f"id-{next(IDS)}"})
        self.cloud.items[resource.key] = found
        self.cloud.log.append(("write", *resource.key))
        return found.outputs

    def update(self, resource, found, changed):
        return self.create(resource, found.outputs)

    def delete(self, found):
        del self.cloud.items[self.name, found.name]
        self.cloud.log.append(("delete", self.name, found.name))


class Cloud:
    def __init__(self):
        self.items, self.log, self.broken = {}, [], set()

    def plan(self, *wanted, lifecycles=None):
        kinds = [Things("spec", self, foundation=True), Things("net", self), Things("vm", self, uses=("net",))]
        return make_plan(Observation(kinds), lambda: wanted, lifecycles)

    def apply(self, *wanted):
        self.log.clear()
        apply_plan(self.plan(*wanted))
        return self.log


SPEC = Resource("spec", "config", {"text": "x"})
NET = Resource("net", "main", {"zone": "a"})
VM = Resource("vm", "one", {"net": NET.ref(), "size": 1}, group="nodes", rolls=True)


def random_resources(rng):
    resources = []
    for index in sorted(rng.sample(range(30), rng.randint(0, 20))):
        refs = [other.ref() for other in rng.sample(resources, min(len(resources), rng.randint(0, 3)))]
        fields = {"size": rng.randint(0, 2), "peers": frozenset(refs), "joined": Derived("+".join, refs)}
        resources.append(Resource("vm", str(index), fields))
    return resources


@pytest.mark.parametrize("seed", range(25))
def test_an_applied_plan_leaves_an_empty_plan(seed):
    rng, cloud = random.Random(seed), Cloud()
    for _number in range(3):
        wanted = random_resources(rng)
        cloud.apply(*wanted)
        assert cloud.plan(*wanted).changes == ()
        assert set(cloud.items) == {resource.key for resource in wanted}


def test_the_spec_is_written_first_and_deleted_last():
    cloud = Cloud()
    assert [kind for _action, kind, _name in cloud.apply(VM, NET, SPEC)] == ["spec", "net", "vm"]
    assert [kind for _action, kind, _name in cloud.apply()] == ["vm", "net", "spec"]


def test_the_digest_ignores_ids_yet_unknown_but_not_values():
    first, second = digest(Cloud().plan(NET, VM)), digest(Cloud().plan(VM, NET))
    assert first == second != digest(Cloud().plan(NET, Resource("vm", "one", VM.fields | {"size": 2})))


def test_an_update_names_the_field_and_the_group_to_roll():
    cloud = Cloud()
    cloud.apply(NET, VM)
    result = report(
        cloud.plan(NET, Resource("vm", "one", {"size": 2, "pin": "1234"}, group="nodes", rolls=True)), (), True
    )
    assert result["plan"]["changes"][0]["fields"] == [
        {"field": "pin", "before": None, "after": "(redacted)"},
        {"field": "size", "before": 1, "after": 2},
    ]
    assert result["needs_roll"] == {"nodes": ["vm one: pin", "vm one: size"]}
    assert "1234" not in str(result["diff"])


def test_an_immutable_change_and_a_missing_shared_resource_are_refused_together():
    cloud = Cloud()
    cloud.apply(NET)
    with pytest.raises(Refused) as refusal:
        cloud.plan(Resource("net", "main", {"zone": "b"}), Resource("net", "theirs", shared=True))
    assert {problem.path for problem in refusal.value.problems} == {"net main", "net theirs"}


def test_a_failure_stops_what_depends_on_it_and_says_what_was_done():
    cloud = Cloud()
    cloud.broken.add("main")
    with pytest.raises(KopsError, match="Failed to create net main: the cloud said no") as failure:
        cloud.apply(SPEC, NET, VM)
    assert failure.value.result["done"] == ["create spec config"]
    assert list(cloud.items) == [SPEC.key]


def test_lifecycles_hold_writes_back():
    cloud, bigger = Cloud(), Resource("vm", "one", {"size": 2})
    cloud.apply(NET, VM)
    assert cloud.plan(NET, bigger, lifecycles={"vm": Lifecycle.IGNORE}).changes == ()
    assert cloud.plan(NET, lifecycles={"vm": Lifecycle.CHECK}).kept == ((VM.key, "its lifecycle is check"),)
    assert "size" in cloud.plan(NET, bigger, lifecycles={"vm": Lifecycle.WARN}).warnings[0]
    with pytest.raises(Refused, match="differs from the spec in size"):
        cloud.plan(NET, bigger, lifecycles={"vm": Lifecycle.CHECK})


def test_nothing_is_built_on_an_ignored_resource_that_is_missing():
    with pytest.raises(Refused, match="needs net main"):
        Cloud().plan(NET, Resource("vm", "one", {"net": Ref("net", "main")}), lifecycles={"net": Lifecycle.IGNORE})
