"""A lease covers all that relies on it, and a waiter that cannot start holds nobody up for good."""

import sys

import pytest

from support.machine import CTEST, ROOT, wait_until

pytestmark = pytest.mark.once

SERVICE = "interlock_add_service(db COMMAND ${JOB} say:up %s READY_OUTPUT up RESOURCES host:db)\n"

# Leaves a process that survives SIGTERM. It notes if another run gets in while it lives.
LEAK = """
    (trap '' TERM; touch "$JOB_BOARD/leaked"
     until [ -e "$JOB_BOARD/rival" ]; do sleep 0.02; done; touch "$JOB_BOARD/overlap") >/dev/null 2>&1 &
    until [ -e "$JOB_BOARD/go" ]; do sleep 0.02; done
"""


def hold(machine, claim, until):
    job = [sys.executable, "-IS", ROOT / "tests/e2e/support/job.py", f"post:before-{until}", f"await:{until}"]
    machine.start_interlock("exec", "--resource", claim, "--", *job)
    machine.wait_for(f"before-{until}")


def is_free(machine, claim):
    probe = machine.interlock("exec", "--resource", claim, "--queue-timeout", "0", "--", "true")
    assert probe.status in (0, 75), probe.output
    return probe.status == 0


def test_a_dead_services_claims_cover_the_dependent_that_shares_them(machine):
    checkout = machine.checkout(SERVICE % "await:die exit:3" + """
interlock_add_suite(user COMMAND ${JOB} post:uses await:go DEPENDS_ON db RESOURCES host:db PARALLEL_SAFE)
""")
    run = checkout.start_ctest()
    machine.wait_for("uses")
    machine.post("die")
    wait_until(lambda: checkout.evidence.queue.get("db", {}).get("state") == "failed", "the service's end")
    assert not is_free(machine, "host:db")
    machine.post("go")
    run.expect("red")
    assert is_free(machine, "host:db")


def test_a_services_claims_outlast_what_its_dependent_leaked(machine):
    checkout = machine.checkout(SERVICE % "await:never" + """
interlock_add_suite(user COMMAND sh ${CMAKE_SOURCE_DIR}/leak.sh DEPENDS_ON db RESOURCES host:db PARALLEL_SAFE)
""", files={"leak.sh": LEAK})
    run = checkout.start_ctest()
    machine.wait_for("leaked")
    rival = machine.start_interlock(
        "exec", "--resource", "host:db", "--", "sh", "-c", 'touch "$JOB_BOARD/rival"; sleep 0.3')
    wait_until(lambda: "waiting for" in rival.output, "the rival to wait")
    machine.post("go")
    rival.expect(0)
    run.expect(0)
    assert not machine.posted("overlap")


def test_a_cleanup_takes_its_own_lease_if_its_service_never_started(machine):
    hold(machine, "host:db", until="never")
    checkout = machine.checkout(SERVICE % "await:never" + """
add_test(NAME fill COMMAND true)
add_test(NAME wipe COMMAND ${JOB} post:wiped)
set_tests_properties(fill PROPERTIES FIXTURES_SETUP data INTERLOCK_DEPENDS_ON db)
set_tests_properties(wipe PROPERTIES FIXTURES_CLEANUP data INTERLOCK_RESOURCES host:db)
""")
    checkout.ctest(env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect("red")
    assert checkout.evidence.states == {"db": "queue-timeout", "fill": "blocked", "wipe": "queue-timeout"}
    assert not machine.posted("wiped")


def test_each_round_of_a_setup_keeps_the_item_that_its_server_is_on(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:gpu ITEMS 0 1 ENVIRONMENT GPU)
        add_test(NAME setup COMMAND sh ${CMAKE_SOURCE_DIR}/serve.sh)
        add_test(NAME user COMMAND ${JOB} post:uses await:go)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP server INTERLOCK_RESOURCES host:gpu)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED server)
    """, files={"serve.sh": 'touch "$JOB_BOARD/server-on-$GPU"; sleep 600 >/dev/null 2>&1 &'})
    rival = machine.checkout("""
        interlock_add_resource(host:gpu ITEMS 0 1 ENVIRONMENT GPU)
        interlock_add_suite(rival COMMAND ${JOB} post:rival-on-{GPU} RESOURCES host:gpu PARALLEL_SAFE)
    """, "rival")
    run = checkout.start_ctest("--repeat", "until-fail:2")
    machine.wait_for("uses")
    rival.ctest(env={"INTERLOCK_QUEUE_TIMEOUT": "0"})
    assert rival.evidence.states["rival"] in ("passed", "queue-timeout")
    for gpu in "01":
        assert not (machine.posted(f"server-on-{gpu}") and machine.posted(f"rival-on-{gpu}"))
    machine.post("go")
    run.expect(0)


def test_waiters_without_a_slot_do_not_block_the_orchestrator_that_has_it(machine):
    inner = machine.checkout("interlock_add_suite(in COMMAND true RESOURCES host:db PARALLEL_SAFE)", "inner")
    outer = machine.checkout("""
        interlock_add_suite(one COMMAND true SHARED_RESOURCES host:db PARALLEL_SAFE)
        interlock_add_suite(two COMMAND true SHARED_RESOURCES host:db PARALLEL_SAFE)
        interlock_add_suite(early COMMAND true PARALLEL_SAFE RESOURCES host:other)
        interlock_add_suite(nest COMMAND sh ${CMAKE_SOURCE_DIR}/nest.sh ORCHESTRATOR DEPENDS_ON early)
    """, files={"nest.sh": f'touch "$JOB_BOARD/nested"; cd "{inner.build}" && exec "{CTEST}"'})
    hold(machine, "host:db", until="nested")
    hold(machine, "host:other", until="queued")
    run = outer.start_interlock("run")
    outer.wait_for_blockage("one")
    outer.wait_for_blockage("two")
    machine.post("queued")
    run.expect(0)


def test_a_cleanup_whose_setup_gave_up_leaves_the_other_runs_fixture_alone(machine):
    body = """
        add_test(NAME setup COMMAND ${JOB} say:made)
        add_test(NAME use COMMAND ${JOB} post:uses await:go)
        add_test(NAME cleanup COMMAND ${JOB} post:wiped)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED data)
        set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP data)
    """
    first, second = machine.checkout(body, "first"), machine.checkout(body, "second")
    owner = first.start_ctest("-j2")
    machine.wait_for("uses")
    second.ctest("-j2", env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect("red")
    assert second.evidence.states == {"setup": "queue-timeout", "use": "blocked", "cleanup": "queue-timeout"}
    assert not machine.posted("wiped")
    machine.post("go")
    owner.expect(0)
    assert machine.posted("wiped")
