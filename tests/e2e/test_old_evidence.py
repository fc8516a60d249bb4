"""Evidence and remembered durations that 0.1.0 wrote are read whole."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from support import junit
from support.export_rules import check_otlp, check_perfetto
from support.machine import ROOT, Evidence
from support.schemas import check_evidence, check_schema
from support.view_server import Server

pytestmark = pytest.mark.once
OLD = ROOT / "tests/fixtures/0.1.0"
STATES = {
    "mixed": {"client": "passed", "blocked": "blocked", "flaky": "passed", "skips": "skipped",
              "hangs": "timed-out", "server": "passed", "fails": "failed"},
    "shard-1": {"a": "passed", "c": "failed"},
    "shard-2": {"b": "passed", "slow": "passed"},
    "merged": {"a": "passed", "c": "failed", "b": "passed", "slow": "passed"},
    "unfinished": {"done": "passed", "running": "cancelled", "later": "not-run"},
}
FINISHED = ["mixed", "shard-1", "shard-2", "merged"]
HOLDER = {"job": "bench", "runId": "20261231-173623-047-fb7a7c3e", "workspace": "/mnt/theirs"}
SPLIT = "foreach(name a b c slow)\n add_test(NAME ${name} COMMAND true)\nendforeach()"


def said(machine, name, *words):
    return machine.interlock(*words, "--evidence-dir", OLD / name).expect(0).output


def read(machine, name, *words):
    return json.loads(said(machine, name, *words))


def microseconds_of(span):
    return (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) // 1000


def holds(new, old):
    """Whether the new document has all that the old one has. It may have more members."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", FINISHED)
def test_every_job_is_explained_as_it_was_recorded(machine, name):
    old = Evidence(OLD / name)
    check_evidence(old)
    assert old.states == STATES[name]
    for job in old.jobs.values():
        explained = check_schema("explain-job", read(machine, name, "explain", job["id"], "--json"))
        assert {key: explained[key] for key in job} == job
        for key in ("dependsOn", "resources", "waits"):
            assert holds(explained[key], old.queue[job["name"]][key]), key
        logs = [OLD / name / attempt["log"] for attempt in explained["history"]]
        assert [log.is_file() for log in logs] == [True] * job["attempts"]
    run = check_schema("explain-run", read(machine, name, "explain", "--json"))
    assert (run["runId"], run["status"]) == (old.read("run.json")["runId"], old.read("run.json")["status"])


def test_the_causes_of_a_red_and_slow_run(machine):
    text = said(machine, "mixed", "explain")
    assert "failed in 1.3 s; 7 jobs: 3 passed, 1 failed, 1 skipped, 1 timed-out, 1 blocked" in text
    assert "failed: fails (it exited with code 3), which blocked blocked" in text
    assert "timed-out: hangs (it ran past its timeout of 200 ms)" in text
    run = read(machine, "mixed", "explain", "--json")
    assert [(step["job"], step["kind"], step["holder"]) for step in run["criticalPath"]] == [
        ("service:server", "ran", None), ("suite:client", "waited", HOLDER), ("suite:client", "ran", None)]
    assert [(delay["cause"], delay["resource"]) for delay in run["delays"]] == [("resource", "host:db")]
    assert f"host:db, held by bench (run {HOLDER['runId']} in /mnt/theirs)" in said(
        machine, "mixed", "explain", "client")
    assert "Attempt 1: failed after 5 ms" in said(machine, "mixed", "explain", "flaky")


def test_an_unfinished_run_is_dead(machine):
    text = said(machine, "unfinished", "explain")
    assert "failed in 704 ms; 3 jobs: 1 passed, 1 cancelled, 1 not-run" in text
    assert "Attempt 1: unfinished" in said(machine, "unfinished", "explain", "running")
    spans = check_otlp(read(machine, "unfinished", "export", "--format", "otlp"))
    assert [span["name"] for span in spans] == ["done"]
    slices, _ = check_perfetto(read(machine, "unfinished", "export", "--format", "perfetto"))
    assert [(each["name"], each["dur"]) for each in slices] == [("done", 1737)]


