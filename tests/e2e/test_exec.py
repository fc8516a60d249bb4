"""`interlock exec`, and the line that a long wait prints."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.leases import JOB, hold, start_exec, status, wait_for_status, write_spec
from support.machine import CTEST, INTERLOCK, wait_until
from support.witness import Witness

once = pytest.mark.once


@once
@pytest.mark.parametrize("command, expected", [
    (["true"], 0), (["sh", "-c", "exit 42"], 42), (["sh", "-c", "kill -SEGV $$"], -signal.SIGSEGV),
    (["no-such-program"], 127), (["/etc/passwd"], 126), ([], 2),
])
def test_the_exit_status_is_the_commands(machine, command, expected):
    machine.interlock("exec", "--resource", "host:gpu", "--", *command).expect(expected)


@once
def test_arguments_and_streams_pass_through(machine):
    words = ["", "a b", "[x,y]", "{}", "--", "--help", "status", "$HOME;"]
    command = [INTERLOCK, "exec", "--", "sh", "-c", 'cat; printf "<%s>" "$@"; echo oops >&2', "-", *words]
    done = subprocess.run(command, env=machine.env, input="in:", capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("in:" + "".join(f"<{word}>" for word in words), "oops\n")


@once
@pytest.mark.parametrize("options, message", [
    ("--resource gpu", "host:gpu"), ("--resource host:gpu*2", "INTERLOCK_RESOURCE_SPEC"),
    ("--shared host:gpu=2", "covers the whole resource"), ("--resource host:gate", "gates"),
    ("--resource host:memory=900T", "larger than its resource"), ("--queue-timeout -1", "--queue-timeout"),
])
def test_bad_usage_runs_nothing(machine, options, message):
    assert message in start_exec(machine, options, "post:ran").expect(2).output
    assert not machine.posted("ran")


@once
@pytest.mark.parametrize("held, free, busy", [
    ("--resource host:a", ["", "--resource host:b"], ["--resource HOST:A", "--shared host:a", "--exclusive"]),
    ("--shared host:a", ["--shared host:a"], ["--resource host:a"]),
    ("--exclusive", [], ["", "--shared host:a"]),
])
def test_only_conflicting_claims_wait(machine, held, free, busy):
    hold(machine, held)
    for options in free:
        start_exec(machine, f"{options} --queue-timeout 0", "").expect(0)
    for options in busy:
        assert "held by" in start_exec(machine, f"{options} --queue-timeout 0", "post:ran").expect(75).output
    assert not machine.posted("ran")


@once
def test_a_claim_without_a_size_takes_every_item_of_anothers_pool(machine):
    env = write_spec(machine.folder / "spec.json", gpu={"0": 1, "1": 1})
    holder = hold(machine, "--resource host:gpu", "sized", env=env)
    start_exec(machine, "--resource host:gpu --queue-timeout 0", "").expect(75)
    machine.post("sized-go")
    holder.expect(0)
    hold(machine, "--resource host:gpu", "unsized")
    start_exec(machine, "--resource host:gpu --queue-timeout 0", "", env=env).expect(75)


def test_a_workspace_claim_meets_the_tests_of_its_own_checkout(machine):
    body = "interlock_add_suite(docs COMMAND ${JOB} RESOURCES workspace:docs PARALLEL_SAFE)"
    here, there = machine.checkout(body, "a"), machine.checkout(body, "b")
    hold(machine, "--resource workspace:docs", cwd=here.build)
    there.ctest(env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect(0)
    here.ctest(env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect("red")
    assert here.evidence.states == {"docs": "queue-timeout"}


@once
def test_a_writer_behind_four_looping_readers_starts_when_those_ahead_end(machine):
    loop = 'for round in 1 2 3; do "$@" use:read-$round "await:$0-$round" || exit; done'
    reader = [INTERLOCK, "exec", "--shared", "host:db", "--", *JOB]
    readers = [machine.start(["sh", "-c", loop, name, *reader]) for name in "abcd"]
    wait_for_status(machine, holders=4)
    writer = start_exec(machine, "--resource host:db", "use:write")
    wait_for_status(machine, waiters=1)
    # Each reader comes back for more while others still read, which starves a writer under plain locks.
    for ended, name in enumerate("abc", 1):
        machine.post(f"{name}-1")
        wait_for_status(machine, holders=4 - ended, waiters=1 + ended)
    machine.post("d-1")
    writer.expect(0)
    for flag in [f"{name}-{round}" for name in "abcd" for round in "23"]:
        machine.post(flag)
    for process in readers:
        process.expect(0)
    Witness(machine.board).assert_in_order("read-1", "write", "read-[23]")


@once
@pytest.mark.parametrize("number", [None, signal.SIGTERM, signal.SIGKILL])
def test_the_lease_outlasts_every_process_of_the_command(machine, number):
    script = 'setsid "$@" await:never & echo $! >"$JOB_BOARD/stray"; "$@" post:holder await:go'
    holder = machine.start_interlock("exec", "--resource", "host:a", "--", "sh", "-c", script, "-", *JOB)
    machine.wait_for("holder")
    stray = Path("/proc", (machine.board / "stray").read_text().strip())
    waiter = machine.start_interlock("exec", "--resource", "host:a", "--", "test", "!", "-e", stray)
    wait_for_status(machine, waiters=1)
    holder.signal(number) if number else machine.post("go")
    holder.expect({None: 0, signal.SIGTERM: 130, signal.SIGKILL: -signal.SIGKILL}[number])
    waiter.expect(0)


@once
def test_an_interrupted_waiter_leaves_the_queue(machine):
    hold(machine, "--resource host:a")
    waiter = start_exec(machine, "--resource host:a", "post:ran")
    wait_for_status(machine, waiters=1)
    waiter.signal_group(signal.SIGINT)
    waiter.expect(130)
    assert status(machine)["waiters"] == [] and not machine.posted("ran")


@once
def test_exec_beneath_exec_is_refused(machine):
    assert "beneath" in machine.interlock("exec", "--", INTERLOCK, "exec", "--", "true").expect(2).output


def test_a_long_wait_prints_one_line_that_names_the_holder(machine):
    checkout = machine.checkout("interlock_add_suite(bench COMMAND ${JOB} RESOURCES host:gpu PARALLEL_SAFE)")
    hold(machine, "--resource host:gpu")
    [holder] = status(machine)["holders"]
    line = f"waiting for host:gpu, held by '{holder['job']}' (run {holder['runId']}, {holder['workspace']})"
    waiters = [
        start_exec(machine, "--resource host:gpu", ""),
        checkout.start_interlock("run"),
        machine.start(["bash", "-o", "pipefail", "-c", '"$0" 2>&1 | cat', CTEST], cwd=checkout.build),
    ]
    for waiter in waiters:
        wait_until(lambda: line in waiter.output, "the wait line")
    machine.post("holder-go")
    assert [waiter.expect(0).output.count("waiting for") for waiter in waiters] == [1, 1, 1]


@once
def test_ctrl_c_at_a_terminal_is_the_commands_to_handle(machine):
    keyboard, terminal = os.openpty()
    script = 'trap "exit 7" INT; cd "$JOB_BOARD"; touch up; until test -e test-over; do sleep 0.05; done'
    # A session leader takes the first terminal that it opens as its own.
    attach = f'exec "$@" <{os.ttyname(terminal)}'
    process = machine.start(["sh", "-c", attach, "-", INTERLOCK, "exec", "--", "sh", "-c", script])
    machine.wait_for("up")
    os.write(keyboard, b"\x03")
    process.expect(7)
    os.close(keyboard)
    os.close(terminal)
