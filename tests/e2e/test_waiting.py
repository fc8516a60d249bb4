"""Waiting is not running, every wait has a reason, and an expired wait is red."""

import os
import re
import subprocess
import sys
import time

import pytest

from support.leases import JOB, wait_for_status
from support.machine import CTEST, PATIENCE, wait_until
from support.other_users import CONTAINER, as_user, needs_namespaces, needs_root, open_machine
from support.unruly import UNRULY
from support.whole_evidence import assert_whole, ctest_verdicts
from support.witness import Witness
from test_watching import REFUSER, compiled

WAITER = "interlock_add_suite(waiter COMMAND ${JOB} use:waiter PARALLEL_SAFE RESOURCES host:db %s)\n"
LONG = "1000"
IDLE = f"sleep:{LONG}"
# Several heartbeats long.
STALL = {"INTERLOCK_STALL_TIMEOUT": "3"}
PAST_THE_STALL_MS = 5000


def hold(machine, policy="PARALLEL_SAFE RESOURCES host:db", more="", options=(), then="await:go"):
    """Starts a run whose job `holder` lasts until the flag `go`. It uses the processor to look for that."""
    checkout = machine.checkout(
        f"interlock_add_suite(holder COMMAND ${{JOB}} use:holder post:holds {then} {policy})\n" + more,
        "holding")
    run = checkout.start_ctest(*options)
    machine.wait_for("holds")
    return checkout, run


def wait_while_queued(checkout, milliseconds, name="waiter"):
    """Returns once the job has waited that long, and fails if it gives up first."""
    def job_if_due():
        job = checkout.evidence.queue.get(name)
        return job and job["state"] != "pending" and (
            job["state"] != "waiting" or job["queueMs"] >= milliseconds) and job

    job = wait_until(job_if_due, f"{name} to wait")
    assert job["state"] == "waiting", job["reason"]
    return job


def test_a_job_may_wait_longer_than_its_timeout(machine):
    holding, holder = hold(machine)
    checkout = machine.checkout("""
        interlock_add_suite(waiter COMMAND true TIMEOUT 1 PARALLEL_SAFE SHARED_RESOURCES host:db)
        add_test(NAME native COMMAND true)
        add_test(NAME by-option COMMAND true)
        set_tests_properties(native by-option PROPERTIES INTERLOCK_SHARED_RESOURCES host:db)
        set_tests_properties(native PROPERTIES TIMEOUT 1)
    """)
    ctest = checkout.start_ctest("-j3", "--timeout", "1")
    for name in ("waiter", "native", "by-option"):
        assert "host:db, held by 'holder'" in wait_while_queued(checkout, 3000, name)["waitReason"]
    machine.post("go")
    ctest.expect(0)
    holder.expect(0)
    assert set(assert_whole(checkout.evidence).values()) == {"passed"}
    run_id = holding.evidence.read("run.json")["runId"]
    for job in checkout.evidence.queue.values():
        wait = job["waits"][0]
        assert wait["holder"] == {"runId": run_id, "job": "holder", "workspace": str(holding.source)}
        assert wait["resource"] == "host:db" and 2000 < wait["ms"] <= job["queueMs"]
    assert f"for host:db, held by holder (run {run_id} in {holding.source})" in ctest.output


def test_a_long_wait_prints_one_line_that_names_the_holder(machine):
    holding, holder = hold(machine, policy="")
    checkout = machine.checkout(WAITER % "")
    line = "interlock: 'waiter' is waiting for host:gate, held by 'holder' (run "
    driven = checkout.start_interlock("run")
    with open(machine.folder / "piped.log", "wb") as log, subprocess.Popen(
            ["cat"], stdin=subprocess.PIPE, stdout=log) as pipe:
        piped = subprocess.Popen(
            [CTEST], cwd=checkout.build, env=machine.env, stdout=pipe.stdin, stderr=pipe.stdin)
        try:
            wait_until(lambda: line in driven.output, "the line of interlock run")
            wait_until(lambda: "is waiting for" in (machine.folder / "piped.log").read_text(), "ctest's line")
        finally:
            machine.post("go")
        assert piped.wait(PATIENCE) == 0
    holder.expect(0)
    for output in (driven.expect(0).output, (machine.folder / "piped.log").read_text()):
        assert output.count("is waiting for") == 1 and line in output
        assert f"{holding.source}); 'holder' runs alone unless it is PARALLEL_SAFE" in output


