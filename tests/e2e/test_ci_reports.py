"""The JUnit file and the GitHub job summary, for the endings that no other test file reaches."""

import os
import signal

import pytest

from support import junit
from support.machine import wait_until

pytestmark = pytest.mark.once
INTERRUPTIBLE = """
    add_test(NAME done COMMAND true)
    add_test(NAME running COMMAND sh -c "echo $PPID > $JOB_BOARD/draft; mv $JOB_BOARD/draft $JOB_BOARD/parent
                                         exec \\"$@\\"" - ${JOB} await:never)
    add_test(NAME later COMMAND true)
"""


def test_a_job_blocked_by_a_skip_is_an_error(machine):
    checkout = machine.checkout("""
        add_test(NAME skips COMMAND false)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
        interlock_add_suite(blocked COMMAND true DEPENDS_ON skips)
    """)
    checkout.interlock("run").expect(1)
    assert junit.outcomes(checkout.evidence, 1) == {"skips": ["skipped"], "blocked": ["error"]}
    junit.check_schema(checkout.evidence)


def test_hostile_output_a_missing_program_and_namesakes(machine):
    checkout = machine.checkout("""
        add_test(NAME "<a & b>" COMMAND sh ${CMAKE_SOURCE_DIR}/noise.sh)
        add_test(NAME absent COMMAND no-such-program)
        add_test(twin true)
        add_subdirectory(sub)
    """, files={"noise.sh": r"printf '\033[1m\000\377]]></failure>\357\277\276'; exit 1",
                "sub/CMakeLists.txt": "add_test(twin false)"})
    checkout.interlock("run").expect(1)
    assert junit.outcomes(checkout.evidence, 1) == {
        "<a & b>": ["failure"], "absent": ["error"], "twin": [], "twin #2": ["failure"]}
    junit.check_schema(checkout.evidence)


def test_a_cancelled_run_is_red_and_can_be_finished_by_a_rerun(machine):
    checkout = machine.checkout(INTERRUPTIBLE)
    run = checkout.start_interlock("run", "--retries", "2")
    machine.wait_for("parent")
    run.signal_group(signal.SIGINT)
    run.expect(130)
    assert junit.outcomes(checkout.evidence, 130) == {"done": [], "running": ["error"], "later": ["error"]}
    assert checkout.evidence.jobs["running"]["attempts"] == 1
    plan = checkout.interlock("plan", "--rerun-failed").expect(0).output
    assert ("test:done" in plan, "test:running" in plan, "test:later" in plan) == (False, True, True)
    junit.check_schema(checkout.evidence)


def test_a_broken_run_is_red(machine):
    checkout = machine.checkout(INTERRUPTIBLE)
    run = checkout.start_interlock("run")
    machine.wait_for("parent")
    os.kill(int((machine.board / "parent").read_text()), signal.SIGKILL)
    run.expect(1)
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert junit.outcomes(checkout.evidence, 1)["running"] == ["error"]
    junit.check_schema(checkout.evidence)


def test_the_job_summary_has_failures_and_waits_as_text(machine):
    checkout = machine.checkout("""
        add_test(NAME "<img src=x>|[a](b) @all" COMMAND false)
        interlock_add_suite(waiter COMMAND true RESOURCES host:db PARALLEL_SAFE QUEUE_TIMEOUT 0.2)
    """)
    machine.start_interlock("exec", "--resource", "host:db", "--", "sh", "-c",
                            'touch "$JOB_BOARD/held"; exec sleep 600')
    machine.wait_for("held")
    summary = machine.folder / "summary.md"
    summary.write_text("earlier step\n")
    checkout.ctest(env={"GITHUB_STEP_SUMMARY": str(summary)}).expect("red")
    earlier, failures, waits = summary.read_text().split("#### ")
    assert earlier.startswith("earlier step\n") and "### Interlock: failed" in earlier
    assert "<code>&#60;img src=x&#62;&#124;&#91;a&#93;(b) @all</code>" in failures
    assert "<code>waiter</code>" in waits and "host:db, held by" in waits
    assert junit.outcomes(checkout.evidence, 1)["waiter"] == ["error"]
    junit.check_schema(checkout.evidence)
