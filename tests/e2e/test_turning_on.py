"""The three ways of turning Interlock on, and living beside what a project already does."""

import json

import pytest

from support.machine import CMAKE, wait_until
from support.twins import INJECT, SH_TEST, Twins, assert_evidence_agrees, rounds, verdicts

MIXED = SH_TEST + """
sh_test(passes true)
sh_test(fails false LABELS red)
sh_test(skips "exit 3" SKIP_RETURN_CODE 3)
add_subdirectory(sub)
"""
SUB = {"sub/CMakeLists.txt": 'sh_test(inner "test -f ../CMakeCache.txt")\n'}
STATES = {"passes": "passed", "fails": "failed", "skips": "skipped", "inner": "passed"}


def resources(evidence, name):
    job = next(job for job in evidence.read("tool-plan.json")["jobs"] if job["name"] == name)
    return {claim["name"]: claim["mode"] for claim in job["resources"]}


@pytest.mark.parametrize("way", ["enable", "inject", "both", "run"])
def test_each_way_covers_every_test(machine, way):
    checkout = machine.checkout(
        MIXED, files=SUB, enable="interlock_enable()" if way in ("enable", "both") else None,
        options=[INJECT] if way in ("inject", "both") else [],
    )
    process = checkout.interlock("run", "--ctest-output") if way == "run" else checkout.ctest()
    process.expect(1 if way == "run" else "red")
    assert checkout.evidence.states == STATES
    assert_evidence_agrees(checkout.evidence, process)


def test_run_leaves_an_untouched_tree_as_ctest_would(machine):
    custom = {"custom.cmake": "set(CTEST_CUSTOM_TESTS_IGNORE skips)\n"}
    body = MIXED + "include(CTest)\nconfigure_file(custom.cmake CTestCustom.cmake)\n"
    checkout = machine.checkout(body, files={**SUB, **custom}, enable=None)
    before = {path: path.read_bytes() for path in checkout.build.rglob("*") if path.is_file()}
    leased = checkout.interlock("run", "--ctest-output", "--", "--output-junit", "results.xml").expect(1)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert 'name="inner"' in (checkout.build / "results.xml").read_text()
    assert verdicts(checkout.ctest("--rerun-failed")) == {"fails": "Failed"}
    assert rounds(leased) == rounds(checkout.ctest())


def test_enabling_in_a_subfolder_covers_the_tree(machine):
    sub = "find_package(Interlock REQUIRED)\ninterlock_enable()\nsh_test(inner true)\n"
    checkout = machine.checkout(MIXED, files={"sub/CMakeLists.txt": sub}, enable=None)
    checkout.ctest().expect("red")
    assert checkout.evidence.states == STATES


def test_injection_can_be_taken_back(machine):
    checkout = machine.checkout(MIXED, files=SUB, enable=None, options=[INJECT])
    checkout.configure("-UCMAKE_PROJECT_TOP_LEVEL_INCLUDES").expect(0)
    assert len(verdicts(checkout.ctest())) == 4
    checkout.ctest("-R", "passes").expect(0)
    assert not (machine.folder / "locks").exists()


def test_a_project_that_enables_testing_only_below(machine):
    checkout = machine.checkout("", enable=None, configure=False, files={
        "head.cmake": "add_subdirectory(sub)\n",
        "sub/CMakeLists.txt": "cmake_policy(VERSION 3.10)\nenable_testing()\nadd_test(inner true)\n",
    })
    checkout.configure(INJECT).expect(0)
    assert verdicts(checkout.ctest()) == {}
    checkout.ctest("--test-dir", "sub").expect(0)
    assert checkout.evidence.states == {"inner": "passed"}


@pytest.mark.parametrize("settings", [
    {"enable": "interlock_enable(STRICT PROJECT_ID chosen)"},
    {"enable": None, "options": [INJECT, "-DINTERLOCK_STRICT=ON", "-DINTERLOCK_PROJECT_ID=chosen"]},
], ids=["enable", "inject"])
def test_strict_and_project_id(machine, settings):
    body = SH_TEST + "sh_test(alone true)\nsh_test(safe true INTERLOCK_PARALLEL_SAFE ON)\n"
    checkout = machine.checkout(body, **settings)
    checkout.ctest("-j2").expect(0)
    assert resources(checkout.evidence, "alone")["host:gate"] == "exclusive"
    assert resources(checkout.evidence, "safe")["host:gate"] == "shared"
    assert checkout.evidence.read("tool-queue.json")["scope"]["project"] == "chosen"


