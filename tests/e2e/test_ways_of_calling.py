"""Dashboards, scripts, memory checks, generators and IDEs."""

import json
import shutil
import signal
import xml.etree.ElementTree as XML

import pytest

from support.machine import CMAKE, CMAKE_VERSION, Evidence, wait_until
from support.twins import SH_TEST, Twins, assert_evidence_agrees, rounds, start_script, verdicts
from support.witness import Witness

MIXED = """
    include(CTest)
    sh_test(passes "echo '<CTestMeasurement type=\\"numeric/double\\" name=\\"speed\\">3</CTestMeasurement>'"
            LABELS green MEASUREMENT fixed=1)
    sh_test(fails "echo why; exit 3" WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/CMakeFiles)
    sh_test(skips "exit 3" SKIP_RETURN_CODE 3)
    sh_test(hangs "exec sleep 600" TIMEOUT 0.1)
    sh_test(off true DISABLED ON)
    add_test(missing absent)
"""


def test_junit_output(machine):
    twins = Twins(machine, MIXED)
    twins.same_verdicts("--output-junit", "results.xml")
    plain, leased = [
        [(case.get("name"), case.get("status"), [child.tag for child in case])
         for case in XML.parse(checkout.build / "results.xml").iter("testcase")]
        for checkout in twins.both
    ]
    assert leased == plain and len(plain) == 6


def test_a_dashboard_step(machine):
    def results(checkout):
        (file,) = checkout.build.glob("Testing/*/Test.xml")
        return [
            (test.get("Status"), test.findtext("FullName"), [label.text for label in test.iter("Label")],
             {each.get("name"): each.findtext("Value") for each in test.iter("NamedMeasurement")
              if each.get("name") in ("speed", "fixed", "Exit Code")})
            for test in XML.parse(file).findall("Testing/Test")
        ]

    twins = Twins(machine, MIXED)
    twins.same_verdicts("-T", "Test")
    assert results(twins.leased) == results(twins.plain)
    assert results(twins.plain)[0][3] == {"speed": "3", "fixed": "1"}


@pytest.mark.parametrize("steps", [
    'ctest_test(PARALLEL_LEVEL 4 EXCLUDE "slow|missing|off")',
    "ctest_test(INCLUDE passes REPEAT UNTIL_FAIL:3)",
    "set(CTEST_TEST_TIMEOUT 1)\nctest_test(INCLUDE slow)",
    'set(CTEST_TIME_LIMIT 3600)\nctest_test(INCLUDE "hangs|zeta")',
    'ctest_test(INCLUDE fails)\nctest_read_custom_files("${CTEST_BINARY_DIRECTORY}")\n'
    'ctest_test(INCLUDE passes)',
], ids=["filter", "repeat", "timeout", "time-limit", "twice"])
def test_a_script(machine, steps):
    twins = Twins(machine, MIXED + 'sh_test(slow "exec sleep 600")\nsh_test(zeta true)')
    plain, leased = [run.wait() for run in [start_script(checkout, steps) for checkout in twins.both]]
    assert rounds(leased) == rounds(plain) != {} and leased.status == plain.status, leased.output
    wait_until(lambda: twins.leased.evidence.finished, "the evidence")
    states = {}
    for folder in twins.leased.build.glob("Testing/Interlock/[0-9]*"):
        states.update(Evidence(folder).states)
    words = {"Passed": "passed", "Failed": "failed", "Skipped": "skipped", "Timeout": "timed-out"}
    assert states == {name: words[verdict] for name, verdict in verdicts(plain).items()}


def test_a_script_that_is_killed_is_cancelled(machine):
    checkout = machine.checkout("include(CTest)\nadd_test(NAME stays COMMAND ${JOB} post:in await:never)")
    run = start_script(checkout, "ctest_test()")
    machine.wait_for("in")
    run.signal(signal.SIGKILL)
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert checkout.evidence.states == {"stays": "cancelled"}


