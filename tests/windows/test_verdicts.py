"""One project under plain ctest.exe and with Interlock injected."""

from support.twins import assert_evidence_agrees, rounds, verdicts
from wine import FOREIGN, WindowsCheckout

JOB_TEST = """
function(job_test name words)
  add_test(NAME "${name}" COMMAND "${JOB}" ${words})
  if(ARGN)
    set_tests_properties("${name}" PROPERTIES ${ARGN})
  endif()
endfunction()
"""


def same_verdicts(machine, body, *options, files=None):
    leased = machine.checkout(JOB_TEST + body, enable=None, files=files, options=[machine.injection])
    plain = WindowsCheckout(machine, leased.source)
    plain.build = leased.source / "plain"
    plain.configure().expect(0)
    expected, seen = [checkout.ctest("--output-on-failure", *options) for checkout in (plain, leased)]
    assert (rounds(seen), seen.status) == (rounds(expected), expected.status), seen.output + expected.output
    assert_evidence_agrees(leased.evidence, seen)
    return verdicts(seen)


def test_exit_codes_and_crashes(machine):
    assert same_verdicts(machine, """
        job_test(passes exit:0)
        job_test(fails exit:3)
        job_test(wide-code exit:256)
        job_test(negative-code exit:-1)
        job_test(fails-as-it-should exit:3 WILL_FAIL ON)
        job_test(should-fail exit:0 WILL_FAIL ON)
        job_test(skips exit:77 SKIP_RETURN_CODE 77)
        job_test(disabled exit:0 DISABLED ON)
        job_test(crashes crash:)
        job_test(crash-is-no-failure crash: WILL_FAIL ON)
        job_test(hangs await:never TIMEOUT 1)
    """, "-j2") == {
        "passes": "Passed", "fails": "Failed", "wide-code": "Failed", "negative-code": "Failed",
        "fails-as-it-should": "Passed", "should-fail": "Failed", "skips": "Skipped",
        "disabled": "Not Run (Disabled)", "crashes": "Exception: SegFault",
        "crash-is-no-failure": "Exception: SegFault", "hangs": "Timeout",
    }


def test_expressions(machine):
    """The job ends its lines with CR LF, as Windows programs do."""
    assert same_verdicts(machine, rf"""
        job_test(matches "say:fine;exit:1" PASS_REGULAR_EXPRESSION fine)
        job_test(lacks say:other PASS_REGULAR_EXPRESSION fine)
        job_test(complains say:error FAIL_REGULAR_EXPRESSION error)
        job_test(skips say:later SKIP_REGULAR_EXPRESSION later)
        job_test(two-lines "say:one;say:two" PASS_REGULAR_EXPRESSION "^one\ntwo\n$")
        job_test(bad-line "say:one;say:two" FAIL_REGULAR_EXPRESSION "one\n")
        job_test(foreign "say:{FOREIGN}" PASS_REGULAR_EXPRESSION "^{FOREIGN}")
    """) == {
        "matches": "Passed", "lacks": "Failed", "complains": "Failed", "skips": "Skipped",
        "two-lines": "Passed", "bad-line": "Failed", "foreign": "Passed",
    }


def test_a_test_gets_its_arguments_variables_and_folder(machine):
    assert same_verdicts(machine, rf"""
        file(MAKE_DIRECTORY "${{CMAKE_BINARY_DIR}}/{FOREIGN}")
        job_test(quotes [[say:a "b" c\]] PASS_REGULAR_EXPRESSION [[^a "b" c\\.$]])
        job_test(newline "say:a\nb" PASS_REGULAR_EXPRESSION "^a.b.$")
        job_test(variable env:WORD ENVIRONMENT "WORD={FOREIGN}" PASS_REGULAR_EXPRESSION "={FOREIGN}")
        job_test(folder folder: WORKING_DIRECTORY "${{CMAKE_BINARY_DIR}}/{FOREIGN}"
                 PASS_REGULAR_EXPRESSION "in {FOREIGN}")
        job_test("{FOREIGN}: a/b*?" exit:0)
    """) == dict.fromkeys(["quotes", "newline", "variable", "folder", f"{FOREIGN}: a/b*?"], "Passed")


def test_more_output_than_a_pipe_holds(machine):
    assert same_verdicts(machine, """
        job_test(loud "flood:300000;say:end" PASS_REGULAR_EXPRESSION end)
    """, "-V") == {"loud": "Passed"}
    assert "x" * 300000 + "\n" in machine.processes[-1].output


def test_kinds_of_program(machine):
    machine.env["WINEPATH"] = machine.relocated(machine.folder / "a")
    assert same_verdicts(machine, """
        configure_file("${JOB}" tool.exe COPYONLY)
        configure_file("${JOB}" twin.exe COPYONLY)
        configure_file("${JOB}" ../elsewhere.exe COPYONLY)
        file(WRITE "${CMAKE_BINARY_DIR}/twin" "#!/bin/sh")
        add_test(NAME no-suffix COMMAND tool exit:0)
        add_test(NAME beside-a-script COMMAND twin exit:0)
        add_test(NAME on-path COMMAND elsewhere exit:0)
        add_test(NAME batch-passes COMMAND "${CMAKE_SOURCE_DIR}/exit.bat" 0)
        add_test(NAME batch-fails COMMAND "${CMAKE_SOURCE_DIR}/exit.bat" 1)
        add_test(NAME batch-on-path COMMAND script.bat)
        add_test(NAME batch-without-suffix COMMAND script)
        add_test(NAME cmake COMMAND "${CMAKE_COMMAND}" -E true)
    """, files={"exit.bat": "@exit %1\n", "script.bat": "@exit 0\n"}) == {
        "no-suffix": "Passed", "beside-a-script": "Passed", "on-path": "Passed", "batch-passes": "Passed",
        "batch-fails": "Failed", "batch-on-path": "Passed", "batch-without-suffix": "Not Run",
        "cmake": "Passed",
    }


def test_programs_that_are_missing_at_first(machine):
    assert same_verdicts(machine, """
        add_test(NAME unknown COMMAND no-such-program)
        add_test(NAME not-built COMMAND "${CMAKE_BINARY_DIR}/never.exe")
        set_tests_properties(not-built PROPERTIES WILL_FAIL ON)
        job_test(builds copy:built.exe)
        add_test(NAME built COMMAND "${CMAKE_BINARY_DIR}/built.exe" exit:0)
        add_test(NAME built-fails COMMAND built exit:1)
        job_test(lacks-a-file exit:0 REQUIRED_FILES absent)
    """) == {
        "unknown": "Not Run", "not-built": "Not Run", "builds": "Passed",
        "built": "Passed", "built-fails": "Failed", "lacks-a-file": "Not Run",
    }


def test_filters_fixtures_and_subfolders(machine):
    assert same_verdicts(machine, f"""
        set_directory_properties(PROPERTIES LABELS "{FOREIGN}")
        job_test(top exit:0)
        job_test(moved exit:0 WORKING_DIRECTORY "${{CMAKE_SOURCE_DIR}}")
        add_subdirectory(below)
    """, "-L", f"{FOREIGN}|low", "-E", "unwanted", files={"below/CMakeLists.txt": """
        set_directory_properties(PROPERTIES LABELS low)
        job_test(setup exit:1 FIXTURES_SETUP data WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}")
        job_test(user exit:0 FIXTURES_REQUIRED data)
        job_test(unwanted exit:0)
        job_test(low folder: PASS_REGULAR_EXPRESSION "in below")
    """}) == {"top": "Passed", "setup": "Failed", "user": "Not Run", "low": "Passed"}
