"""`interlock debug`."""

import re
import shutil
import signal
import termios
from pathlib import Path

import pytest

from support.faults import try_the_gpu
from support.isolation import needs_sandboxes, prepare
from support.leases import JOB, accepts, free_ports, hold, status, wait_for_status
from support.machine import CMAKE, INTERLOCK, PATIENCE, ROOT, Checkout, wait_until
from support.other_users import open_machine
from support.terminal import CTRL_C, CTRL_Z, SUSPENDED, Terminal, line

once = pytest.mark.once

GPU_JOB = "interlock_add_suite(job COMMAND false RESOURCES host:gpu PARALLEL_SAFE)"


def debug_line(checkout, *words):
    return line([INTERLOCK, "debug", "--test-dir", checkout.build, *words])


def records_of(checkout):
    files = [*(checkout.build / "Testing/Interlock").rglob("*"),
             checkout.build / "Testing/Temporary/LastTestsFailed.log"]
    history = checkout.interlock("history", "job", "--json").expect(0).output
    return {path: path.read_bytes() for path in files if path.is_file()}, history


def test_a_command_runs_in_the_jobs_place_between_its_setup_and_cleanup_and_leaves_no_record(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:slot ITEMS seven ENVIRONMENT SLOT)
        add_test(NAME setup COMMAND sh -c "mkdir -p work; echo data > work/made")
        add_test(NAME job COMMAND false WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/work)
        add_test(NAME cleanup COMMAND rm work/made)
        add_test(NAME other COMMAND ${JOB} post:other)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP data)
        set_tests_properties(job PROPERTIES FIXTURES_REQUIRED data ENVIRONMENT "a.b=c" TIMEOUT 0.2
                             INTERLOCK_RESOURCES host:slot INTERLOCK_RETRIES 2 FAIL_REGULAR_EXPRESSION .)
    """)
    checkout.ctest("-E", "other").expect("red")
    before = records_of(checkout)
    summary = machine.folder / "summary.md"
    script = "sleep 1; cat made; printenv SLOT INTERLOCK_DEBUG_JOB; exit 7"
    machine.env["GITHUB_STEP_SUMMARY"] = str(summary)
    debug = checkout.interlock("debug", "job", "--", "sh", "-c", script)
    assert re.fullmatch(r".* setup\ndata\nseven\njob\n.* cleanup\n", debug.expect(7).output)
    assert "\nc\n" in checkout.interlock("debug", "job", "--", "printenv", "a.b").expect(0).output
    assert not (checkout.build / "work/made").exists() and not machine.posted("other")
    assert not summary.exists()
    assert records_of(checkout) == before


@once
def test_wrap_gets_the_jobs_own_command_in_a_tree_without_interlock(machine):
    checkout = machine.checkout("""
        add_test(NAME "a*" COMMAND echo "x  y" "$HOME")
        add_test(NAME ab COMMAND false)
    """, enable=None)
    wrapped = checkout.interlock("debug", "a*", "--wrap", "printf '<%s>' \"$INTERLOCK_DEBUG_JOB\"").expect(0)
    assert wrapped.output == f"<a*><{shutil.which('echo')}><x  y><$HOME>"
    assert "no-such-tool" in checkout.interlock("debug", "ab", "--wrap", "no-such-tool").expect(127).output
    checkout.interlock("debug", "ab", "--", "sh", "-c", "kill -SEGV $$").expect(128 + signal.SIGSEGV)


@once
def test_what_cannot_be_debugged_is_refused_with_the_cause(machine):
    checkout = machine.checkout(GPU_JOB + """
        interlock_add_tool(root COMMAND ${JOB} say:no-data exit:1)
        interlock_add_suite(leaf COMMAND true DEPENDS_ON root)
        add_test(NAME off COMMAND true)
        set_tests_properties(off PROPERTIES DISABLED ON)
    """)
    for words, code, message in [("lef", 2, "Did you mean 'leaf'?"), ("off", 2, "'off' is disabled"),
                                 ("job bash", 2, "goes after '--'"),
                                 ("leaf -- touch ran", 1, "    no-data\n")]:
        assert message in checkout.interlock("debug", *words.split()).expect(code).output
    assert not (checkout.build / "ran").exists()
    checkout.interlock("debug", "job", env={"INTERLOCK_DISABLE": "1"}).expect(2)
    hold(machine, "--resource host:gpu")
    assert "host:gpu" in checkout.interlock("debug", "job", "--queue-timeout", "0").expect(75).output


@once
def test_a_service_can_be_debugged_with_its_port(machine):
    [port] = free_ports(1)
    checkout = machine.checkout(f"""
        interlock_add_resource(host:port ITEMS {port} ENVIRONMENT PORT)
        interlock_add_service(web COMMAND false RESOURCES host:port READY_PORT PORT READY_TIMEOUT 0.1)
    """)
    debug = checkout.interlock("debug", "web", "--", "sh", "-c", "sleep 0.5; echo $PORT")
    assert debug.expect(0).output == f"{port}\n"


@once
@needs_sandboxes
def test_it_shares_the_sandbox_of_the_jobs_service(machine):
    checkout = prepare(machine).checkout("""
        interlock_add_service(web COMMAND sh -c "echo inside > /tmp/mark; echo up; exec sleep 1000"
                              READY_OUTPUT up)
        interlock_add_suite(job COMMAND false DEPENDS_ON web)
    """)
    debug = checkout.interlock("debug", "job", "--isolate", "network,temp", "--", "cat", "/tmp/mark")
    assert debug.expect(0).output.startswith("inside\n")


@once
def test_others_wait_for_an_idle_session_and_for_its_services_without_giving_up(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND sh -c "echo up; exec sleep 1000" READY_OUTPUT up RESOURCES host:db)
        interlock_add_suite(job COMMAND false DEPENDS_ON db RESOURCES host:gpu PARALLEL_SAFE)
    """)
    pipe = machine.folder / "pipe"
    machine.start(["mkfifo", pipe]).expect(0)
    debug = checkout.start_interlock("debug", "job", "--", "cat", pipe)
    wait_for_status(machine, lambda seen: "job" in [holder["job"] for holder in seen["holders"]])
    machine.env["INTERLOCK_STALL_TIMEOUT"] = "4"
    waiters = [machine.start_interlock("exec", "--resource", name, "--", "true")
               for name in ("host:gpu", "host:db")]
    try_the_gpu(machine, 7).expect(75)
    pipe.write_text("")
    for process in (debug, *waiters):
        process.expect(0)


