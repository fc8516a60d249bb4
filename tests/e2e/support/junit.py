"""Reads a JUnit file as other tools do."""

from junitparser import JUnitXml

from .junit_rules import faults


def outcomes(evidence, status):
    """Each case's outcome and earlier attempts, by name, once the file agrees with the exit status."""
    check_schema(evidence)
    report = JUnitXml.fromfile(str(evidence.folder / "junit.xml"))
    cases = [case for suite in report for case in suite]
    stated = (report.tests, report.failures, report.errors)
    report.update_statistics()
    assert stated == (report.tests, report.failures, report.errors)
    assert (report.failures + report.errors > 0) == (status != 0)
    assert evidence.read("run.json")["status"] == {0: "passed", 1: "failed", 130: "cancelled"}[status]
    for result in (result for case in cases for result in case.result):
        assert result.message and result.text.startswith(result.message)
    assert len({case.name for case in cases}) == len(cases)
    return {case.name: [child.tag for child in case._elem] for case in cases}


def check_schema(evidence):
    assert faults((evidence.folder / "junit.xml").read_bytes()) == []
