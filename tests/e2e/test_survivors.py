"""After SIGKILL to all of a run's supervisors, its leases stay until its jobs' processes have ended."""

import os
import select
import shlex
import signal
import sys
from pathlib import Path

import pytest

from support.faults import try_the_gpu
from support.leases import JOB, Barrier, start_exec, status, wait_for_status
from support.machine import CTEST, INTERLOCK, PATIENCE, wait_until
from support.other_users import as_user, needs_root, open_machine
from support.schemas import check_schema

pytestmark = pytest.mark.once

# The first supervisor to die orphans a process group with stopped members, so the kernel sends it SIGHUP and
# SIGCONT. Another supervisor may then have a moment in which to send SIGTERM.
OUTLAST_THE_KILL = "trap '' HUP TERM"

# It leaves a process that has the GPU's lock file and idles until the barrier opens.
SCRIPT = OUTLAST_THE_KILL + """
    exec 9>"$JOB_BOARD/gpu"
    flock 9
    %s
    echo $PPID >"$JOB_BOARD/guardian"
    touch "$JOB_BOARD/running"
    exec sleep 1000
"""
IDLER = 'flock -s "$JOB_BOARD/barrier" true'
NOTE_ID = 'echo $! >"$JOB_BOARD/survivor"'
CHILD = f"{IDLER} & {NOTE_ID}"
WITHOUT_ENVIRONMENT = f"(env -i setsid {IDLER} & {NOTE_ID})"
GPU_JOB = "interlock_add_suite(job COMMAND sh %s RESOURCES host:gpu PARALLEL_SAFE)\n"


@pytest.fixture
def barrier(machine):
    barrier = Barrier(machine.board / "barrier")
    yield barrier
    barrier.open()


def write_script(machine, leaves):
    path = machine.folder / "job.sh"
    path.write_text(SCRIPT % leaves)
    path.chmod(0o644)
    return path


def start_holder(machine, leaves, way="exec", more=""):
    script = write_script(machine, leaves)
    if way == "exec":
        machine.start_interlock("exec", "--resource", "host:gpu", "--", "sh", script)
    else:
        machine.checkout(GPU_JOB % script + more).start_ctest("-j4")
    machine.wait_for("running")


def noted(machine, name):
    return int((machine.board / name).read_text())


def supervisors_above(guardian):
    """The guardian, and its parents up to the warden or `interlock exec`."""
    found = [guardian]
    while Path(f"/proc/{found[-1]}/cmdline").read_text().split("\0")[1] not in ("__warden", "exec"):
        found.append(int(Path(f"/proc/{found[-1]}/stat").read_text().rpartition(")")[2].split()[1]))
    return found


def kill_supervisors(machine, guardians=("guardian",)):
    """They are all stopped first, so that none can end the job."""
    supervisors = {pid for name in guardians for pid in supervisors_above(noted(machine, name))}
    handles = [os.pidfd_open(pid) for pid in supervisors]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for handle in handles:
            signal.pidfd_send_signal(handle, number)
    for handle in handles:
        assert select.select([handle], [], [], PATIENCE)[0]
        os.close(handle)


def wait_for_heartbeat(machine):
    """Returns the file, once it names the survivor."""
    word = f" {noted(machine, 'survivor')}:"
    return wait_until(lambda: [file for file in machine.folder.glob("locks/v*/*.heartbeats/[!.]*")
                               if word in file.read_text()], "a heartbeat")[0]


def start_next_holder(machine, env=None, prefix=(), program=INTERLOCK):
    """It fails if a process of the dead run still has the GPU's lock file."""
    witness = ["flock", "--nonblock", machine.board / "gpu", "true"]
    return machine.start([*prefix, program, "exec", "--resource", "host:gpu", "--", *witness], env=env)


def wait_for_survivors(machine, *survivors):
    def names_them(seen):
        return [holder.get("survivors") for holder in seen["holders"]] == [[*survivors]]

    seen = wait_for_status(machine, names_them)
    assert seen["holders"][0]["state"] == "run-died"
    return seen


def assert_waits_for_long(machine, waiter, milliseconds):
    wait_for_status(machine, lambda seen: waiter.status is not None or any(
        ticket["ageMs"] >= milliseconds for ticket in seen["waiters"]))
    assert waiter.status is None, waiter.output


