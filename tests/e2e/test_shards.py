import collections
import json

import pytest

from support import junit
from support.machine import Evidence

PROJECT = """
    interlock_add_service(server COMMAND ${JOB} say:up await:never READY_OUTPUT up)
    interlock_add_tool(tool COMMAND true PARALLEL_SAFE)
    interlock_add_tool(unused COMMAND false)
    foreach(name a b c d e f first second third create fill drop)
      add_test(NAME ${name} COMMAND true)
    endforeach()
    set_tests_properties(a b c d e f PROPERTIES INTERLOCK_DEPENDS_ON tool FIXTURES_REQUIRED db)
    set_tests_properties(a PROPERTIES INTERLOCK_DEPENDS_ON "tool;server")
    set_tests_properties(second third PROPERTIES DEPENDS first)
    set_tests_properties(fill PROPERTIES FIXTURES_SETUP db DEPENDS create)
    set_tests_properties(drop PROPERTIES FIXTURES_CLEANUP db)
"""
TEN_TESTS = "foreach(n RANGE 9)\n add_test(NAME t${n} COMMAND true)\nendforeach()"


def planned(checkout, shard, *options):
    plan = checkout.interlock("run", "--dry-run", "--json", "--shard", shard, *options).expect(0)
    return {job["name"] for job in json.loads(plan.output)["jobs"]}


def test_shards_run_each_job_once_with_all_that_it_needs(machine):
    checkout, elsewhere = machine.checkout(PROJECT), machine.checkout(PROJECT, "another place")
    shards = []
    for index in (1, 2, 3):
        checkout.interlock("run", "-j2", "--shard", f"{index}/3", "--evidence-dir", f"s{index}").expect(0)
        shards.append(set(Evidence(machine.folder / f"s{index}").states))
        assert shards[-1] == planned(elsewhere, f"{index}/3")

    homes = collections.Counter(name for shard in shards for name in shard)
    assert {homes[name] for name in [*"abcdef", "first", "second", "third", "server"]} == {1}
    assert homes["tool"] > 1 and "unused" not in homes
    for shard in shards:
        needs = {"tool", "create", "fill", "drop"}
        assert shard & needs == (needs if shard & set("abcdef") else set())
        assert ("a" in shard) == ("server" in shard)
        assert ("first" in shard) == ("second" in shard) == ("third" in shard)
    machine.interlock("merge", "s1", "s2", "s3", "--evidence-dir", "merged").expect(0)
    merged = Evidence(machine.folder / "merged")
    assert junit.outcomes(merged, 0) == dict.fromkeys(homes, [])
    junit.check_schema(merged)


@pytest.mark.parametrize("enable", ["interlock_enable()", None])
def test_a_shard_without_jobs_passes_and_merges(machine, enable):
    checkout = machine.checkout("add_test(NAME only COMMAND true)", enable=enable)
    for index in (1, 2):
        checkout.interlock("run", "--shard", f"{index}/2", "--evidence-dir", f"s{index}",
                           "--", "--no-tests=error").expect(0)
    machine.interlock("merge", "s1", "s2", "--evidence-dir", "merged").expect(0)
    assert junit.outcomes(Evidence(machine.folder / "s2"), 0) == {}
    junit.check_schema(Evidence(machine.folder / "s2"))


@pytest.mark.once
def test_durations_and_filters_shape_the_split(machine):
    checkout = machine.checkout(TEN_TESTS)
    checkout.interlock("run").expect(0)
    run = checkout.evidence.read("run.json")
    for job in run["jobs"]:
        job["runMs"] = {"t3": 5000, "t4": 3000}.get(job["name"], 1000)
    (machine.folder / "run.json").write_text(json.dumps(run))
    times = {job["name"]: job["runMs"] for job in run["jobs"]}
    for shard in ("1/2", "2/2"):
        assert sum(times[name] for name in planned(checkout, shard, "--durations", "run.json")) == 8000

    unfiltered = sorted(planned(checkout, "1/2"))
    assert len(unfiltered) == 5
    assert len(planned(checkout, "1/2", "--", "-R", "|".join(unfiltered[:4]))) == 2


@pytest.mark.once
def test_a_bad_split_is_refused(machine):
    checkout = machine.checkout(TEN_TESTS)
    (machine.folder / "other.json").write_text('{"schema": "interlock.run.v1", "jobs": [{"id": 1}]}')
    for options, message in [
        (["--shard", "0/2"], "--shard takes K/N"), (["--shard", "3/2"], "not '3/2'"),
        (["--shard", "1/10001"], "10000"), (["--durations", "other.json"], "needs --shard"),
        (["--shard", "1/2", "--durations", "other.json"], "other.json is damaged"),
        (["--shard", "1/2", "--durations", "absent.json"], "absent.json"),
        (["--shard", "1/2", "--", "-I", "1,4"], "test numbers"),
    ]:
        assert message in checkout.interlock("run", *options).expect(2).output
    assert not checkout.evidence.folder.exists()
