"""DEPENDS_ON an adopting suite, small or so large that one dependent leads the others."""

import json

import pytest

from support.whole_evidence import assert_whole, ctest_verdicts

LARGE = 101


def suites(machine, size, more=""):
    """The integration tests come first, so only their prerequisites can put them last."""
    return machine.checkout(f"""
    foreach(kind integration unit)
      foreach(number RANGE 1 {size})
        add_test(NAME ${{kind}}.${{number}} COMMAND sh -c "test $0 != \\"$BROKEN\\"" ${{kind}}.${{number}})
      endforeach()
    endforeach()
    interlock_adopt_suite(unit MATCHING "^unit")
    interlock_adopt_suite(integration MATCHING "^integration" DEPENDS_ON unit)
    {more}""")


def names(kind, size):
    return [f"{kind}.{number}" for number in range(1, size + 1)]


def listed(checkout, *options):
    tests = json.loads(checkout.ctest("--show-only=json-v1", *options).expect(0).output)["tests"]
    return {test["name"]: {each["name"]: each["value"] for each in test["properties"]} for test in tests}


@pytest.mark.parametrize("size", [3, LARGE])
def test_a_failure_blocks_every_dependent_until_a_rerun_passes(machine, size):
    checkout = suites(machine, size)
    ctest = checkout.ctest("-j4", env={"BROKEN": "unit.2"}).expect("red")
    assert assert_whole(checkout.evidence) == {
        **dict.fromkeys(names("unit", size), "passed"), "unit.2": "failed",
        **dict.fromkeys(names("integration", size), "blocked"),
    }
    jobs = checkout.evidence.jobs
    assert {jobs[name]["rootCause"] for name in names("integration", size)} == {"test:unit.2"}
    assert ctest_verdicts(ctest.output)["integration.3"] == ("Failed" if size == LARGE else "Not Run")
    explanation = checkout.interlock("explain", "integration.3").output
    assert "It needs unit.2 (failed), unit.1 (passed)" in explanation

    checkout.ctest("-j4", "--rerun-failed").expect(0)
    assert list(assert_whole(checkout.evidence).values()) == ["passed"] * 2 * size
    spans = checkout.evidence.read("tool-trace.json")["spans"]
    last_unit = max((span for span in spans if "unit" in span["name"]), key=lambda span: span["endedAt"])
    for span in (span for span in spans if "integration" in span["name"]):
        assert span["startedAt"] >= last_unit["endedAt"]
        assert [link["spanId"] for link in span["links"]] == [last_unit["spanId"]]
        assert span["attributes"]["scheduling"]["dependsOn"] == ["suite:unit"]


def test_a_test_that_ctest_cannot_start_blocks_those_that_follow_the_leader(machine):
    checkout = suites(machine, LARGE, "set_tests_properties(unit.7 PROPERTIES REQUIRED_FILES absent)")
    checkout.ctest().expect("red")
    states = assert_whole(checkout.evidence)
    assert states["unit.7"] == "errored"
    assert {states[name] for name in names("integration", LARGE)} == {"blocked"}


def test_a_filter_pulls_in_a_large_suite_for_any_dependent(machine):
    checkout = suites(machine, LARGE)
    checkout.ctest("-j4", "-R", "^integration.50$").expect(0)
    expected = ["integration.50", *names("unit", LARGE)]
    assert assert_whole(checkout.evidence) == dict.fromkeys(expected, "passed")
    assert list(listed(checkout, "-R", "^unit.50$")) == ["unit.50"]
    assert list(listed(checkout, "-R", "^integration.50$", "-FS", "unit")) == ["integration.50"]


def test_a_shard_has_the_whole_suite_and_a_leader_of_its_own(machine):
    checkout = suites(machine, 150)
    checkout.interlock("run", "-j4", "--shard", "2/2", env={"BROKEN": "unit.150"}).expect(1)
    states = assert_whole(checkout.evidence)
    assert [states.pop(name) for name in names("unit", 150)] == ["passed"] * 149 + ["failed"]
    assert list(states.values()) == ["blocked"] * 75


def test_a_fixture_filter_picks_among_the_tests_of_a_small_suite(machine):
    assert set(listed(suites(machine, 3), "-R", "integration.1", "-FS", "unit.2")) == {
        "integration.1", "unit.1", "unit.3",
    }


def test_ctest_gets_every_pair_only_where_it_alone_blocks(machine):
    checkout = suites(machine, LARGE)
    assert sum(len(test.get("DEPENDS", [])) for test in listed(checkout).values()) == 2 * LARGE - 1
    ctest = checkout.ctest("-j4", env={"BROKEN": "unit.2", "INTERLOCK_DISABLE": "1"}).expect("red")
    assert {ctest_verdicts(ctest.output)[name] for name in names("integration", LARGE)} == {"Not Run"}
