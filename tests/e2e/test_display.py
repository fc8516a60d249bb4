"""What `interlock run` shows, on a terminal and elsewhere."""

import os
import re
import signal
import subprocess

import pytest

from support.leases import hold
from support.machine import INTERLOCK, PATIENCE, wait_until
from support.terminal import CTRL_C, CTRL_Z, SUSPENDED, Terminal, line

once = pytest.mark.once

RED = r"""
    add_test(NAME good COMMAND ${JOB} say:quiet-words)
    add_test(NAME bad COMMAND sh -c "printf '\\033[35mexpected 8\\033[0m\\r\\n\\033[2J\\033]0;x\\a'; exit 3")
"""
PROGRESS = r"\d+/\d+ in \d+ s"


def run_line(checkout, *options):
    return line([INTERLOCK, "run", "--test-dir", checkout.build, *options])


def rerun_as_told(machine, output):
    return machine.start(["sh", "-c", f"{INTERLOCK} {re.search(r'^Rerun: interlock (.*)', output, re.M)[1]}"])


def results(text):
    found = re.findall(r"^\[ *\d+/\d+\] (\S+) .*?  (\S+)(?: \(.*)?$", text, re.M)
    return {name: state for state, name in found}


def test_a_file_gets_plain_lines_the_failures_output_and_a_rerun_that_works(machine):
    checkout = machine.checkout(RED, "a b")
    output = checkout.interlock("run", "--timeout", "80", env={"TERM": "xterm"}).expect(1).output
    assert results(output) == {"good": "passed", "bad": "failed"}
    assert re.search(r"^--- failed: bad \(it exited with code 3\) -+\n    expected 8\n", output, re.M)
    assert not re.search(r"\x1b|\a|\r|quiet-words|Start |Errors while running|--output-on-failure", output)
    assert "--timeout 80 --id bad\n" in output
    rerun_as_told(machine, output).expect(1)
    assert checkout.evidence.states == {"bad": "failed"}


@pytest.mark.parametrize("options", [["--ctest-output"], ["--", "-V"]])
def test_ctests_own_output_can_be_had(machine, options):
    output = machine.checkout(RED).interlock("run", *options).expect(1).output
    assert "1 tests failed out of 2" in output and "Interlock: failed" in output and not results(output)


@once
@pytest.mark.parametrize("options, variables, is_whole", [
    ([], {}, False), (["--", "--output-on-failure"], {}, True), ([], {"CTEST_OUTPUT_ON_FAILURE": "1"}, True),
])
def test_long_output_is_cut_unless_all_is_asked_for(machine, options, variables, is_whole):
    checkout = machine.checkout('add_test(NAME long COMMAND sh -c "seq 1000; false")')
    output = checkout.interlock("run", *options, env=variables).expect(1).output
    assert ("\n    1\n" in output) == is_whole and "\n    901\n" in output
    log = re.search(r"for all of it: interlock (.*)\)", output)[1]
    assert machine.interlock(*log.split()).expect(0).output.split() == [str(n) for n in range(1, 1001)]


@once
def test_attempts_blocked_jobs_and_a_flaky_failure_are_shown(machine):
    checkout = machine.checkout("""
        interlock_add_tool(root COMMAND false)
        interlock_add_suite(leaf COMMAND true DEPENDS_ON root)
        interlock_add_suite(shaky COMMAND sh -c "test -e again || ! (touch again; echo first-try)" RETRIES 1)
    """)
    output = checkout.interlock("run", "--fail-on-flaky").expect(1).output
    assert results(output) == {"root": "failed", "leaf": "blocked", "shaky": "flaky"}
    assert re.findall(r"^--- (\S+: \w+)", output, re.M) == ["failed: root", "flaky: shaky"]
    assert "shaky (attempt 2)" in output and "\n    first-try\n" in output and "[3/3]" in output


@once
def test_the_rerun_of_a_dead_service_fails_again_and_its_log_is_shown_once(machine):
    checkout = machine.checkout("""
        interlock_add_service(db READY_OUTPUT up
          COMMAND sh -c "rm -f used; echo up; until [ -e used ]; do sleep .01; done; false")
        interlock_add_tool(use COMMAND touch used DEPENDS_ON db)
        interlock_add_suite(api COMMAND sh -c "until grep -q failed $0; do sleep 0.01; done"
                            Testing/Interlock/latest/journal.jsonl DEPENDS_ON use db)
    """)
    output = checkout.interlock("run").expect(1).output
    assert len(re.findall(r"^ *up$", output, re.M)) == 1
    rerun_as_told(machine, output).expect(1)


@once
def test_the_commands_name_a_namesake_by_its_id_and_keep_a_repeat(machine):
    checkout = machine.checkout("add_test(NAME dup COMMAND true)\nadd_subdirectory(sub)",
                                files={"sub/CMakeLists.txt": "add_test(NAME dup COMMAND false)"})
    output = checkout.interlock(*"run --id test:dup#2 -- --repeat until-fail:3".split()).expect(1).output
    assert re.search(r"--id 'test:dup#2' -- --repeat until-fail:3\nDebug: .* 'test:dup#2'\n", output)


