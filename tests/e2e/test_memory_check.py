"""In a memory check CTest starts the tests itself, and one job holds all of their claims."""

import os
import re
import select
import signal
from pathlib import Path

import pytest

from support.faults import try_the_gpu
from support.leases import status, wait_for_status
from support.machine import CTEST, PATIENCE, wait_until
from support.schemas import check_evidence
from support.twins import SH_TEST, verdicts
from support.witness import Witness

# AddressSanitizer's checker only sets variables, so any program can be its test.
CHECKED = "set(MEMORYCHECK_TYPE AddressSanitizer)\ninclude(CTest)\n" + SH_TEST
ON_GPU = CHECKED + """
    add_test(NAME draws COMMAND ${JOB} use:gpu post:in %s)
    set_tests_properties(draws PROPERTIES INTERLOCK_RESOURCES host:gpu)
"""
CHECK = ("-T", "memcheck")
NO_WAIT = {"INTERLOCK_QUEUE_TIMEOUT": "0"}


def start_check(machine, then="await:go", more=""):
    checkout = machine.checkout(ON_GPU % then + more)
    ctest = checkout.start_ctest(*CHECK)
    machine.wait_for("in")
    return checkout, ctest


def wait_for_dead_holder(machine):
    seen = wait_for_status(machine, lambda seen: [job["state"] for job in seen["holders"]] == ["run-died"])
    return seen["holders"][0]["survivors"]


def assert_gpu_is_held_until_go(machine):
    try_the_gpu(machine).expect(75)
    machine.post("go")
    wait_until(lambda: try_the_gpu(machine).wait().status == 0, "the lease to come free")


def test_it_holds_its_tests_leases(machine):
    body = CHECKED + "add_test(NAME port COMMAND ${JOB} use:port post:in await:go)"
    first, second = (machine.checkout(body, name) for name in "ab")
    holder = first.start_ctest(*CHECK)
    machine.wait_for("in")
    waiter = second.start_ctest("-j2")
    assert second.wait_for_blockage("port")["holder"]["workspace"] == str(first.source)
    machine.post("go")
    assert verdicts(holder.expect(0)) == verdicts(waiter.expect(0)) == {"port": "Passed"}
    Witness(machine.board).assert_apart("port")


@pytest.mark.parametrize("way", ["ctest", "run"])
def test_its_evidence_has_ctests_verdicts(machine, way):
    checkout = machine.checkout(CHECKED + """
        sh_test(passes "echo Test Failed.")
        sh_test(fails "exit 3")
        sh_test(skips "exit 3" SKIP_RETURN_CODE 3)
        sh_test(lacks true REQUIRED_FILES absent)
        sh_test(off true DISABLED ON)
    """)
    (checkout.ctest(*CHECK) if way == "ctest" else checkout.interlock("run", "--", *CHECK)).expect("red")
    check_evidence(checkout.evidence)
    assert checkout.evidence.states == {"passes": "passed", "fails": "failed", "skips": "skipped",
                                        "lacks": "errored", "off": "skipped", "memory check": "passed"}
    assert checkout.evidence.read("run.json")["status"] == "failed"
    checkout.ctest(*CHECK, "-R", "passes|skips").expect(0)
    assert checkout.evidence.read("run.json")["status"] == "passed"


@pytest.mark.parametrize("options, env", [(CHECK, {}), ((), {"INTERLOCK_DISABLE": "1"})])
def test_only_the_chosen_jobs_run_when_ctest_starts_them_itself(machine, options, env):
    checkout = machine.checkout(CHECKED + """
        add_test(NAME other COMMAND ${JOB} post:other)
        sh_test(chosen "test -z \\"$INTERLOCK_RUN_REQUEST\\" && touch ran-here" WILL_FAIL ON)
    """)
    run = checkout.interlock("run", "--id", "chosen", "--", *options, env=env).expect(1)
    assert verdicts(run) == {"chosen": "Failed"}
    assert (checkout.build / "ran-here").exists() and not machine.posted("other")
    assert "2 - chosen" in run.output