def may_copy_descriptors(machine):
    """Whether this machine lets a process take one from a process that is not its descendant."""
    pidfd_getfd = "ctypes.CDLL(None).syscall(438, os.pidfd_open(os.getppid()), 2, 0)"
    code = f"import ctypes, os; os._exit({pidfd_getfd} < 0)"
    return machine.start([sys.executable, "-IS", "-c", code]).wait().status == 0


def test_a_wait_is_announced_in_a_file_between_ctests_own_lines(machine):
    # As in a container, or where only ancestors may debug a process.
    refuser = compiled(machine, REFUSER, "-DREFUSED=SYS_pidfd_getfd")
    hold(machine)
    checkout = machine.checkout(WAITER % "")
    ways = {
        "written": [CTEST],
        "appended": [refuser, "/bin/sh", "-c", 'exec "$0" >> /dev/stdout 2>&1', CTEST],
        "out of reach": [refuser, CTEST],
    }
    runs = {way: machine.start(command, cwd=checkout.build) for way, command in ways.items()}
    quiet = machine.start([refuser, CTEST, "-Q"], cwd=checkout.build)
    for run in runs.values():
        wait_until(lambda: "waiting for" in run.output, "the line")
    wait_for_status(machine, waiters=4)
    machine.post("go")
    assert quiet.expect(0).output == ""
    for way, run in runs.items():
        lines = run.expect(0).output.splitlines()
        [said] = [line for line in lines if "waiting for" in line]
        if way == "appended" or (way == "written" and may_copy_descriptors(machine)):
            assert re.fullmatch(r"interlock: 'waiter' is waiting for host:db, .*\)", said)
            assert lines[lines.index(said) - 1] == "    Start 1: waiter"
        else:
            assert said.startswith("interlock: tests may be kept waiting for 'holder' (run ")
        assert lines[0].startswith("Test project ") and "    Start 1: waiter" in lines
        assert any(re.fullmatch(r"1/1 Test #1: waiter \.+ +Passed +[\d.]+ sec", line) for line in lines)


def test_an_expired_wait_is_red_whatever_the_test_expects(machine):
    hold(machine)
    expectations = {
        "will-fail": "WILL_FAIL ON", "pass-expression": "PASS_REGULAR_EXPRESSION .*",
        "skip-expression": "SKIP_REGULAR_EXPRESSION queue", "skip-code": "SKIP_RETURN_CODE 1",
        "skip-zero": "SKIP_RETURN_CODE 0", "inverted": "WILL_FAIL ON FAIL_REGULAR_EXPRESSION queue",
        "retried": "INTERLOCK_RETRIES 2",
    }
    checkout = machine.checkout("".join(f"""
        add_test(NAME {name} COMMAND ${{JOB}} use:{name})
        set_tests_properties({name} PROPERTIES {properties}
                             INTERLOCK_RESOURCES host:db INTERLOCK_QUEUE_TIMEOUT 0.1)
    """ for name, properties in expectations.items()) + """
        interlock_add_suite(dependent COMMAND ${JOB} use:dependent DEPENDS_ON will-fail PARALLEL_SAFE)
    """)
    ctest = checkout.ctest("-j4", "--output-on-failure").expect("red")
    assert ctest_verdicts(ctest.output) == {**dict.fromkeys(expectations, "Failed"), "dependent": "Not Run"}
    assert assert_whole(checkout.evidence) == {
        **dict.fromkeys(expectations, "queue-timeout"), "dependent": "blocked",
    }
    assert "its queue timeout expired waiting for host:db, held by 'holder'" in ctest.output
    assert "'will-fail', which never got its leases" in checkout.evidence.jobs["dependent"]["reason"]
    assert Witness(machine.board).started == ["holder"]


