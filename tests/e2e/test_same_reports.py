"""What CTest prints and writes about a test is the same with Interlock."""

import re
import xml.etree.ElementTree as XML

import pytest

from support.machine import CMAKE_VERSION
from support.twins import Twins


def junit_reasons(checkout):
    return {case.get("name"): [(child.tag, child.get("message")) for child in case if child.tag == "skipped"]
            for case in XML.parse(checkout.build / "results.xml").iter("testcase")}


def test_the_reason_why_a_test_did_not_run(machine):
    twins = Twins(machine, """
        add_test(NAME absolute COMMAND ${CMAKE_BINARY_DIR}/bin/not-built)
        add_test(NAME bare COMMAND not-installed)
        add_test(twin ../absent)
        add_subdirectory(sub)
        sh_test(by-code "exit 7" SKIP_RETURN_CODE 7 SKIP_REGULAR_EXPRESSION never)
        sh_test(by-expression "echo no GPU; exit 3" SKIP_REGULAR_EXPRESSION "^no GPU" WILL_FAIL ON)
        sh_test(by-both "echo no GPU; exit 7" SKIP_RETURN_CODE 7 SKIP_REGULAR_EXPRESSION GPU)
        sh_test(quotes-a-skip "echo interlock: skipped in run 1" SKIP_REGULAR_EXPRESSION never)
    """, {"sub/CMakeLists.txt": "add_test(twin true)"})
    twins.same_verdicts("--output-junit", "results.xml")
    assert junit_reasons(twins.leased) == junit_reasons(twins.plain)
    assert junit_reasons(twins.plain)["by-expression"] == [("skipped", "SKIP_REGULAR_EXPRESSION_MATCHED")]
    plain, leased = [
        [line.strip().replace(str(checkout.build), "") for line in run.output.splitlines()
         if "executable" in line]
        for checkout, run in zip(twins.both, twins.run("-R", "absolute|bare"))]
    assert leased == plain and "Unable to find executable: /bin/not-built" in plain


@pytest.mark.parametrize("program", ["${CMAKE_BINARY_DIR}/CMakeFiles/../new/tool", "tool", "./new/tool"])
def test_a_program_that_an_earlier_test_makes_runs_under_its_leases(machine, program):
    twins = Twins(machine, f"""
        sh_test(builds [[mkdir new; printf '#!/bin/sh\\nexit 0' > tool; chmod +x tool; cp tool new]])
        add_test(NAME built COMMAND {program})
        sh_test(sees-no-more [[test "`ls new`" = tool]])
        file(WRITE ${{CMAKE_BINARY_DIR}}/script "exit 0")
        sh_test(allows "chmod +x script")
        add_test(NAME allowed COMMAND ./script)
    """)
    assert set(twins.same_verdicts().values()) == {"Passed"}


def test_a_malformed_timeout_after_match_is_warned_of(machine):
    for run in Twins(machine, "sh_test(t true TIMEOUT_AFTER_MATCH 5)").run():
        assert run.output.count("TIMEOUT_AFTER_MATCH expects two arguments, found 1") == 1


@pytest.mark.skipif(CMAKE_VERSION < (3, 27), reason="came with 3.27")
@pytest.mark.parametrize("name", ["SIGINT", "SIGUSR1"])
def test_a_timeout_signal_is_reported_with_the_tests_whole_time(machine, name):
    twins = Twins(machine, f"""
        set(signal TIMEOUT 1 TIMEOUT_SIGNAL_NAME {name} TIMEOUT_SIGNAL_GRACE_PERIOD)
        sh_test(outlives "trap '' {name[3:]}; exec sleep 600" ${{signal}} 1)
        sh_test(obeys "exec sleep 600" ${{signal}} 50)
    """)
    for run in twins.run("-j2"):
        assert float(re.search(r"outlives \.+\*\*\*Timeout +([\d.]+) sec", run.output)[1]) >= 1.9, run.output
        assert float(re.search(rf"obeys \.+\*\*\*Timeout \({name}\) +([\d.]+) sec", run.output)[1]) >= 0.9
    assert twins.leased.evidence.states == {"outlives": "timed-out", "obeys": "timed-out"}


def test_output_that_is_held_back_arrives_whole(machine):
    twins = Twins(machine, """
        sh_test(talks "seq 2000000; echo middle; seq 2000000" TIMEOUT 600 INTERLOCK_RETRIES 1)
        sh_test(hangs "seq 3000000; echo the end; exec sleep 600" TIMEOUT_AFTER_MATCH "0.1;the end")
    """)
    twins.leased.ctest().expect("red")
    assert twins.leased.evidence.states == {"talks": "passed", "hangs": "timed-out"}
    temporary = twins.leased.build / "Testing/Temporary"
    numbers = "".join(f"{number}\n" for number in range(1, 2000001))
    log = (temporary / "LastTest.log").read_text()
    assert f"{numbers}middle\n{numbers}" in log and "3000000\nthe end\n" in log
    assert not [path for path in temporary.iterdir() if path.is_dir()]