@pytest.mark.parametrize("selected, states", [
    ("skips", {"skips": "skipped"}),
    ("after-skip", {"skips": "skipped", "after-skip": "blocked"}),
    ("after-off", {"off": "skipped", "after-off": "blocked"}),
])
def test_a_script_blocks_only_what_it_selects(machine, selected, states):
    checkout = machine.checkout(SH_TEST + """
include(CTest)
sh_test(skips "exit 3" SKIP_RETURN_CODE 3)
sh_test(off true DISABLED ON)
sh_test(after-skip true INTERLOCK_DEPENDS_ON skips)
sh_test(after-off true INTERLOCK_DEPENDS_ON off)
""")
    run = start_script(checkout, f"ctest_test(INCLUDE ^{selected}$)").wait()
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    assert checkout.evidence.states == states, run.output


def test_a_script_waits_for_leases_too(machine):
    body = "include(CTest)\nadd_test(NAME port COMMAND ${JOB} use:port post:in await:go)"
    first, second = (machine.checkout(body, name) for name in "ab")
    holder = first.start_ctest()
    machine.wait_for("in")
    waiter = start_script(second, "ctest_test(PARALLEL_LEVEL 2)")
    second.wait_for_blockage("port")
    machine.post("go")
    assert verdicts(holder.expect(0)) == verdicts(waiter.expect(0)) == {"port": "Passed"}
    Witness(machine.board).assert_apart("port")


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_checks_the_test_and_not_the_launcher(machine):
    checkout = machine.checkout("""
        enable_language(C)
        include(CTest)
        add_executable(leaks leaks.c)
        add_test(NAME leaks COMMAND leaks)
    """, files={"leaks.c": "#include <stdlib.h>\nint main(void) { return !malloc(4321); }\n"},
        options=["-DMEMORYCHECK_COMMAND_OPTIONS=--leak-check=full", "-DCMAKE_C_COMPILER_WORKS=ON"])
    machine.start([CMAKE, "--build", checkout.build]).expect(0)
    assert "Memory Leak - 1" in checkout.ctest("-T", "memcheck").output
    assert "4,321 bytes" in (checkout.build / "Testing/Temporary/MemoryChecker.1.log").read_text()


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_test_target(machine, generator):
    checkout = machine.checkout("add_test(one true)\nadd_test(two false)",
                                options=["-G", generator, "-DCMAKE_CTEST_ARGUMENTS=-R;one"])
    run = machine.start([CMAKE, "--build", checkout.build, "--target", "test"]).expect(0)
    assert verdicts(run) == {"one": "Passed"}
    assert_evidence_agrees(checkout.evidence, run)


def test_several_configurations(machine):
    twins = Twins(machine, """
        sh_test(debug "test $<CONFIG> = Debug" WILL_FAIL $<CONFIG:Release>)
        add_test(NAME release COMMAND true CONFIGURATIONS Release)
        add_test(old-style program)
        file(WRITE ${CMAKE_BINARY_DIR}/Debug/program "exit 0")
        file(CHMOD ${CMAKE_BINARY_DIR}/Debug/program PERMISSIONS OWNER_READ OWNER_EXECUTE)
    """, options=["-G", "Ninja Multi-Config"])
    assert twins.same_verdicts("-C", "Debug") == {"debug": "Passed", "old-style": "Passed"}
    assert twins.same_verdicts("-C", "Release") == {
        "debug": "Passed", "release": "Passed", "old-style": "Not Run"}
    assert twins.same_verdicts() == {"debug": "Not Run", "old-style": "Passed"}
    twins.same_listing("-C", "Release")


