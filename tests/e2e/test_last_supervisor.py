"""One surviving supervisor is enough, at the moments that random kills seldom hit."""

import os
import signal
import subprocess

import pytest

from support.faults import try_the_gpu

pytestmark = pytest.mark.once


def parent_of(pid):
    return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))


def test_a_warden_leaves_a_live_guardian_to_end_its_job(machine):
    # Once asked to end, the job keeps its own guardian stopped, and so outlasts the grace period.
    script = """
        echo ready
        exec 9>"$JOB_BOARD/gpu" >/dev/null 2>&1
        flock 9
        trap 'asked=yes' TERM
        (trap '' TERM; until test -e "$JOB_BOARD/test-over"; do sleep 0.1; done) &
        echo $PPID >"$JOB_BOARD/guardian"
        touch "$JOB_BOARD/running"
        until test -e "$JOB_BOARD/go" || test -e "$JOB_BOARD/test-over"; do
          if test -n "$asked"; then kill -STOP $PPID; fi
          sleep 0.05
        done
        kill -CONT $PPID
    """
    checkout = machine.checkout("""
        interlock_add_service(job COMMAND sh ${CMAKE_SOURCE_DIR}/job.sh RESOURCES host:gpu READY_OUTPUT ready)
        interlock_add_suite(client COMMAND ${JOB} await:never DEPENDS_ON job PARALLEL_SAFE)
    """, files={"job.sh": script})
    checkout.start_ctest()
    machine.wait_for("running")
    coordinator_id = parent_of((machine.board / "guardian").read_text().strip())
    coordinator, warden = os.pidfd_open(coordinator_id), os.pidfd_open(parent_of(coordinator_id))
    signal.pidfd_send_signal(coordinator, signal.SIGKILL)
    try_the_gpu(machine, 4).expect(75)
    signal.pidfd_send_signal(warden, signal.SIGKILL)
    machine.post("go")
    witness = ["flock", "--nonblock", machine.board / "gpu", "true"]
    machine.interlock("exec", "--resource", "host:gpu", "--", *witness).expect(0)
    os.close(coordinator)
    os.close(warden)


def test_a_hook_that_outlived_its_ctest_starts_no_run(machine):
    orphan = machine.interlock("__load", "launch", machine.folder / "recording").expect(1)
    assert "the ctest that loaded the tests is gone" in orphan.output
    assert not (machine.folder / "locks").exists()