DECLARED = """
    interlock_add_tool(index COMMAND sh -c "touch index" RESOURCES workspace:docs)
    interlock_add_tool(unused COMMAND false)
    interlock_add_suite(api COMMAND test -f index DEPENDS_ON index RESOURCES workspace:docs PARALLEL_SAFE)
    interlock_add_program(owner)
"""


def test_a_listing_shows_real_commands_and_generated_properties(machine):
    checkout = machine.checkout(DECLARED)
    tests = json.loads(checkout.ctest("--show-only=json-v1").expect(0).output)["tests"]
    assert {test["name"]: test["command"][1:] for test in tests} == {
        "index": ["-c", "touch index"], "api": ["-f", "index"]}
    properties = {test["name"]: {it["name"]: it["value"] for it in test["properties"]} for test in tests}
    assert properties["api"]["FIXTURES_REQUIRED"] == properties["index"]["FIXTURES_SETUP"]
    assert properties["api"]["RESOURCE_GROUPS"] == properties["index"]["RESOURCE_GROUPS"]
    assert properties["index"]["RUN_SERIAL"] and "RUN_SERIAL" not in properties["api"]


def test_disabled_it_runs_the_native_form_and_says_so(machine):
    checkout = machine.checkout(DECLARED + """
    interlock_add_service(server COMMAND ${JOB} post:served READY_OUTPUT up)
    interlock_add_suite(client COMMAND ${JOB} post:served DEPENDS_ON server)
    """)
    run = checkout.ctest("-R", "api", env={"INTERLOCK_DISABLE": "1"}).expect(0)
    assert verdicts(run) == {"api": "Passed", "index": "Passed"} and "without leases" in run.output
    run = checkout.ctest("-R", "client", "--output-on-failure", env={"INTERLOCK_DISABLE": "1"}).expect("red")
    assert "a service cannot run" in run.output and not machine.posted("served")
    assert not (machine.folder / "locks").exists() and not (checkout.build / "Testing/Interlock").exists()
    checkout.ctest("-R", "api", env={"INTERLOCK_DISABLE": "0"}).expect(0)
    assert checkout.evidence.finished


def test_the_projects_own_tricks_keep_working(machine):
    twins = Twins(machine, """
        function(add_test)
          _add_test(${ARGV})
          set_property(TEST ${ARGV1} PROPERTY LABELS wrapped)
        endfunction()
        add_test(NAME overridden COMMAND true)
        foreach(name IN ITEMS single plural deferred)
          file(WRITE ${CMAKE_BINARY_DIR}/${name}.cmake "add_test(${name} true)\\nreturn()\\n")
        endforeach()
        set_directory_properties(PROPERTIES TEST_INCLUDE_FILE ${CMAKE_BINARY_DIR}/single.cmake)
        set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_BINARY_DIR}/plural.cmake)
        function(at_last)
          set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES
                       ${CMAKE_BINARY_DIR}/plural.cmake ${CMAKE_BINARY_DIR}/deferred.cmake)
        endfunction()
        cmake_language(DEFER CALL cmake_language DEFER CALL at_last)
        add_test(NAME interlock-declaration-1 COMMAND true)
    """)
    assert list(twins.same_verdicts()) == [
        "single", "plural", "deferred", "overridden", "interlock-declaration-1"]
    assert len(twins.same_listing("-L", "wrapped")) == 2


CUSTOM = {"custom.in": """
    set(CTEST_CUSTOM_TESTS_IGNORE ignored)
    set(CTEST_CUSTOM_PRE_TEST "touch before")
    set(CTEST_CUSTOM_POST_TEST "touch after")
"""}
AROUND = 'sh_test(ignored false)\nsh_test(kept "test -f before")\nadd_test(missing absent)\n'


