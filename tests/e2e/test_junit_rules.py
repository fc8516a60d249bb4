"""The checker of JUnit files is itself tested: it must find each fault, and nothing else."""

import pytest

from support.junit_rules import faults

pytestmark = pytest.mark.once
GOOD = b"""<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="1" errors="0" time="1234.5">
<testsuite name="p" failures="1" tests="3" errors="0" skipped="1" timestamp="2026-01-31T09:00:00">
<properties><property name="k" value="v"/></properties>
<testcase name="a" time="0.001"><flakyFailure type="failed">
<stackTrace>once</stackTrace></flakyFailure></testcase>
<testcase name="b"><failure message="m">output</failure></testcase>
<testcase name="c"><skipped/></testcase>
<system-err>reason</system-err>
</testsuite>
</testsuites>
"""
BAD = [
    (b"</testsuites>", b"", "it is not XML"),
    (b"output", b"\x1b[1m", "it is not XML"),
    (b"output", b"&#0;", "it is not XML"),
    (b"output", b"\xff", "it is not XML"),
    (b"output", b"\xef\xbf\xbe", "it is not XML"),
    (b"output", b"a & b", "it is not XML"),
    (b"testsuites", b"report", "<report> may not be the root"),
    (b' name="p"', b"", "<testsuite> lacks name"),
    (b' errors="0" skipped', b" skipped", "<testsuite> lacks errors"),
    (b' name="b"', b"", "<testcase> lacks name"),
    (b' type="failed"', b"", "<flakyFailure> lacks type"),
    (b"stackTrace", b"system-out", "<flakyFailure> lacks <stackTrace>"),
    (b"</stackTrace>", b"</stackTrace>twice", "<flakyFailure> may not hold text"),
    (b' value="v"', b"", "<property> lacks value"),
    (b"<testsuites ", b'<testsuites skipped="1" ', "<testsuites> may not have skipped"),
    (b'name="c"', b'name="c" status="notrun"', "<testcase> may not have status"),
    (b"1234.5", b"1234.5678", "malformed time"),
    (b"1234.5", b"-1", "malformed time"),
    (b"1234.5", b"1e3", "malformed time"),
    (b"09:00:00", b"9 am", "malformed timestamp"),
    (b'<testsuites tests="3"', b'<testsuites tests="4"', "states 4 tests, but holds 3"),
    (b'"p" failures="1"', b'"p" failures="0"', "states 0 failures, but holds 1"),
    (b'skipped="1"', b'skipped="one"', "states one skipped, but holds 1"),
    (b"<skipped/>", b"<skipped/>why", "<testcase> may not hold text"),
    (b"<skipped/>", b"<skipped/><passed/>", "<testcase> may not hold <passed>"),
    (b"output", b"<b>output</b>", "<failure> may not hold <b>"),
    (b"</testsuite>\n", b"</testsuite><system-err/>", "<testsuites> may not hold <system-err>"),
    (b'</testcase>\n<testcase name="c"><skipped/>', b'<skipped/></testcase><testcase name="c">',
     "<testcase> has several outcomes"),
]


def test_a_good_file_has_no_fault():
    assert faults(GOOD) == []


@pytest.mark.parametrize("old, new, fault", BAD)
def test_a_fault_is_found(old, new, fault):
    [found] = faults(GOOD.replace(old, new))
    assert fault in found
