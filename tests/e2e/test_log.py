"""`interlock log`, and the output that `explain` quotes."""

import re
import signal

import pytest

from support.machine import INTERLOCK, wait_until
from support.terminal import Terminal, line
from support.whole_evidence import assert_whole

pytestmark = pytest.mark.once

MIXED = r"""
    add_test(NAME good COMMAND ${JOB} say:fine)
    add_test(NAME bad COMMAND sh -c "seq 50; printf '\\033[2J\\377end'; false")
    interlock_add_tool(root COMMAND ${JOB} say:no-data exit:1)
    interlock_add_suite(leaf COMMAND true DEPENDS_ON root)
    interlock_add_suite(shaky COMMAND sh -c "test -e again && echo two || ! (touch again; echo one)"
                        RETRIES 1)
"""


def test_a_jobs_output_is_printed_as_it_was_and_with_no_job_the_failures(machine):
    checkout = machine.checkout(MIXED)
    checkout.ctest().expect("red")
    assert checkout.interlock("log", "good").expect(0).output == "fine\n"
    assert checkout.interlock("log", "test:bad").expect(0).log.read_bytes().endswith(b"\n50\n\x1b[2J\xffend")
    failures = checkout.interlock("log").expect(0).output
    assert failures.startswith("--- root: failed (it exited with code 1)\nno-data\n--- bad: failed")
    assert failures.endswith("end\n") and "fine" not in failures and "leaf" not in failures
    assert checkout.interlock("log", "shaky").output == (
        "--- shaky, attempt 1: failed (it exited with code 1)\none\n--- shaky, attempt 2: passed\ntwo\n")
    assert checkout.interlock("log", "shaky", "--attempt", "1").output == "one\n"
    with Terminal(machine) as terminal:
        terminal.type(line([INTERLOCK, "log", "--test-dir", checkout.build, "bad"]))
        assert terminal.status() == 0
        assert "50\n\ufffdend" in terminal.text and "\x1b[2J" not in terminal.received


def test_what_has_no_log_is_refused_with_the_cause(machine):
    checkout = machine.checkout(MIXED)
    assert "no recorded run" in checkout.interlock("log").expect(2).output
    checkout.ctest().expect("red")
    assert "it is blocked (it needs 'root'" in checkout.interlock("log", "leaf").expect(1).output
    assert "Did you mean 'good'?" in checkout.interlock("log", "god").expect(2).output
    assert "has 2 attempts" in checkout.interlock("log", "shaky", "--attempt", "3").expect(2).output
    assert "goes with a job" in checkout.interlock("log", "--attempt", "1").expect(2).output
    [log] = checkout.evidence.folder.glob("logs/*good*")
    log.unlink()
    assert log.name in checkout.interlock("log", "good").expect(1).output
    next(checkout.evidence.folder.glob("logs/*root*")).unlink()
    assert "cannot read" in (rest := checkout.interlock("log").expect(0).output) and "\n50\n" in rest
    checkout.interlock("run", "--shard", "1/2", "-R", "good", "--evidence-dir", "shard").expect(0)
    machine.interlock("merge", "shard", "--evidence-dir", "merged").expect(1)
    assert "shard 2/2" in machine.interlock("log", "--evidence-dir", "merged").expect(0).output
    checkout.ctest("-R", "good").expect(0)
    assert "no job failed" in checkout.interlock("log").expect(0).output


def test_explain_quotes_the_end_of_a_failures_output(machine):
    checkout = machine.checkout(MIXED)
    checkout.ctest().expect("red")
    of_run = checkout.interlock("explain").expect(0).output
    assert "The output of root is:\n    no-data\n" in of_run and "\n    50\n    \ufffdend\n" in of_run
    assert "\n    30\n" not in of_run and "\x1b" not in of_run
    assert "\n    30\n" in checkout.interlock("explain", "bad").output
    assert "The output of shaky, attempt 1, is:\n    one\n" in checkout.interlock("explain", "shaky").output
    assert "fine" not in checkout.interlock("explain", "good").output


