"""DEPENDS_ON pulls jobs in, and anything but a pass blocks what is downstream."""

import pytest

from support.whole_evidence import assert_whole, ctest_verdicts
from support.witness import Witness

# The dependents would be green if CTest could reinterpret a job that never ran.
CHAIN = """
    interlock_add_suite(middle COMMAND ${JOB} use:middle DEPENDS_ON root PARALLEL_SAFE)
    add_test(NAME leaf COMMAND ${JOB} use:leaf)
    add_test(NAME bystander COMMAND ${JOB} use:bystander)
    set_tests_properties(leaf PROPERTIES INTERLOCK_DEPENDS_ON middle SKIP_RETURN_CODE 1 WILL_FAIL ON)
    set_tests_properties(middle PROPERTIES PASS_REGULAR_EXPRESSION . SKIP_REGULAR_EXPRESSION blocked)
"""


@pytest.mark.parametrize("command, properties, options, state, cause", [
    ("${JOB} exit:3", "", [], "failed", "failed: it exited with code 3"),
    ("${JOB}", "WILL_FAIL ON", [], "failed", "WILL_FAIL"),
    ("${JOB} exit:77", "SKIP_RETURN_CODE 77", [], "skipped", "was skipped"),
    ("${JOB} say:later", "SKIP_REGULAR_EXPRESSION later", [], "skipped", "was skipped"),
    ("${JOB}", "DISABLED ON", [], "skipped", "it is disabled"),
    ("${JOB} await:never", "TIMEOUT 0.2", [], "timed-out", "timed out"),
    ("no-such-program", "", [], "errored", "its program was not found"),
    ("${JOB}", "REQUIRED_FILES absent", [], "errored", "REQUIRED_FILES"),
    ("${JOB}", "", ["-E", "root"], "not-run", "excluded by CTest's options"),
    ("${JOB}", "", ["-R", "middle|leaf|bystander", "-FA", "root"], "not-run", "excluded by CTest's options"),
    ("${JOB}", "LABELS slow", ["-LE", "slow", "-FS", "root"], "not-run", "excluded by CTest's options"),
])
def test_anything_but_a_pass_blocks(machine, command, properties, options, state, cause):
    checkout = machine.checkout(f"""
    interlock_add_suite(root COMMAND {command})
    set_tests_properties(root PROPERTIES COST 1 {properties})""" + CHAIN)
    ctest = checkout.ctest("-j2", *options).expect("red")
    assert assert_whole(checkout.evidence) == {
        "root": state, "middle": "blocked", "leaf": "blocked", "bystander": "passed",
    }
    assert Witness(machine.board).started == ["bystander"]
    for name in ("middle", "leaf"):
        job = checkout.evidence.jobs[name]
        assert job["rootCause"] == "suite:root" and "'root'" in job["reason"] and cause in job["reason"]
        assert ctest_verdicts(ctest.output)[name] in ("Not Run", "Failed")
    assert "which blocked middle, leaf" in ctest.output


@pytest.mark.parametrize("options", [
    ["--repeat", "until-pass:2"], ["--repeat", "until-fail:2"], ["--repeat", "after-timeout:2"],
    ["--schedule-random", "-j4"], ["--stop-on-failure", "-j4"], ["-I", "3,3"], ["-Q"],
])
def test_no_ctest_option_runs_a_blocked_job_or_makes_it_green(machine, options):
    checkout = machine.checkout("""
    interlock_add_suite(root COMMAND ${JOB} exit:77)
    set_tests_properties(root PROPERTIES SKIP_RETURN_CODE 77)""" + CHAIN)
    ctest = checkout.ctest(*options).expect("red")
    assert checkout.evidence.states["leaf"] == checkout.evidence.states["middle"] == "blocked"
    assert not {"leaf", "middle"} & set(Witness(machine.board).started)
    assert ctest_verdicts(ctest.output).get("leaf") not in ("Passed", "Skipped")


def test_an_earlier_pass_does_not_count_for_a_later_run(machine):
    checkout = machine.checkout("""
        interlock_add_tool(root COMMAND ${JOB} exit:{ROOT_STATUS})
        set_tests_properties(root PROPERTIES SKIP_RETURN_CODE 77)
        interlock_add_suite(leaf COMMAND ${JOB} use:leaf DEPENDS_ON root)
    """)
    checkout.ctest(env={"ROOT_STATUS": "0"}).expect(0)
    checkout.ctest(env={"ROOT_STATUS": "77"}).expect("red")
    assert Witness(machine.board).started == ["leaf"]
    checkout.ctest("--rerun-failed", env={"ROOT_STATUS": "0"}).expect(0)
    assert checkout.evidence.states == {"root": "passed", "leaf": "passed"}


def test_what_is_selected_and_what_is_pulled_in(machine):
    checkout = machine.checkout("""
        interlock_add_tool(always COMMAND ${JOB} use:always ALL)
        interlock_add_tool(needed COMMAND ${JOB} use:needed DEPENDS_ON test:plain)
        interlock_add_tool(idle COMMAND ${JOB} use:idle LABELS rare)
        add_test(NAME plain COMMAND ${JOB} use:plain)
        add_subdirectory(sub)
    """, files={"sub/CMakeLists.txt": "interlock_add_suite(leaf COMMAND ${JOB} use:leaf DEPENDS_ON needed)"})
    checkout.ctest("-j4").expect(0)
    Witness(machine.board).assert_in_order("plain", "needed", "leaf")
    assert sorted(Witness(machine.board).started) == ["always", "leaf", "needed", "plain"]
    spans = {span["name"]: span for span in checkout.evidence.spans}
    assert [link["spanId"] for link in spans["leaf"]["links"]] == [spans["needed"]["spanId"]]
    assert spans["leaf"]["parentSpanId"] is None

    for options, folder, expected in [
        (["-R", "idle"], ".", {"idle"}),
        (["-L", "rare"], ".", {"idle"}),
        (["-E", "always"], ".", {"plain", "needed", "leaf"}),
        ([], "sub", {"plain", "needed", "leaf"}),
    ]:
        ctest = checkout.ctest(*options, cwd=checkout.build / folder).expect(0)
        assert checkout.evidence.states == dict.fromkeys(expected, "passed")
        assert set(ctest_verdicts(ctest.output)) == expected


def test_a_disabled_dependent_is_skipped_and_native_depends_only_orders(machine):
    checkout = machine.checkout("""
        add_test(NAME root COMMAND ${JOB} use:root exit:1)
        interlock_add_suite(off COMMAND ${JOB} DEPENDS_ON root)
        interlock_add_suite(after COMMAND ${JOB} use:after PARALLEL_SAFE)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(after PROPERTIES DEPENDS root)
    """)
    checkout.ctest("-j4").expect("red")
    assert assert_whole(checkout.evidence) == {"root": "failed", "off": "skipped", "after": "passed"}
    Witness(machine.board).assert_in_order("root", "after")
