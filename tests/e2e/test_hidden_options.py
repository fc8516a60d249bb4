"""Scripts, stop times, and ways of calling ctest that Interlock does not know."""

import json
import time

import pytest

from support import junit
from support.leases import hold
from support.machine import CMAKE_VERSION, CTEST, wait_until
from support.twins import SH_TEST, Twins, assert_evidence_agrees, rounds, start_script, verdicts

NO_WAIT = {"INTERLOCK_QUEUE_TIMEOUT": "0"}
READ_CUSTOM = 'ctest_read_custom_files("${CTEST_BINARY_DIRECTORY}")\n'
PIPED = ["bash", "-o", "pipefail", "-c", '"$@" 2>&1 | cat', "bash"]
THREE = "include(CTest)\n" + "".join(
    f"add_test(NAME {name} COMMAND ${{JOB}} post:in-{name} await:go-{name})\n" for name in "xyz")


@pytest.mark.parametrize("level, overlaps",
                         [("PARALLEL_LEVEL 2", True), ("PARALLEL_LEVEL 1", False), ("", False)])
@pytest.mark.parametrize("setup", ["", """
    add_test(NAME up COMMAND true)
    set_tests_properties(up PROPERTIES FIXTURES_SETUP db INTERLOCK_PARALLEL_SAFE ON)
    set_tests_properties(x y PROPERTIES FIXTURES_REQUIRED db)
"""], ids=["at-once", "after-a-setup"])
def test_a_script_overlaps_other_runs_if_it_is_parallel(machine, level, overlaps, setup):
    first, second = (machine.checkout(THREE + setup, name) for name in "ab")
    script = start_script(first, f'ctest_test(INCLUDE "x|y" {level})')
    machine.wait_for("in-y" if overlaps else "in-x")
    machine.post("go-z")
    second.ctest("-j2", "-R", "z", env=NO_WAIT).expect(0 if overlaps else "red")
    second.ctest("-j2", "-R", "x", env=NO_WAIT).expect("red")
    machine.post("go-x")
    machine.post("go-y")
    script.expect(0)


def run_script_after_a_wait(checkout, steps, *names, through=PIPED):
    holder = hold(checkout.machine, "--exclusive")
    script = start_script(checkout, steps, through)
    for name in names:
        checkout.wait_for_blockage(name)
    checkout.machine.post("holder-go")
    holder.expect(0)
    return script.wait()


def test_a_test_that_waited_has_the_scripts_timeout(machine):
    checkout = machine.checkout(SH_TEST + 'include(CTest)\nsh_test(slow "exec sleep 600")')
    steps = READ_CUSTOM + "set(CTEST_TEST_TIMEOUT 4.5)\nctest_test()"
    script = run_script_after_a_wait(checkout, steps, "slow")
    reason = checkout.evidence.jobs["slow"]["reason"]
    assert reason.startswith("it ran past its timeout of 4.5 s; still running")
    assert "out of sight" not in script.output and "give ctest --stop-time" in script.output


def test_a_stop_time_on_a_scripts_command_line_cuts_a_test_that_waited_short(machine):
    checkout = machine.checkout(SH_TEST + 'include(CTest)\nsh_test(slow "exec sleep 600")')
    stop = time.strftime("%H:%M:%S", time.gmtime(time.time() + 8))
    through = ["sh", "-c", f'TZ=UTC exec "$@" --stop-time {stop}', "sh"]
    run_script_after_a_wait(checkout, READ_CUSTOM + "ctest_test()", "slow", through=through)
    assert checkout.evidence.states == {"slow": "timed-out"}


def test_a_scripts_default_timeout_is_not_that_of_include_ctest(machine):
    twins = Twins(machine, """
        set(DART_TESTING_TIMEOUT 1)
        include(CTest)
        sh_test(t "sleep 1.5" TIMEOUT_AFTER_MATCH "600;never")
    """)
    scripts = [start_script(checkout, READ_CUSTOM + "ctest_test()") for checkout in twins.both]
    assert [verdicts(script.wait()) for script in scripts] == [{"t": "Passed"}] * 2


@pytest.mark.parametrize("why", ["had to wait", "has TIMEOUT_AFTER_MATCH", None])
def test_a_guess_at_a_scripts_timeout_is_told_with_its_remedy(machine, why):
    match = 'TIMEOUT_AFTER_MATCH "600;never"' if why == "has TIMEOUT_AFTER_MATCH" else ""
    checkout = machine.checkout(SH_TEST + f"include(CTest)\nsh_test(t true {match})\nsh_test(u true {match})")
    # As in a new build folder, ctest_start() finds nothing to read.
    (checkout.build / "CTestCustom.cmake").unlink()
    if why == "had to wait":
        script = run_script_after_a_wait(checkout, "ctest_test(PARALLEL_LEVEL 2)", "t", "u")
    else:
        script = start_script(checkout, "ctest_test()", PIPED)
    told = [line for line in script.expect(0).output.splitlines() if "is timed by Interlock" in line]
    assert len(told) == (1 if why else 0), script.output
    assert all(why in line and READ_CUSTOM.strip() in line for line in told)
    (log,) = checkout.build.glob("Testing/Temporary/LastTest_*.log")
    assert log.read_text().count("ctest_read_custom_files") == (2 if why else 0)


