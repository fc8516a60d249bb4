"""interlock plan and interlock run."""

import json
import re
import textwrap

import pytest

from support.machine import wait_until
from support.schemas import check_schema
from support.whole_evidence import assert_whole, ctest_verdicts
from support.witness import Witness

PROJECT = """
    interlock_add_tool(check-docs COMMAND ${JOB} use:check-docs PARALLEL_SAFE SHARED_RESOURCES workspace:docs)
    interlock_add_tool(idle COMMAND ${JOB} use:idle)
    interlock_add_suite(api COMMAND ${JOB} use:api DEPENDS_ON check-docs LABELS slow)
    add_test(NAME unit.a COMMAND ${JOB} use:unit.a)
    add_test(NAME unit.b COMMAND ${JOB} use:unit.b)
"""


def test_plan_prints_effective_claims_and_starts_nothing(machine):
    checkout = machine.checkout("""
        interlock_add_suite(api COMMAND sh -c "echo it's" "" DEPENDS_ON index KIND gpu
                            TIMEOUT 5 QUEUE_TIMEOUT 0)
        interlock_add_tool(index COMMAND indexer PARALLEL_SAFE SHARED_RESOURCES workspace:docs)
        add_test(NAME unit COMMAND unit --all)
    """)
    expected = f"3 jobs of sample in {checkout.source}\n" + textwrap.dedent(r"""
        tool:index
            command  indexer
            claims   workspace:docs (shared)
            gates    shared
        suite:api
            command  sh -c 'echo it'\''s' ''
            needs    tool:index
            claims   host:browser (exclusive, kind), host:gpu (exclusive, kind)
            gates    exclusive: it runs alone on the machine. PARALLEL_SAFE lifts this
            limits   5.0 s running, never queues
        test:unit
            command  unit --all
            apart    from the project's other ordinary tests in other runs
            gates    shared
    """)
    assert checkout.interlock("plan").expect(0).output == expected
    assert checkout.interlock("run", "--dry-run").expect(0).output == expected
    assert machine.interlock("plan", cwd=checkout.build).expect(0).output == expected
    limited = checkout.interlock("run", "--dry-run", "--timeout", "9", "--queue-timeout", "8").expect(0)
    assert all(f"{seconds}.0 s running, 8.0 s waiting" in limited.output for seconds in (5, 9))
    assert not checkout.evidence.folder.exists() and not (machine.folder / "locks").exists()


def test_the_json_plan_is_the_one_that_a_run_records(machine):
    checkout = machine.checkout(PROJECT)

    def planned(*verb):
        return check_schema("plan", json.loads(checkout.interlock(*verb, "--json").expect(0).output))["jobs"]

    jobs = planned("plan")
    checkout.interlock("run").expect(0)
    assert jobs == planned("run", "--dry-run") == checkout.evidence.read("tool-plan.json")["jobs"]

    file = checkout.source / "CMakeLists.txt"
    file.write_text(file.read_text().replace("use:unit.a", "use:other").replace("LABELS slow", "TIMEOUT 9"))
    checkout.configure().expect(0)
    changed = {old["name"] for old, new in zip(jobs, planned("plan")) if old["digest"] != new["digest"]}
    assert changed == {"api", "unit.a"}


def test_selection(machine):
    checkout = machine.checkout(PROJECT)
    seen = 0
    for options, expected in [
        ([], "api check-docs unit.a unit.b"),
        (["--id", "api"], "api check-docs"),
        (["--id", "tool:*"], "check-docs idle"),
        (["--id", "unit.?", "--id", "test:unit.a", "--id=idle"], "idle unit.a unit.b"),
        (["--", "-L", "slow"], "api check-docs"),
        (["--id", "*", "--", "-E", "unit"], "api check-docs idle"),
    ]:
        run = checkout.interlock("run", "--ctest-output", *options).expect(0)
        started = Witness(machine.board).started[seen:]
        seen += len(started)
        assert sorted(started) == sorted(checkout.evidence.states) == expected.split()
        assert ctest_verdicts(run.output) == dict.fromkeys(started, "Passed")


@pytest.mark.once
def test_bad_usage_exits_with_2_and_says_why(machine):
    checkout = machine.checkout(PROJECT)
    for arguments, message in [
        ("run --id apj", "--id 'apj' matches no job. Did you mean 'api'?"),
        ("plan --id api --id unit", "--id 'unit' matches no job"),
        ("plan --id api --id api", "--id 'api' is given twice"),
        ("run api", "unexpected argument 'api'. Select jobs with --id"),
        ("run --id api idle", "unexpected argument 'idle'"),
        ("plan api", "api. See 'interlock plan --help'"),
        ("run --jbos 2", "--jbos. See 'interlock run --help'"),
        ("run --jobs 0", "from 1 to the limit of 1024, not 0"),
        ("run --jobs 1025", "from 1 to the limit of 1024, not 1025"),
        ("run --jobs many", "--jobs = many"),
        ("run --timeout -1", "--timeout takes a number of seconds"),
        ("run --queue-timeout nan", "--queue-timeout takes a number of seconds"),
        ("run --json", "--json goes with --dry-run"),
        ("run -- -j4", "give -j4 before '--'"),
        ("run -- -S script.cmake", "-S could take ctest past Interlock"),
    ]:
        output = checkout.interlock(*arguments.split()).expect(2).output
        assert output.startswith("interlock: ") and message in output
    assert "has no CTestTestfile.cmake" in machine.interlock("run").expect(2).output
    assert "unknown command 'rnu'. Did you mean 'run'?" in machine.interlock("rnu").expect(2).output
    assert "name a command: plan, run" in machine.interlock().expect(2).output
    assert Witness(machine.board).started == [] and not checkout.evidence.folder.exists()