@pytest.mark.parametrize("name", FINISHED)
def test_the_exports_hold_every_span(machine, name):
    spans = Evidence(OLD / name).spans
    expected = {span["spanId"]: (span["name"], round(span["durationMs"] * 1000)) for span in spans}
    assert len(expected) == {"mixed": 7, "merged": 4}.get(name, 2)
    exported = check_otlp(read(machine, name, "export", "--format", "otlp"))
    assert {span["spanId"]: (span["name"], microseconds_of(span)) for span in exported} == expected
    slices, flows = check_perfetto(read(machine, name, "export", "--format", "perfetto"))
    assert {each["args"]["spanId"]: (each["name"], each["dur"])
            for each in slices if each["cat"] == "job"} == expected
    waits = [each["args"]["holder"] for each in slices if each["cat"] == "wait" and each["args"]["holder"]]
    assert (waits, flows) == (([HOLDER], [("server", "client")]) if name == "mixed" else ([], []))


@pytest.mark.parametrize("name", STATES)
def test_view_serves_it(machine, name):
    server = Server(machine.start_interlock("view", "--evidence-dir", OLD / name))
    queues = [server.read("tool-queue.json")]
    if name in ("mixed", "unfinished"):
        queues.append(server.embedded("queue"))
    for queue in queues:
        assert {job["name"]: job["state"] for job in queue["jobs"]} == STATES[name]
    for path in (OLD / name).rglob("*") if name in FINISHED else (OLD / name).glob("logs/*"):
        if path.is_file():
            reply = server.ask(f"/{path.relative_to(OLD / name)}")
            assert (reply.status, reply.body) == (200, path.read_bytes())


@pytest.mark.parametrize("given, like", [
    (["mixed"], "mixed"), (["shard-2", "shard-1"], "merged"), (["merged"], "merged")])
def test_merging_loses_nothing(machine, given, like):
    machine.interlock("merge", *(OLD / name for name in given), "--evidence-dir", "new").expect(1)
    new, old = Evidence(machine.folder / "new"), Evidence(OLD / like)
    check_evidence(new)
    junit.check_schema(new)
    assert holds(new.jobs, old.jobs) and holds(new.queue, old.queue)
    assert holds(new.read("tool-plan.json")["jobs"], old.read("tool-plan.json")["jobs"])
    assert holds(new.read("tool-trace.json")["catalog"], old.read("tool-trace.json")["catalog"])
    # A merge of several traces gets an ID of its own.
    new_id, old_id = (each.read("run.json")["traceId"] for each in (new, old))
    assert holds(new.spans, json.loads(json.dumps(old.spans).replace(old_id, new_id)))
    old_cases = ElementTree.parse(old.folder / "junit.xml").iter("testcase")
    assert junit.outcomes(new, 1) == {case.get("name"): [child.tag for child in case] for case in old_cases}
    output = {"mixed": "no such table", "merged": "c went wrong"}[like]
    assert output in (new.folder / "junit.xml").read_text()


def test_an_unfinished_run_merges_as_broken(machine):
    machine.interlock("merge", OLD / "unfinished", "--evidence-dir", "new").expect(1)
    assert Evidence(machine.folder / "new").states == STATES["unfinished"]


@pytest.mark.parametrize("source", ["merged", "merged/run.json"])
def test_its_times_balance_shards(machine, source):
    checkout = machine.checkout(SPLIT)

    def shards(*options):
        plans = [checkout.interlock("plan", "--json", "--shard", f"{index}/2", *options) for index in (1, 2)]
        return sorted([job["name"] for job in json.loads(plan.expect(0).output)["jobs"]] for plan in plans)

    assert shards() == [["a", "c"], ["b", "slow"]]
    assert shards("--durations", OLD / source) == [["a", "b", "c"], ["slow"]]


def test_a_run_recalls_remembered_durations_and_adds_to_them(machine):
    def first_started(checkout):
        return re.search(r"Start +\d+: (\w+)", checkout.ctest("-j2").expect(0).output)[1]

    assert first_started(machine.checkout(SPLIT, "without")) == "a"
    shutil.rmtree(machine.folder / "locks/history")
    remembered = machine.folder / "locks/durations"
    shutil.copytree(OLD / "durations", remembered, dirs_exist_ok=True)
    checkout = machine.checkout(SPLIT, "with")
    assert first_started(checkout) == "slow"
    assert not list(remembered.iterdir())
    history = json.loads(checkout.interlock("history", "--json").expect(0).output)
    times = {job["id"]: round(job["usualMs"] * 1000) for job in history["slowest"]}
    assert (history["runs"], times["suite:client"], times["suite:flaky"]) == (1, 1701, 3269)
    assert times["test:slow"] == (1002075 + round(checkout.evidence.jobs["slow"]["runMs"] * 1000)) // 2
