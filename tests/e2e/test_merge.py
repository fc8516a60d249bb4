import json
import shutil
import socket
from xml.etree import ElementTree

import junitparser
import pytest

from support import junit
from support.export_rules import check_otlp, check_perfetto
from support.machine import Evidence
from support.schemas import check_evidence, check_schema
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


def move(folder, host, hours):
    """Makes it the evidence of another host, whose clock is that far ahead."""
    skew = hours * 3600 * 10**6
    plan = Evidence(folder).read("tool-plan.json")
    plan["scope"]["host"] = host
    plan["startedAtMicros"] += skew
    (folder / "tool-plan.json").write_text(json.dumps(plan))
    events = map(json.loads, (folder / "journal.jsonl").read_text().splitlines())
    lines = [json.dumps({**event, "at": event["at"] + skew}) + "\n" for event in events]
    (folder / "journal.jsonl").write_text("".join(lines))
    return folder


def duration(folder):
    return Evidence(folder).read("run.json")["durationMs"]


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
    rerun = move(run_into(checkout, "rerun", "--rerun-failed"), socket.gethostname(), 5)
    merge(machine, "merged", rerun, first).expect(0)
    merged = Evidence(machine.folder / "merged")
    check_evidence(merged)
    assert merged.states == ALL_PASSED
    assert (merged.jobs["moody"]["flaky"], merged.jobs["moody"]["attempts"]) == (True, 2)
    assert red_cases(merged) == {}
    report = ElementTree.parse(merged.folder / "junit.xml")
    assert "moody-output" in report.findtext(".//flakyFailure/stackTrace")
    assert duration(merged.folder) == pytest.approx(duration(first) + duration(rerun))
    assert float(report.getroot().get("time")) == pytest.approx(duration(merged.folder) / 1000, abs=0.002)
    assert [part["label"] for part in merged.read("run.json")["parts"]] == ["first run", "rerun"]
    worse = move(run_into(checkout, "worse", "--id", "moody", mood="1"), socket.gethostname(), 6)
    merge(machine, "again", merged.folder, worse).expect(1)


def test_shards_of_hosts_with_skewed_clocks_keep_their_own_times_and_delays(machine):
    checkout = machine.checkout("""
        interlock_add_tool(setup COMMAND ${JOB} say:set-up PARALLEL_SAFE)
        foreach(name a b c d)
          interlock_add_suite(${name} COMMAND ${JOB} sleep:0.3 DEPENDS_ON setup
                              PARALLEL_SAFE RESOURCES host:db)
        endforeach()
    """)
    shards = [move(run_into(checkout, host, "--shard", f"{index}/2", "--jobs", "2"), host, hours)
              for index, host, hours in ((1, "ahead", 3), (2, "behind", -2))]
    summary = machine.folder / "summary.md"
    said = merge(machine, "merged", *shards, env={"GITHUB_STEP_SUMMARY": str(summary)}).expect(0).output
    assert "shard 1/2 on ahead: passed in" in said and "shard 2/2 on behind: passed in" in said
    assert "<td><code>shard 2/2</code></td><td><code>behind</code></td>" in summary.read_text()

    merged = Evidence(machine.folder / "merged")
    check_evidence(merged)
    queue = merged.read("tool-queue.json")
    assert queue["durationMs"] == max(map(duration, shards))
    for index, (part, shard) in enumerate(zip(queue["parts"], map(Evidence, shards), strict=True)):
        alone = shard.read("tool-queue.json")
        assert (part["durationMs"], part["offsetMs"]) == (alone["durationMs"], 0)
        assert part["advice"] == alone["advice"] and "host:db delayed 1 job" in part["advice"][0]
        assert f"Shard {index + 1}/2: {part['advice'][0]}" in queue["advice"]
        assert {name for name, job in merged.queue.items() if index in job["parts"]} == set(shard.jobs)
        [late] = [name for name, job in shard.queue.items() if "heldBack" in job]
        assert [held["part"] for held in merged.queue[late]["heldBack"]] == [index]
    setup = merged.queue["setup"]
    assert setup["attempts"] == 1
    assert [(attempt["part"], attempt["attempt"]) for attempt in setup["history"]] == [(0, 1), (1, 1)]
    for attempt in setup["history"]:
        assert (merged.folder / attempt["log"]).read_text() == "set-up\n"
        assert attempt["log"] in (merged.folder / "tools.html").read_text()

    def read(*words):
        return machine.interlock(*words, "--evidence-dir", merged.folder).expect(0).output

    assert check_schema("explain-run", json.loads(read("explain", "--json")))["parts"][1]["host"] == "behind"
    assert check_schema("explain-job", json.loads(read("explain", late, "--json")))["parts"] == [1]
    said = read("explain", "setup")
    assert said.startswith("tool:setup: passed in 2 shards") and "Attempt 1 in shard 2/2: passed" in said
    slices, _ = check_perfetto(json.loads(read("export", "--format", "perfetto")))
    assert max(each["ts"] + each["dur"] for each in slices) <= round(queue["durationMs"] * 1000)


