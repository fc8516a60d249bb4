"""A retry overlaps no other running test of its project."""

import pytest

from support.checkouts import pair, start
from support.leases import wait_for_status
from support.machine import CTEST, wait_until
from support.schemas import check_evidence
from support.witness import Witness

# `twice NAME FIRST LATER` does the steps FIRST in its first attempt, and LATER in any other.
TWICE = """
    string(JOIN " " job ${JOB})
    function(twice name first later)
      add_test(NAME ${name} COMMAND sh -c "if mkdir ${name}.tried; then exec ${job} ${first}; fi
                                           exec ${job} ${later}")
      set_tests_properties(${name} PROPERTIES LABELS twice ${ARGN})
    endfunction()
"""


def start_script(checkout, commands):
    script = checkout.source / "script.cmake"
    script.write_text(f"""
        set(CTEST_SOURCE_DIRECTORY {checkout.source})
        set(CTEST_BINARY_DIRECTORY {checkout.build})
        ctest_start(Experimental)
        ctest_read_custom_files({checkout.build})
        {commands}""")
    return start(checkout, "-S", script)


def wait_at_the_gate(checkout, name):
    """Returns the job in the live queue, once it waits at its project's gate."""
    def look():
        job = checkout.evidence.queue.get(name, {})
        return job.get("state") == "waiting" and "alone in its project" in (job["waitReason"] or "") and job

    return wait_until(look, f"{name} to wait at the gate")


@pytest.mark.parametrize("policy, command", [
    ("INTERLOCK_RETRIES 1", ["ctest", "-j2"]),
    ("INTERLOCK_PARALLEL_SAFE ON", ["interlock", "run", "-j2", "--retries", "1"]),
    ("", ["ctest", "-j2", "--repeat", "until-pass:2"]),
])
def test_two_tests_that_collide_pass_alone(machine, policy, command):
    checkout = machine.checkout(TWICE + f"""
        twice(a "use:first-a post:a await:b exit:1" "use:retry sleep:0.2" {policy})
        twice(b "use:first-b post:b await:a sleep:0.2 exit:1" "use:retry sleep:0.2" {policy})
    """)
    summary = getattr(checkout, command[0])(*command[1:]).expect(0).output
    Witness(machine.board).assert_apart("retry", "*")
    assert "a: passed alone; failed beside b\n" in summary and "b: passed alone; failed beside a\n" in summary
    assert "It passed alone; failed beside b." in checkout.interlock("explain", "a").output
    check_evidence(checkout.evidence)


@pytest.mark.once
def test_a_retry_waits_for_other_runs_and_is_not_overtaken(machine):
    a, b = pair(machine, TWICE + """
        twice(flaky exit:1 use:retry INTERLOCK_RETRIES 1)
        interlock_add_suite(long COMMAND ${JOB} use:long post:long await:go PARALLEL_SAFE)
        interlock_add_suite(late COMMAND ${JOB} use:late PARALLEL_SAFE)
    """)
    runs = [start(b, "-j2", "-R", "long")]
    machine.wait_for("long")
    runs.append(start(a, "-j2", "-R", "flaky"))
    wait_at_the_gate(a, "flaky")
    runs.append(start(b, "-j2", "-R", "late"))
    reasons = [waiter["waitReason"] for waiter in wait_for_status(machine, waiters=2)["waiters"]]
    assert ":gate, held by 'long' (run " in reasons[0] and ":gate, queued behind 'flaky' (run " in reasons[1]
    assert all(reason.endswith("; 'flaky' runs alone in its project, as it is a retry") for reason in reasons)
    assert "the whole project (project:" in machine.interlock("status").output
    machine.interlock("exec", "--queue-timeout", "0", "--", "true").expect(0)
    wait_until(lambda: wait_at_the_gate(a, "flaky")["queueMs"] > 300)
    machine.post("go")
    for run in runs:
        run.expect(0)
    witness = Witness(machine.board)
    witness.assert_in_order("long", "retry")
    witness.assert_in_order("retry", "late")
    assert "Running alone in the project delayed 1 job" in a.interlock("explain").output