@pytest.mark.once
def test_help_describes_every_option(machine):
    selecting = ["--test-dir", "--build-config", "--id", "--json"]
    running = ["--jobs", "--timeout", "--queue-timeout", "--fail-fast", "--dry-run", "--evidence-dir"]
    for verb, options in [("plan", selecting), ("run", selecting + running)]:
        assert re.search(rf"^  {verb} +\w", machine.interlock("--help").expect(0).output, re.MULTILINE)
        text = machine.interlock(verb, "--help").expect(0).output
        assert "Examples:" in text and "Exit status" in text
        for option in options:
            assert re.search(rf"{option}( [A-Z]+)?\s+[A-Z][a-z ]", text), option


def test_exit_status_and_closing_summary(machine):
    checkout = machine.checkout("""
        add_test(NAME skips COMMAND ${JOB} exit:77)
        add_test(NAME disabled COMMAND false)
        add_test(NAME fails COMMAND ${JOB} exit:2)
        add_test(NAME absent COMMAND no-such-program)
        interlock_add_suite(needs-skip COMMAND true DEPENDS_ON skips)
        interlock_add_suite(needs-failure COMMAND true DEPENDS_ON fails)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(disabled PROPERTIES DISABLED ON)
    """)
    statuses = {"skips": 0, "disabled": 0, "absent": 1, "needs-skip": 1, "needs-failure": 1}
    for name, status in statuses.items():
        run = checkout.interlock("run", "--id", name).expect(status)
        assert_whole(checkout.evidence)
        assert checkout.evidence.read("run.json")["exitStatus"] == status
    outcome, cause, evidence = run.output.splitlines()[-3:]
    assert re.fullmatch(r"Interlock: failed in .*; 2 jobs: 1 failed, 1 blocked", outcome)
    assert cause == "  failed: fails (it exited with code 2), which blocked needs-failure"
    assert evidence == f"Evidence: {checkout.evidence.folder.resolve()}/tools.html"


def test_timeout_applies_to_jobs_without_their_own(machine):
    checkout = machine.checkout("""
        interlock_add_suite(hangs COMMAND ${JOB} await:never PARALLEL_SAFE)
        interlock_add_suite(own COMMAND sleep 1 TIMEOUT 1000 PARALLEL_SAFE)
        interlock_add_suite(unbounded COMMAND sleep 1 TIMEOUT 0 PARALLEL_SAFE)
    """)
    run = checkout.interlock("run", "--jobs", "3", "--timeout", "0.2", "--ctest-output").expect(1)
    assert checkout.evidence.states == {"hangs": "timed-out", "own": "passed", "unbounded": "passed"}
    assert ctest_verdicts(run.output) == {"hangs": "Timeout", "own": "Passed", "unbounded": "Passed"}


@pytest.mark.parametrize("options, slots", [([], 1), (["--jobs", "2"], 2)])
def test_jobs_bounds_what_runs_and_a_waiter_takes_no_slot(machine, options, slots):
    other = machine.checkout("""
        interlock_add_suite(holder COMMAND ${JOB} post:holds await:go PARALLEL_SAFE RESOURCES host:db)
    """, "other")
    checkout = machine.checkout("""
        foreach(n RANGE 1 3)
          interlock_add_suite(waits${n} COMMAND ${JOB} use:waits PARALLEL_SAFE SHARED_RESOURCES host:db)
        endforeach()
        foreach(n RANGE 1 4)
          interlock_add_suite(free${n} COMMAND ${JOB} use:free await:filled sleep:0.02 PARALLEL_SAFE)
        endforeach()
    """)
    other.start_ctest()
    machine.wait_for("holds")
    run = checkout.start_interlock("run", *options)
    wait_until(lambda: len(Witness(machine.board).all) >= slots)
    machine.post("filled")
    wait_until(lambda: Witness(machine.board).started == ["free"] * 4)
    machine.post("go")
    run.expect(0)
    assert Witness(machine.board).peak("*") == slots and len(Witness(machine.board).all) == 7


def test_a_configuration_is_passed_on(machine):
    checkout = machine.checkout("""
        interlock_add_suite(always COMMAND true)
        interlock_add_suite(rare COMMAND true CONFIGURATIONS Rare)
    """)
    assert "suite:rare" not in checkout.interlock("plan").expect(0).output
    assert "suite:rare" in checkout.interlock("plan", "-C", "Rare").expect(0).output
    checkout.interlock("run", "-C", "Rare").expect(0)
    assert checkout.evidence.states == {"always": "passed", "rare": "passed"}


def test_a_run_is_red_when_ctest_fails_or_never_reads_the_tests(machine):
    checkout = machine.checkout(PROJECT)
    assert "without handing its tests" in checkout.interlock("run", "--", "--version").expect(1).output
    plain = machine.checkout("add_test(NAME fine COMMAND true)", name="plain", enable=None)
    (plain.build / "CTestCustom.cmake").write_text("set(CTEST_CUSTOM_POST_TEST false)\n")
    assert "no job failed, but ctest did" in plain.interlock("run").expect(1).output
