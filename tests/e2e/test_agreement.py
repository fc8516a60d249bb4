"""CTest's exit status, run.json and junit.xml agree, also where CTest never hears a job's own result."""

import os
import signal
from pathlib import Path

import pytest

from support.machine import wait_until
from support.whole_evidence import assert_whole, ctest_verdicts


def stop_the_launcher(ctest):
    (launcher,) = map(int, Path(f"/proc/{ctest.pid}/task/{ctest.pid}/children").read_text().split())
    os.kill(launcher, signal.SIGSTOP)
    return launcher


def assert_red_everywhere(checkout, state):
    assert assert_whole(checkout.evidence) == {"job": state}
    merged = checkout.machine.folder / "merged"
    checkout.machine.interlock("merge", checkout.evidence.folder, "--evidence-dir", merged).expect(1)


@pytest.mark.parametrize("options", [[], ["-T", "Test"]], ids=["plain", "dashboard"])
def test_a_launcher_that_is_killed_after_its_job_passed(machine, options):
    checkout = machine.checkout("add_test(NAME job COMMAND ${JOB} post:in await:go)")
    ctest = checkout.start_ctest(*options)
    machine.wait_for("in")
    launcher = stop_the_launcher(ctest)
    machine.post("go")
    wait_until(lambda: checkout.evidence.queue["job"]["state"] == "passed")
    os.kill(launcher, signal.SIGKILL)
    ctest.expect("red")
    assert_red_everywhere(checkout, "failed")


def test_ctests_timer_that_runs_out_after_the_job_passed(machine):
    checkout = machine.checkout("""
        add_test(NAME job COMMAND ${JOB} post:in await:go)
        set_tests_properties(job PROPERTIES TIMEOUT 3)
    """)
    ctest = checkout.start_ctest()
    wait_until(lambda: machine.posted("in") or ctest.status is not None)
    if ctest.status is None:
        stop_the_launcher(ctest)
    machine.post("go")
    assert ctest_verdicts(ctest.expect("red").output) == {"job": "Timeout"}
    assert_red_everywhere(checkout, "timed-out")


def test_another_runs_failure_in_the_same_tree_is_not_taken_for_ours(machine):
    checkout = machine.checkout("""
        add_test(NAME job COMMAND ${JOB} post:in await:{FLAG} exit:{STATUS})
        set_tests_properties(job PROPERTIES INTERLOCK_PARALLEL_SAFE ON)
    """)
    green = checkout.start_ctest(env={"FLAG": "go", "STATUS": "0"})
    machine.wait_for("in")
    checkout.ctest(env={"FLAG": "in", "STATUS": "1"}).expect("red")
    machine.post("go")
    assert "Interlock: passed" in green.expect(0).output