@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_the_next_holder_waits_for_a_survivor_and_names_it(machine, barrier, way):
    start_holder(machine, CHILD, way)
    early = start_next_holder(machine)
    wait_for_status(machine, waiters=1)
    kill_supervisors(machine)
    try_the_gpu(machine).expect(75)
    survivor = noted(machine, "survivor")
    seen = check_schema("status", wait_for_survivors(machine, survivor))
    words = f"its run died and left process {survivor} running"
    assert words in seen["waiters"][0]["waitReason"]
    assert machine.interlock("status").output.count(words) == 2
    idle = start_next_holder(machine, {"INTERLOCK_STALL_TIMEOUT": "0.3"}).expect(75)
    assert "without progress" in idle.output and words in idle.output
    start_exec(machine, "--resource host:other --queue-timeout 0", "").expect(0)
    barrier.open()
    early.expect(0)
    assert [path.name for path in machine.folder.glob("locks/v*/*") if path.suffix] == []


def test_the_environment_finds_a_survivor_and_its_children_without_a_heartbeat(machine, barrier):
    # The shell has the run's id, and its child does not.
    start_holder(machine, f"""
        sh -c 'env -i {IDLER} & {NOTE_ID}; echo $$ >"$JOB_BOARD/shell"; touch "$JOB_BOARD/noted"; wait' &
        until test -e "$JOB_BOARD/noted"; do sleep 0.01; done""")
    kill_supervisors(machine)
    for file in machine.folder.glob("locks/v*/*.heartbeats/*"):
        file.unlink()
    try_the_gpu(machine).expect(75)
    # What that waiter found is not lost when the shell ends.
    os.kill(noted(machine, "shell"), signal.SIGKILL)
    wait_for_survivors(machine, noted(machine, "survivor"))
    try_the_gpu(machine).expect(75)
    barrier.open()
    start_next_holder(machine).expect(0)


def test_the_heartbeat_finds_a_survivor_that_has_no_environment(machine, barrier):
    start_holder(machine, WITHOUT_ENVIRONMENT)
    wait_for_heartbeat(machine)
    kill_supervisors(machine)
    try_the_gpu(machine).expect(75)
    barrier.open()
    start_next_holder(machine).expect(0)


def test_a_heartbeat_from_before_a_reboot_names_nobody(machine, barrier):
    start_holder(machine, WITHOUT_ENVIRONMENT)
    heartbeat = wait_for_heartbeat(machine)
    kill_supervisors(machine)
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    heartbeat.write_text(heartbeat.read_text().replace(boot, "another"))
    try_the_gpu(machine, PATIENCE).expect(0)


@needs_root
def test_another_user_waits_for_a_survivor_and_clears_its_files():
    with open_machine() as machine:
        locks = machine.folder / "locks"
        locks.mkdir()
        os.chown(locks, 0, 61000)
        locks.chmod(0o770)
        barrier = Barrier(machine.board / "barrier")
        (machine.board / "gpu").touch()
        (machine.board / "gpu").chmod(0o666)
        machine.start([*as_user(61001, 61000, umask="077"), machine.program, "exec", "--resource", "host:gpu",
                       "--", "sh", write_script(machine, CHILD)])
        machine.wait_for("running")
        wait_for_heartbeat(machine)
        kill_supervisors(machine)
        waiter = start_next_holder(machine, prefix=as_user(61002, 61000), program=machine.program)
        assert_waits_for_long(machine, waiter, 1000)
        barrier.open()
        waiter.expect(0)
        assert [path.name for path in locks.glob("v*/*") if path.suffix] == []


def python_survivor(code):
    """It goes on until the flag `go`."""
    going = """
import ctypes, os, threading, time
board = os.environ["JOB_BOARD"]
def going():
    return os.path.exists(board) and not {"go", "test-over"} & set(os.listdir(board))
def linger():
    open(f"{board}/lingers", "w").close()
    while going():
        time.sleep(0.01)
    os._exit(0)
"""
    return shlex.join([sys.executable, "-IS", "-c", going + code]) + " &"


