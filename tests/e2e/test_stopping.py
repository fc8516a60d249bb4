"""However a job ends, its whole tree goes before its lease, and the evidence ends in final states."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support.machine import CTEST, wait_until
from support.unruly import UNRULY, is_gripped
from support.whole_evidence import assert_whole, assert_whole_soon, ctest_verdicts
from support.witness import Witness

HOLDER = """
    interlock_add_suite(holder COMMAND ${UNRULY} trap:got grip:main %s:daemon parent:guardian await:go
                        PARALLEL_SAFE RESOURCES host:db %s)
    interlock_add_suite(later COMMAND ${JOB} use:later DEPENDS_ON holder)
"""
NEXT = "interlock_add_suite(next COMMAND ${UNRULY} grip:main grip:daemon PARALLEL_SAFE RESOURCES host:db)"


@pytest.fixture(autouse=True)
def signals_are_not_ignored():
    """Under nohup, or in the background of a script, ctest would inherit them as ignored."""
    ignored = [each for each in (signal.SIGINT, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, lambda *_: None)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)


class Scene:
    """A job that has left a daemon, and another checkout's job that waits to see whether it survives."""

    def __init__(self, machine, daemon="stubborn", driven=False, body=None):
        self.machine = machine
        self.holding = machine.checkout(body or HOLDER % (daemon, ""), "a", options=UNRULY)
        self.waiting = machine.checkout(NEXT, "b", options=UNRULY)
        self.run = self.holding.start_interlock("run") if driven else self.holding.start_ctest()
        machine.wait_for("guardian")
        self.next = self.waiting.start_ctest()
        self.waiting.wait_for_blockage("next")
        assert is_gripped(machine.board, "daemon")

    def part(self, role):
        """The id of one of this run's own processes, found by going up from its job."""
        pid = int((self.machine.board / "guardian").read_text())
        for name in ("guardian", "coordinator", "warden"):
            assert Path(f"/proc/{pid}/cmdline").read_text().endswith(f"\0__{name}\0")
            if name == role:
                return pid
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])

    def assert_cleared(self):
        """Returns the states in which the stopped run ended."""
        self.next.expect(0)
        self.run.expect("red")
        assert "later" not in Witness(self.machine.board).started
        return assert_whole_soon(self.holding.evidence)


@pytest.mark.parametrize("driven", [False, True], ids=["ctest", "interlock"])
@pytest.mark.parametrize("number, to_group, received", [
    (signal.SIGINT, True, "SIGINT"), (signal.SIGTERM, False, "SIGTERM"), (signal.SIGTERM, True, "SIGTERM"),
    (signal.SIGKILL, False, "SIGTERM"), (signal.SIGKILL, True, None), (signal.SIGHUP, True, None),
])
def test_a_signal_leaves_no_survivor(machine, driven, number, to_group, received):
    scene = Scene(machine, "daemon" if driven else "stubborn", driven)
    (scene.run.signal_group if to_group else scene.run.signal)(number)
    if driven and number != signal.SIGKILL:
        scene.run.expect(130)
        assert scene.holding.evidence.finished and "Interlock: cancelled" in scene.run.output
    states = scene.assert_cleared()
    assert states["holder"] == "cancelled" and states["later"] == "not-run"
    assert scene.holding.evidence.read("run.json")["status"] == "cancelled"
    assert received is None or machine.posted("got-" + received)


