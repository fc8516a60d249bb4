"""A failure names what ran beside it, in any run."""

import json
import shlex

import pytest

from support.checkouts import pair, start
from support.learning import write_claims
from support.leases import hold
from support.machine import CTEST, Evidence, wait_until
from support.schemas import check_evidence, check_schema

pytestmark = pytest.mark.once

VICTIM = "add_test(NAME victim COMMAND ${JOB} post:victim await:fail exit:1)\n"


def beside(evidence, name="victim"):
    return [(job["job"], job["kind"]) for job in evidence.jobs[name]["failedBeside"]["beside"]["jobs"]]


def explained(checkout, *job):
    document = json.loads(checkout.interlock("explain", *job, "--json").expect(0).output)
    return check_schema("explain-job" if job else "explain-run", document)


def test_another_checkouts_test_is_named_everywhere_and_after_a_merge(machine):
    body = """
        add_test(NAME squatter COMMAND ${JOB} say:private-words post:squatter await:leave)
        add_test(NAME victim COMMAND false)
    """
    theirs, ours = machine.checkout(body, "theirs"), machine.checkout(body, "it's ours")
    squatter = theirs.start_ctest("-j2", "-R", "squatter")
    machine.wait_for("squatter")
    summary = ours.ctest("-j2", "-R", "victim").expect("red").output
    machine.post("leave")
    squatter.expect(0)

    their_run = theirs.evidence.read("run.json")["runId"]
    merged = Evidence(machine.folder / "merged")
    machine.interlock("merge", ours.evidence.folder, "--evidence-dir", merged.folder).expect(1)
    for text in (summary, ours.interlock("explain").output, ours.interlock("explain", "victim").output,
                 machine.interlock("explain", "--evidence-dir", merged.folder).output):
        assert f"failed beside squatter (run {their_run} in {theirs.source})" in text
        command = text.split("try: ")[1].splitlines()[0]
        assert shlex.split(command) == ["interlock", "learn", "--test-dir", str(ours.build)]

    failure = ours.evidence.jobs["victim"]["failedBeside"]
    assert failure == {
        "attempt": 1, "state": "failed", "alone": None, "learnCommand": command,
        "beside": {"omitted": 0, "jobs": [
            {"runId": their_run, "job": "squatter", "workspace": str(theirs.source), "kind": "running"}]}}
    assert merged.queue["victim"]["failedBeside"] == failure
    assert [job["failedBeside"] for job in explained(ours)["failuresBeside"]] == [failure]
    assert explained(ours, "victim")["history"][0]["beside"] == failure["beside"]
    assert "private-words" not in (ours.evidence.folder / "journal.jsonl").read_text()
    check_evidence(ours.evidence)
    check_evidence(merged)


def test_a_learned_test_is_not_sent_to_be_learned_again(machine):
    checkout = machine.checkout("""
        add_test(NAME victim COMMAND ${JOB} await:other post:victim exit:1)
        add_test(NAME other COMMAND ${JOB} post:other await:victim)
    """)
    write_claims(checkout, victim={}, other={})
    command = f"interlock learn --test-dir {checkout.build} --check"
    for text in (checkout.ctest("-j2").expect("red").output, checkout.interlock("explain").output,
                 checkout.interlock("explain", "victim").output):
        assert f"load or what learning cannot see. To check its file, try: {command}\n" in text
    failure = checkout.evidence.jobs["victim"]["failedBeside"]
    assert (failure["isLearned"], failure["learnCommand"]) == (True, command)
    check_evidence(checkout.evidence)

    for flag in ("victim", "other"):
        (machine.board / flag).unlink()
    for text in (checkout.interlock("run", "-j2", "--retries", "1").expect(1).output,
                 checkout.interlock("explain", "victim").output):
        assert "failed alone too" in text and "interlock learn" not in text


