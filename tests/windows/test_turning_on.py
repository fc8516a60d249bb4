"""The ways to Interlock for a project that does not ask for it."""

import json

import pytest

from support.twins import verdicts
from support.whole_evidence import assert_whole
from wine import CTEST, built_program, windows_path

PLAIN = """
    add_test(NAME passes COMMAND ${JOB} say:fine)
    add_test(NAME fails COMMAND ${JOB} say:broken exit:1)
    set_tests_properties(passes PROPERTIES INTERLOCK_RESOURCES host:db)
"""
STATES = {"passes": "passed", "fails": "failed"}


def files_of(checkout):
    return {file.name: file.read_bytes() for file in checkout.build.glob("*CTest*")}


def test_enable_and_disable(machine):
    checkout = machine.checkout(PLAIN, enable=None)
    before = files_of(checkout)
    machine.interlock("enable", checkout.build).expect(0)
    checkout.ctest().expect("red")
    assert assert_whole(checkout.evidence) == STATES
    machine.interlock("disable", checkout.build).expect(0)
    assert files_of(checkout) == before
    assert "interlock" not in checkout.ctest("-R", "passes").expect(0).output


def test_disable_gives_the_project_its_own_settings_back(machine):
    checkout = machine.checkout(PLAIN, enable=None)
    (checkout.build / "CTestCustom.cmake").write_bytes(b"set(CTEST_CUSTOM_TESTS_IGNORE fails)\r\n")
    before = files_of(checkout)
    machine.interlock("enable", checkout.build).expect(0)
    checkout.ctest().expect(0)
    assert assert_whole(checkout.evidence) == {"passes": "passed"}
    machine.interlock("disable", checkout.build).expect(0)
    assert files_of(checkout) == before


def test_plan_and_run_on_an_untouched_tree(machine):
    checkout = machine.checkout(PLAIN, enable=None)
    before = files_of(checkout)
    assert "host:db" in checkout.interlock("plan").expect(0).output
    assert "broken" in checkout.interlock("run", "--jobs", "2").expect(1).output
    assert assert_whole(checkout.evidence) == STATES
    assert "broken" in (checkout.build / "Testing/Temporary/LastTest.log").read_text()
    checkout.interlock("run", "-R", "passes").expect(0)
    assert assert_whole(checkout.evidence) == {"passes": "passed"}
    assert files_of(checkout) == before


def test_a_listing_has_the_real_commands(machine):
    listing = json.loads(machine.checkout(PLAIN).ctest("--show-only=json-v1").expect(0).output)
    assert [test["command"][1:] for test in listing["tests"]] == [["say:fine"], ["say:broken", "exit:1"]]


def test_the_default_lock_folder(machine):
    del machine.env["INTERLOCK_LOCK_DIR"]
    machine.checkout(PLAIN).ctest("-R", "passes").expect(0)
    assert "AppData" in machine.interlock("doctor").expect(0).output


def test_several_configurations(machine):
    checkout = machine.checkout("""
        add_test(NAME knows COMMAND ${JOB} say:$<CONFIG>)
        interlock_add_suite(declared COMMAND ${JOB} DEPENDS_ON knows)
    """, files={"ninja.bat": "@echo 1.11.0\n"}, options=[
        "-G", "Ninja Multi-Config", f"-DCMAKE_MAKE_PROGRAM={windows_path(machine.folder)}/a/ninja.bat",
    ])
    checkout.ctest("-C", "Release").expect(0)
    assert checkout.interlock("log", "knows").expect(0).output == "Release\n"


def test_a_preset(machine):
    preset = {"name": "all", "configurePreset": "all", "filter": {"exclude": {"name": "fails"}}}
    presets = {
        "version": 3, "configurePresets": [{"name": "all", "binaryDir": "build"}], "testPresets": [preset],
    }
    checkout = machine.checkout(PLAIN, files={"CMakePresets.json": json.dumps(presets)})
    assert verdicts(checkout.ctest("--preset", "all", cwd=checkout.source).expect(0)) == {"passes": "Passed"}
    assert assert_whole(checkout.evidence) == {"passes": "passed"}


@pytest.mark.parametrize("console", ["none", "hidden"])
def test_a_ctest_with_another_console(machine, console):
    """Without one, as under an IDE or a service, each program that ctest runs is given its own."""
    checkout = machine.checkout(PLAIN)
    ctest = machine.start([built_program("console"), console, CTEST], cwd=checkout.build).expect("red")
    assert verdicts(ctest) == {"passes": "Passed", "fails": "Failed"}
    assert assert_whole(checkout.evidence) == STATES
    assert machine.relocated(checkout.evidence.folder) in ctest.output


def test_a_tree_that_is_named_in_another_case(machine):
    checkout = machine.checkout(PLAIN + "add_subdirectory(below)", "Mixed", enable=None, files={
        "below/CMakeLists.txt": """
            add_test(NAME needs COMMAND ${JOB})
            set_tests_properties(needs PROPERTIES INTERLOCK_DEPENDS_ON passes)
        """,
    })
    lower = windows_path(checkout.build).lower()
    machine.interlock("enable", lower).expect(0)
    machine.start([CTEST, "--test-dir", lower, "-R", "needs"]).expect(0)
    assert assert_whole(checkout.evidence) == {"passes": "passed", "needs": "passed"}
    ctest = machine.start([CTEST, "--test-dir", f"{lower}/below"]).expect(0)
    assert verdicts(ctest) == {"passes": "Passed", "needs": "Passed"}


def test_a_tree_whose_program_has_gone_says_so(machine):
    checkout = machine.checkout(PLAIN)
    program = machine.interlock_program
    moved = program.rename(program.with_name("moved.exe"))
    try:
        assert "INTERLOCK_DISABLE" in checkout.ctest().expect("red").output
        checkout.ctest("-R", "passes", env={"INTERLOCK_DISABLE": "1"}).expect(0)
    finally:
        moved.rename(program)