def test_a_shard_that_waited_for_another_on_its_host_names_that_shard(machine):
    project = """
        foreach(name a b)
          interlock_add_suite(${name} COMMAND ${JOB} post:holds await:end PARALLEL_SAFE RESOURCES host:db)
        endforeach()
    """
    one, two = (machine.checkout(project, name) for name in ("one", "two"))
    runs = [one.start_interlock("run", "--shard", "1/2")]
    machine.wait_for("holds")
    runs.append(two.start_interlock("run", "--shard", "2/2"))
    two.wait_for_blockage("b")
    machine.post("end")
    for run in runs:
        run.expect(0)
    merge(machine, "merged", one.evidence.folder, two.evidence.folder).expect(0)
    said = machine.interlock("explain", "b", "--evidence-dir", "merged").expect(0).output
    assert "for host:db, held by a (shard 1/2)" in said
    assert duration(machine.folder / "merged") < duration(one.evidence.folder) + duration(two.evidence.folder)


@pytest.mark.parametrize("mood", ["0", "1"])
def test_a_lost_shard_makes_a_red_report_that_names_it(machine, mood):
    checkout = machine.checkout(PROJECT)
    one, two, three = (run_into(checkout, f"shard-{index}", "--shard", f"{index}/3", mood=mood)
                       for index in (1, 2, 3))
    assert "moody" not in Evidence(one).jobs
    # A script names the folder that never arrived.
    assert "shard 1/3: it is lost" in merge(machine, "merged", "absent", two, three).expect(1).output
    merged = Evidence(machine.folder / "merged")
    check_evidence(merged)
    assert junit.outcomes(merged, 1)["shard 1/3"] == ["error"]
    assert [part["lost"] for part in merged.read("run.json")["parts"]] == [True, False, False]
    assert "shard 1/3: lost" in machine.interlock("explain", "--evidence-dir", merged.folder).expect(0).output
    merge(machine, "found", merged.folder, one).expect(int(mood))


def test_shards_merge_with_a_rerun_of_one_of_them(machine):
    checkouts = [machine.checkout(PROJECT, f"checkout-{index}") for index in (1, 2)]
    folders = []
    for index, checkout in enumerate(checkouts, 1):
        folders.append(run_into(checkout, f"shard-{index}", "--shard", f"{index}/2", mood="1"))
        if "moody" in Evidence(folders[-1]).jobs:
            folders.append(run_into(checkout, "rerun", "--rerun-failed"))
    merge(machine, "merged", *folders).expect(0)


def test_a_repeated_or_foreign_shard_is_named(machine):
    checkout = machine.checkout(PROJECT)
    one, two, three = (run_into(checkout, f"shard-{index}", "--shard", f"{index}/3") for index in (1, 2, 3))
    foreign = run_into(checkout, "foreign", "--shard", "3/3", "--id", "?")

    def refusal(*folders):
        return merge(machine, "merged", *folders).expect(2).output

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