def test_follow_waits_for_the_job_and_ends_with_it_or_with_the_run(machine):
    checkout = machine.checkout("""
        add_test(NAME first COMMAND ${JOB} post:first await:start)
        add_test(NAME talks COMMAND ${JOB} say:one await:more say:two exit:1)
        add_test(NAME last COMMAND ${JOB} say:begun await:never)
    """)
    run = checkout.start_ctest()
    machine.wait_for("first")
    assert "--follow waits for it" in checkout.interlock("log", "talks").expect(1).output
    talks, last, failures = (
        checkout.start_interlock("log", *job, "--follow") for job in (["talks"], ["last"], []))
    machine.post("start")
    wait_until(lambda: talks.output == "one\n")
    assert checkout.interlock("log", "talks").expect(0).output == "one\n"
    machine.post("more")
    assert talks.expect(0).output == "one\ntwo\n"
    wait_until(lambda: failures.output.endswith("one\ntwo\n") and last.output == "begun\n")
    assert failures.status is None and last.status is None
    run.signal_group(signal.SIGINT)
    last.expect(0)
    assert re.findall(r"--- (\w+: \w+)", failures.expect(0).output) == ["talks: failed", "last: cancelled"]


def test_follow_reaches_the_end_of_a_log_that_outgrows_its_limit(machine):
    checkout = machine.checkout("""
        add_test(NAME loud COMMAND sh -c "seq 3000000; \\"$@\\"" - ${JOB} post:said await:go say:the-end)
    """)
    checkout.start_ctest()
    machine.wait_for("said")
    follower = checkout.start_interlock("log", "loud", "-f")
    wait_until(lambda: follower.log.stat().st_size > 16 << 20)
    machine.post("go")
    assert follower.expect(0).output.endswith("\n3000000\nthe-end\n")


def test_a_silent_job_has_no_log_and_every_reader_says_that_it_printed_nothing(machine):
    checkout = machine.checkout("""
        add_test(NAME quiet COMMAND true)
        add_test(NAME mute COMMAND false)
        add_test(NAME loud COMMAND echo hello)
    """)
    assert "(no output)" in checkout.interlock("run", "--", "--output-on-failure").expect(1).output
    folder = checkout.evidence.folder.resolve()
    assert [log.name for log in (folder / "logs").iterdir()] == ["2-loud.1.log"]
    assert_whole(checkout.evidence)
    attempts = [job["history"][0] for job in checkout.evidence.queue.values()]
    assert [(attempt["log"], attempt.get("silent")) for attempt in attempts] == [
        (None, True), (None, True), ("logs/2-loud.1.log", None)]
    machine.interlock("merge", folder, "--evidence-dir", "merged").expect(1)
    for evidence in (folder, machine.folder / "merged"):
        def read(*words, evidence=evidence):
            return machine.interlock(*words, "--evidence-dir", evidence).expect(0).output

        assert read("log", "quiet") == "interlock: 'quiet' printed nothing\n"
        assert read("log") == "--- mute: failed (it exited with code 1)\n    (no output)\n"
        assert "; it printed nothing" in read("explain", "quiet")
        assert "mute printed nothing" in read("explain")
        assert ">it exited with code 1</failure>" in (evidence / "junit.xml").read_text()


def test_a_job_that_removes_empty_folders_still_has_its_log(machine):
    checkout = machine.checkout('add_test(NAME tidy COMMAND sh -c "find -type d -empty -delete; echo done")')
    checkout.ctest().expect(0)
    assert checkout.interlock("log", "tidy").expect(0).output == "done\n"


def test_following_a_job_that_ends_in_silence(machine):
    checkout = machine.checkout("add_test(NAME quiet COMMAND ${JOB} post:runs await:go)")
    ctest = checkout.start_ctest()
    machine.wait_for("runs")
    assert checkout.interlock("log", "quiet").expect(0).output == ""
    assert "; no output yet" in checkout.interlock("explain", "quiet").expect(0).output
    follower = checkout.start_interlock("log", "quiet", "--follow")
    machine.post("go")
    assert follower.expect(0).output == "interlock: 'quiet' printed nothing\n"
    ctest.expect(0)


def test_what_a_silent_jobs_leftover_prints_later_is_logged(machine):
    checkout = machine.checkout("""
        interlock_add_suite(starts COMMAND sh -c "$<JOIN:${JOB}, > await:go say:late post:said &"
                            KEEP_PROCESSES)
        interlock_add_suite(uses COMMAND ${JOB} post:go await:said await:end DEPENDS_ON starts)
    """)
    ctest = checkout.start_ctest()
    machine.wait_for("said")
    wait_until(lambda: checkout.interlock("log", "starts").expect(0).output == "late\n")
    machine.post("end")
    ctest.expect(0)
