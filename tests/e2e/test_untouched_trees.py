"""`interlock run` starts ctest in the tree itself, with or without Interlock in it."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.machine import CMAKE, CTEST, INTERLOCK, wait_until
from support.twins import SH_TEST, verdicts

BLOCKS = "add_test(NAME blocks COMMAND ${JOB} post:in-{WHO} await:go-{WHO})\n"


def snapshot(checkout):
    return {path: (path.is_symlink(), path.lstat().st_mtime_ns, path.read_bytes())
            for path in checkout.build.iterdir() if path.is_file()}


def test_ctest_works_from_the_real_folder(machine):
    checkout = machine.checkout(SH_TEST + """
        file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.ctest [[set(CTEST_CUSTOM_PRE_TEST "touch prepared")]])
        sh_test(prepared "test -f prepared")
        sh_test(fails false)
    """, enable=None)
    run = checkout.interlock("run", "--ctest-output", "--", "--output-junit", "results.xml").expect(1)
    assert verdicts(run) == {"prepared": "Passed", "fails": "Failed"}
    assert f"Test project {checkout.build}\n" in run.output and (checkout.build / "results.xml").exists()
    assert "fails" in Path(re.search(r"Output from these tests are in: (.*)", run.output)[1]).read_text()


def test_a_dashboard_that_configures_builds_tests_and_covers(machine):
    checkout = machine.checkout("""
        enable_language(C)
        include(CTest)
        add_executable(m m.c)
        target_compile_options(m PRIVATE --coverage)
        target_link_options(m PRIVATE --coverage)
        add_test(NAME m COMMAND m)
    """, enable=None, files={"m.c": "int main(void) { return 0; }\n"})
    run = checkout.interlock("run", "--", *"-T configure -T build -T test -T coverage".split()).expect(0)
    assert "Percentage Coverage: 100.00%" in run.output
    assert checkout.evidence.states == {"m": "passed"}
    assert "INTERLOCK" not in (checkout.build / "CTestTestfile.cmake").read_text()


@pytest.mark.parametrize("custom", [
    "", "file(CREATE_LINK ../custom.cmake ${CMAKE_BINARY_DIR}/CTestCustom.cmake SYMBOLIC)"])
def test_the_last_run_leaves_the_files_as_they_were(machine, custom):
    body = BLOCKS + "set_tests_properties(blocks PROPERTIES INTERLOCK_PARALLEL_SAFE ON)\n" + custom
    checkout = machine.checkout(body, enable=None, files={"custom.cmake": "# no line break"})
    before = snapshot(checkout)
    runs = {who: checkout.start_interlock("run", env={"WHO": who}) for who in "ab"}
    for who in runs:
        machine.wait_for(f"in-{who}")
    machine.post("go-plain")
    assert "Interlock" not in checkout.ctest(env={"WHO": "plain"}).expect(0).output
    machine.post("go-a")
    runs["a"].expect(0)
    runs["b"].signal_group(signal.SIGINT)
    runs["b"].expect(130)
    assert snapshot(checkout) == before
    assert (checkout.source / "custom.cmake").read_text() == "# no line break"


@pytest.mark.parametrize("then", ["run", "configure and run"])
def test_what_a_killed_run_leaves_does_nothing_and_goes_with_the_next(machine, then):
    checkout = machine.checkout(BLOCKS, enable=None)
    before = {path: content for path, (_, _, content) in snapshot(checkout).items()}
    killed = checkout.start_interlock("run", env={"WHO": "a"})
    machine.wait_for("in-a")
    killed.signal_group(signal.SIGKILL)
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    machine.post("go-b")
    assert "Interlock" not in checkout.ctest(env={"WHO": "b"}).expect(0).output
    if then != "run":
        machine.start([CMAKE, checkout.build]).expect(0)
    checkout.interlock("run", env={"WHO": "b"}).expect(0)
    assert {path: content for path, (_, _, content) in snapshot(checkout).items()} == before


def test_a_copied_tree_runs_in_its_new_place(machine):
    checkout = machine.checkout("include(CTest)\nadd_test(here touch ran)", enable=None)
    old = checkout.build
    checkout.build = shutil.copytree(old, machine.folder / "copy")
    checkout.interlock("run").expect(0)
    assert (checkout.build / "ran").exists() and not (old / "ran").exists()


@pytest.mark.parametrize("load, setting", [
    (["--test-load", "1000"], ""), (["--overwrite", "TestLoad=1000"], ""), ([], "TestLoad: 1000\n")])
def test_a_wide_test_fits_under_a_test_load(machine, load, setting):
    checkout = machine.checkout(SH_TEST + "sh_test(wide true PROCESSORS 1020)")
    (checkout.build / "CTestConfiguration.ini").write_text(setting)
    checkout.interlock("run", "--jobs", "900", "--", *load).expect(0)


def test_ctest_starts_no_more_tests_with_affinity_than_there_are_slots(machine):
    body = "".join(f"sh_test(t{number} true PROCESSOR_AFFINITY ON)\n" for number in range(5))
    checkout = machine.checkout(SH_TEST + body)
    output = checkout.interlock("run", "--jobs", "2", "--ctest-output").expect(0).output
    assert output.partition("Test #")[0].count("Start") == 2


def test_a_label_is_not_a_memory_check(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(t true)")
    checkout.interlock("run", "--slurm", "2", "--dry-run", "--", "-LE", "memcheck").expect(0)
    for check in ("-T MemCheck", "-D NightlyMemoryCheck", "-D ExperimentalPurify"):
        refused = checkout.interlock("run", "--slurm", "2", "--dry-run", "--", *check.split()).expect(2)
        assert "memory check" in refused.output


@pytest.mark.parametrize("enable", [None, "interlock_enable()"])
def test_a_custom_file_with_a_byte_order_mark_and_a_return(machine, enable):
    checkout = machine.checkout(SH_TEST + """
        configure_file(custom.cmake CTestCustom.cmake COPYONLY)
        sh_test(ignored false)
        sh_test(fine true)
    """, enable=enable, files={"custom.cmake": "\ufeffset(CTEST_CUSTOM_TESTS_IGNORE ignored)\r\nreturn()"})
    checkout.interlock("run").expect(0)
    assert checkout.evidence.states == {"fine": "passed"}


def test_a_preset_gives_shards_their_configuration_and_keeps_its_log(machine):
    checkout = machine.checkout("add_test(NAME release COMMAND false CONFIGURATIONS Release)", enable=None,
                                options=["-G", "Ninja Multi-Config"], files={"kept.log": "earlier"})
    (checkout.source / "CMakePresets.json").write_text(json.dumps({
        "version": 6, "configurePresets": [{"name": "c"}],
        "testPresets": [{"name": "t", "configurePreset": "c", "configuration": "Release",
                         "output": {"outputLogFile": "${sourceDir}/kept.log"}}]}))
    run = [INTERLOCK, "run", "--test-dir", checkout.build, "--shard", "1/1"]
    machine.start([*run, "--dry-run", "--", "--preset", "t"], cwd=checkout.source).expect(0)
    assert (checkout.source / "kept.log").read_text() == "earlier"
    machine.start([*run, "--", "--preset", "t"], cwd=checkout.source).expect(1)
    assert checkout.evidence.states == {"release": "failed"}


def test_a_ctest_in_the_build_step_is_not_narrowed_with_the_run(machine):
    checkout = machine.checkout(SH_TEST + f"""
        include(CTest)
        sh_test(smoke "touch smoked")
        sh_test(chosen true)
        add_custom_target(check ALL COMMAND {CTEST} -R smoke --no-tests=error)
    """, enable=None)
    checkout.interlock("run", "--id", "chosen", "--", "-T", "build", "-T", "test").expect(0)
    assert (checkout.build / "smoked").exists() and checkout.evidence.states == {"chosen": "passed"}


def test_coverage_without_dashboard_settings_ends_as_in_plain_ctest(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(t true)", enable=None)
    steps = ("-T", "test", "-T", "coverage")
    assert (checkout.interlock("run", "--", *steps).status == 0) == (checkout.ctest(*steps).status == 0)
    assert checkout.evidence.states == {"t": "passed"}


@pytest.mark.parametrize("steps", ["-T coverage", "-T Start -T build", "-D ExperimentalCoverage"])
def test_dashboard_steps_that_run_no_test(machine, steps):
    checkout = machine.checkout("include(CTest)\nadd_test(t false)", enable=None)
    checkout.ctest(*steps.split()).expect(0)
    checkout.interlock("run", "--", *steps.split()).expect(0)


@pytest.mark.parametrize("enable", [None, "interlock_enable()"])
def test_only_the_chosen_jobs_programs_are_built(machine, enable):
    checkout = machine.checkout("""
        enable_language(C)
        foreach(name IN ITEMS first second other)
          add_executable(${name} m.c)
          add_test(NAME ${name} COMMAND ${name})
        endforeach()
    """, enable=enable, files={"m.c": "int main(void) { return 0; }\n"})
    # Only the first run may have to configure the tree again to learn its targets.
    for name in ("first", "second"):
        checkout.interlock("run", "--build", "--id", name).expect(0)
        assert checkout.evidence.states == {name: "passed"}
    assert not (checkout.build / "other").exists()