def test_declarations_in_several_configurations(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:pool ITEMS $<CONFIG> ENVIRONMENT ITEM)
        interlock_add_tool(unused COMMAND false)
        interlock_add_suite(api COMMAND sh -c "test $ITEM = $<CONFIG>" RESOURCES host:pool)
    """, options=["-G", "Ninja Multi-Config"])
    for configuration in ("Debug", "Release"):
        assert verdicts(checkout.ctest("-C", configuration)) == {"api": "Passed"}
    seen = verdicts(checkout.ctest().expect("red"))
    assert seen["api"] == "Not Run" and not any("declaration" in name for name in seen)


@pytest.mark.skipif(CMAKE_VERSION < (4, 4), reason="came with 4.4")
def test_arguments_for_every_test(machine):
    twins = Twins(machine, """add_test(NAME words COMMAND sh -c [[test "$0 $1" = "-R x"]])""")
    assert twins.same_verdicts("--", "-R", "x") == {"words": "Passed"}


def test_one_ctest_for_each_test_as_an_ide_starts_them(machine):
    checkout = machine.checkout("""
        foreach(number RANGE 5)
          add_test(NAME case${number} COMMAND ${JOB} use:lock sleep:0.02)
          set_tests_properties(case${number} PROPERTIES RESOURCE_LOCK lock)
        endforeach()
    """)
    runs = [checkout.start_ctest("-j4", "-T", "Test", "-R", f"^case{number}$") for number in range(6)]
    assert [verdicts(run.expect(0)) for run in runs] == [{f"case{number}": "Passed"} for number in range(6)]
    Witness(machine.board).assert_apart("lock")
    folders = sorted(checkout.build.glob("Testing/Interlock/[0-9]*"))
    names = sorted(name for each in folders for name in Evidence(each).states)
    assert names == [f"case{number}" for number in range(6)]


def spec(*ids):
    return json.dumps({
        "version": {"major": 1, "minor": 0},
        "local": [{"gpus": [{"id": id, "slots": 2} for id in ids], "disks": [{"id": "d"}]}],
    })


GROUPS = r"""
    set(show "env | grep ^CTEST_RESOURCE_GROUP | sort > $0")
    foreach(case IN ITEMS "one=gpus:1" "two=2,gpus:2" "mixed=gpus:1,gpus:1,disks:1" "none=" "zero=gpus:0"
                          "too-large=gpus:3" "unknown=tapes:1")
      string(REGEX MATCH "(.*)=(.*)" unused "${case}")
      add_test(NAME ${CMAKE_MATCH_1} COMMAND sh -c "${show}" ${CMAKE_MATCH_1}.seen)
      set_tests_properties(${CMAKE_MATCH_1} PROPERTIES RESOURCE_GROUPS "${CMAKE_MATCH_2}" ${more})
    endforeach()
"""


@pytest.mark.parametrize("way", ["option", "variable", "generated"])
def test_resource_specs(machine, way):
    if way == "generated" and CMAKE_VERSION < (3, 28):
        pytest.skip("generated specs came with 3.28")
    head = {
        "option": "",
        "variable": "set(CTEST_RESOURCE_SPEC_FILE ${CMAKE_SOURCE_DIR}/spec.json)",
        "generated": """
            sh_test(detect "cp ../spec.json found.json" FIXTURES_SETUP spec
                    GENERATED_RESOURCE_SPEC_FILE ${CMAKE_BINARY_DIR}/found.json)
            set(more FIXTURES_REQUIRED spec)""",
    }[way]
    twins = Twins(machine, head + GROUPS, {"spec.json": spec("g0", "g1")})
    seen = twins.same_verdicts(*(["--resource-spec-file", "../spec.json"] if way == "option" else []))
    assert [name for name in seen if seen[name] != "Passed"] == ["too-large", "unknown"]
    # Which of two equal items a test gets is the allocator's choice.
    plain, leased = [
        {file.name: file.read_text().replace("g1", "g0") for file in checkout.build.glob("*.seen")}
        for checkout in twins.both
    ]
    assert leased == plain and "id:g0,slots:2" in plain["two.seen"]
