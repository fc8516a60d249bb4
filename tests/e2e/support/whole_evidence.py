"""What must be true of any finished run's evidence, and what CTest printed of it."""

import re
from operator import itemgetter
from xml.etree import ElementTree

from support.machine import wait_until
from support.schemas import check_evidence
from support.view_server import embedded

UNFINISHED = {"pending", "waiting", "running"}
NEVER_STARTED = {"blocked", "queue-timeout", "errored", "not-run"}


def assert_whole(evidence):
    """Checks the files as they are now against their schemas and each other. Returns the jobs' states."""
    check_evidence(evidence)
    run, queue, trace = map(evidence.read, ("run.json", "tool-queue.json", "tool-trace.json"))
    states = {job["id"]: job["state"] for job in run["jobs"]}
    assert not UNFINISHED & set(states.values())
    assert {job["id"]: job["state"] for job in queue["jobs"]} == states
    assert [job["id"] for job in evidence.read("tool-plan.json")["jobs"]] == list(states)
    for job in queue["jobs"]:
        spans = [span for span in trace["spans"] if span["jobId"] == job["id"]]
        assert job["spanIds"] == [span["spanId"] for span in spans]
        facts = itemgetter("spanId", "attempt", "state", "log")
        assert [facts(attempt) for attempt in job["history"] if attempt["spanId"]] == list(map(facts, spans))
        assert not (job["state"] in NEVER_STARTED and job["spanIds"])
    started = sum(job["attempts"] for job in run["jobs"])
    assert started == len(trace["spans"]) + trace["retention"]["unfinishedAttempts"]
    junit = ElementTree.parse(evidence.folder / "junit.xml")
    is_red = bool(junit.findall(".//testcase/failure") + junit.findall(".//testcase/error"))
    assert is_red == (run["status"] != "passed") == (run["exitStatus"] != 0)
    assert run["status"] != "passed" or set(states.values()) <= {"passed", "skipped"}
    assert embedded((evidence.folder / "tools.html").read_text(), "queue")["runId"] == run["runId"]
    assert not list(evidence.folder.glob(".*.tmp"))
    return evidence.states


def assert_whole_soon(evidence):
    """For after a kill, when the evidence is finished moments later."""
    wait_until(lambda: evidence.finished, "the evidence to be finished")
    return assert_whole(evidence)


def ctest_verdicts(output):
    """CTest's word for each test, such as Passed, Not Run or Exception: SegFault."""
    lines = re.findall(r"Test +#\d+: (.+?) \.*(?:\*\*\*| +)(\S.*?) *[\d.]+ sec$", output, re.MULTILINE)
    return dict(lines)