@once
def test_the_cause_is_shown_where_the_last_lines_would_not_tell(machine):
    checkout = machine.checkout(r"""
        add_test(NAME matches COMMAND sh -c "echo runtime error; seq 200")
        set_tests_properties(matches PROPERTIES FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error")
        add_test(NAME bar COMMAND sh -c "echo assertion; seq 200 | tr '\\n' '\\r'; false")
        add_test(NAME hangs COMMAND ${JOB} say:step-3 post:stuck await:never)
    """)
    run = checkout.start_interlock("run")
    machine.wait_for("stuck")
    run.signal_group(signal.SIGINT)
    for output in (run.expect(130).output, checkout.interlock("log").expect(0).output):
        for cause in ("Regex=[runtime error]", "assertion\n", "step-3\n"):
            assert cause in output
    unbuilt = machine.checkout("add_test(NAME missing COMMAND no-such-program)", "unbuilt")
    for verb in ("run", "log", "explain"):
        assert "    Command: no-such-program\n" in unbuilt.interlock(verb).output


@once
def test_a_reader_that_has_gone_cancels_the_run_and_the_tree_is_as_it_was(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND ${JOB} await:gone)
        add_test(NAME two COMMAND ${JOB} await:never)
    """, enable=None)
    before = (checkout.build / "CTestTestfile.cmake").read_text()
    command = [INTERLOCK, "run", "--test-dir", checkout.build]
    with subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, start_new_session=True) as run:
        try:
            assert run.stdout.readline().startswith(b"Running 2 jobs")
            run.stdout.close()
            machine.post("gone")
            assert run.wait(PATIENCE) == 130
        finally:
            run.kill()
    assert checkout.evidence.finished and (checkout.build / "CTestTestfile.cmake").read_text() == before


def test_ctests_warnings_and_its_own_failure_still_reach_the_user(machine):
    custom = 'set(CTEST_CUSTOM_POST_TEST "sh -c \\"echo no-disk; false\\"")\nmessage("custom-warning")'
    checkout = machine.checkout("add_test(NAME good COMMAND true)", enable=None)
    (checkout.build / "CTestCustom.cmake").write_text(custom)
    output = checkout.interlock("run").expect(1).output
    assert "custom-warning" in output and "no-disk" in output and "no job failed, but ctest did" in output


def test_filters_and_the_parallel_level_are_ctests(machine):
    checkout = machine.checkout("""
        foreach(name IN ITEMS a1 a2 b1 -dash)
          add_test(NAME ${name} COMMAND true)
        endforeach()
        set_tests_properties(a2 b1 PROPERTIES LABELS slow)
    """)
    for options, names in [("-R ^a -LE slow", {"a1"}), ("-L slow -E b", {"a2"}), ("-R 1 --id a*", {"a1"}),
                           ("--tests-regex=-da", {"-dash"})]:
        checkout.interlock("run", *options.split()).expect(0)
        assert set(checkout.evidence.states) == names
    for options, slots in [([], 3), (["-j2"], 2)]:
        output = checkout.interlock("run", *options, env={"CTEST_PARALLEL_LEVEL": "3"}).expect(0).output
        assert f"up to {slots} at a time" in output


@once
def test_a_reader_that_has_stopped_holds_up_neither_the_run_nor_its_cancellation(machine):
    checkout = machine.checkout("""
        add_test(NAME loud COMMAND sh -c "seq 200000; false")
        add_test(NAME next COMMAND ${JOB} post:next await:never)
    """)
    command = [INTERLOCK, "run", "--test-dir", checkout.build, "--", "--output-on-failure"]
    with subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, start_new_session=True) as run:
        try:
            machine.wait_for("next")
            assert run.stdout.read(1000).count(b"\n") > 2
            run.send_signal(signal.SIGTERM)
            assert run.wait(PATIENCE) == 130
        finally:
            run.kill()
    assert checkout.evidence.states == {"loud": "failed", "next": "cancelled"}


@once
def test_a_terminal_shows_what_runs_and_waits_and_keeps_only_the_results(machine):
    checkout = machine.checkout(RED + """
        interlock_add_suite(busy COMMAND ${JOB} await:go PARALLEL_SAFE)
        interlock_add_suite(train COMMAND true RESOURCES host:gpu PARALLEL_SAFE)
    """)
    hold(machine, "--resource host:gpu")
    with Terminal(machine, columns=200) as terminal:
        terminal.type(run_line(checkout, "-j4"))
        terminal.see(r"running .* busy\n +waiting .* train behind python3\S* in /.*, for host:gpu\n"
                     r"\[=+ +\] 2/4 in \d+ s.*, 1 failed$")
        assert results(terminal.text) == {"good": "passed", "bad": "failed"}
        machine.post("go")
        machine.post("holder-go")
        assert terminal.status() == 1
        assert len(results(terminal.text)) == 4
        assert not re.search(f"running|waiting |{PROGRESS}", terminal.text)
        assert [terminal.color_of(word) for word in ("passed", "--- failed", "expected 8")] == [
            "green", "red", "magenta"]
        assert "\x1b[2J" not in terminal.received and "\x1b]" not in terminal.received


@once
def test_a_slow_job_is_flagged_and_the_time_left_comes_from_earlier_runs(machine):
    checkout = machine.checkout("""
        add_test(NAME usual COMMAND ${JOB} await:go)
        add_test(NAME later COMMAND ${JOB})
    """)
    machine.post("go")
    checkout.ctest().expect(0)
    (machine.board / "go").unlink()
    with Terminal(machine) as terminal:
        terminal.type(run_line(checkout))
        terminal.see(r"0/2 in \d+ s, about \d+ s left")
        terminal.see(r"^\[0/2\] slow .* usual \(still running; it usually takes ")
        machine.post("go")
        assert terminal.status() == 0
        assert re.search(r"passed .* usual \(slow: it usually takes ", terminal.text)


@once
@pytest.mark.parametrize("variables, has_status", [({"NO_COLOR": "1"}, True), ({"TERM": "dumb"}, False)])
def test_no_color_and_a_dumb_terminal_are_honoured(machine, variables, has_status):
    checkout = machine.checkout(RED + "add_test(NAME last COMMAND ${JOB} await:go)")
    with Terminal(machine, **variables) as terminal:
        terminal.type(run_line(checkout))
        terminal.see(PROGRESS if has_status else "failed")
        machine.post("go")
        assert terminal.status() == 1
        assert not re.search(r"\x1b\[[\d;]*m", terminal.received)
        assert ("\x1b" in terminal.received) == has_status


@once
def test_the_status_follows_the_size_and_ctrl_c_leaves_none_of_it(machine):
    checkout = machine.checkout("""
        foreach(n RANGE 1 8)
          add_test(NAME Instantiation/AVeryLongFixtureName.AndAVeryLongCaseName/${n}
                   COMMAND sleep 1000)
        endforeach()
    """)
    with Terminal(machine) as terminal:
        terminal.type("clear; " + run_line(checkout, "-j8"))
        terminal.see(r"(running .*AVeryLongCaseName/\d\n.*){8}" + PROGRESS)
        terminal.resize(40, 50)
        terminal.see(r"^(running .*  Instantiati\S*\.\.\.\S*CaseName/\d\n){8}" + PROGRESS)
        terminal.resize(6, 50)
        terminal.see(r"^(running .*\n){3}and 5 more running, 0 more waiting\n" + PROGRESS)
        terminal.resize(40, 200)
        terminal.see(r"(running .*AVeryLongCaseName/\d\n.*){8}" + PROGRESS)
        terminal.type(CTRL_C)
        assert terminal.status() == 130
        assert list(results(terminal.text).values()) == ["cancelled"] * 8
        assert "Interlock: cancelled" in terminal.text
        assert not re.search(f"running .*Name/|{PROGRESS}", terminal.text)
        assert wraps_long_lines(terminal)


def wraps_long_lines(terminal):
    terminal.type("printf '%0250d\\n' 7\n")
    terminal.status()
    return re.search(r"^0{200}\n0{49}7$", terminal.text, re.M)


@once
def test_ctrl_z_takes_the_status_away_and_only_the_foreground_gets_it_back(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND ${JOB} await:one)
        add_test(NAME two COMMAND ${JOB} await:two)
        add_test(NAME three COMMAND ${JOB} await:three)
    """)
    with Terminal(machine) as terminal:
        terminal.type(run_line(checkout))
        terminal.see(r"running .* one\n.*" + PROGRESS)
        terminal.type(CTRL_Z)
        assert terminal.status() == SUSPENDED
        terminal.type("bg\n")
        terminal.status()
        for name in ("one", "two"):
            machine.post(name)
            terminal.see(f"passed .* {name}$")
            assert not re.search(PROGRESS, terminal.text)
        terminal.type("fg\n")
        terminal.see(r"running .* three\n.*" + PROGRESS)
        machine.post("three")
        assert terminal.status() == 0


@once
def test_a_closed_terminal_cancels_the_run(machine):
    checkout = machine.checkout("add_test(NAME one COMMAND sh -c \"echo $$ > pid; exec sleep 1000\")")
    with Terminal(machine) as terminal:
        terminal.type(run_line(checkout))
        terminal.see("running")
        pid = wait_until(lambda: (checkout.build / "pid").exists() and (checkout.build / "pid").read_text())
    wait_until(lambda: checkout.evidence.finished and not os.path.exists(f"/proc/{pid.strip()}"))
    assert checkout.evidence.read("run.json")["status"] != "passed"