@pytest.mark.parametrize("first, policy, options, script", [
    ("exit:1", "TIMEOUT 2 INTERLOCK_RETRIES 1", [], None),
    ("exit:1", "TIMEOUT 2", ["--repeat", "until-pass:2"], None),
    ("await:never", "TIMEOUT 2", ["--repeat", "after-timeout:2"], None),
    ("exit:1", "TIMEOUT 2", [], "ctest_test(INCLUDE flaky PARALLEL_LEVEL 2 REPEAT UNTIL_PASS:2)"),
    ("say:output exit:1", "INTERLOCK_RETRIES 1", [], "set(CTEST_TEST_TIMEOUT 2)\nctest_test(INCLUDE flaky)"),
], ids=["retries", "until-pass", "after-timeout", "script-repeat", "script-timeout"])
def test_the_wait_does_not_count_against_the_timeout(machine, first, policy, options, script):
    a, b = pair(machine, TWICE + f"""
        twice(flaky "{first}" use:retry {policy})
        interlock_add_suite(long COMMAND ${{JOB}} use:long post:long await:go PARALLEL_SAFE)
    """)
    other = start(b, "-j2", "-R", "long")
    machine.wait_for("long")
    run = start_script(a, script) if script else start(a, "-j2", "-R", "flaky", *options)
    wait_until(lambda: wait_at_the_gate(a, "flaky")["queueMs"] > 3000)
    machine.post("go")
    other.expect(0)
    run.expect(0)
    wait_until(lambda: a.evidence.finished, "the evidence")
    assert a.evidence.jobs["flaky"]["failedBeside"]["alone"] == "passed"
    Witness(machine.board).assert_in_order("long", "retry")


def test_a_scripts_round_does_not_wait_once_its_timer_cannot_be_stopped(machine):
    a, b = pair(machine, """
        add_test(NAME flaky COMMAND sh -c "! mkdir first && ! mkdir second")
        set_tests_properties(flaky PROPERTIES TIMEOUT 20)
        interlock_add_suite(long COMMAND ${JOB} post:long await:go PARALLEL_SAFE)
        interlock_add_suite(late COMMAND ${JOB} await:end PARALLEL_SAFE)
    """)
    others = [start(b, "-j2", "-R", "long")]
    machine.wait_for("long")
    run = start_script(a, "ctest_test(INCLUDE flaky REPEAT UNTIL_PASS:3)")
    wait_at_the_gate(a, "flaky")
    others.append(start(b, "-j2", "-R", "late"))
    wait_for_status(machine, waiters=2)
    machine.post("go")
    assert "passed alone" not in run.expect(0).output
    machine.post("end")
    for other in others:
        other.expect(0)
    assert a.evidence.jobs["flaky"]["attempts"] == 3


@pytest.mark.once
def test_a_retry_does_not_wait_for_what_is_kept_or_for_another_project(machine):
    stranger = machine.checkout("", "stranger", configure=False, files={"CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(stranger NONE)
        include(head.cmake)
        add_test(NAME long COMMAND ${JOB} post:long await:go)
    """})
    stranger.configure().expect(0)
    checkout = machine.checkout(TWICE + """
        interlock_add_service(web COMMAND ${JOB} say:up await:never READY_OUTPUT up)
        add_test(NAME setup COMMAND sh -c "${job} await:never > /dev/null 2>&1 &")
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP f)
        interlock_add_suite(queue COMMAND ${JOB} post:queue await:go ORCHESTRATOR)
        twice(flaky exit:1 post:retried INTERLOCK_RETRIES 1 FIXTURES_REQUIRED f INTERLOCK_DEPENDS_ON web)
    """)
    runs = [stranger.start_ctest(), checkout.start_ctest("-j2", "-R", "queue")]
    machine.wait_for("long")
    machine.wait_for("queue")
    summary = checkout.ctest("-j4", "-R", "flaky").expect(0).output
    assert "flaky: passed alone; failed beside long (run " in summary
    machine.post("go")
    for run in runs:
        run.expect(0)


@pytest.mark.once
def test_a_retry_and_a_nested_queue_compete_for_slots(machine):
    a, b = pair(machine, TWICE + f"""
        twice(flaky "await:before exit:1" use:retry INTERLOCK_RETRIES 1)
        interlock_add_suite(before COMMAND ${{JOB}} post:before await:nest PARALLEL_SAFE)
        interlock_add_suite(outer COMMAND {CTEST} --test-dir {machine.folder}/b/build -R inner ORCHESTRATOR)
        set_tests_properties(outer PROPERTIES DEPENDS before PROCESSORS 2)
        interlock_add_suite(inner COMMAND ${{JOB}} use:inner PARALLEL_SAFE)
        interlock_add_suite(long COMMAND ${{JOB}} use:long post:long await:go PARALLEL_SAFE)
    """)
    other = start(b, "-j2", "-R", "long")
    machine.wait_for("long")
    run = a.start_interlock("run", "-j2", "--", "-R", "flaky|before|outer")
    wait_at_the_gate(a, "flaky")
    machine.post("nest")
    # The orchestrator has the slots that the retry needs, and its queue is behind the retry.
    assert [waiter["job"] for waiter in wait_for_status(machine, waiters=2)["waiters"]] == ["flaky", "inner"]
    machine.post("go")
    other.expect(0)
    run.expect(0)
    Witness(machine.board).assert_apart("retry", "*")
