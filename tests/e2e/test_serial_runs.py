"""Serial runs of one project finish one after another, and short ones do not wait for that."""

import signal

import pytest

from support.witness import Witness


def suite(machine, name, first="", after_first=""):
    """Four tests, which the witness knows as <name>1 to <name>4."""
    lines = [f"add_test(NAME t1 COMMAND ${{JOB}} use:{name}1 {first})", after_first]
    lines += [f"add_test(NAME t{at} COMMAND ${{JOB}} use:{name}{at})" for at in (2, 3, 4)]
    return machine.checkout("\n".join(lines), name)


def start_leader(machine, after_first=""):
    leader = suite(machine, "a", "post:leads await:go", after_first)
    run = leader.start_ctest()
    machine.wait_for("leads")
    return leader, run


def start_waiting(checkout, *options, **settings):
    run = checkout.start_ctest(*options, **settings)
    checkout.wait_for_blockage("t1")
    return run


def finish(machine, *runs):
    machine.post("go")
    for run in runs:
        run.expect(0)
    witness = Witness(machine.board)
    witness.assert_apart("*")
    return " ".join(witness.started)


def test_they_finish_in_order_and_one_test_passes_them_all(machine):
    leader, run = start_leader(machine)
    second = suite(machine, "b")
    runs = [start_waiting(second), start_waiting(suite(machine, "c")),
            start_waiting(suite(machine, "short"), "-R", "t1")]
    wait = second.wait_for_blockage("t1")
    assert (wait["resource"], wait["holder"]["workspace"]) == ("project:sample", str(leader.source))
    status = machine.interlock("status").expect(0).output
    assert status.count("that run started first, and serial runs finish one after another") == 2
    assert finish(machine, run, *runs) == "a1 short1 a2 a3 a4 b1 b2 b3 b4 c1 c2 c3 c4"


def test_a_run_with_a_queue_timeout_does_not_wait_for_a_whole_run(machine):
    _, run = start_leader(machine)
    bounded = start_waiting(suite(machine, "b"), env={"INTERLOCK_QUEUE_TIMEOUT": "600"})
    assert finish(machine, run, bounded).startswith("a1 b1 ")


def test_a_leader_that_is_stopped_between_tests_is_passed(machine):
    _, run = start_leader(machine)
    follower = start_waiting(suite(machine, "b"))
    run.signal(signal.SIGSTOP)
    machine.post("go")
    follower.expect(0)
    run.signal(signal.SIGCONT)
    assert finish(machine, run) == "a1 b1 b2 b3 b4 a2 a3 a4"


def test_a_leader_that_is_killed_is_passed(machine):
    _, run = start_leader(machine)
    follower = start_waiting(suite(machine, "b"))
    run.signal_group(signal.SIGKILL)
    follower.expect(0)
    assert Witness(machine.board).started == ["a1", "b1", "b2", "b3", "b4"]


@pytest.mark.parametrize("keyword", ["PARALLEL_SAFE", "ORCHESTRATOR"])
def test_nobody_waits_while_the_leader_runs_a_test_that_takes_no_turn(machine, keyword):
    _, run = start_leader(machine, f"""add_test(NAME aside COMMAND ${{JOB}} await:followed)
                                       set_tests_properties(aside PROPERTIES INTERLOCK_{keyword} ON)""")
    follower = start_waiting(suite(machine, "b"))
    machine.post("go")
    follower.expect(0)
    machine.post("followed")
    assert finish(machine, run) == "a1 b1 b2 b3 b4 a2 a3 a4"
