"""`ctest --rerun-failed` goes by number, and must find the tests that failed however they were run."""

import os

import pytest

from support.machine import CMAKE_VERSION
from support.twins import Twins, assert_evidence_agrees, rounds, verdicts
from test_slurm_faults import fake_slurm

TREE = """
    file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_TESTS_IGNORE ignored)")
    sh_test(good true LABELS fast)
    sh_test(ignored true)
    sh_test(setup true FIXTURES_SETUP db)
    sh_test(twin true)
    sh_test(bad-query false FIXTURES_REQUIRED db LABELS fast)
    sh_test(cleanup true FIXTURES_CLEANUP db)
    sh_test(bad-alone false)
    add_subdirectory(sub)
"""
SUB = {"sub/CMakeLists.txt": """
    sh_test(inner true)
    sh_test(twin false)
"""}
NUMBERS = {"good": 1, "setup": 2, "bad-query": 4, "cleanup": 5, "bad-alone": 6, "twin": 8}


def failures(process):
    return [test for test, seen in rounds(process).items() if seen == ["Failed"]]


@pytest.fixture(params=["untouched", "injected"])
def tree(machine, request):
    return Twins(machine, TREE, SUB).both[request.param == "injected"]


def assert_narrowed_run_is_rerun(tree, options, names):
    run = tree.interlock("run", "--ctest-output", *options.split()).expect(1)
    assert list(rounds(run)) == [(NUMBERS[name], name) for name in names.split()], options
    assert_evidence_agrees(tree.evidence, run)
    assert failures(tree.ctest("--rerun-failed").expect("red")) == failures(run), options


def test_chosen_jobs_keep_their_numbers_under_any_filter(tree):
    for options, names in {
        "--id bad-alone": "bad-alone",
        "--id bad-query -j2": "setup bad-query cleanup",
        "--id test:twin#2": "twin",
        "--id bad-* -- -R alone": "bad-alone",
        "--id bad-* -- -E good|setup": "bad-query cleanup bad-alone",
        "--id bad-* -- -L fast -FC db": "setup bad-query",
        "--id bad-* -- -LE fast": "setup cleanup bad-alone",
        "--id bad-* --id good -- -R bad -I 2,2": "bad-alone",
        "--id bad-* --id good -- -LE fast -R alone -U ON -I 1,1": "good bad-alone",
    }.items():
        assert_narrowed_run_is_rerun(tree, options, names)


@pytest.mark.skipif(CMAKE_VERSION < (3, 29), reason="lists of tests came with 3.29")
def test_a_file_that_lists_tests(tree):
    (tree.build / "names").write_text("bad-query\n")
    assert_narrowed_run_is_rerun(tree, "--id bad-* -- --tests-from-file names", "setup bad-query cleanup")


def test_shards_and_reruns_keep_the_numbers(tree):
    whole = failures(tree.interlock("run").expect(1))
    assert failures(tree.interlock("run", "--rerun-failed").expect(1)) == whole
    assert failures(tree.interlock("run", "--", "--rerun-failed").expect(1)) == whole
    assert_narrowed_run_is_rerun(tree, "--id bad-alone --id good -- --rerun-failed", "bad-alone")
    assert not rounds(tree.interlock("run", "--id", "good", "--", "--rerun-failed").expect(0))
    found = []
    for shard in ("1/2", "2/2"):
        failed = failures(tree.interlock("run", "--shard", shard))
        assert not failed or failures(tree.ctest("--rerun-failed")) == failed
        found += failed
    assert sorted(found) == whole


def test_a_subfolder_has_its_own_numbers(machine, tree):
    machine.interlock("run", "--test-dir", tree.build / "sub", "--id", "twin").expect(1)
    assert failures(tree.ctest("--rerun-failed", cwd=tree.build / "sub")) == [(2, "twin")]


