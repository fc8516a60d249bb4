"""Leases between runs, judged by the jobs' own timestamps."""

import signal

import pytest

from support.machine import Checkout
from support.witness import Witness

FIRST = "${JOB} use:first post:first-runs await:go"
SECOND = "${JOB} use:second"


def declared(policy):
    return "interlock_add_suite(job COMMAND @ " + policy + ")"


def ordinary(properties="COST 1"):
    return "add_test(NAME job COMMAND @)\nset_tests_properties(job PROPERTIES " + properties + ")"


def safe(policy=""):
    return declared("PARALLEL_SAFE " + policy)


def start_pair(machine, first, second):
    a = machine.checkout(first.replace("@", FIRST), "a")
    b = machine.checkout(second.replace("@", SECOND), "b")
    holder = a.start_ctest("-j2")
    machine.wait_for("first-runs")
    return a, b, holder


def assert_second_waits(machine, holder, checkout, resource, workspace):
    waiter = checkout.start_ctest("-j2")
    wait = checkout.wait_for_blockage("job")
    assert (wait["resource"], wait["holder"]["workspace"]) == (resource, str(workspace))
    machine.post("go")
    holder.expect(0)
    waiter.expect(0)
    Witness(machine.board).assert_in_order("first", "second")


@pytest.mark.parametrize("first, second, resource", [
    (safe("RESOURCES host:db"), safe('RESOURCES " HOST:Db "'), "host:db"),
    (safe("RESOURCES host:db"), safe("SHARED_RESOURCES host:db"), "host:db"),
    (safe("SHARED_RESOURCES host:db"), safe("RESOURCES host:other host:db"), "host:db"),
    (safe("SHARED_RESOURCES host:db RESOURCES host:db"), safe("SHARED_RESOURCES host:db"), "host:db"),
    (ordinary('INTERLOCK_RESOURCES "host:a,host:b host:db;host:c"'), safe("RESOURCES host:db"), "host:db"),
    (safe("KIND browser"), safe("RESOURCES host:gpu"), "host:gpu"),
    (safe("RESOURCES host:browser"), ordinary("INTERLOCK_KIND soak"), "host:browser"),
    (declared(""), safe(), "host:gate"),
    (ordinary(), declared(""), "host:gate"),
    (safe(), ordinary("RUN_SERIAL ON"), "host:gate"),
    ("interlock_add_tool(job COMMAND @ ALL OUTPUTS CMakeLists.txt)", ordinary(), "host:gate"),
])
def test_conflicting_claims_never_overlap(machine, first, second, resource):
    a, b, holder = start_pair(machine, first, second)
    assert_second_waits(machine, holder, b, resource, a.source)


@pytest.mark.parametrize("first, second", [
    (safe("SHARED_RESOURCES host:db"), safe("SHARED_RESOURCES host:db")),
    (safe("RESOURCES workspace:docs"), safe("RESOURCES workspace:docs")),
    (safe("RESOURCES host:port:1"), safe("RESOURCES host:port:10 host:port workspace:port:1")),
    (ordinary("INTERLOCK_PARALLEL_SAFE ON"), ordinary("INTERLOCK_PARALLEL_SAFE ON")),
    (ordinary("RUN_SERIAL ON INTERLOCK_PARALLEL_SAFE ON"),) * 2,
    (ordinary(), safe("OUTPUTS build/CMakeCache.txt")),
    (safe("OUTPUTS build/CMakeCache.txt"),) * 2,
    (declared("ORCHESTRATOR"), declared("")),
    (declared(""), declared("ORCHESTRATOR")),
])
def test_compatible_claims_overlap(machine, first, second):
    _, b, holder = start_pair(machine, first, second)
    b.ctest("-j2").expect(0)
    machine.post("go")
    holder.expect(0)
    Witness(machine.board).assert_together("first", "second")
    assert b.evidence.queue["job"]["waits"] == []


