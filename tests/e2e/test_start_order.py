"""The order in which a parallel ctest starts its tests, so that other runs of the project can follow it."""

import re

CHAINS = """
    foreach(chain a b c d e f)
      add_test(NAME ${chain}1 COMMAND true)
      add_test(NAME ${chain}2 COMMAND true)
      set_tests_properties(${chain}2 PROPERTIES DEPENDS ${chain}1)
    endforeach()
"""


def started(run):
    return re.findall(r"Start +\d+: (\S+)", run.expect(0).output)


def test_a_chain_is_finished_before_more_begin(machine):
    checkout = machine.checkout(CHAINS)
    order = started(checkout.ctest("-j2"))
    assert order[:2] == ["a1", "b1"] and order[2] in ("a2", "b2")
    assert (checkout.build / "Testing/Temporary/CTestCostData.txt").read_text().endswith("---\n")
    assert not (checkout.build / "Testing/Temporary/LastTestsFailed.log").exists()


def test_a_test_that_failed_last_time_still_starts_first(machine):
    checkout = machine.checkout(CHAINS + "add_test(NAME last COMMAND test -e mended)")
    checkout.ctest("-j2").expect("red")
    (checkout.build / "mended").touch()
    machine.env["INTERLOCK_LOCK_DIR"] += "-without-history"
    assert started(checkout.ctest("-j2"))[0] == "last"


def test_a_second_run_starts_elsewhere_and_puts_off_its_turn_at_the_gpu(machine):
    body = """
        add_test(NAME stays COMMAND ${JOB} post:stays await:go)
        foreach(number RANGE 1 12)
          add_test(NAME free${number} COMMAND true)
        endforeach()
        foreach(name gpu1 gpu2)
          add_test(NAME ${name} COMMAND true)
          set_tests_properties(${name} PROPERTIES RESOURCE_LOCK host:gpu)
        endforeach()
    """
    first = machine.checkout(body, "a").start_ctest("-j2", "-R", "stays")
    machine.wait_for("stays")
    order = started(machine.checkout(body, "b").ctest("-j2", "-E", "stays"))
    assert order[:5] == ["free7", "free8", "free9", "free10", "gpu1"]
    machine.post("go")
    first.expect(0)
