"""Expressions are matched as the output arrives, so much output costs neither the timeout nor memory."""

import pytest

from support.faults import SANITIZED
from support.twins import assert_evidence_agrees, verdicts

pytestmark = pytest.mark.once


def test_thousands_of_expressions_do_not_use_up_the_timeout(machine):
    # One pass over this output for each expression takes minutes.
    checkout = machine.checkout("""
        add_test(NAME loud COMMAND sh -c "yes some lines of text | head -c 16000000; echo DONE")
        foreach(number RANGE 4000)
          list(APPEND errors "[a-z] error ${number}")
        endforeach()
        set_tests_properties(loud PROPERTIES TIMEOUT 45 PASS_REGULAR_EXPRESSION "^some.*DONE.$"
                                             FAIL_REGULAR_EXPRESSION "${errors}")
    """)
    run = checkout.ctest()
    assert verdicts(run) == {"loud": "Passed"}
    assert_evidence_agrees(checkout.evidence, run)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer takes more memory than the output")
def test_the_guardian_does_not_keep_one_huge_line(machine):
    checkout = machine.checkout("""
        add_test(NAME loud COMMAND sh ${CMAKE_SOURCE_DIR}/job.sh)
        set_tests_properties(loud PROPERTIES PASS_REGULAR_EXPRESSION "^x*DONE")
    """, files={"job.sh": """
        head -c 48000000 /dev/zero | tr '\\0' x
        grep VmHWM /proc/$PPID/status > "$JOB_BOARD/memory"
        echo DONE
    """})
    checkout.ctest().expect(0)
    kilobytes = int((machine.board / "memory").read_text().split()[1])
    assert kilobytes < 40000