def test_a_workspace_is_the_checkout_however_it_is_reached(machine):
    inner = "cmake_minimum_required(VERSION 3.25)\nproject(inner NONE)\ninclude(../head.cmake)\n"
    claim = safe("RESOURCES workspace:docs")
    a = machine.checkout(
        claim.replace("@", FIRST), files={"inner/CMakeLists.txt": inner + claim.replace("@", SECOND)})
    (machine.folder / "link").symlink_to(a.source / "inner")
    (machine.folder / "head.cmake").symlink_to(a.source / "head.cmake")
    b = Checkout(machine, machine.folder / "link")
    b.configure().expect(0)
    holder = a.start_ctest()
    machine.wait_for("first-runs")
    assert_second_waits(machine, holder, b, "workspace:docs", a.source)


def test_a_suspended_holder_keeps_its_lease(machine):
    a, b, holder = start_pair(machine, safe("RESOURCES host:db"), safe("RESOURCES host:db"))
    holder.signal_group(signal.SIGSTOP)
    b.ctest(env={"INTERLOCK_QUEUE_TIMEOUT": "2.5"}).expect("red")
    assert b.evidence.states == {"job": "queue-timeout"}
    holder.signal_group(signal.SIGCONT)
    machine.post("go")
    holder.expect(0)
    assert Witness(machine.board).started == ["first"]


def test_claims_are_granted_whole_and_in_order_of_arrival(machine):
    body = """
        interlock_add_suite(reader COMMAND ${JOB} use:reader post:reads await:go
                            PARALLEL_SAFE SHARED_RESOURCES host:db)
        interlock_add_suite(writer COMMAND ${JOB} use:writer PARALLEL_SAFE RESOURCES host:db host:log)
        interlock_add_suite(late COMMAND ${JOB} use:late PARALLEL_SAFE SHARED_RESOURCES host:db)
        interlock_add_suite(logger COMMAND ${JOB} use:logger PARALLEL_SAFE RESOURCES host:log)
    """
    a, b, c = (machine.checkout(body, name) for name in "abc")
    runs = [a.start_ctest("-R", "reader")]
    machine.wait_for("reads")
    runs.append(b.start_ctest("-R", "writer"))
    assert b.wait_for_blockage("writer")["kind"] == "running"
    runs.append(c.start_ctest("-R", "late|logger", "-j2"))
    for name in ("late", "logger"):
        wait = c.wait_for_blockage(name)
        assert (wait["kind"], wait["holder"]["job"]) == ("queued", "writer")
    machine.post("go")
    for run in runs:
        run.expect(0)
    Witness(machine.board).assert_in_order("reader", "writer", "l*")


def test_many_jobs_of_three_runs_at_once(machine):
    body = """
        foreach(n RANGE 1 3)
          interlock_add_suite(write${n} COMMAND ${JOB} use:write sleep:0.02 PARALLEL_SAFE RESOURCES host:db)
          interlock_add_suite(read${n} COMMAND ${JOB} use:read sleep:0.02
                              PARALLEL_SAFE SHARED_RESOURCES host:db)
          interlock_add_suite(docs${n} COMMAND ${JOB} use:docs-${CMAKE_SOURCE_DIR} sleep:0.02
                              PARALLEL_SAFE RESOURCES workspace:docs)
        endforeach()
        interlock_add_suite(alone COMMAND ${JOB} use:alone sleep:0.02)
    """
    a, b = (machine.checkout(body, name) for name in "ab")
    for run in [a.start_ctest("-j8"), b.start_ctest("-j8"), a.start_interlock("run", "--jobs", "4")]:
        run.expect(0)
    witness = Witness(machine.board)
    assert len(witness.all) == 30
    witness.assert_apart("write")
    witness.assert_apart("write", "read")
    witness.assert_apart("alone", "*")
    for checkout in (a, b):
        witness.assert_apart(f"docs-{checkout.source}")


def test_a_run_that_cannot_lock_starts_nothing(machine):
    checkout = machine.checkout(ordinary("WILL_FAIL ON").replace("@", SECOND))
    impossible = {"INTERLOCK_LOCK_DIR": str(checkout.source / "CMakeLists.txt/locks")}
    assert impossible["INTERLOCK_LOCK_DIR"] in checkout.ctest(env=impossible).expect("red").output
    checkout.interlock("run", env=impossible).expect(1)
    assert Witness(machine.board).started == []
