"""What the keywords of a declaration do to its job, and to CTest's own listing."""

import json

from support.twins import Twins
from support.whole_evidence import assert_whole, ctest_verdicts
from support.witness import Witness

PRINT_ARGUMENTS = {"arguments.sh": 'for word; do printf "<%s>\\n" "$word"; done > "$RECORD"\n'}

AWKWARD = r'''"" "a b" "a;b" "a\;b" "[" "]" "]]" "[=[x]=]" [[${NOT_EXPANDED} \n]] "\"" "\\" "end\\" "#" "("
    "é" "two\nlines" "  " "@JOB@" "$<1:TIMEOUT>" "$<IF:1,a;b,c>" "$<0:gone>" "$<SEMICOLON>" OFF NOTFOUND
    COMMANDS timeout PROPERTIES -- --help "*"'''


def listing(checkout, *options):
    tests = json.loads(checkout.ctest("--show-only=json-v1", *options).expect(0).output)["tests"]
    return {
        test["name"]: {"command": test["command"]} | {
            fact["name"]: fact["value"] for fact in test["properties"]}
        for test in tests
    }


def test_a_listing_keeps_every_argument_and_property(machine):
    words = r'''"" "a;b" "a\;b" "[" "]]" [[${ARGV0}]] "\"" "end\\" "@command@" PROPERTIES _INTERLOCK_KIND x'''
    twins = Twins(machine, "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/found)", {
        "found": f"""
            cmake_policy(VERSION 3.25)
            function(add_from_a_function)
              add_test(short sh)
              add_test(long sh {words})
              set_tests_properties(short long PROPERTIES LABELS "_INTERLOCK_KIND;[" ENVIRONMENT "" odd)
            endfunction()
            add_from_a_function(its own arguments must not show through)
            add_test("same;shape" sh)
            set_tests_properties("same;shape" long PROPERTIES COST 2 TIMEOUT 3 odd)
            set_directory_properties(PROPERTIES LABELS "one;two")
        """})
    commands = {test["name"]: test["command"][1:] for test in twins.same_listing()}
    assert commands["short"] == commands["same;shape"] == []
    assert commands["long"][:6] == ["", "a;b", "a\\;b", "[", "]]", "${ARGV0}"]


def test_command_takes_what_add_test_takes(machine):
    def project(suite, tool):
        command = f"COMMAND sh ${{CMAKE_SOURCE_DIR}}/arguments.sh {AWKWARD}"
        return f"""
{suite}one {command})
{tool}two {command} COMMAND_EXPAND_LISTS)
{suite}other-configuration COMMAND false CONFIGURATIONS Rare)
set_tests_properties(one PROPERTIES ENVIRONMENT RECORD=one)
set_tests_properties(two PROPERTIES ENVIRONMENT RECORD=two)
"""

    plain = machine.checkout(project(*["add_test(NAME "] * 2), "plain", enable=None, files=PRINT_ARGUMENTS)
    checkout = machine.checkout(project("interlock_add_suite(", "interlock_add_tool("), files=PRINT_ARGUMENTS)
    for each in (plain, checkout):
        assert len(ctest_verdicts(each.ctest("-R", "one|two|other").expect(0).output)) == 2
    for name in ("one", "two"):
        assert (checkout.build / name).read_text() == (plain.build / name).read_text()
        assert listing(checkout, "-R", name)[name]["command"][2:] == listing(plain)[name]["command"][2:]
    assert (checkout.build / "one").read_text().startswith("<>\n<a b>\n<a;b>\n")


def test_command_takes_a_target(machine):
    checkout = machine.checkout("""
        add_executable(greeter IMPORTED)
        set_target_properties(greeter PROPERTIES IMPORTED_LOCATION ${CMAKE_COMMAND})
        interlock_add_suite(job COMMAND greeter -E echo $<TARGET_FILE_NAME:greeter>)
    """)
    checkout.ctest().expect(0)
    assert (checkout.evidence.folder / "logs/0-job.1.log").read_text() == "cmake\n"


def test_awkward_names_stay_whole(machine):
    checkout = machine.checkout(r"""
        interlock_add_tool("a b" COMMAND ${JOB} use:first)
        interlock_add_tool("x,y.(z)+é" COMMAND ${JOB} use:second DEPENDS_ON "a b")
        interlock_add_suite("q\"\${v}#/.." COMMAND ${JOB} use:third DEPENDS_ON "x,y.(z)+é")
    """)
    checkout.ctest("-j3").expect(0)
    assert set(assert_whole(checkout.evidence)) == {"a b", "x,y.(z)+é", 'q"${v}#/..'}
    Witness(machine.board).assert_in_order("first", "second", "third")


