"""Full, read-only and deleted folders end in the right result or a clear red, never in an unlocked run."""

import json
import os
import select
import shutil
import signal
from pathlib import Path

import pytest

from support.faults import WAYS, SmallDisk, claimant, try_the_gpu
from support.leases import wait_for_status
from support.machine import CTEST, PATIENCE, wait_until

pytestmark = pytest.mark.once


@pytest.mark.parametrize("way", ["ctest", "run"])
def test_a_full_evidence_disk_starts_no_job(machine, way):
    command, _ = claimant(machine, way, "post:ran")
    disk = SmallDisk(machine, machine.folder / "disk")
    disk.fill()
    run = machine.start([*disk.prefix, *command], env={"INTERLOCK_EVIDENCE_DIR": str(disk.folder / "run")})
    assert "No space left" in run.expect("red").output and not machine.posted("ran")
    try_the_gpu(machine).expect(0)


@pytest.mark.parametrize("way", ["ctest", "run"])
@pytest.mark.parametrize("job_ends", [False, True])
def test_an_evidence_disk_that_fills_ends_the_run_and_tears_nothing(machine, way, job_ends):
    command, _ = claimant(machine, way, "post:running await:go")
    disk = SmallDisk(machine, machine.folder / "disk")
    run = machine.start([*disk.prefix, *command], env={"INTERLOCK_EVIDENCE_DIR": str(disk.folder / "run")})
    machine.wait_for("running")
    disk.fill()
    if job_ends:
        machine.post("go")
    assert "No space left" in run.expect("red").output
    documents = {file.name: json.loads(file.read_text()) for file in disk.from_outside.glob("run/*.json")}
    assert "tool-queue.json" in documents and documents.get("run.json", {}).get("status") != "passed"
    try_the_gpu(machine).expect(0)


def test_a_log_that_outgrows_the_disk_is_red_even_if_failure_is_expected(machine):
    checkout = machine.checkout("""
        add_test(NAME loud COMMAND sh -c "head -c 8000000 /dev/zero; exit 1")
        set_tests_properties(loud PROPERTIES WILL_FAIL ON)
    """)
    disk = SmallDisk(machine, machine.folder / "disk")
    run = machine.start([*disk.prefix, CTEST, "--test-dir", checkout.build],
                        env={"INTERLOCK_EVIDENCE_DIR": str(disk.folder / "run")})
    assert "No space left" in run.expect("red").output


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fault, used_before, cause", [
    (SmallDisk.fill, False, "No space left"),
    (SmallDisk.make_read_only, False, "Read-only file system"),
    (SmallDisk.make_read_only, True, "Read-only file system"),
])
def test_a_lock_folder_that_cannot_be_written_starts_no_job(machine, way, fault, used_before, cause):
    command, _ = claimant(machine, way, "post:ran")
    disk = SmallDisk(machine, machine.folder / "locks")
    if used_before:
        try_the_gpu(machine, prefix=disk.prefix).expect(0)
    fault(disk)
    output = machine.start([*disk.prefix, *command]).expect("red").output
    assert cause in output and str(disk.folder) in output and not machine.posted("ran")


def test_a_lock_disk_that_fills_keeps_its_holder_and_recovers(machine):
    many = machine.checkout("""
        add_test(NAME first COMMAND ${JOB} post:running await:full)
        foreach(number RANGE 60)
          add_test(NAME next-${number} COMMAND true)
        endforeach()
    """)
    disk = SmallDisk(machine, machine.folder / "locks")
    holder = machine.start([*disk.prefix, *claimant(machine, "exec", "post:holding await:go exit:5")[0]])
    run = machine.start([*disk.prefix, CTEST, "--test-dir", many.build])
    machine.wait_for("holding")
    machine.wait_for("running")
    disk.fill()
    machine.post("full")
    assert "No space left" in run.expect("red").output
    assert many.evidence.states["next-60"] == "not-run"
    assert "No space left" in try_the_gpu(machine, prefix=disk.prefix).expect(1).output
    disk.make_room()
    try_the_gpu(machine, prefix=disk.prefix).expect(75)
    disk.fill()
    machine.post("go")
    holder.expect("red")
    disk.make_room()
    try_the_gpu(machine, prefix=disk.prefix).expect(0)


def delete(machine, pattern):
    doomed = list(machine.folder.glob(pattern))
    assert doomed
    for path in doomed:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("way", ["ctest", "exec"])
@pytest.mark.parametrize("pattern", ["locks", "locks/*", "locks/v*/ledger"])
def test_nobody_joins_a_holder_whose_ledger_was_deleted(machine, way, pattern):
    holder = machine.start(claimant(machine, way, "use:gpu post:holding await:go")[0])
    machine.wait_for("holding")
    job = (machine.board / "witness.log").read_text().split()[1]
    waiter = machine.start(claimant(machine, way, "post:overlap", "b")[0])
    wait_for_status(machine, waiters=1)
    delete(machine, pattern)
    # A coordinator that notices the loss ends its jobs, and then a newcomer may start.
    newcomer = machine.interlock("exec", "--resource", "host:gpu", "--", "test", "!", "-e", f"/proc/{job}")
    assert newcomer.status == 0 or "was deleted" in newcomer.output
    assert str(machine.folder / "locks") in waiter.expect("red").output and not machine.posted("overlap")
    machine.post("go")
    assert holder.wait().status == 0 or "was deleted" in holder.output
    try_the_gpu(machine).expect(0)


