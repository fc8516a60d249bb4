"""A run whose processes are dead is never shown as running, and one that is only stopped always is."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess

import pytest

from support import junit
from support.export_rules import check_perfetto
from support.machine import Evidence, wait_until
from support.other_users import as_user, needs_root, open_machine
from support.schemas import check_evidence, check_schema
from support.view_server import Server

pytestmark = pytest.mark.once
PROJECT = """
    interlock_add_suite(done COMMAND true PARALLEL_SAFE)
    interlock_add_suite(stuck COMMAND sh ${CMAKE_SOURCE_DIR}/stuck.sh ${JOB} PARALLEL_SAFE)
    interlock_add_suite(later COMMAND true PARALLEL_SAFE)
"""
FILES = {"stuck.sh": 'echo $PPID >"$JOB_BOARD/guardian"; exec "$@" post:stuck await:go'}
DEAD_STATES = {"done": "passed", "stuck": "cancelled", "later": "not-run"}


def parent_of(pid):
    return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(pid)]))


class StoppedRun:
    """A run in its second job, whose coordinator and warden are stopped."""

    def __init__(self, machine):
        self.machine = machine
        self.checkout = machine.checkout(PROJECT, files=FILES)
        self.ctest = self.checkout.start_ctest()
        machine.wait_for("stuck")
        wait_until(lambda: self.checkout.evidence.queue["stuck"]["state"] == "running")
        self.folder = self.checkout.evidence.folder.resolve()
        coordinator = parent_of(int((machine.board / "guardian").read_text()))
        self.supervisors = [os.pidfd_open(coordinator), os.pidfd_open(parent_of(coordinator))]
        self.signal(signal.SIGSTOP)

    def signal(self, number):
        for supervisor in self.supervisors:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(supervisor, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        wait_until(lambda: len(select.select(self.supervisors, [], [], 0)[0]) == 2, "the supervisors to die")
        self.ctest.expect("red")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.signal(signal.SIGCONT)
        for supervisor in self.supervisors:
            os.close(supervisor)


@pytest.fixture
def run(machine):
    with StoppedRun(machine) as stopped:
        yield stopped


def explained(machine, folder, *job):
    output = machine.interlock("explain", "--evidence-dir", folder, "--json", *job).expect(0).output
    return check_schema("explain-job" if job else "explain-run", json.loads(output))


def states(queue):
    return {job["name"]: job["state"] for job in queue["jobs"]}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stopped_run_is_running_and_its_copy_is_not(machine, run):
    for path in [run.folder, *run.folder.iterdir()]:
        os.utime(path, (0, 0))
    assert "has been running for" in run.checkout.interlock("explain").expect(0).output
    assert explained(machine, run.folder, "stuck")["state"] == "running"
    assert "has not finished" in run.checkout.interlock("run", "--rerun-failed").expect(2).output
    merge = machine.interlock("merge", run.folder, "--evidence-dir", "merged")
    assert "has not finished" in merge.expect(2).output
    reply = Server(run.checkout.start_interlock("view")).ask("/tool-queue.json")
    assert (json.loads(reply.body)["status"], reply.headers["Interlock-Live"]) == ("running", "true")

    copy = shutil.copytree(run.folder, machine.folder / "copy")
    assert explained(machine, copy)["status"] == "failed"
    run.signal(signal.SIGCONT)
    machine.post("go")
    run.ctest.expect(0)
    assert explained(machine, run.folder)["status"] == "passed"


def test_explain_and_export_show_a_dead_run_as_failed_and_write_nothing(machine, run):
    run.kill()
    before = contents(run.folder)
    text = run.checkout.interlock("explain").expect(0).output
    assert " failed in " in text and "3 jobs: 1 passed, 1 cancelled, 1 not-run" in text
    assert "Reason: the run recorded no end: its processes died" in text
    assert explained(machine, run.folder)["status"] == "failed"
    stuck = explained(machine, run.folder, "stuck")
    assert (stuck["state"], [each["state"] for each in stuck["history"]]) == ("cancelled", ["unfinished"])
    trace = json.loads(run.checkout.interlock("export", "--format", "perfetto").expect(0).output)
    assert [each["name"] for each in check_perfetto(trace)[0]] == ["done"]
    assert contents(run.folder) == before and not Evidence(run.folder).finished


def test_view_sees_the_run_die(run):
    server = Server(run.checkout.start_interlock("view"))
    assert server.read("tool-queue.json")["status"] == "running"
    run.kill()
    for queue in (server.read("tool-queue.json"), server.embedded("queue")):
        assert (check_schema("queue", queue)["status"], states(queue)) == ("failed", DEAD_STATES)
    for trace in (server.read("tool-trace.json"), server.embedded("trace")):
        assert [span["name"] for span in check_schema("trace", trace)["spans"]] == ["done"]
        assert trace["retention"]["unfinishedAttempts"] == 1
    (run.folder / "journal.jsonl").write_text("nonsense\n")
    refusal = server.ask("/")
    assert refusal.status == 500 and b"journal.jsonl:1" in refusal.body


def test_a_dead_run_merges_as_broken_and_a_rerun_completes_it(machine, run):
    run.kill()
    machine.interlock("merge", run.folder, "--evidence-dir", "alone").expect(1)
    alone = Evidence(machine.folder / "alone")
    check_evidence(alone)
    assert junit.outcomes(alone, 1) == {"done": [], "stuck": ["error"], "later": ["error"]}
    assert alone.states == DEAD_STATES and "processes died" in explained(machine, alone.folder)["reason"]

    machine.post("go")
    run.checkout.interlock("run", "--id", "done").expect(0)  # It must not hide what the dead run left undone
    run.checkout.interlock("run", "--rerun-failed", "--evidence-dir", "rerun").expect(0)
    assert Evidence(machine.folder / "rerun").states == {"stuck": "passed", "later": "passed"}
    machine.interlock("merge", run.folder, "rerun", "--evidence-dir", "both").expect(0)


def test_a_run_is_pruned_only_once_it_is_dead(run):
    for _ in range(21):
        run.checkout.ctest("-R", "done").expect(0)
    assert run.folder.exists()
    run.kill()
    run.checkout.ctest("-R", "done").expect(0)
    assert not run.folder.exists()
    assert len(list(run.folder.parent.glob("[0-9]*"))) == 20


@needs_root
def test_a_user_who_can_only_read_is_told_the_same():
    with open_machine() as machine, StoppedRun(machine) as run:
        subprocess.run(["chmod", "-R", "a+rX,go-w", run.checkout.source], check=True)

        def status():
            command = [*as_user(60001), machine.program, "explain", "--json", "--evidence-dir", run.folder]
            return json.loads(machine.start(command).expect(0).output)["status"]

        assert status() == "running"
        run.kill()
        assert status() == "failed"


def test_a_run_lives_while_its_warden_may_still_finish_it(machine, run):
    coordinator = run.supervisors[0]
    signal.pidfd_send_signal(coordinator, signal.SIGKILL)
    wait_until(lambda: select.select([coordinator], [], [], 0)[0], "the coordinator to die")
    assert explained(machine, run.folder)["status"] == "running"
    run.signal(signal.SIGCONT)
    wait_until(lambda: Evidence(run.folder).finished, "the evidence")
    assert explained(machine, run.folder)["reason"] == "the run's coordinator died"
