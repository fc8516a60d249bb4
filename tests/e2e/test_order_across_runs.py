"""What DEPENDS, fixtures and RUN_SERIAL keep apart in a whole run stays apart, whatever each run selects."""

import pytest

from support.checkouts import pair, start
from support.leases import wait_for_status
from support.whole_evidence import assert_whole
from support.witness import Witness

STAYS = """
    function(stays name)
      add_test(NAME ${name} COMMAND ${JOB} use:{WHO}-${name} post:{WHO}-${name} await:go)
      set_tests_properties(${name} PROPERTIES COST 0 ${ARGN})
    endfunction()
"""
ORDERED = STAYS + """
    stays(first)
    stays(second DEPENDS first)
    stays(third DEPENDS second)
    stays(free)
    add_test(NAME up COMMAND true)
    set_tests_properties(up PROPERTIES FIXTURES_SETUP db INTERLOCK_PARALLEL_SAFE ON)
    stays(use1 FIXTURES_REQUIRED db)
    stays(use2 FIXTURES_REQUIRED db)
    stays(down FIXTURES_CLEANUP db)
"""


def meet(machine, a, b, running, arriving, waits, folders=(".", ".")):
    """Each run selects one test, which the other's meets as it runs."""
    runs = [start(a, "-j2", "-R", f"^{running}$", cwd=a.build / folders[0])]
    machine.wait_for(f"a-{running}")
    runs.append(start(b, "-j2", "-R", f"^{arriving}$", cwd=b.build / folders[1]))
    b.wait_for_blockage(arriving) if waits else machine.wait_for(f"b-{arriving}")
    machine.post("go")
    for run in runs:
        run.expect(0)
    assert bool(Witness(machine.board).overlaps(f"a-{running}", f"b-{arriving}")) != waits


@pytest.mark.parametrize("running, arriving, waits", [
    ("first", "second", True), ("third", "first", True), ("first", "free", False),
    ("use1", "down", True), ("down", "use2", True), ("use1", "use2", False), ("first", "use1", False),
])
def test_filtered_runs(machine, running, arriving, waits):
    meet(machine, *pair(machine, ORDERED), running, arriving, waits)


@pytest.mark.parametrize("running, arriving", [("first", "second"), ("second", "third"), ("third", "first")])
def test_runs_in_subfolders(machine, running, arriving):
    after = {"first": "", "second": "DEPENDS first", "third": "DEPENDS second"}
    body = STAYS + "".join(f"add_subdirectory({name})\n" for name in after)
    files = {f"{name}/CMakeLists.txt": f"stays({name} {order})" for name, order in after.items()}
    meet(machine, *pair(machine, body, files=files), running, arriving, True, (running, arriving))


@pytest.mark.parametrize("branch", [
    "stays(added)\nstays(make)\nstays(use)\nset_property(TEST use PROPERTY DEPENDS make added)",
    "stays(added)\nstays(make DEPENDS added)\nstays(use DEPENDS make)",
], ids=["beside", "before"])
def test_checkouts_whose_tests_differ(machine, branch):
    a, b = (machine.checkout(STAYS + body, name)
            for name, body in [("a", "stays(make)\nstays(use DEPENDS make)"), ("b", branch)])
    meet(machine, a, b, "make", "use", True)


FIXTURE = STAYS + """
    add_test(NAME up COMMAND true)
    add_test(NAME pause COMMAND ${JOB} post:{WHO}-paused await:go)
    add_test(NAME down COMMAND ${JOB} use:{WHO}-down)
    add_test(NAME alone COMMAND ${JOB} use:{WHO}-alone)
    set_tests_properties(up PROPERTIES FIXTURES_SETUP db %s)
    set_tests_properties(pause PROPERTIES FIXTURES_REQUIRED db INTERLOCK_PARALLEL_SAFE ON)
    set_tests_properties(down PROPERTIES FIXTURES_CLEANUP db INTERLOCK_PARALLEL_SAFE ON)
    set_tests_properties(alone PROPERTIES RUN_SERIAL ON)
"""


@pytest.mark.parametrize("level", ["-j1", "-j2"])
@pytest.mark.parametrize("setup, arriving", [
    ("", "down"), ("INTERLOCK_PARALLEL_SAFE ON INTERLOCK_RESOURCES host:db", "down"),
    ("", "alone"), ("INTERLOCK_PARALLEL_SAFE ON", "alone"),
])
def test_a_cleanup_or_a_serial_test_waits_for_another_runs_fixture(machine, setup, arriving, level):
    a, b = pair(machine, FIXTURE % setup)
    runs = [start(a, level, "-R", "pause")]
    machine.wait_for("a-paused")
    runs.append(start(b, level, "-R", arriving))
    b.wait_for_blockage(arriving)
    machine.post("go")
    for run in runs:
        run.expect(0)
    Witness(machine.board).assert_in_order("a-down", f"b-{arriving}")