def test_a_chosen_tool_and_a_test_behind_a_service(machine):
    checkout = machine.checkout("""
        interlock_add_tool(unused COMMAND true)
        interlock_add_service(server COMMAND ${JOB} say:up await:never READY_OUTPUT up)
        interlock_add_tool(broken COMMAND false)
        add_test(NAME good COMMAND true)
        interlock_add_suite(client COMMAND false DEPENDS_ON server)
    """)
    for name, expected in [("broken", {}), ("client", {"server": "Passed"})]:
        checkout.interlock("run", "--id", name).expect(1)
        assert verdicts(checkout.ctest("--rerun-failed")) == {name: "Failed", **expected}


def test_a_prerequisite_from_another_folder_is_rerun_without_its_dependent(machine):
    checkout = machine.checkout("interlock_add_tool(broken COMMAND false)\nadd_subdirectory(sub)", files={
        "sub/CMakeLists.txt": "interlock_add_suite(client COMMAND true DEPENDS_ON broken)"})
    for option in ("--stop-on-failure", "--rerun-failed"):
        assert verdicts(checkout.ctest(option, cwd=checkout.build / "sub")) == {"broken": "Failed"}


def test_a_namesake_in_another_folder_is_not_taken_for_the_failed_test(machine):
    checkout = machine.checkout("""
        add_test(NAME twin COMMAND true)
        add_test(NAME prepare COMMAND true)
        set_tests_properties(twin PROPERTIES FIXTURES_SETUP db)
        set_tests_properties(prepare PROPERTIES FIXTURES_REQUIRED db)
        add_subdirectory(sub)
    """, files={"sub/CMakeLists.txt": """
        add_test(NAME twin COMMAND false)
        interlock_add_suite(client COMMAND true DEPENDS_ON prepare)
    """})
    for options in (("-R", "twin"), ("--rerun-failed",)):
        assert failures(checkout.ctest(*options, cwd=checkout.build / "sub")) == [(1, "twin")]


@pytest.mark.parametrize("newest", ["LastTestsFailed.log", "LastTestsFailed_20200101-0000.log"])
def test_the_newest_of_several_logs_counts(machine, newest):
    checkout = machine.checkout("add_test(NAME good COMMAND true)\nadd_test(NAME broken COMMAND false)")
    logs = checkout.build / "Testing/Temporary"
    logs.mkdir(parents=True, exist_ok=True)
    for name in ("LastTestsFailed.log", "LastTestsFailed_20200101-0000.log"):
        (logs / name).write_text("2:broken\n" if name == newest else "1:good\n")
        os.utime(logs / name, (0, 2000 if name == newest else 1000))
    assert verdicts(checkout.ctest("--rerun-failed")) == {"broken": "Failed"}


def test_with_no_log_a_rerun_leaves_unwanted_tools_alone(machine):
    checkout = machine.checkout("add_test(NAME good COMMAND true)\ninterlock_add_tool(unused COMMAND false)")
    assert verdicts(checkout.ctest("--rerun-failed")) == {"good": "Passed"}


@pytest.mark.once
def test_the_failures_of_every_slurm_task_are_rerun(machine):
    fake_slurm(machine, squeue="echo '1|FAILED|0|n1|NonZeroExitCode|'; echo '2|FAILED|0|n1|NonZeroExitCode|'",
               sbatch="""
        for word; do
          case $word in --output=*) cd "$(dirname "${word#*=}")" ;; -*) ;; *) break ;; esac
          shift
        done
        for task in 1 2; do SLURM_ARRAY_TASK_ID=$task sh "$@" > task-$task.log 2>&1; done
        echo 42
    """)
    checkout = machine.checkout("add_test(NAME one COMMAND false)\nadd_test(NAME two COMMAND false)")
    checkout.interlock("run", "--slurm", "2").expect(1)
    assert checkout.evidence.states == {"one": "failed", "two": "failed"}
    assert verdicts(checkout.ctest("--rerun-failed")) == {"one": "Failed", "two": "Failed"}
