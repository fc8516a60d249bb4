"""After `interlock learn`, a random suite that passes serially gives the same verdicts in any parallel run.

INTERLOCK_LEARN_SEEDS sets the number of suites.
"""

import itertools
import os
import random
import shutil

import pytest

from support.leases import free_ports
from support.learning import PlannedOrder, claims_of, claims_path, learn
from support.sharing_suite import SharingSuite
from support.twins import verdicts

AT_RANDOM = ("-j8", "--schedule-random")


def only(tests):
    return "-R", f"^({'|'.join(tests)})$"


def serial_verdicts(suite, checkout, *options):
    suite.reset(checkout)
    return verdicts(checkout.ctest(*options, env={"INTERLOCK_CLAIMS": "none"}))


def check_plan(suite, checkout):
    """A run may pass by luck, so the plan must also have each order and exclusion, and no others."""
    plan = PlannedOrder(checkout)
    assert [pair for pair in suite.in_order() if pair[0] not in plan.before(pair[1])] == []
    assert [pair for pair in suite.in_any_order(apart=True) if not plan.take_turns(*pair)] == []
    assert plan.jobs["rename_0"]["holdsForDependents"]
    assert len(plan.learned_claims("listing_3")) == 1
    strangers = [pair for pair in itertools.combinations(suite.order, 2)
                 if suite.story_of(pair[0]) != suite.story_of(pair[1])]
    free = [*suite.in_any_order(apart=False), *strangers]
    assert [pair for pair in free if plan.take_turns(*pair)] == []
    if "failure" not in suite.stories:
        assert [pair for pair in free + list(suite.in_any_order(apart=True)) if plan.are_ordered(*pair)] == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("INTERLOCK_LEARN_SEEDS", 3))))
def test_a_learned_suite_gives_its_serial_verdicts(machine, seed):
    dice = random.Random(seed)
    suite = SharingSuite(dice, machine, iter(free_ports(2)).__next__, with_failure=seed % 3 == 2)
    first, second = suite.checkout("a"), suite.checkout("b")
    serial = serial_verdicts(suite, first)
    assert serial == {test: "Failed" if test == "failure_0" else "Passed" for test in suite.order}

    # Every other suite is learned among the files that this run has left.
    if seed % 2 == 0:
        suite.reset(first)
    learn(first, "--ignore", machine.board)
    check_plan(suite, first)
    assert not [name for test in claims_of(first)["tests"].values() for name in test if "/tmp." in name]
    shutil.copy(claims_path(first), claims_path(second))

    suite.reset(second)
    assert verdicts(second.ctest(*AT_RANDOM, env={"MEET": str(machine.board / "meet")})) == serial
    assert learn(second, "--check")["notCovered"] == []

    some = only(dice.sample(suite.order, len(suite.order) * 2 // 3))
    expected = serial_verdicts(suite, first, *some)
    suite.reset(first)
    assert verdicts(first.ctest(*AT_RANDOM, *some)) == expected

    # A story that a filter cuts short, or whose writer is unlearned, would leave its state to the other run.
    suite.reset(first, second)
    told = [dice.sample(sorted(set(suite.stories) - {"failure"}), len(suite.stories) * 3 // 4) for _ in "ab"]
    chosen = [[test for test in suite.order if suite.story_of(test) in names] for names in told]
    runs = [first.start_ctest(*AT_RANDOM, *only(chosen[0])),
            second.start_interlock("run", "--ctest-output", "-j8", "--", "--schedule-random",
                                   *only(chosen[1]))]
    for run, tests in zip(runs, chosen):
        assert verdicts(run.expect(0)) == dict.fromkeys(tests, "Passed")
