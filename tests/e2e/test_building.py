"""`interlock run --build` brings the tree's tests up to date before it selects any."""

import os

import pytest

from support.machine import CMAKE, wait_until

pytestmark = pytest.mark.once

GENERATORS = {"Ninja": [], "Unix Makefiles": [], "Ninja Multi-Config": ["-C", "Release"]}

# `cases` lists its tests as GoogleTest does, and compiles far faster.
PROJECT = """
    enable_language(C)
    include(GoogleTest)
    add_executable(plain plain.c)
    add_test(NAME plain COMMAND plain)
    add_executable(cases cases.c)
    gtest_discover_tests(cases DISCOVERY_TIMEOUT 90 ${MORE})
"""
PLAIN = "int main(void) { return 0; }\n"


def listing(*cases):
    lines = "".join(f"  {case}\\n" for case in cases)
    return f'int puts(const char*);\nint main(void) {{ return puts("Suite.\\n{lines}") < 0; }}\n'


def edit(checkout, name, text):
    """Build tools go by times, which may be coarser than a test is quick."""
    newest = max(path.lstat().st_mtime_ns for path in checkout.build.rglob("*"))
    path = checkout.source / name
    path.write_text(text)
    wait_until(lambda: os.utime(path) or path.stat().st_mtime_ns > newest, "the clock to move")


def project(machine, generator="Ninja", enable="interlock_enable()", options=()):
    return machine.checkout(PROJECT, enable=enable, options=["-G", generator, *options],
                            files={"plain.c": PLAIN, "cases.c": listing("Old")})


def passed(checkout, *options):
    checkout.interlock("run", "--build", *options).expect(0)
    return {name for name, state in checkout.evidence.states.items() if state == "passed"}


@pytest.mark.parametrize("generator, enable", [
    ("Ninja", "interlock_enable()"), ("Unix Makefiles", None), ("Ninja Multi-Config", "interlock_enable()")])
def test_a_new_target_and_a_new_discovered_test_are_found(machine, generator, enable):
    checkout = project(machine, generator, enable)
    options = GENERATORS[generator]
    assert passed(checkout, *options, "--id", "plain") == {"plain"}
    lists = (checkout.source / "CMakeLists.txt").read_text()
    edit(checkout, "CMakeLists.txt", lists + "add_executable(new plain.c)\nadd_test(NAME new COMMAND new)\n")
    assert passed(checkout, *options, "--id", "new") == {"new"}
    assert not [path for path in checkout.build.rglob("cases") if path.is_file()]

    assert passed(checkout, *options, "--", "-R", "Old") == {"Suite.Old"}
    edit(checkout, "cases.c", listing("Old", "New"))
    assert passed(checkout, *options, "--id", "Suite.New") == {"Suite.New"}
    edit(checkout, "cases.c", listing("Old", "Newer"))
    assert passed(checkout, *options) == {"plain", "new", "Suite.Old", "Suite.Newer"}

    edit(checkout, "CMakeLists.txt", lists + "no_such_command()\n")
    output = checkout.interlock("run", "--build", *options).expect(1).output
    assert "no_such_command" in output and "so no job was started" in output


def test_a_pattern_that_already_matches_also_finds_a_new_test_of_another_target(machine):
    checkout = project(machine)
    passed(checkout)
    for options, case in ((["-R", "lain"], "Slain"), (["--id", "*pla*"], "Explain")):
        edit(checkout, "cases.c", listing("Old", case))
        assert passed(checkout, *options) == {"plain", f"Suite.{case}"}


def test_a_failed_test_is_discovered_again_after_a_clean(machine):
    checkout = project(machine, options=["-DMORE=PROPERTIES;WILL_FAIL;ON"])
    checkout.interlock("run", "--build").expect(1)
    machine.start([CMAKE, "--build", checkout.build, "--target", "clean"]).expect(0)
    assert "cases_NOT_BUILT" in checkout.ctest("-N").output
    checkout.interlock("run", "--build", "--rerun-failed").expect(1)
    assert checkout.evidence.states == {"Suite.Old": "failed"}


def test_the_prerequisite_of_a_discovered_test_is_built(machine):
    checkout = project(machine, options=["-DMORE=PROPERTIES;INTERLOCK_DEPENDS_ON;plain",
                                         "-DCMAKE_SUPPRESS_REGENERATION=ON"])
    assert passed(checkout, "--id", "Suite.*") == {"plain", "Suite.Old"}
    assert "Suite.Absent" in checkout.interlock("run", "--build", "--id", "Suite.Absent").expect(2).output