def test_working_directory_environment_and_labels(machine):
    show = r'COMMAND sh -c [[echo "$(pwd -P) $A $B" > "$0"]] ${CMAKE_BINARY_DIR}/'
    checkout = machine.checkout("add_subdirectory(sub)", files={"sub/CMakeLists.txt": f"""
        file(MAKE_DIRECTORY ${{CMAKE_CURRENT_BINARY_DIR}}/work)
        interlock_add_tool(default {show}default)
        interlock_add_suite(keywords {show}keywords DEPENDS_ON default LABELS quick wanted
                            WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}} ENVIRONMENT "A=1 2" B=$<1:x=y>)
        interlock_add_suite(relative {show}relative WORKING_DIRECTORY work LABELS wanted ENVIRONMENT A=1)
        set_tests_properties(relative PROPERTIES ENVIRONMENT B=2)
        add_test(NAME properties {show}properties)
        set_tests_properties(properties PROPERTIES INTERLOCK_LABELS wanted INTERLOCK_ENVIRONMENT "A=3;B=4"
                             INTERLOCK_WORKING_DIRECTORY ${{CMAKE_CURRENT_SOURCE_DIR}})
        interlock_add_suite(unwanted COMMAND false LABELS quick)
    """})
    expected = {
        "default": f"{checkout.build}/sub  \n", "keywords": f"{checkout.source} 1 2 x=y\n",
        "relative": f"{checkout.build}/sub/work 1 2\n", "properties": f"{checkout.source}/sub 3 4\n",
    }
    for env in ({}, {"INTERLOCK_DISABLE": "1"}):
        checkout.ctest("-L", "wanted", env=env).expect(0)
        for name, text in expected.items():
            assert (checkout.build / name).read_text() == text
            (checkout.build / name).unlink()


def test_a_tool_whose_outputs_are_missing_has_failed(machine):
    checkout = machine.checkout("add_subdirectory(sub)", files={"sub/CMakeLists.txt": """
        set(here ${CMAKE_CURRENT_SOURCE_DIR})
        interlock_add_tool(makes ALL COMMAND touch "${here}/a b" made
                           OUTPUTS "a b" ${CMAKE_CURRENT_BINARY_DIR}/made)
        interlock_add_tool(misplaces COMMAND touch index OUTPUTS CMakeLists.txt index)
        interlock_add_tool(inverted ALL COMMAND false OUTPUTS absent)
        set_tests_properties(inverted PROPERTIES WILL_FAIL ON)
        interlock_add_suite(reads COMMAND true DEPENDS_ON misplaces)
    """})
    ctest = checkout.ctest("--output-on-failure").expect("red")
    assert assert_whole(checkout.evidence) == {
        "makes": "passed", "misplaces": "failed", "inverted": "failed", "reads": "blocked",
    }
    assert ctest_verdicts(ctest.output)["inverted"] == "Failed"
    assert f"the declared output is missing: {checkout.source}/sub/index" in ctest.output


def test_the_listing_shows_real_commands_and_generated_properties(machine):
    checkout = machine.checkout("""
        interlock_add_program(renderer)
        interlock_add_tool(prepare COMMAND ${CMAKE_COMMAND} -E true PARALLEL_SAFE RESOURCES host:db)
        interlock_add_tool(unneeded COMMAND false)
        interlock_add_suite(alone COMMAND ${JOB} use:alone DEPENDS_ON prepare TIMEOUT 7 LABELS slow)
        interlock_add_suite(left COMMAND true PARALLEL_SAFE SHARED_RESOURCES host:db)
        interlock_add_suite(right COMMAND true PARALLEL_SAFE SHARED_RESOURCES host:db)
        add_test(NAME plain COMMAND true)
    """)
    tests = listing(checkout)
    assert set(tests) == {"prepare", "alone", "left", "right", "plain"}
    assert tests["prepare"]["command"][1:] == ["-E", "true"] and tests["alone"]["command"][-1] == "use:alone"
    assert tests["alone"]["FIXTURES_REQUIRED"] == tests["prepare"]["FIXTURES_SETUP"]
    assert (tests["alone"]["TIMEOUT"], tests["alone"]["LABELS"]) == (7, ["slow"])
    assert [name for name, test in tests.items() if test.get("RUN_SERIAL")] == ["alone"]
    for name, slots in [("prepare", 2), ("left", 1), ("right", 1)]:
        assert tests[name]["RESOURCE_GROUPS"] == [{"requirements": [{".type": "host_db", "slots": slots}]}]
    assert set(tests["plain"]) == {"command", "WORKING_DIRECTORY"}
    assert set(listing(checkout, "-R", "alone")) == {"prepare", "alone"}
    assert "Total Tests: 5" in checkout.ctest("-N").expect(0).output
    assert not (checkout.build / "Testing/Interlock").exists() and not (machine.folder / "locks").exists()
    assert Witness(machine.board).started == []


def test_the_native_form_keeps_one_runs_jobs_apart_by_itself(machine):
    checkout = machine.checkout("""
        foreach(n RANGE 1 2)
          interlock_add_suite(write${n} COMMAND ${JOB} use:write sleep:0.1 PARALLEL_SAFE RESOURCES host:db)
          interlock_add_suite(read${n} COMMAND ${JOB} use:read post:${n} await:1 await:2
                              PARALLEL_SAFE SHARED_RESOURCES host:db)
        endforeach()
        interlock_add_suite(alone COMMAND ${JOB} use:alone sleep:0.1)
    """)
    assert "without leases" in checkout.ctest("-j8", env={"INTERLOCK_DISABLE": "1"}).expect(0).output
    witness = Witness(machine.board)
    witness.assert_together("read")
    witness.assert_apart("write", "*")
    witness.assert_apart("alone", "*")