@pytest.mark.parametrize("how", [
    "configure_file(custom.in CTestCustom.cmake)",
    "configure_file(custom.in CTestCustom.ctest)",
    "file(CREATE_LINK ${CMAKE_SOURCE_DIR}/custom.in ${CMAKE_BINARY_DIR}/CTestCustom.cmake SYMBOLIC)",
], ids=["cmake", "ctest", "link"])
def test_the_projects_custom_file_is_kept(machine, how):
    twins = Twins(machine, AROUND + how, CUSTOM)
    twins.leased.configure().expect(0)
    assert twins.same_verdicts() == {"kept": "Passed", "missing": "Not Run"}
    assert (twins.leased.build / "after").exists()
    assert "include" not in (twins.source / "custom.in").read_text()


def test_a_custom_file_that_replaces_ours_is_mended(machine):
    twins = Twins(machine, AROUND + "file(GENERATE OUTPUT CTestCustom.cmake INPUT custom.in)", CUSTOM)
    plain, leased = twins.run()
    assert verdicts(leased) == verdicts(plain) == {"kept": "Passed", "missing": "Not Run"}
    evidence = twins.leased.evidence
    wait_until(lambda: evidence.finished, "the evidence")
    assert_evidence_agrees(evidence, leased)
    assert "was replaced" in str(evidence.read("tool-trace.json")["limitations"])
    twins.same_verdicts()
    assert "was replaced" not in str(evidence.read("tool-trace.json")["limitations"])


def test_a_run_whose_end_hook_never_fires_fails(machine):
    checkout = machine.checkout("add_test(NAME one COMMAND ${JOB} post:ran)")
    # Stands for a CTest that no longer reports the files that it enters and leaves.
    file = checkout.build / "CTestTestfile.cmake"
    file.write_text("function(variable_watch)\nendfunction()\n" + file.read_text())
    assert "never told the hook" in checkout.ctest().expect("red").output
    assert not machine.posted("ran")


def test_an_error_in_a_test_file_starts_nothing(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND ${JOB} post:ran)
        add_subdirectory(sub)
    """, files={
        "sub/CMakeLists.txt": "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/bad)",
        "bad": "message(FATAL_ERROR broken)",
    })
    assert "broken" in checkout.ctest().expect("red").output
    assert not machine.posted("ran")


def test_a_missing_program_is_named(machine):
    options = [f"-DINTERLOCK_EXECUTABLE={machine.folder}/gone"]
    checkout = machine.checkout("add_test(one true)", options=options)
    assert "Is it built?" in " ".join(checkout.ctest().expect("red").output.split())


def test_odd_characters_in_the_build_folders_path(machine):
    twins = Twins(machine, "sh_test(one true)\nadd_subdirectory(sub)", SUB, name="a b'é@x@ (1)+[2]")
    assert len(twins.same_verdicts("-R", ".")) == 2


def superbuild(machine):
    """A top project that only reads the tests of two trees built inside it. The first enables Interlock."""
    head = "cmake_minimum_required(VERSION 3.25)\nproject({} NONE)\nenable_testing()\nadd_test({} true)\n"
    top = machine.checkout("""
        file(WRITE ${CMAKE_BINARY_DIR}/parts.cmake "subdirs(one)\\nsubdirs(two)\\n")
        set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_BINARY_DIR}/parts.cmake)
        add_test(top true)
    """, enable=None, files={f"{name}/CMakeLists.txt": head.format(name, name) for name in ("one", "two")})
    for name, options in (("one", [INJECT]), ("two", [])):
        machine.start([CMAKE, "-S", top.source / name, "-B", top.build / name, *options]).expect(0)
    return top


def test_a_superbuild_drops_no_test(machine):
    top = superbuild(machine)
    everything = dict.fromkeys(["one", "two", "top"], "Passed")
    run = top.ctest().expect(0)
    assert verdicts(run) == everything and "'interlock run' covers them all" in run.output
    wait_until(lambda: top.evidence.finished, "the evidence")

    for start in (lambda: top.interlock("run", "--ctest-output"),
                  lambda: top.configure(INJECT) and top.ctest()):
        run = start().expect(0)
        assert verdicts(run) == everything and "covers them all" not in run.output
        assert_evidence_agrees(top.evidence, run)