def test_one_that_gives_up_waiting_starts_no_test(machine):
    _, holder = start_check(machine)
    checkout = machine.checkout(ON_GPU % "post:second", "b")
    run = checkout.ctest(*CHECK, env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect("red")
    assert "the memory check did not start" in run.output and not machine.posted("second")
    assert checkout.evidence.states["memory check"] == "queue-timeout"
    machine.post("go")
    holder.expect(0)


@pytest.mark.parametrize("more", ["", "sh_test(untimed true TIMEOUT 0)"])
def test_a_silent_test_inside_its_timeout_is_progress(machine, more):
    _, holder = start_check(machine, "sleep:600", more)
    waiter = machine.start_interlock("exec", "--resource", "host:gpu", "--", "true",
                                     env={"INTERLOCK_STALL_TIMEOUT": "3"})
    wait_for_status(machine, lambda seen: waiter.status is not None or any(
        job["ageMs"] >= 5000 for job in seen["waiters"]))
    assert waiter.status is None, waiter.output
    holder.signal_group(signal.SIGINT)
    waiter.expect(0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_tests_of_a_killed_ctest_keep_the_leases(machine, number):
    checkout, ctest = start_check(machine)
    test = int(Path(f"/proc/{ctest.pid}/task/{ctest.pid}/children").read_text())
    ctest.signal(number)
    ctest.wait()
    wait_until(lambda: re.search(rf"left process.* {test}\b", machine.interlock("status").output), "the hold")
    alone = machine.checkout(SH_TEST + "sh_test(a true RUN_SERIAL ON)", "b", "interlock_enable(PROJECT_ID b)")
    assert "host:gate" in alone.ctest("--output-on-failure", env=NO_WAIT).expect("red").output
    assert_gpu_is_held_until_go(machine)
    assert checkout.evidence.read("run.json")["status"] == "cancelled"


def test_ctest_keeps_the_leases_if_their_holder_is_killed(machine):
    checkout, ctest = start_check(machine)
    end_holder(checkout, signal.SIGKILL)
    assert ctest.pid in wait_for_dead_holder(machine)
    assert_gpu_is_held_until_go(machine)
    ctest.expect("red")


def end_holder(checkout, number):
    (holder,) = (int(entry.name) for entry in Path("/proc").glob("[0-9]*") if is_holder(entry, checkout))
    handle = os.pidfd_open(holder)
    signal.pidfd_send_signal(handle, number)
    assert select.select([handle], [], [], PATIENCE)[0]
    os.close(handle)


def is_holder(process, checkout):
    try:
        return (process / "cwd").resolve() == checkout.build and \
            "__memory-check" in (process / "cmdline").read_text().split("\0")
    except (OSError, UnicodeError):
        return False


LEAVES = 'add_test(NAME %s COMMAND sh -c "\\"$@\\" >/dev/null 2>&1 &" sh setsid ${JOB} await:%s)\n'
LITTLE_PATIENCE = {"INTERLOCK_STALL_TIMEOUT": "1"}


def test_what_a_test_with_a_claim_leaves_keeps_that_claim_for_good_and_no_more(machine):
    checkout = machine.checkout(CHECKED + LEAVES % ("draws", "go") + LEAVES % ("agent", "test-over") + """
        set_tests_properties(draws PROPERTIES INTERLOCK_RESOURCES host:gpu)
        sh_test(alone true RUN_SERIAL ON)
    """)
    checkout.ctest(*CHECK, env=LITTLE_PATIENCE).expect(0)
    checkout.ctest("-R", "alone").expect(0)
    assert_gpu_is_held_until_go(machine)


@pytest.mark.parametrize("way", ["ctest", "run"])
def test_other_runs_stay_off_an_ordinary_test_while_its_leftover_lives(machine, way):
    body = CHECKED + """
        add_test(NAME leaky COMMAND sh -c "\\"$@\\" >/dev/null 2>&1 &" sh ${JOB} await:go)
        sh_test(locked true RESOURCE_LOCK db)
        sh_test(other true)
        set_tests_properties(leaky PROPERTIES RESOURCE_LOCK db)
    """
    first, second = (machine.checkout(body, name) for name in "ab")
    check = first.ctest(*CHECK, "-j2") if way == "ctest" else first.interlock("run", "-j2", "--", *CHECK)
    leftover = re.search(r"it left process (\d+) running", check.expect(0).output)[1]
    assert first.evidence.read("run.json")["status"] == "passed"
    assert f"it left process {leftover} running" in machine.interlock("status").output
    assert [job["state"] for job in status(machine)["holders"]] == ["running"]
    second.ctest("-j2", "-R", "other", env=NO_WAIT).expect(0)
    assert f"it left process {leftover} running" in \
        second.ctest("-j2", "-R", "locked", "--output-on-failure", env=NO_WAIT).expect("red").output
    waiter = second.start_ctest("-j2", "-R", "leaky")
    assert second.wait_for_blockage("leaky")["holder"]["workspace"] == str(first.source)
    machine.post("go")
    waiter.expect(0)
    assert second.evidence.states == {"leaky": "passed"}


def test_each_tests_leases_go_with_its_own_leftovers(machine):
    checkout = machine.checkout(CHECKED + LEAVES % ("brief", "go") + LEAVES % ("agent", "test-over"))
    checkout.ctest(*CHECK, "-j2").expect(0)
    checkout.ctest("-j2", "-R", "brief", env=NO_WAIT).expect("red")
    machine.post("go")
    checkout.ctest("-j2", "-R", "brief").expect(0)
    checkout.ctest("-j2", "-R", "agent", env=NO_WAIT).expect("red")


def test_a_daemon_that_a_check_left_does_not_turn_the_next_run_red(machine):
    checkout = machine.checkout(CHECKED + LEAVES % ("agent", "test-over"))
    checkout.ctest(*CHECK, env={"INTERLOCK_STALL_TIMEOUT": "4"}).expect(0)
    checkout.ctest(env={"INTERLOCK_STALL_TIMEOUT": "2"}).expect(0)
    wait_for_status(machine, holders=0)


@pytest.mark.parametrize("policy", ["", "INTERLOCK_KEEP_PROCESSES ON INTERLOCK_RESOURCES host:gpu"])
@pytest.mark.parametrize("kill", ["ctrl-c", "ctest alone"])
def test_a_fixtures_server_does_not_keep_an_interrupted_checks_whole_lease(machine, policy, kill):
    checkout = machine.checkout(ON_GPU % "await:go" + LEAVES % ("up", "test-over") + f"""
        set_tests_properties(up PROPERTIES FIXTURES_SETUP db {policy})
        set_tests_properties(draws PROPERTIES FIXTURES_REQUIRED db)
    """)
    ctest = checkout.start_ctest(*CHECK)
    machine.wait_for("in")
    if kill == "ctrl-c":
        ctest.signal_group(signal.SIGINT)
        wait_until(lambda: try_the_gpu(machine).wait().status == 0, "the lease to come free")
    else:
        ctest.signal(signal.SIGKILL)
        wait_until(lambda: "it left process" in machine.interlock("status").output, "the hold")
        assert_gpu_is_held_until_go(machine)
    wait_for_status(machine, holders=0 if policy else 1)
    checkout.ctest("-R", "up", env=NO_WAIT).expect(0 if policy else "red")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_leftovers_keep_their_leases_without_their_holder(machine, number):
    checkout = machine.checkout(CHECKED + LEAVES % ("agent", "go"))
    checkout.ctest(*CHECK).expect(0)
    end_holder(checkout, number)
    assert len(wait_for_dead_holder(machine)) == 1
    checkout.ctest(env=NO_WAIT).expect("red")
    machine.post("go")
    checkout.ctest().expect(0)


def test_without_their_holder_only_interlock_claims_outlast_the_patience(machine):
    checkout = machine.checkout(CHECKED + LEAVES % ("draws", "go") + LEAVES % ("agent", "test-over") + """
        set_tests_properties(draws PROPERTIES INTERLOCK_RESOURCES host:gpu)
    """)
    checkout.ctest(*CHECK, env={"INTERLOCK_STALL_TIMEOUT": "4"}).expect(0)
    end_holder(checkout, signal.SIGKILL)
    wait_until(lambda: len(wait_for_dead_holder(machine)) == 1, "the agent to be excused")
    assert_gpu_is_held_until_go(machine)
    checkout.ctest("-R", "agent", env=NO_WAIT).expect(0)


@pytest.mark.parametrize("between", ["", 'ctest_read_custom_files("${CTEST_BINARY_DIRECTORY}")'])
def test_a_scripts_later_tests_do_not_wait_for_its_checks_leftovers_but_other_runs_do(machine, between):
    checkout = machine.checkout(CHECKED + LEAVES % ("agent", "test-over") + "sh_test(later true)")
    (checkout.build / "script.cmake").write_text(f"""
        set(CTEST_SOURCE_DIRECTORY "{checkout.source}")
        set(CTEST_BINARY_DIRECTORY "{checkout.build}")
        set(CTEST_MEMORYCHECK_TYPE AddressSanitizer)
        ctest_start(Experimental)
        {between}
        ctest_memcheck(INCLUDE agent)
        ctest_test(INCLUDE later)
    """)
    run = machine.start([CTEST, "-V", "-S", checkout.build / "script.cmake"], env=NO_WAIT).expect(0)
    assert verdicts(run) == {"agent": "Passed", "later": "Passed"}
    checkout.ctest("-j2", "-R", "agent", env=NO_WAIT).expect("red")


def test_a_leftover_without_its_environment_is_followed_from_its_test(machine):
    checkout = machine.checkout(CHECKED + """
        add_test(NAME draws COMMAND sh -c [[
          env -i JOB_BOARD=$JOB_BOARD "$@" post:in await:go >/dev/null 2>&1 &
          exec "$@" await:seen]] sh ${JOB})
        set_tests_properties(draws PROPERTIES INTERLOCK_RESOURCES host:gpu)
    """)
    ctest = checkout.start_ctest(*CHECK)
    machine.wait_for("in")
    # Each beat follows the test's processes, and then changes the heartbeat.
    beats = set()

    def has_beaten_again():
        beats.update(file.read_text() for file in machine.folder.glob("locks/*/*.heartbeats/*"))
        return len(beats) > 3

    wait_until(has_beaten_again, "more beats")
    machine.post("seen")
    ctest.expect(0)
    assert_gpu_is_held_until_go(machine)