def test_a_failure_without_company_and_a_pass_with_it_say_nothing(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND ${JOB} post:one await:two)
        add_test(NAME two COMMAND ${JOB} post:two await:one)
        add_test(NAME broken COMMAND false)
        add_test(NAME later COMMAND true)
        set_tests_properties(broken PROPERTIES DEPENDS "one;two")
        set_tests_properties(later PROPERTIES DEPENDS broken)
    """)
    text = checkout.ctest("-j2").expect("red").output + checkout.interlock("explain").output
    assert "interlock learn" not in text and "failed beside" not in text
    assert '"beside"' not in (checkout.evidence.folder / "journal.jsonl").read_text()


def test_what_came_and_went_is_named_and_a_crowd_is_counted(machine):
    a, b = pair(machine, VICTIM + """
        foreach(number RANGE 1 30)
          add_test(NAME brief${number} COMMAND true)
        endforeach()
    """)
    start(b, "-j2", "-R", "^brief30$").expect(0)
    victim = start(a, "-j2", "-R", "victim")
    machine.wait_for("victim")
    start(b, "-j2", "-R", "brief", "-E", "^brief30$").expect(0)
    machine.interlock("exec", "--", "true").expect(0)
    machine.post("fail")
    assert " and 27 more\n" in victim.expect("red").output
    names = {name for name, _ in beside(a.evidence)}
    assert len(names) == 20 and names < {f"brief{number}" for number in range(1, 30)}
    assert a.evidence.jobs["victim"]["failedBeside"]["beside"]["omitted"] == 10


def test_what_another_run_keeps_is_marked(machine):
    a, b = pair(machine, """
        interlock_add_service(web COMMAND ${JOB} say:up await:never READY_OUTPUT up)
        interlock_add_tool(setup COMMAND true RESOURCES host:db HOLD_FOR_DEPENDENTS PARALLEL_SAFE)
        string(JOIN " " job ${JOB})
        add_test(NAME leaky COMMAND sh -c "${job} await:never > /dev/null 2>&1 &")
        interlock_add_suite(user COMMAND ${JOB} post:user await:go DEPENDS_ON web setup PARALLEL_SAFE)
        add_test(NAME victim COMMAND ${JOB} await:never)
        set_tests_properties(victim PROPERTIES TIMEOUT 0.1)
    """)
    keeper = start(b, "-j4", "-E", "victim")
    machine.wait_for("user")
    wait_until(lambda: b.evidence.queue.get("leaky", {}).get("state") == "passed", "the leak")
    assert "victim: timed out beside user (run " in start(a, "-j2", "-R", "victim").expect("red").output
    assert "holds no claim" in machine.interlock("status").output
    machine.post("go")
    keeper.expect(0)
    assert dict(beside(a.evidence)) == {
        "user": "running", "web": "service", "setup": "hold", "leaky": "leftovers"}
    text = a.interlock("explain", "victim").output
    for words in ("web (a service of run", "setup (kept for its dependents by", "leaky (its leftovers, kept"):
        assert words in text


@pytest.mark.parametrize("status", [0, 1])
def test_parallel_safe_is_advised_only_while_nothing_failed_beside_others(machine, status):
    a, b = pair(machine, """
        add_test(NAME victim COMMAND ${JOB} post:{WHO} await:go exit:{STATUS})
    """)
    holder = hold(machine, "")
    first = start(b, "-j2", env={"STATUS": "0"})
    machine.wait_for("b")
    second = start(a, "-j2", env={"STATUS": str(status)})
    wait_until(lambda: a.wait_for_blockage("victim")["ms"] > 300)
    machine.post("go")
    first.expect(0)
    second.expect("red" if status else 0)
    machine.post("holder-go")
    holder.expect(0)
    for text in (a.interlock("explain").output, " ".join(a.evidence.read("tool-queue.json")["advice"])):
        assert "Another run of this project delayed" in text
        assert ("PARALLEL_SAFE" in text) == (status == 0)


def test_an_orchestrator_does_not_fail_beside_its_own_queue(machine):
    inner = machine.checkout("add_test(NAME inner COMMAND false)", "inner")
    outer = machine.checkout(
        f"interlock_add_suite(outer COMMAND {CTEST} --test-dir {inner.build} ORCHESTRATOR)", "outer")
    assert "failed beside" not in outer.ctest().expect("red").output
    assert inner.evidence.states == {"inner": "failed"}


def test_a_neighbours_name_cannot_drive_the_terminal(machine):
    checkout = machine.checkout(VICTIM + """
        string(ASCII 27 escape)
        add_test(NAME "a${escape}cb" COMMAND ${JOB} await:victim post:fail)
    """)
    checkout.ctest("-j2").expect("red")
    for job in ([], ["victim"]):
        text = checkout.interlock("explain", *job).expect(0).output
        assert "failed beside a\\x1bcb" in text and "\x1b" not in text