@once
def test_the_shell_has_the_terminal_and_ctrl_c_reaches_only_what_it_runs(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND ${JOB} say:up await:ping post:pong await:never READY_OUTPUT up)
        interlock_add_suite(job COMMAND ${JOB} "say:two words" await:never DEPENDS_ON db RESOURCES host:gpu)
    """)
    with Terminal(machine, SHELL="sh") as terminal:
        terminal.type(debug_line(checkout, "job"))
        terminal.expect("This shell has the leases and the environment of job")
        terminal.status()
        try_the_gpu(machine).expect(75)
        terminal.type('eval "$INTERLOCK_DEBUG_COMMAND"\n')
        terminal.expect("two words")
        terminal.type(CTRL_C)
        assert terminal.status() == 130
        machine.post("ping")
        machine.wait_for("pong")
        terminal.type("exit 5\n")
        assert terminal.status() == 5
    assert status(machine)["holders"] == []


@once
def test_a_shell_that_suspends_itself_suspends_the_session(machine):
    checkout = machine.checkout(GPU_JOB)
    with Terminal(machine) as terminal:
        terminal.type(debug_line(checkout, "job", "--", "env", "PS1=<status $?>", "bash", "--norc",
                                 "--noediting"))
        terminal.expect("--noediting")
        terminal.status()
        terminal.type("suspend\n")
        assert terminal.status() == SUSPENDED
        terminal.type("fg\n")
        terminal.status()
        terminal.type(line([INTERLOCK, "exec", "--", "true"]))
        terminal.expect("Leave interlock debug first")
        terminal.status()
        terminal.type("exit 5\n")
        assert terminal.status() == 5


@once
def test_the_terminal_is_put_right_when_the_session_is_ended_from_outside(machine):
    checkout = machine.checkout(GPU_JOB)
    with Terminal(machine, SHELL="sh") as terminal:
        terminal.type("sh -c 'echo pid $$; exec \"$@\"' - " + debug_line(checkout, "job"))
        pid = int(terminal.expect(r"pid (\d+)")[1])
        terminal.status()
        terminal.type("stty -echo\n")
        terminal.status()
        machine.start(["kill", pid]).expect(0)
        assert terminal.status() == 130
        assert termios.tcgetattr(terminal.master)[3] & termios.ECHO
    try_the_gpu(machine).expect(0)


@once
def test_a_killed_session_ends_its_command_and_frees_its_leases(machine):
    checkout = machine.checkout(GPU_JOB)
    debug = checkout.start_interlock("debug", "job", "--", *JOB, "use:x", "post:up", "await:never")
    machine.wait_for("up")
    debug.signal(signal.SIGKILL)
    try_the_gpu(machine, PATIENCE).expect(0)
    assert not Path("/proc", (machine.board / "witness.log").read_text().split()[1]).exists()


@once
def test_while_it_waits_ctrl_z_lets_others_pass_and_ctrl_c_cancels(machine):
    checkout = machine.checkout(GPU_JOB)
    holder = hold(machine, "--resource host:gpu")
    with Terminal(machine) as terminal:
        terminal.type(debug_line(checkout, "job", "--", "touch", "ran"))
        terminal.see(r"waiting .* job behind")
        terminal.type(CTRL_Z)
        assert terminal.status() == SUSPENDED
        machine.post("holder-go")
        holder.expect(0)
        hold(machine, "--resource host:gpu", "second")
        terminal.type("fg\n")
        terminal.see(r"waiting .* job behind")
        terminal.type(CTRL_C)
        assert terminal.status() == 130
    assert not (checkout.build / "ran").exists()


@once
@pytest.mark.skipif(not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")), reason="it needs PostgreSQL")
def test_gdb_stops_a_suite_of_the_postgres_example_while_its_server_is_up():
    with open_machine() as machine:
        machine.env = {name: value for name, value in machine.env.items() if not name.startswith("PG")}
        checkout = Checkout(machine, machine.folder / "shop")
        shutil.copytree(ROOT / "examples/postgres", checkout.source)
        [port] = free_ports(1)
        machine.start([CMAKE, "-S", checkout.source, "-B", checkout.build, f"-DSHOP_PORTS={port}",
                       f"-DCMAKE_PREFIX_PATH={machine.prefix}"]).expect(0)
        with Terminal(machine, TERM="dumb", DEBUGINFOD_URLS="") as terminal:
            def ask(command, answer):
                terminal.expect(r"\(gdb\) ")
                terminal.type(command)
                terminal.expect(answer)

            terminal.type(line([machine.program, "debug", "--test-dir", checkout.build, "stock", "--wrap",
                                "gdb -q -nx --args"]))
            terminal.expect("passed .* migrate")
            ask("tbreak PQsendQuery\n", "Temporary breakpoint 1")
            ask("run\n", r"Temporary breakpoint 1, .* in PQsendQuery")
            ask(CTRL_C, "Quit")
            assert accepts(port)
            ask("continue\n", "exited normally")
            ask("quit\n", "passed .* postgres")
            assert terminal.status() == 0
        wait_until(lambda: not accepts(port))