def test_a_scripts_evidence_has_the_selected_tests_that_could_not_start(machine):
    checkout = machine.checkout(SH_TEST + """
        include(CTest)
        add_test(missing absent)
        set_tests_properties(missing PROPERTIES FIXTURES_SETUP db)
        sh_test(fine true)
        add_test(other-missing absent)
        sh_test(other-user true FIXTURES_REQUIRED db)
    """)
    script = start_script(checkout, "ctest_test(EXCLUDE other)").expect("red")
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert_evidence_agrees(checkout.evidence, script)
    assert checkout.evidence.jobs["missing"]["reason"] == "its program was not found"


@pytest.mark.skipif(CMAKE_VERSION < (4, 4), reason="came with 4.4")
def test_a_dashboard_takes_its_preset_and_timeout_from_definitions(machine):
    twins = Twins(machine, 'include(CTest)\nsh_test(hangs "exec sleep 600")\nsh_test(fine true)', {
        "CMakePresets.json": json.dumps({
            "version": 6, "configurePresets": [{"name": "c"}],
            "testPresets": [{"name": "t", "configurePreset": "c",
                             "filter": {"include": {"name": "fine"}}}]})})
    assert twins.same_verdicts("-T", "test", "-D", "CTEST_TEST_PRESET=t") == {"fine": "Passed"}
    timed = ("-T", "test", "-D", "CTEST_TEST_TIMEOUT=0.5", "-R", "hangs")
    assert twins.same_verdicts(*timed) == {"hangs": "Timeout"}


