import json
import shutil

import junitparser

from support import junit
from support.export_rules import check_otlp, check_perfetto
from support.machine import Evidence
from support.schemas import check_evidence
from support.whole_evidence import assert_whole

PROJECT = """
    interlock_add_tool(setup COMMAND ${JOB} PARALLEL_SAFE)
    foreach(name a b c d e)
      interlock_add_suite(${name} COMMAND ${JOB} DEPENDS_ON setup PARALLEL_SAFE)
    endforeach()
    interlock_add_suite(moody COMMAND ${JOB} say:moody-output exit:{MOOD} DEPENDS_ON setup PARALLEL_SAFE)
"""
ALL_PASSED = dict.fromkeys(["setup", "a", "b", "c", "d", "e", "moody"], "passed")


def run_into(checkout, name, *options, mood="0"):
    folder = checkout.machine.folder / name
    checkout.interlock("run", "--evidence-dir", folder, *options, env={"MOOD": mood})
    assert Evidence(folder).finished
    return folder


def merge(machine, name, *folders, env=None):
    return machine.interlock("merge", *folders, "--evidence-dir", machine.folder / name, env=env)


def red_cases(evidence):
    suites = junitparser.JUnitXml.fromfile(str(evidence.folder / "junit.xml"))
    cases = [case for suite in suites for case in suite]
    assert sorted(case.name for case in cases) == sorted(evidence.jobs)
    return {case.name: result.text for case in cases for result in case.result
            if not isinstance(result, junitparser.Skipped)}


def test_shards_from_two_checkouts_make_one_report_that_stands_alone(machine):
    shards = [run_into(machine.checkout(PROJECT, f"checkout-{index}"), f"shard-{index}",
                       "--shard", f"{index}/2", mood="1") for index in (1, 2)]
    runs = {span["spanId"]: (span["host"], Evidence(shard).read("run.json")["runId"])
            for shard in shards for span in Evidence(shard).spans}
    summary = machine.folder / "summary.md"
    merge(machine, "merged", *shards, env={"GITHUB_STEP_SUMMARY": str(summary)}).expect(1)
    assert "<tr><td><code>moody</code></td><td><code>failed</code></td>" in summary.read_text()
    for shard in shards:
        shutil.rmtree(shard)

    merged = Evidence(machine.folder / "merged")
    check_evidence(merged)
    assert merged.states == {**ALL_PASSED, "moody": "failed"}
    assert runs == {span["spanId"]: (span["host"], span["attributes"]["scheduling"]["runId"])
                    for span in merged.spans}
    assert {name: "moody-output" in text for name, text in red_cases(merged).items()} == {"moody": True}
    assert {node["id"] for node in merged.read("tool-trace.json")["catalog"]["nodes"]} >= {
        job["id"] for job in merged.jobs.values()}

    def read(*words):
        return json.loads(machine.interlock(*words, "--evidence-dir", merged.folder).expect(0).output)

    log = read("explain", "moody", "--json")["history"][0]["log"]
    assert "moody-output" in (merged.folder / log).read_text()
    assert {span["spanId"] for span in check_otlp(read("export", "--format", "otlp"))} == set(runs)
    assert len(check_perfetto(read("export", "--format", "perfetto"))[1]) == 6


def test_a_rerun_replaces_the_earlier_outcome(machine):
    checkout = machine.checkout(PROJECT)
    first = run_into(checkout, "first", mood="1")
    rerun = run_into(checkout, "rerun", "--rerun-failed")
    merge(machine, "merged", rerun, first).expect(0)
    merged = Evidence(machine.folder / "merged")
    check_evidence(merged)
    assert merged.states == ALL_PASSED
    assert (merged.jobs["moody"]["flaky"], merged.jobs["moody"]["attempts"]) == (True, 2)
    assert red_cases(merged) == {}
    assert "<flakyFailure" in (merged.folder / "junit.xml").read_text()
    merge(machine, "again", merged.folder, run_into(checkout, "worse", "--id", "moody", mood="1")).expect(1)


def test_shards_merge_with_a_rerun_of_one_of_them(machine):
    checkouts = [machine.checkout(PROJECT, f"checkout-{index}") for index in (1, 2)]
    folders = []
    for index, checkout in enumerate(checkouts, 1):
        folders.append(run_into(checkout, f"shard-{index}", "--shard", f"{index}/2", mood="1"))
        if "moody" in Evidence(folders[-1]).jobs:
            folders.append(run_into(checkout, "rerun", "--rerun-failed"))
    merge(machine, "merged", *folders).expect(0)


def test_a_missing_repeated_or_foreign_shard_is_named(machine):
    checkout = machine.checkout(PROJECT)
    one, two, three = (run_into(checkout, f"shard-{index}", "--shard", f"{index}/3") for index in (1, 2, 3))
    foreign = run_into(checkout, "foreign", "--shard", "3/3", "--id", "?")

    def refusal(*folders):
        return merge(machine, "merged", *folders).expect(2).output

    assert "missing shard 2/3" in refusal(one, three)
    assert f"shard 2/3 in {two} is repeated" in refusal(one, two, three, two)
    assert f"shard 3/3 in {foreign} is foreign" in refusal(foreign, one, two)
    assert not (machine.folder / "merged").exists()
    assert "is not empty" in merge(machine, "shard-1", one, two, three).expect(2).output
    merge(machine, "merged", three, one, two).expect(0)


def test_verdicts_without_attempts_merge_and_say_nothing_of_durations(machine):
    checkout = machine.checkout("foreach(name a b c d)\n add_test(NAME ${name} COMMAND true)\nendforeach()")
    folder = run_into(checkout, "run")
    # The journal of a memory check, in which CTest runs the tests itself.
    states = ["passed", "failed", "skipped", "passed"]
    events = [{"event": "settled", "job": job, "state": state} for job, state in enumerate(states)]
    events.append({"event": "finished", "ending": "completed"})
    (folder / "journal.jsonl").write_text("".join(json.dumps({"at": 1, **event}) + "\n" for event in events))
    merge(machine, "merged", folder).expect(1)
    merged = Evidence(machine.folder / "merged")
    assert list(assert_whole(merged).values()) == states and merged.spans == []
    assert junit.outcomes(merged, 1) == {"a": [], "b": ["failure"], "c": ["skipped"], "d": []}
    plan = checkout.interlock("plan", "--json", "--shard", "1/2", "--durations", merged.folder).expect(0)
    assert [job["name"] for job in json.loads(plan.output)["jobs"]] == ["a", "c"]
