"""Test discovery writes a list in PROPERTIES as separate words. No claim may be lost by that."""

import pytest

from support.twins import Twins
from test_kinds_of_test import claimants, compiled, target_for  # noqa: F401

GOOGLETEST = "include(GoogleTest)\ngtest_discover_tests(cases DISCOVERY_TIMEOUT 90"
DISCOVERY = {
    "googletest": ("google", GOOGLETEST),
    "googletest at test time": ("google", GOOGLETEST + " DISCOVERY_MODE PRE_TEST"),
    "catch": ("catch", "find_package(Catch2 REQUIRED)\ninclude(Catch)\ncatch_discover_tests(cases"),
}


@pytest.mark.parametrize("way", DISCOVERY)
def test_every_element_of_a_discovered_tests_lists_counts(machine, compiled, way):  # noqa: F811
    framework, discover = DISCOVERY[way]
    twins = Twins(machine, target_for(compiled(framework)) + discover + """
        PROPERTIES LABELS "one;two" INTERLOCK_RESOURCES "host:a;host:b;host:c"
                   INTERLOCK_SHARED_RESOURCES "host:d;host:e" INTERLOCK_DEPENDS_ON "first;second")
        add_test(first true)
        add_test(second true)
    """)
    twins.compile()
    for label in ("one", "two"):
        plain, leased = twins.run("-N", "-L", label, "-FA", "interlock")
        assert leased.output.replace("/a/build", "/a/plain") == plain.output
    twins.leased.ctest("-R", "[Pp]asses").expect(0)
    [name] = set(twins.leased.evidence.states) - {"first", "second"}
    assert len(twins.leased.evidence.states) == 3
    for resource in "abcde":
        assert claimants(twins.leased, f"host:{resource}") == [name]


@pytest.mark.parametrize("properties, named", [
    ("INTERLOCK_RESOURCES host:a hots:b", "hots:b"),
    ("INTERLOCK_DEPENDS_ON other missing", "missing"),
    ("LABELS a b INTERLOCK_RESOURCE host:a", "INTERLOCK_RESOURCE"),
    ("INTERLOCK_RESOURCES host:a OWNER me host:b host:c", "host:b"),
])
def test_a_mistake_in_a_flattened_list_is_named(machine, properties, named):
    checkout = machine.checkout(
        "set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/found.cmake)",
        files={"found.cmake": f"""
            add_test(other true)
            add_test(found true)
            set_tests_properties(found PROPERTIES {properties})
        """})
    assert f"'{named}'" in checkout.ctest().expect("red").output


def test_a_claim_that_cmake_took_for_a_property_is_refused(machine):
    checkout = machine.checkout("""
        add_test(NAME test COMMAND true)
        set_tests_properties(test PROPERTIES INTERLOCK_RESOURCES host:a host:b host:c)
    """)
    refusal = checkout.interlock("plan").expect(2).output
    assert "CMakeLists.txt:4: test 'test': the claim 'host:b' stands" in refusal