def test_a_job_that_handles_ctrl_c_before_ctest_does_is_cancelled(machine):
    scene = Scene(machine, "daemon", driven=True)
    ctest = int(Path(f"/proc/{scene.run.pid}/task/{scene.run.pid}/children").read_text())
    wait_until(lambda: scene.holding.evidence.queue["holder"]["state"] == "running")
    # A suspended ctest outlives the signal, as one does that the machine is too busy to schedule.
    os.kill(ctest, signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{ctest}/status").read_text())
    scene.run.signal_group(signal.SIGINT)
    wait_until(lambda: scene.holding.evidence.queue["holder"]["state"] != "running")
    scene.run.signal_group(signal.SIGCONT)
    scene.run.expect(130)
    assert scene.assert_cleared()["holder"] == "cancelled"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_cancelled_waiter_leaves_the_queue_and_never_starts(machine, number):
    scene = Scene(machine, "daemon")
    scene.next.signal_group(number)
    assert assert_whole_soon(scene.waiting.evidence) == {"next": "cancelled"}
    assert scene.waiting.evidence.spans == []
    machine.post("go")
    scene.run.expect(0)


def test_a_timeout_ends_the_tree_before_the_next_holder_starts(machine):
    checkout = machine.checkout(HOLDER % ("stubborn", "TIMEOUT 3") + NEXT + """
        set_tests_properties(next PROPERTIES DEPENDS holder)
    """, options=UNRULY)
    other = machine.checkout(NEXT.replace("grip:main grip:daemon", "grip:daemon"), "b", options=UNRULY)
    ctest = checkout.start_ctest("-j4")
    wait_until(lambda: machine.posted("guardian") or ctest.status is not None)
    other.ctest().expect(0)
    assert ctest_verdicts(ctest.expect("red").output) == {
        "holder": "Timeout", "next": "Passed", "later": "Not Run",
    }
    assert assert_whole(checkout.evidence) == {"holder": "timed-out", "next": "passed", "later": "blocked"}
    assert machine.posted("got-SIGTERM") or not machine.posted("guardian")


@pytest.mark.parametrize("roles", [
    "guardian", "coordinator", "warden", "guardian coordinator", "guardian warden", "coordinator warden",
])
def test_the_death_of_a_part_fails_the_run_and_leaves_no_survivor(machine, roles):
    scene = Scene(machine)
    parts = [scene.part(role) for role in roles.split()]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in parts:
            os.kill(pid, number)
    scene.next.expect(0)
    scene.run.expect("red")
    assert "guardian" in roles or machine.posted("got-SIGTERM")
    assert "later" not in Witness(machine.board).started
    if roles != "coordinator warden":
        assert assert_whole_soon(scene.holding.evidence)["holder"] == "cancelled"
        run = scene.holding.evidence.read("run.json")
        assert run["status"] == "failed" and "died" in run["reason"]


@pytest.mark.once
def test_interlock_run_exits_with_1_when_its_coordinator_dies(machine):
    scene = Scene(machine, "daemon", driven=True)
    os.kill(scene.part("coordinator"), signal.SIGKILL)
    assert "coordinator died" in scene.run.expect(1).output
    assert scene.holding.evidence.finished
    scene.assert_cleared()


@pytest.mark.once
def test_a_signal_to_every_part_still_gives_the_job_its_grace(machine):
    scene = Scene(machine)
    for pid in [scene.part(role) for role in ("warden", "guardian", "coordinator")]:
        os.kill(pid, signal.SIGTERM)
    assert scene.assert_cleared()["holder"] == "cancelled"
    assert machine.posted("got-SIGTERM")
    assert scene.holding.evidence.read("run.json")["status"] == "cancelled"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_death_of_a_launcher_ends_its_job_and_is_red(machine, number):
    inverted = "set_tests_properties(holder PROPERTIES WILL_FAIL ON)"
    scene = Scene(machine, body=HOLDER % ("stubborn", "") + inverted)
    (launcher,) = Path(f"/proc/{scene.run.pid}/task/{scene.run.pid}/children").read_text().split()
    os.kill(int(launcher), number)
    assert scene.assert_cleared() == {"holder": "cancelled", "later": "blocked"}


def test_stopping_an_orchestrator_stops_its_queue_in_order(machine):
    inner = machine.checkout(HOLDER % ("stubborn", ""), "inner", options=UNRULY)
    outer = f"interlock_add_suite(outer COMMAND {CTEST} --test-dir {inner.build} ORCHESTRATOR)"
    scene = Scene(machine, body=outer)
    scene.run.signal(signal.SIGTERM)
    assert scene.assert_cleared() == {"outer": "cancelled"}
    assert assert_whole(inner.evidence)["holder"] == "cancelled"
    assert machine.posted("got-SIGTERM")


@pytest.mark.parametrize("driven", [False, True], ids=["ctest", "interlock"])
def test_losing_the_evidence_folder_stops_the_run(machine, driven):
    scene = Scene(machine, "daemon", driven)
    scene.holding.evidence.folder.resolve().rename(machine.folder / "moved")
    scene.next.expect(0)
    assert "evidence cannot be written" in scene.run.expect(1 if driven else "red").output
    assert machine.posted("got-SIGTERM") and Witness(machine.board).started == []


@pytest.mark.parametrize("blocked", ["logs", "junit.xml", "run.json"])
def test_a_file_that_cannot_be_written_fails_a_run_of_passing_jobs(machine, blocked):
    checkout = machine.checkout("""
        add_test(NAME first COMMAND ${JOB} post:runs await:go)
        add_test(NAME second COMMAND ${JOB} say:hello)
    """)
    ctest = checkout.start_ctest()
    machine.wait_for("runs")
    path = checkout.evidence.folder / blocked
    if blocked == "logs":
        shutil.rmtree(path)
        path.touch()
    else:
        (path / "in-the-way").mkdir(parents=True)
    machine.post("go")
    assert "evidence cannot be written" in ctest.expect("red").output
    queue = checkout.evidence.read("tool-queue.json")
    assert queue["status"] == "failed" and blocked in queue["reason"]


def test_leftovers_are_a_leak_and_end_before_the_claim(machine):
    checkout = machine.checkout("""
        interlock_add_suite(claims COMMAND ${UNRULY} stubborn:one PARALLEL_SAFE RESOURCES host:db)
        interlock_add_suite(next COMMAND ${UNRULY} grip:one PARALLEL_SAFE RESOURCES host:db)
        set_tests_properties(claims PROPERTIES COST 2)
        set_tests_properties(next PROPERTIES COST 1)
        interlock_add_suite(keeps COMMAND ${UNRULY} daemon:kept RESOURCES host:db KEEP_PROCESSES)
        add_test(NAME ordinary COMMAND ${UNRULY} daemon:two)
        add_test(NAME last COMMAND ${UNRULY} post:last await:go)
    """, options=UNRULY)
    ctest = checkout.start_ctest()
    machine.wait_for("last")
    assert [is_gripped(machine.board, name) for name in ("one", "two", "kept")] == [False, True, True]
    machine.post("go")
    assert "left processes behind: claims, ordinary" in ctest.expect(0).output
    assert [is_gripped(machine.board, name) for name in ("two", "kept")] == [False, True]
    assert set(assert_whole(checkout.evidence).values()) == {"passed"}
    assert {name for name, job in checkout.evidence.jobs.items() if job["leaked"]} == {"claims", "ordinary"}
    checkout.ctest("-R", "next", env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect(0)


def test_a_leak_keeps_other_runs_off_until_it_is_gone(machine):
    scene = Scene(machine)
    machine.post("go")
    scene.next.expect(0)
    scene.run.expect(0)
    assert scene.holding.evidence.jobs["holder"]["leaked"]


def test_a_jobs_signal_reaches_ctest(machine):
    names = ["SIGSEGV", "SIGABRT", "SIGFPE", "SIGKILL", "SIGTERM", "SIGINT", "SIGUSR1", "SIGPIPE"]
    body = "".join(f"""
        add_test(NAME {name} COMMAND ${{UNRULY}} die:{name})
        set_tests_properties({name} PROPERTIES WILL_FAIL ON)""" for name in names)
    plain = machine.checkout(body, "plain", enable=None, options=UNRULY).ctest("-j4").expect("red")
    checkout = machine.checkout(body, options=UNRULY)
    verdicts = ctest_verdicts(checkout.ctest("-j4").expect("red").output)
    assert verdicts == ctest_verdicts(plain.output) and "SegFault" in verdicts["SIGSEGV"]
    assert assert_whole(checkout.evidence) == dict.fromkeys(names, "failed")
    assert {span["name"]: span["signal"] for span in checkout.evidence.spans} == {
        name: signal.Signals[name].value for name in names
    }


@pytest.mark.parametrize("driven", [False, True], ids=["ctest", "interlock"])
def test_fail_fast_admits_nothing_and_keeps_what_is_running(machine, driven):
    other = machine.checkout("""
        interlock_add_suite(holder COMMAND ${JOB} post:holds await:never PARALLEL_SAFE RESOURCES host:db)
    """, "other")
    checkout = machine.checkout("""
        interlock_add_suite(waits COMMAND ${JOB} use:waits PARALLEL_SAFE RESOURCES host:db)
        interlock_add_suite(passes COMMAND ${JOB} post:runs await:end PARALLEL_SAFE)
        interlock_add_suite(fails COMMAND ${JOB} await:runs await:fail exit:1 PARALLEL_SAFE)
        interlock_add_suite(later COMMAND ${JOB} use:later PARALLEL_SAFE)
        set_tests_properties(later PROPERTIES DEPENDS fails)
    """)
    other.start_ctest()
    machine.wait_for("holds")
    run = (checkout.start_interlock("run", "--jobs", "3", "--fail-fast", "--ctest-output") if driven
           else checkout.start_ctest("-j3", "--stop-on-failure"))
    checkout.wait_for_blockage("waits")
    machine.post("fail")
    wait_until(lambda: checkout.evidence.queue["waits"]["state"] == "not-run")
    machine.post("end")
    run.expect(1 if driven else "red")
    assert assert_whole(checkout.evidence) == {
        "waits": "not-run", "passes": "passed", "fails": "failed", "later": "not-run",
    }
    assert ctest_verdicts(run.output) == {"waits": "Skipped", "passes": "Passed", "fails": "Failed"}
    assert Witness(machine.board).started == []