def test_an_unrelated_orchestrator_does_not_let_a_serial_test_in(machine):
    a, b = pair(machine, FIXTURE % "INTERLOCK_PARALLEL_SAFE ON" + """
        add_test(NAME nested COMMAND true)
        set_tests_properties(nested PROPERTIES INTERLOCK_ORCHESTRATOR ON)
    """)
    runs = [start(a, "-j2", "-R", "pause|nested")]
    machine.wait_for("a-paused")
    runs.append(start(b, "-R", "alone"))
    assert b.wait_for_blockage("alone")["holder"]["job"] == "up"
    machine.post("go")
    for run in runs:
        run.expect(0)


def test_a_serial_test_that_waits_for_a_fixture_does_not_stop_the_machine(machine):
    a, b = pair(machine, FIXTURE % "")
    runs = [start(a, "-R", "pause")]
    machine.wait_for("a-paused")
    runs.append(start(b, "-R", "alone"))
    b.wait_for_blockage("alone")
    machine.interlock("exec", "--queue-timeout", "0", "--", "true").expect(0)
    machine.post("go")
    for run in runs:
        run.expect(0)


@pytest.mark.once
def test_a_cleanup_that_takes_its_blocked_setups_claims_does_not_deadlock(machine):
    safe = "get_property(all DIRECTORY PROPERTY TESTS)\n" \
           "set_tests_properties(${all} PROPERTIES INTERLOCK_PARALLEL_SAFE ON)"
    a = machine.checkout("""
        add_test(NAME up-x COMMAND true)
        add_test(NAME check COMMAND ${JOB} post:has-x await:fail exit:1)
        add_test(NAME up-y COMMAND true)
        add_test(NAME pause COMMAND ${JOB} post:paused await:go)
        add_test(NAME down-y COMMAND true)
        add_test(NAME down-x COMMAND true)
        set_tests_properties(up-x PROPERTIES FIXTURES_SETUP x INTERLOCK_RESOURCES host:x)
        set_tests_properties(check PROPERTIES FIXTURES_SETUP checked FIXTURES_REQUIRED x)
        set_tests_properties(up-y PROPERTIES FIXTURES_SETUP y FIXTURES_REQUIRED checked
                             INTERLOCK_RESOURCES host:y)
        set_tests_properties(down-y PROPERTIES FIXTURES_CLEANUP y DEPENDS pause)
        set_tests_properties(down-x PROPERTIES FIXTURES_CLEANUP x DEPENDS down-y)
    """ + safe)
    b = machine.checkout("""
        add_test(NAME up-y COMMAND true)
        add_test(NAME use COMMAND true)
        set_tests_properties(up-y PROPERTIES FIXTURES_SETUP y INTERLOCK_RESOURCES host:y)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED y INTERLOCK_RESOURCES host:x)
    """ + safe, "b")
    first = a.start_ctest()
    machine.wait_for("has-x")
    machine.post("fail")
    machine.wait_for("paused")
    second = b.start_ctest()
    wait_for_status(machine, waiters=1)
    machine.post("go")
    second.expect(0), first.expect("red")
    states = assert_whole(a.evidence)
    assert (states["up-y"], states["down-y"], states["down-x"]) == ("blocked", "passed", "passed")


@pytest.mark.parametrize("level", ["-j1", "-j2"])
@pytest.mark.parametrize("command, more, reason", [
    ("true", "REQUIRED_FILES absent", "one of its REQUIRED_FILES is missing"),
    ("no-such-program", "", "its program was not found"),
])
def test_a_hold_ends_when_ctest_gives_up_on_its_dependent(machine, command, more, reason, level):
    a, b = pair(machine, f"""
        add_test(NAME up COMMAND ${{JOB}} post:up)
        add_test(NAME use COMMAND {command})
        add_test(NAME long COMMAND ${{JOB}} post:paused await:go)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP db COST 3)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED db COST 2 {more})
        set_tests_properties(long PROPERTIES INTERLOCK_PARALLEL_SAFE ON)
    """)
    first = start(a, level)
    machine.wait_for("paused")
    machine.wait_for("up")
    start(b, level, "-R", "up").expect(0)
    machine.post("go")
    first.expect("red")
    assert (a.evidence.states["use"], a.evidence.jobs["use"]["reason"]) == ("errored", reason)