def ledger_of(machine):
    [ledger] = machine.folder.glob("locks/v*/ledger")
    return ledger


def assert_no_newcomer_meets(machine, job):
    """A coordinator that notices the damage ends its jobs, and then a newcomer may start."""
    newcomer = machine.interlock("exec", "--resource", "host:gpu", "--", "test", "!", "-e", f"/proc/{job}")
    assert newcomer.status == 0 or "was deleted" in newcomer.output


DAMAGE = {
    "emptied": lambda whole, older: b"",
    "cut in a line": lambda whole, older: whole[:len(older) + 20],
    "older copy": lambda whole, older: older,
    "grown again": lambda whole, older: older + older.partition(b"\n")[2] * 5,
}


@pytest.mark.parametrize("way", ["ctest", "exec"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_nobody_joins_a_holder_whose_ledger_lost_its_tail(machine, way, damage):
    try_the_gpu(machine).expect(0)
    older = ledger_of(machine).read_bytes()
    holder = machine.start(claimant(machine, way, "use:gpu post:holding await:go")[0])
    machine.wait_for("holding")
    job = (machine.board / "witness.log").read_text().split()[1]
    waiter = machine.start(claimant(machine, way, "post:overlap", "b")[0])
    wait_for_status(machine, waiters=1)
    ledger_of(machine).write_bytes(DAMAGE[damage](ledger_of(machine).read_bytes(), older))
    assert_no_newcomer_meets(machine, job)
    assert "was deleted" in waiter.expect("red").output and not machine.posted("overlap")
    machine.post("go")
    assert holder.wait().status == 0 or "was deleted" in holder.output
    wait_until(lambda: try_the_gpu(machine).wait().status == 0, "the folder to work again")


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_a_lost_grant_is_noticed_while_only_its_guardian_lives(machine, way):
    # Once asked to end, the job keeps its own guardian stopped, and so outlasts the grace period.
    checkout = machine.checkout("""
        interlock_add_suite(job COMMAND sh ${CMAKE_SOURCE_DIR}/job.sh RESOURCES host:gpu PARALLEL_SAFE)
    """, files={"job.sh": """
        exec >/dev/null 2>&1
        cd "$JOB_BOARD"
        trap 'asked=yes' TERM HUP
        echo $PPID >guardian
        touch holding
        until test -e go || test -e test-over; do
          if test -n "$asked"; then kill -STOP $PPID; touch stopped; fi
          sleep 0.05
        done
        kill -CONT $PPID
    """})
    try_the_gpu(machine).expect(0)
    older = ledger_of(machine).read_bytes()
    if way == "ctest":
        checkout.start_ctest()
    else:
        machine.start_interlock("exec", "--resource", "host:gpu", "--", "sh", checkout.source / "job.sh")
    machine.wait_for("holding")
    writer = parent_of((machine.board / "guardian").read_text().strip())
    for supervisor in map(os.pidfd_open, [parent_of(writer), writer] if way == "ctest" else [writer]):
        signal.pidfd_send_signal(supervisor, signal.SIGKILL)
        assert select.select([supervisor], [], [], PATIENCE)[0]
        os.close(supervisor)
    machine.wait_for("stopped")
    ledger_of(machine).write_bytes(older)
    assert "was deleted" in try_the_gpu(machine).expect(1).output
    machine.post("go")
    wait_until(lambda: try_the_gpu(machine).wait().status == 0, "the folder to work again")


@pytest.mark.parametrize("way", ["ctest", "exec"])
@pytest.mark.parametrize("pattern", ["locks/v*/*.lock", "locks/v*/*.wake"])
def test_a_holder_keeps_its_lease_when_its_own_files_are_deleted(machine, way, pattern):
    holder = machine.start(claimant(machine, way, "post:holding await:go")[0])
    machine.wait_for("holding")
    delete(machine, pattern)
    try_the_gpu(machine, 0.2).expect(75)
    waiter = try_the_gpu(machine, PATIENCE)
    wait_for_status(machine, waiters=1)
    machine.post("go")
    holder.expect(0)
    waiter.expect(0)


def test_a_dead_holder_without_its_lock_file_holds_nothing(machine):
    holder = machine.start(claimant(machine, "exec", "post:holding await:never")[0])
    machine.wait_for("holding")
    delete(machine, "locks/v*/*.lock")
    holder.popen.kill()
    try_the_gpu(machine, PATIENCE).expect(0)


@pytest.mark.parametrize("pattern", ["a/build/Testing", "a/build/Testing/Interlock/2*"])
def test_deleting_the_evidence_ends_the_job_and_frees_its_claim(machine, pattern):
    run = machine.start(claimant(machine, "ctest", "post:running await:never")[0])
    machine.wait_for("running")
    [folder] = machine.folder.glob(pattern)
    shutil.rmtree(folder.rename(machine.folder / "rubbish"))
    assert "evidence cannot be written" in run.expect("red").output
    try_the_gpu(machine).expect(0)
