"""A run with nothing to do: its evidence is red exactly when ctest is."""

import json

from support import junit
from support.machine import CMAKE_VERSION

PROJECT = """
    add_test(NAME fine COMMAND true)
    add_test(NAME off COMMAND true)
    set_tests_properties(off PROPERTIES DISABLED ON)
"""
RED = {"interlock run": ["error"]}


def test_the_option(machine):
    checkout = machine.checkout(PROJECT)
    for options, status, cases in [
        ("-R nothing", 0, {}),
        ("-R nothing --no-tests=error", 1, RED),
        ("-R nothing --no-tests=error --no-tests=ignore", 0, {}),
        ("-R off --no-tests=error", 1, {"off": ["skipped"], **RED}),
        ("-R fine --no-tests=error", 0, {"fine": []}),
    ]:
        checkout.ctest(*options.split()).expect("red" if status else 0)
        assert junit.outcomes(checkout.evidence, status) == cases, options
    run = checkout.interlock("run", "--", "-R", "nothing", "--no-tests=error").expect(1)
    assert "there was no test to run" in run.output
    assert junit.outcomes(checkout.evidence, 1) == RED
    junit.check_schema(checkout.evidence)


def test_a_preset_and_the_environment(machine):
    presets = {"version": 3, "configurePresets": [{"name": "here", "binaryDir": "${sourceDir}/build"}],
               "testPresets": [{"name": "strict", "configurePreset": "here",
                                "execution": {"noTestsAction": "error"}}]}
    checkout = machine.checkout(PROJECT, files={"CMakePresets.json": json.dumps(presets)})
    checkout.ctest("--preset", "strict", "-R", "nothing", cwd=checkout.source).expect("red")
    assert junit.outcomes(checkout.evidence, 1) == RED
    obeyed = CMAKE_VERSION >= (3, 26)
    checkout.ctest("-R", "nothing", env={"CTEST_NO_TESTS_ACTION": "error"}).expect("red" if obeyed else 0)
    assert junit.outcomes(checkout.evidence, int(obeyed)) == (RED if obeyed else {})