@pytest.mark.skipif(CMAKE_VERSION >= (3, 29), reason="later versions refuse it themselves")
def test_an_unknown_option_is_said_and_runs_under_leases(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(one true)\nsh_test(two true)")
    run = checkout.ctest("--from-the-future", "-R", "one").expect(0)
    assert "the ctest option '--from-the-future' is unknown" in run.output
    assert_evidence_agrees(checkout.evidence, run)
    hold(machine, "--exclusive")
    checkout.ctest("--from-the-future", env=NO_WAIT).expect("red")


def test_a_preset_that_cannot_be_found_is_said_and_runs_under_leases(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(one true)\nsh_test(two true)")
    (machine.folder / "CMakePresets.json").write_text(json.dumps({
        "version": 6, "configurePresets": [{"name": "c", "binaryDir": str(checkout.build)}],
        "testPresets": [{"name": "t", "configurePreset": "c", "filter": {"include": {"name": "two"}}}]}))
    found = machine.start([CTEST, "--preset", "t"]).expect(0)
    lost = machine.start(["env", "-u", "PWD", CTEST, "--preset", "t"]).expect(0)
    assert "out of sight" not in found.output and "where the preset 't' is" in lost.output
    assert verdicts(found) == verdicts(lost) == {"two": "Passed"}
    assert_evidence_agrees(checkout.evidence, lost)


def test_ctest_as_the_command_of_build_and_test(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(one true)\nsh_test(two false)")
    machine.start([CTEST, "--build-and-test", checkout.source, checkout.build,
                   "--build-generator", "Unix Makefiles", "--build-options", "-DUNUSED=1",
                   "--test-command", CTEST, "-R", "one"]).expect(0)
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert checkout.evidence.states == {"one": "passed"}


@pytest.mark.parametrize("waits", ["not", "for a while", "until the stop"])
def test_the_stop_time_cuts_every_kind_of_test_short(machine, waits):
    checkout = machine.checkout(SH_TEST + """
        include(CTest)
        sh_test(usual "exec sleep 600")
        sh_test(unlimited "exec sleep 600" TIMEOUT 0)
        sh_test(long "exec sleep 600" TIMEOUT 500)
        sh_test(retried "exec sleep 600" TIMEOUT 500 INTERLOCK_RETRIES 3)
        sh_test(later true DEPENDS usual)
    """)
    holder = hold(machine, "--exclusive") if waits != "not" else None
    stop = time.strftime("%H:%M:%S", time.gmtime(time.time() + 8))
    run = checkout.start_ctest("-j4", "--stop-time", stop, env={"TZ": "UTC"})
    if waits == "for a while":
        checkout.wait_for_blockage("long")
        machine.post("holder-go")
        holder.expect(0)
    cut_short = ["usual", "unlimited", "long", "retried"]
    assert verdicts(run.expect("red")) == dict.fromkeys(cut_short, "Timeout") and len(rounds(run)) == 4
    assert checkout.evidence.states == dict.fromkeys(cut_short, "timed-out")


def test_a_scripts_second_step_does_not_wait_for_its_first(machine):
    checkout = machine.checkout(SH_TEST + """
        add_test(NAME leaks COMMAND sh -c "\\"$@\\" >/dev/null 2>&1 &" sh ${JOB} await:test-over)
    """)
    # As in a new build folder, ctest has not read the file that has it finish each run.
    (checkout.build / "CTestCustom.cmake").unlink()
    steps = "set(ENV{INTERLOCK_QUEUE_TIMEOUT} 0)\nctest_test()\nctest_test()"
    script = start_script(checkout, steps).expect(0)
    assert rounds(script) == {(1, "leaks"): ["Passed", "Passed"]}


def test_a_stop_time_that_has_just_come_leaves_ctest_and_the_evidence_agreed(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(first true)\nsh_test(second true)")
    run = checkout.ctest("--stop-time", time.strftime("%H:%M:%S", time.gmtime()), env={"TZ": "UTC"})
    assert_evidence_agrees(checkout.evidence, run)


@pytest.mark.parametrize("no_tests", ["ignore", "error"])
def test_a_test_that_ctest_left_for_its_stop_time_has_no_verdict(machine, no_tests):
    body = """
        list(JOIN JOB " " job)
        file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake
             "set(CTEST_CUSTOM_PRE_TEST [[${job} await:stopped]])")
        add_test(missing absent)
    """
    plain, leased = (machine.checkout(body, name, enable=None) for name in "ab")
    stop = time.time() + 8
    options = ("--stop-time", time.strftime("%H:%M:%S", time.gmtime(stop)), f"--no-tests={no_tests}")
    runs = [plain.start_ctest(*options, env={"TZ": "UTC"}),
            leased.start_interlock("run", "--", *options, env={"TZ": "UTC"})]
    wait_until(lambda: time.time() > stop, "the stop time")
    machine.post("stopped")
    for run in runs:
        assert "The stop time has been passed" in run.expect("red" if no_tests == "error" else 0).output
    assert leased.evidence.states == {}
    junit.outcomes(leased.evidence, runs[1].status)


def test_a_match_lifts_the_stop_time_only_if_it_does_in_ctest(machine):
    twins = Twins(machine, """
        add_test(NAME t COMMAND ${JOB} say:go await:stopped)
        set_tests_properties(t PROPERTIES TIMEOUT_AFTER_MATCH "600;go" ENVIRONMENT PYTHONUNBUFFERED=1)
    """)
    stop = time.time() + 6
    clock = time.strftime("%H:%M:%S", time.gmtime(stop))
    runs = [checkout.start_ctest("--stop-time", clock, env={"TZ": "UTC"}) for checkout in twins.both]
    wait_until(lambda: time.time() > stop + 2, "the stop time")
    machine.post("stopped")
    plain, leased = [verdicts(run.wait()) for run in runs]
    assert leased == plain != {}


@pytest.mark.skipif(CMAKE_VERSION < (3, 27), reason="came with 3.27")
def test_a_scripts_timeout_sends_the_tests_own_signal(machine):
    checkout = machine.checkout(SH_TEST + """
        sh_test(traps "trap 'touch trapped; kill $!; exit' USR1; sleep 600 & wait"
                TIMEOUT_SIGNAL_NAME SIGUSR1 TIMEOUT_SIGNAL_GRACE_PERIOD 50)
    """)
    script = start_script(checkout, "set(CTEST_TEST_TIMEOUT 3)\nctest_test()").wait()
    assert "***Timeout (SIGUSR1)" in script.output and (checkout.build / "trapped").exists()
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert checkout.evidence.states == {"traps": "timed-out"}


def test_two_presets_of_one_name_are_not_taken_for_each_other(machine):
    def presets(**fields):
        return json.dumps({
            "version": 6, "configurePresets": [{"name": "c", "binaryDir": str(checkout.build)}],
            "testPresets": [{"name": "t", "configurePreset": "c", **fields}]})

    checkout = machine.checkout(SH_TEST + "sh_test(one true)")
    (checkout.source / "CMakePresets.json").write_text(presets(execution={"showOnly": "human"}))
    (machine.folder / "CMakePresets.json").write_text(presets())
    assert_evidence_agrees(checkout.evidence, machine.start([CTEST, "--preset", "t"]).expect(0))


def test_a_run_needs_no_temp_folder(machine):
    checkout = machine.checkout(SH_TEST + "sh_test(one true)\nsh_test(two false)")
    run = checkout.ctest("-R", "one", env={"TMPDIR": str(machine.folder / "absent")}).expect(0)
    assert "out of sight" not in run.output
