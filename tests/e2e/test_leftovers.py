"""What an ordinary test leaves running lives as under CTest, and other runs stay off that test meanwhile."""

import pytest

from support.checkouts import pair, start
from support.leases import wait_for_status
from support.machine import CTEST
from support.twins import Twins
from support.whole_evidence import assert_whole

# daemon(<test> <port>) leaves a process on a "port", or fails if that is taken. user(<test> <port>) needs it.
DAEMONS = """
    string(JOIN " " job ${JOB})
    function(daemon name port)
      add_test(NAME ${name} COMMAND sh -c "exec 9> $JOB_BOARD/${port}.port && flock -n 9 &&
               (${job} await:never > /dev/null 2>&1 & echo $! > ${port}.pid)")
    endfunction()
    function(user name port)
      add_test(NAME ${name} COMMAND sh -c "! flock -w 0.2 $JOB_BOARD/${port}.port true")
    endfunction()
"""
PAUSE = "add_test(NAME pause COMMAND ${JOB} post:{WHO}-paused await:go)\n"


@pytest.mark.parametrize("properties", [
    "start use1 use2 stop PROPERTIES RESOURCE_LOCK db", "use1 PROPERTIES DEPENDS start",
    "start PROPERTIES RESOURCE_LOCK host:db", "start PROPERTIES RUN_SERIAL ON",
    "start PROPERTIES FIXTURES_SETUP db)\nset_tests_properties(use1 PROPERTIES FIXTURES_REQUIRED db",
], ids=["lock", "depends", "named-lock", "run-serial", "fixture"])
def test_a_serial_suite_starts_uses_and_stops_a_server(machine, properties):
    twins = Twins(machine, DAEMONS.replace("$JOB_BOARD/", "") + f"""
        daemon(start db)
        user(use1 db)
        user(use2 db)
        add_test(NAME stop COMMAND sh -c "kill $(cat db.pid)")
        set_tests_properties({properties})
    """)
    assert twins.same_verdicts() == dict.fromkeys(["start", "use1", "use2", "stop"], "Passed")


@pytest.mark.parametrize("first, second", [("-j1", "-j1"), ("-j2", "-j2"), ("-j2", "-j1"), ("-j1", "-j2")])
def test_a_test_does_not_meet_the_daemon_that_it_left_in_another_checkout(machine, first, second):
    a, b = pair(machine, DAEMONS + "daemon(leaky db)\n" + PAUSE + """
        user(later db)
        set_tests_properties(later PROPERTIES DEPENDS pause)
        set_tests_properties(pause PROPERTIES INTERLOCK_PARALLEL_SAFE ON)
    """)
    runs = [start(a, first)]
    seen = wait_for_status(machine, lambda seen: any(
        holder["job"] == "leaky" and all(claim["name"] != "host:gate" for claim in holder["resources"])
        for holder in seen["holders"]))
    assert not any(holder["heldForDependents"] for holder in seen["holders"] if holder["job"] == "leaky")
    runs.append(start(b, second, "-R", "leaky"))
    b.wait_for_blockage("leaky")
    assert "kept for the processes left by 'leaky'" in b.evidence.queue["leaky"]["waitReason"]
    machine.post("go")
    for run in runs:
        run.expect(0)


@pytest.mark.once
def test_the_lease_ends_as_soon_as_the_leftovers_do(machine):
    a, b = pair(machine, DAEMONS + """
        daemon(start db)
        add_test(NAME stop COMMAND sh -c "kill $(cat db.pid)")
    """ + PAUSE + "set_tests_properties(pause PROPERTIES INTERLOCK_PARALLEL_SAFE ON)")
    first = start(a)
    machine.wait_for("a-paused")
    start(b, "-R", "start").expect(0)
    machine.post("go")
    first.expect(0)


def cross(machine, more=""):
    """Two parallel runs that each leave a daemon, and then reach the test that left the other's."""
    # The lock and the costs fix the order, without putting one test behind another.
    body = DAEMONS + "daemon(x x)\ndaemon(y y)\n" + PAUSE + """
        set_tests_properties(x y pause PROPERTIES RESOURCE_LOCK workspace:turns)
        set_tests_properties(pause PROPERTIES INTERLOCK_PARALLEL_SAFE ON COST 2)
        set_tests_properties(%s PROPERTIES COST 3)
    """
    runs = []
    for name, text in [("b", body % "y"), ("a", body % "x" + more)]:
        runs.insert(0, machine.checkout(text, name).start_interlock("run", "-j2", env={"WHO": name}))
        machine.wait_for(f"{name}-paused")
    machine.post("go")
    return [run.expect(0).output for run in runs]


@pytest.mark.once
def test_parallel_runs_end_their_leftovers_rather_than_deadlock(machine):
    assert "They are ended early" in "".join(cross(machine))


@pytest.mark.once
@pytest.mark.parametrize("order", [
    "FIXTURES_CLEANUP server)\nset_tests_properties(x PROPERTIES FIXTURES_REQUIRED server",
    "INTERLOCK_DEPENDS_ON x",
], ids=["cleanup", "prerequisite"])
def test_a_leftover_that_a_later_test_is_ordered_behind_is_not_ended_early(machine, order):
    protected, other = cross(machine, f"""
        user(later x)
        set_tests_properties(later PROPERTIES INTERLOCK_PARALLEL_SAFE ON RESOURCE_LOCK workspace:turns
                             {order})
    """)
    assert "They are ended early" in other and "They are ended early" not in protected


@pytest.mark.once
def test_serial_runs_keep_their_leftovers_and_do_not_deadlock(machine):
    body = DAEMONS + "daemon(first %s)\n" + PAUSE + """
        add_test(NAME second COMMAND true)
        user(last %s)
        set_tests_properties(first PROPERTIES RESOURCE_LOCK host:%s)
        set_tests_properties(second PROPERTIES RESOURCE_LOCK host:%s)
    """
    a, b = (
        machine.checkout(body % (own, own, own, other), name, enable=f"interlock_enable(PROJECT_ID {name})")
        for name, own, other in ["axy", "byx"])
    runs = [start(a)]
    machine.wait_for("a-paused")
    runs.append(start(b))
    assert b.wait_for_blockage("first")["resource"] == "host:x"
    machine.post("go")
    for run in runs:
        run.expect(0)


@pytest.mark.once
def test_a_queue_beneath_an_orchestrator_is_not_held_up_by_its_own_runs_leftovers(machine):
    inner = machine.checkout(DAEMONS + "user(inner db)", "inner")
    outer = machine.checkout(DAEMONS + "daemon(start db)\n" + PAUSE + f"""
        add_test(NAME nested COMMAND {CTEST} --test-dir {inner.build})
        set_tests_properties(nested PROPERTIES INTERLOCK_ORCHESTRATOR ON)
        user(last db)
    """)
    rival = machine.checkout("add_test(NAME rival COMMAND true)", "rival")
    runs = [start(outer)]
    machine.wait_for("a-paused")
    runs.append(start(rival))
    rival.wait_for_blockage("rival")
    machine.post("go")
    for run in runs:
        run.expect(0)
    assert assert_whole(inner.evidence) == {"inner": "passed"}
