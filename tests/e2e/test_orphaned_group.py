"""With no job-control shell above the caller, as in CI, the end of a job does not hang up the caller's group.

The kernel sends SIGHUP and SIGCONT to a process group that an exit orphans while a member is stopped.
"""

import os
import select
import signal
import sys
from pathlib import Path

import pytest

from support.faults import WAYS, claimant
from support.machine import CTEST, INTERLOCK, PATIENCE, wait_until
from support.unruly import UNRULY

pytestmark = pytest.mark.once

# It runs a command beside a stopped bystander, which the SIGCONT that comes with a hang-up would wake.
CALLER = """
import os, signal, subprocess, sys
signal.signal(signal.SIGHUP, signal.SIG_IGN)
bystander = subprocess.Popen(["sleep", "1000"])
bystander.send_signal(signal.SIGSTOP)
os.waitid(os.P_PID, bystander.pid, os.WSTOPPED)
status = subprocess.call(["env", "--default-signal", *sys.argv[1:]])
woken = os.waitid(os.P_PID, bystander.pid, os.WCONTINUED | os.WNOHANG)
bystander.kill()
print(f"status {status},", "hung up" if woken else "left alone")
"""


def start_caller(machine, command):
    return machine.start([sys.executable, "-c", CALLER, *command])


def stat_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def assert_ends(caller, status):
    assert caller.expect(0).output.endswith(f"status {status}, left alone\n"), caller.output


@pytest.mark.parametrize("way", WAYS)
def test_a_job_ends_beside_a_stopped_bystander(machine, way):
    assert_ends(start_caller(machine, claimant(machine, way, "exit:0")[0]), 0)


def test_a_job_ends_while_its_launcher_is_stopped(machine):
    """CTest stops a launcher that has timed out, and then kills it."""
    command, checkout = claimant(machine, "ctest", "post:running await:go")
    ctest = machine.start(["env", "--default-signal", *command])
    machine.wait_for("running")
    wait_until(lambda: checkout.evidence.queue.get("job", {}).get("state") == "running")
    [launcher] = children_of(ctest.pid)
    os.kill(launcher, signal.SIGSTOP)
    wait_until(lambda: stat_of(launcher)[0] == "T")
    machine.post("go")
    wait_until(lambda: checkout.evidence.queue["job"]["state"] != "running")
    assert ctest.status is None
    os.kill(launcher, signal.SIGCONT)
    ctest.expect(0)


@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_a_job_leaves_a_stopped_process(machine, way):
    script = machine.folder / "job.sh"
    script.write_text("exec >/dev/null 2>&1; sleep 1000 & kill -STOP $!\n")
    command = [INTERLOCK, "exec", "--", "sh", script]
    if way == "ctest":
        command = [CTEST, "--test-dir", machine.checkout(f"add_test(NAME job COMMAND sh {script})").build]
    assert_ends(start_caller(machine, command), 0)


def test_a_run_ends_and_leaves_a_process_in_the_group(machine):
    checkout = machine.checkout("""
        interlock_add_suite(job COMMAND sh -c [["$@" >/dev/null 2>&1 &]] - ${JOB} await:never KEEP_PROCESSES)
    """)
    assert_ends(start_caller(machine, [CTEST, "--test-dir", checkout.build]), 0)


def supervisors(machine):
    """The guardian, the coordinator and the warden."""
    machine.wait_for("guardian")
    guardian = int((machine.board / "guardian").read_text())
    coordinator = int(stat_of(guardian)[1])
    return guardian, coordinator, int(stat_of(coordinator)[1])


WAITING_JOB = "add_test(NAME job COMMAND ${UNRULY} parent:guardian await:go)"


@pytest.mark.parametrize("killed", [[0], [1], [0, 1]], ids=["guardian", "coordinator", "both"])
def test_supervisors_below_the_warden_are_killed(machine, killed):
    checkout = machine.checkout(WAITING_JOB, options=UNRULY)
    caller = start_caller(machine, [CTEST, "--test-dir", checkout.build])
    found = supervisors(machine)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for at in killed:
            os.kill(found[at], number)
    assert_ends(caller, 8)


@pytest.mark.parametrize("kill_the_warden", [False, True])
def test_the_process_that_anchors_the_group_ends_with_the_warden(machine, kill_the_warden):
    ctest = machine.checkout(WAITING_JOB, options=UNRULY).start_ctest()
    _, coordinator, warden = supervisors(machine)
    [anchor] = set(children_of(warden)) - {coordinator}
    assert os.getpgid(anchor) == ctest.pid
    handle = os.pidfd_open(anchor)
    if kill_the_warden:
        os.kill(warden, signal.SIGKILL)
    machine.post("go")
    ctest.wait()
    assert select.select([handle], [], [], PATIENCE if kill_the_warden else 0)[0]
    os.close(handle)
