"""Create, change, roll and delete end as if undisturbed, after at most one more run."""

import re

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from support.disturbed_life import MOST_WRITES, THOROUGH, succeed
from support.life_cycle import STEPS
from support.slow import EACH_CLOUD

# A run gets over these by itself. They come in pairs to save time.
PASSING = [{"throttle": 0.3}, {"server_error": 0.1, "lost_reply": 0.15}, {"lag": 1, "one_item_pages": True}]
if THOROUGH:
    PASSING += [{name: value} for pair in PASSING[1:] for name, value in pair.items()]
SEEDS = range(1, 6 if THOROUGH else 2)

on_each_cloud = pytest.mark.parametrize("cloud", EACH_CLOUD, indirect=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("faults", PASSING, ids="+".join)
@on_each_cloud
def test_a_passing_fault_needs_no_second_run(life, faults, seed):
    def disturb(step):
        control("faults", seed=seed + 10 * STEPS.index(step), **faults)
        succeed(life.cloud.start(step))

    life.live(disturb)


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7, 0.9] if THOROUGH else [0.7])
@pytest.mark.thorough
def test_credentials_expire_midway(life, share):
    def disturb(step):
        control("faults", expire_at_call=int(life.expected[step].calls * share))
        result = life.cloud.start(step).result()
        # Tokens are renewed, but the sandbox's AWS keys are fixed.
        assert not result.get("failed") or "Expired" in result["msg"], result["msg"]
        return result.get("failed")

    life.live(disturb)


@pytest.mark.parametrize("cloud", ["gce", "openstack"], indirect=True)
@pytest.mark.thorough
def test_the_cloud_accepts_a_write_and_then_fails_it(life):
    def disturb(step):
        control("faults", seed=1, late_failure=0.2)
        return life.cloud.start(step).result().get("failed")

    life.live(disturb)


def test_a_kill_midway(life):
    life.live(lambda step: life.kill(step, life.expected[step].writes * 3 // 5))


@on_each_cloud
def test_a_kill_just_before_the_end(life):
    """Only tidying up is left, which is the easiest to forget."""
    life.live(lambda step: life.kill(step, life.expected[step].writes - life.expected[step].last_of_lease - 1))


if THOROUGH:

    @pytest.mark.parametrize("write", range(1, MOST_WRITES + 1))
    def test_a_kill_at_every_write(life, write):
        """Later writes are held back, so a kill after one write is also a kill before the next."""
        steps = [step for step in STEPS if life.expected[step].writes >= write]
        if not steps:
            pytest.skip("no step has that many writes")
        earlier = STEPS[: STEPS.index(steps[-1]) + 1]
        # A delete needs no more than a cluster.
        needed = [step for step in earlier if step in ("create", *steps) or (step == "change" and "roll" in steps)]
        life.live(lambda step: life.kill(step, write), needed)


@on_each_cloud
def test_of_two_writers_at_once_one_does_the_work(life):
    def disturb(step):
        results = [succeed(run) for run in [life.cloud.start(step), life.cloud.start(step)]]
        assert sorted(result["changed"] for result in results) == [False, True]

    life.live(disturb)


def test_a_permanent_error_fails_at_once_and_says_what_was_done(life, sandbox):
    only, resource = life.cloud.firewall
    control("faults", deny=True, only=only)
    sandbox.writes()
    result = life.cloud.start("create").result()
    assert result["failed"] and result["changed"]
    assert re.search(f"Failed to create {resource} \\S+.*(Unauthorized|403)", result["msg"]), result["msg"]
    assert "create spec config" in result["done"]
    assert len([call for call in sandbox.writes() if call["fault"]]) == len(result["msg"].splitlines())

    # What was half made can be deleted.
    control("faults")
    succeed(life.cloud.start("delete"))
    life.check("delete")