@pytest.mark.once
@pytest.mark.parametrize("option, variable, keyword, expires", [
    ("0", LONG, LONG, True), (None, "0", LONG, True), (None, None, "0", True),
    (LONG, "0", "0", False), (None, LONG, "0", False), (None, None, LONG, False),
])
def test_the_option_beats_the_variable_which_beats_the_keyword(machine, option, variable, keyword, expires):
    hold(machine)
    checkout = machine.checkout(WAITER % f"QUEUE_TIMEOUT {keyword}")
    env = {"INTERLOCK_STALL_TIMEOUT": "0.01", **({"INTERLOCK_QUEUE_TIMEOUT": variable} if variable else {})}
    run = checkout.start_interlock("run", *(["--queue-timeout", option] if option else []), env=env)
    if expires:
        run.expect(1)
        assert "queue timeout expired" in checkout.evidence.jobs["waiter"]["reason"]
    else:
        wait_while_queued(checkout, 300)
        machine.post("go")
        run.expect(0)


def test_zero_never_queues_behind_others_but_lets_a_run_take_its_own_turns(machine):
    checkout = machine.checkout("""
        foreach(n RANGE 1 3)
          interlock_add_suite(write${n} COMMAND ${JOB} use:db sleep:0.05 PARALLEL_SAFE RESOURCES host:db)
          interlock_add_suite(read${n} COMMAND ${JOB} PARALLEL_SAFE SHARED_RESOURCES host:db)
        endforeach()
    """)
    checkout.ctest("-j6", env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect(0)
    Witness(machine.board).assert_apart("db")


@pytest.mark.once
def test_a_bound_counts_from_when_the_prerequisites_passed(machine):
    hold(machine)
    checkout = machine.checkout(WAITER % "QUEUE_TIMEOUT 1 DEPENDS_ON slow" + """
        interlock_add_tool(slow COMMAND ${JOB} use:slow sleep:1.2 PARALLEL_SAFE)
    """)
    checkout.ctest().expect("red")
    assert checkout.evidence.states == {"slow": "passed", "waiter": "queue-timeout"}
    assert time.monotonic_ns() - Witness(machine.board).uses("slow")[0].end >= 1e9


@pytest.mark.once
def test_a_bound_is_wall_time_even_while_the_holder_is_inside_its_timeout(machine):
    hold(machine, f"PARALLEL_SAFE RESOURCES host:db TIMEOUT {LONG}")
    checkout = machine.checkout(WAITER % "QUEUE_TIMEOUT 0.2")
    checkout.ctest().expect("red")
    assert checkout.evidence.states == {"waiter": "queue-timeout"}


def test_without_a_bound_a_job_gives_up_when_nothing_progresses(machine):
    hold(machine, then=IDLE)
    checkout = machine.checkout(WAITER % "")
    checkout.ctest(env={"INTERLOCK_STALL_TIMEOUT": "0.3"}).expect("red")
    job = checkout.evidence.jobs["waiter"]
    assert job["state"] == "queue-timeout" and job["queueMs"] >= 300
    assert "gave up after 300 ms without progress, waiting for host:db, held by 'holder'" in job["reason"]


@pytest.mark.parametrize("policy, options", [(f"TIMEOUT {LONG}", []), ("", ["--timeout", LONG])])
def test_a_holder_inside_its_timeout_is_progress(machine, policy, options):
    hold(machine, "PARALLEL_SAFE RESOURCES host:db " + policy, options=options)
    checkout = machine.checkout(WAITER % "")
    ctest = checkout.start_ctest(env={"INTERLOCK_STALL_TIMEOUT": "0.1"})
    wait_while_queued(checkout, 1000)
    machine.post("go")
    ctest.expect(0)


def assert_outwaits_the_stall_limit(machine):
    checkout = machine.checkout(WAITER % "")
    checkout.start_ctest(env=STALL)
    wait_while_queued(checkout, PAST_THE_STALL_MS)


def test_the_dashboards_default_timeout_is_progress(machine):
    hold(machine, more="include(CTest)", then=IDLE)
    assert_outwaits_the_stall_limit(machine)


def start_script(machine, body, steps):
    checkout = machine.checkout(body, "holding")
    script = checkout.source / "script.cmake"
    script.write_text(f'set(CTEST_SOURCE_DIRECTORY "{checkout.source}")\n'
                      f'set(CTEST_BINARY_DIRECTORY "{checkout.build}")\nctest_start(Experimental)\n{steps}\n')
    machine.start([CTEST, "-S", script])
    machine.wait_for("holds")


def test_a_scripts_timeout_is_progress(machine):
    start_script(machine, f"interlock_add_suite(holder COMMAND ${{JOB}} post:holds {IDLE} RESOURCES host:db)",
                 f"set(CTEST_TEST_TIMEOUT {LONG})\nctest_test()")
    assert_outwaits_the_stall_limit(machine)


def test_a_scripts_later_steps_are_progress_while_it_holds_for_leftovers(machine):
    start_script(machine, """
        add_test(NAME holder COMMAND sh -c "sleep 600 >/dev/null 2>&1 &")
        set_tests_properties(holder PROPERTIES RESOURCE_LOCK host:db)
    """, f"ctest_test()\nexecute_process(COMMAND {' '.join(map(str, JOB))} post:holds await:go)")
    # Some versions of CTest let the run end with its tests, and then nothing is in the way.
    waiter = machine.checkout(WAITER % "").start_ctest(env=STALL)
    wait_for_status(machine, lambda seen: waiter.status is not None or any(
        ticket["ageMs"] >= PAST_THE_STALL_MS for ticket in seen["waiters"]))
    machine.post("go")
    waiter.expect(0)


def test_a_clock_that_a_match_restarted_is_progress(machine):
    hold(machine, then=f"say:started {IDLE}",
         more=f'set_tests_properties(holder PROPERTIES TIMEOUT_AFTER_MATCH "{LONG};started")')
    assert_outwaits_the_stall_limit(machine)


GOING = 'while test -d "$JOB_BOARD" && ! test -e "$JOB_BOARD/test-over"'
PRINTER = "import time\nfor _ in range(1000):\n    print('working', flush=True)\n    time.sleep(0.5)\n"


@pytest.mark.once
@pytest.mark.parametrize("script", [
    'exec "$PYTHON" -IS -c "$PRINTER"',
    f"{GOING}; do sleep 0.01; done",
    f'(setsid "$PYTHON" -IS "$JOB_PY" await:never &); exec sleep {LONG}',
], ids=["prints", "short-lived-children", "detached-child"])
@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_a_holder_that_does_something_is_progress(machine, way, script):
    env = {"PYTHON": JOB[0], "JOB_PY": str(JOB[-1]), "PRINTER": PRINTER}
    command = machine.folder / "holder.sh"
    command.write_text(f'touch "$JOB_BOARD/holds"\n{script}\n')
    if way == "exec":
        machine.start_interlock("exec", "--resource", "host:db", "--", "sh", command, env=env)
    else:
        body = f"interlock_add_suite(holder COMMAND sh {command} PARALLEL_SAFE RESOURCES host:db)"
        machine.checkout(body, "holding").start_ctest(env=env)
    machine.wait_for("holds")
    assert_outwaits_the_stall_limit(machine)


@pytest.mark.once
@pytest.mark.parametrize("holder", [
    "interlock_add_service(holder COMMAND ${JOB} say:up await:never READY_OUTPUT up RESOURCES host:db)",
    """add_test(NAME holder COMMAND ${UNRULY} daemon:db)
       set_tests_properties(holder PROPERTIES FIXTURES_SETUP db INTERLOCK_RESOURCES host:db)
       set_tests_properties(user PROPERTIES FIXTURES_REQUIRED db)""",
], ids=["service", "leftover"])
def test_a_busy_process_that_is_kept_for_an_idle_job_is_progress(machine, holder):
    user = f"interlock_add_suite(user COMMAND ${{JOB}} post:holds {IDLE} PARALLEL_SAFE DEPENDS_ON holder)\n"
    machine.checkout(user + holder, "holding", options=UNRULY).start_ctest()
    machine.wait_for("holds")
    assert_outwaits_the_stall_limit(machine)


@pytest.mark.once
def test_a_job_gives_up_once_the_holder_falls_idle_beside_a_busy_neighbour(machine):
    hold(machine, then=f"await:rest {IDLE}", options=["-j2"],
         more="interlock_add_suite(neighbour COMMAND ${JOB} await:never PARALLEL_SAFE)")
    checkout = machine.checkout(WAITER % "")
    ctest = checkout.start_ctest(env=STALL)
    wait_while_queued(checkout, PAST_THE_STALL_MS)
    machine.post("rest")
    ctest.expect("red")
    assert "gave up after 3.0 s without progress" in checkout.evidence.jobs["waiter"]["reason"]


@pytest.mark.once
@needs_root
@pytest.mark.parametrize("place", [[], pytest.param(CONTAINER, marks=needs_namespaces)],
                         ids=["host", "container"])
def test_another_users_busy_holder_is_progress(place):
    with open_machine() as machine:
        locks = machine.folder / "locks"
        locks.mkdir()
        os.chown(locks, 0, 61000)
        locks.chmod(0o770)
        claim = [machine.program, "exec", "--resource", "host:db", "--"]
        script = f'touch "$JOB_BOARD/holds"; {GOING} && ! test -e "$JOB_BOARD/go"; do sleep 0.05; done'
        holder = machine.start([*place, *as_user(61001, 61000, umask="077"), *claim, "sh", "-c", script])
        machine.wait_for("holds")
        waiter = machine.start([*as_user(61002, 61000), *claim, "true"], env=STALL)
        wait_for_status(machine, lambda seen: waiter.status is not None or any(
            ticket["ageMs"] >= PAST_THE_STALL_MS for ticket in seen["waiters"]))
        machine.post("go")
        waiter.expect(0)
        holder.expect(0)
        assert [path.name for path in locks.glob("v*/*") if "heartbeats" in path.name] == []


@pytest.mark.once
def test_a_run_that_finishes_jobs_is_progress(machine):
    ticks, stall = 12, 4
    hold(machine, options=["-j2"], then=IDLE, more=f"""
        set_tests_properties(holder PROPERTIES COST 99)
        foreach(n RANGE 1 {ticks})
          interlock_add_suite(tick${{n}} COMMAND sleep 0.5 PARALLEL_SAFE DEPENDS_ON cue)
        endforeach()
        interlock_add_tool(cue COMMAND ${{JOB}} await:cue PARALLEL_SAFE)
    """)
    checkout = machine.checkout(WAITER % "")
    ctest = checkout.start_ctest(env={"INTERLOCK_STALL_TIMEOUT": str(stall)})
    checkout.wait_for_blockage("waiter")
    machine.post("cue")
    ctest.expect("red")
    job = checkout.evidence.jobs["waiter"]
    assert "without progress" in job["reason"] and job["queueMs"] >= 1000 * (ticks * 0.5 + stall)


@pytest.mark.once
@pytest.mark.parametrize("name", ["INTERLOCK_QUEUE_TIMEOUT", "INTERLOCK_STALL_TIMEOUT"])
def test_a_malformed_bound_starts_nothing(machine, name):
    checkout = machine.checkout(WAITER % "")
    message = f"{name}: '5m' is not a number of seconds"
    assert message in checkout.ctest(env={name: "5m"}).expect("red").output
    assert message in checkout.interlock("run", env={name: "5m"}).expect(2).output
    assert Witness(machine.board).started == []