@pytest.mark.parametrize("code", [
    "open(f'{board}/lingers', 'w').close()\nwhile going() and os.fork() == 0: pass\nos._exit(0)",
    "threading.Thread(target=linger).start()\nctypes.CDLL(None).pthread_exit(None)",
], ids=["keeps-moving", "first-thread-exited"])
def test_a_survivor_that_is_hard_to_see_is_found_and_is_progress(machine, code):
    start_holder(machine, python_survivor(code))
    machine.wait_for("lingers")
    kill_supervisors(machine)
    for _ in range(10):
        for file in machine.folder.glob("locks/v*/*.heartbeats/*"):
            file.unlink()
        try_the_gpu(machine).expect(75)
    waiter = start_next_holder(machine, {"INTERLOCK_STALL_TIMEOUT": "2"})
    assert_waits_for_long(machine, waiter, 3500)
    machine.post("go")
    waiter.expect(0)


def test_a_zombie_is_no_survivor(machine, barrier):
    # This subreaper adopts the survivor and never collects it.
    keeper = "import ctypes, subprocess, sys, time; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); " \
             "subprocess.Popen(sys.argv[1:]); time.sleep(1000)"
    machine.start([sys.executable, "-c", keeper, INTERLOCK, "exec", "--resource", "host:gpu", "--", "sh",
                   write_script(machine, CHILD)])
    machine.wait_for("running")
    wait_for_heartbeat(machine)
    kill_supervisors(machine)
    try_the_gpu(machine).expect(75)
    barrier.open()
    start_next_holder(machine).expect(0)
    assert "State:\tZ" in Path(f"/proc/{noted(machine, 'survivor')}/status").read_text()


def test_a_dead_run_gives_up_its_place_in_the_queue_and_its_timeouts(machine, barrier):
    other = start_exec(machine, "--resource host:db", "post:has-db await:go")
    machine.wait_for("has-db")
    start_holder(machine, CHILD, "ctest", """
        set_tests_properties(job PROPERTIES TIMEOUT 1000)
        interlock_add_suite(waits COMMAND true RESOURCES host:db host:disk PARALLEL_SAFE)""")
    wait_for_status(machine, waiters=1)
    kill_supervisors(machine)
    start_exec(machine, "--resource host:disk --queue-timeout 0", "").expect(0)
    machine.post("go")
    other.expect(0)
    assert status(machine)["waiters"] == []
    start_next_holder(machine, {"INTERLOCK_STALL_TIMEOUT": "0.3"}).expect(75)


@pytest.mark.parametrize("policy", ["ORCHESTRATOR", "KEEP_PROCESSES PARALLEL_SAFE"])
def test_a_survivor_that_is_under_no_lease_blocks_nobody(machine, barrier, policy):
    script = machine.folder / "free.sh"
    script.write_text(f'{OUTLAST_THE_KILL}; {CHILD}; echo $PPID >"$JOB_BOARD/other-guardian"\n'
                      'touch "$JOB_BOARD/free"; wait')
    start_holder(machine, "", "ctest", f"interlock_add_suite(free COMMAND sh {script} {policy})")
    machine.wait_for("free")
    wait_until(lambda: len([*machine.folder.glob("locks/v*/*.heartbeats/[!.]*")]) == 2, "both heartbeats")
    kill_supervisors(machine, ["guardian", "other-guardian"])
    try_the_gpu(machine, 20).expect(0)
    assert "State:\tS" in Path(f"/proc/{noted(machine, 'survivor')}/status").read_text()


@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_a_run_that_a_survivor_starts_does_not_wait_for_itself(machine, barrier, way):
    inner = [INTERLOCK, "exec", "--resource", "host:gpu", "--", *JOB, "post:ran"]
    if way == "ctest":
        body = "interlock_add_suite(inner COMMAND ${JOB} post:ran RESOURCES host:gpu PARALLEL_SAFE)"
        inner = [CTEST, "--test-dir", machine.checkout(body, "inner").build]
    sibling = 'flock -s "$JOB_BOARD/second" true &'
    second = Barrier(machine.board / "second")
    start_holder(machine, f'{sibling} ({IDLER}; {shlex.join(map(str, inner))}; touch "$JOB_BOARD/over") &')
    kill_supervisors(machine)
    barrier.open()
    wait_for_status(machine, waiters=1)
    assert not machine.posted("ran")
    second.open()
    machine.wait_for("over")
    assert machine.posted("ran")
