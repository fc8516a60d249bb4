"""Tests from every source take part, and adopting suites find them."""

import fcntl
import subprocess

import pytest

from support.machine import CMAKE, CMAKE_VERSION
from support.twins import SH_TEST, Twins, verdicts

PROGRAMS = {
    "google": (["-lgtest_main", "-lgtest", "-pthread"], r"""
        #include <gtest/gtest.h>
        TEST(Plain, Passes) {}
        TEST(Plain, Fails) { FAIL(); }
        TEST(Plain, Skips) { GTEST_SKIP(); }
        TEST(Plain, DISABLED_Off) {}
        struct Values : testing::TestWithParam<const char*> {};
        TEST_P(Values, Pass) {}
        INSTANTIATE_TEST_SUITE_P(Some, Values, testing::Values(""), [](const auto&) { return "empty"; });
    """),
    "catch": (["-lCatch2WithMain"], r"""
        #include <catch2/catch.hpp>
        TEST_CASE("passes, with a comma") {}
        TEST_CASE("fails \"quoted\" $x") { FAIL(); }
        TEST_CASE("hidden", "[.]") {}
    """),
}


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Returns a framework's program, which is compiled once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if base.name.startswith("popen-") else base

    def program(name):
        libraries, source = PROGRAMS[name]
        with open(folder / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / name).exists():
                subprocess.run(["c++", "-x", "c++", "-", "-o", folder / name, *libraries],
                               input=source, text=True, check=True)
        return folder / name

    return program


def target_for(program):
    """An executable target whose link step copies the program, so that no project needs a compiler."""
    return f"""
        set(CMAKE_C_COMPILER_FORCED ON)
        set(CMAKE_C_COMPILER_ID_RUN ON)
        enable_language(C)
        set(CMAKE_C_LINK_EXECUTABLE "cp {program} <TARGET>")
        file(TOUCH ${{CMAKE_BINARY_DIR}}/nothing.o)
        add_executable(cases ${{CMAKE_BINARY_DIR}}/nothing.o)
        set_target_properties(cases PROPERTIES LINKER_LANGUAGE C)
    """


@pytest.mark.parametrize("mode", ["POST_BUILD", "PRE_TEST"])
def test_googletest_discovery(machine, compiled, mode):
    twins = Twins(machine, target_for(compiled("google")) + f"""
        include(GoogleTest)
        gtest_discover_tests(cases DISCOVERY_MODE {mode} DISCOVERY_TIMEOUT 90 PROPERTIES LABELS found)
    """)
    assert twins.same_verdicts() == {"cases_NOT_BUILT": "Not Run"}
    twins.compile()
    seen = twins.same_verdicts("-j2", "-L", "found", "-R", "Plain")
    assert seen == {"Plain.Passes": "Passed", "Plain.Fails": "Failed", "Plain.Skips": "Skipped",
                    "Plain.Off": "Not Run (Disabled)"}
    assert len(twins.leased.ctest("-N").output.split("Test #")) == 6


def test_catch_discovery(machine, compiled):
    twins = Twins(machine, target_for(compiled("catch")) + """
        find_package(Catch2 REQUIRED)
        include(Catch)
        catch_discover_tests(cases)
    """)
    twins.compile()
    assert twins.same_verdicts("-j2") == {"passes, with a comma": "Passed", 'fails "quoted" $x': "Failed"}


@pytest.mark.parametrize("mode", ["POST_BUILD", "PRE_TEST"])
def test_adopting_a_targets_discovered_tests(machine, compiled, mode):
    checkout = machine.checkout(target_for(compiled("google")) + f"""
        include(GoogleTest)
        gtest_discover_tests(cases DISCOVERY_MODE {mode} DISCOVERY_TIMEOUT 90)
        add_test(other true)
        interlock_add_tool(prepare COMMAND true)
        interlock_adopt_suite(kernels TARGETS cases RESOURCES host:gpu DEPENDS_ON prepare)
    """)
    checkout.ctest("-R", "other").expect(0)
    machine.start([CMAKE, "--build", checkout.build]).expect(0)
    checkout.ctest("-R", "Passes|other").expect(0)
    assert claimants(checkout, "host:gpu") == ["Plain.Passes"]
    assert checkout.evidence.states == dict.fromkeys(["Plain.Passes", "other", "prepare"], "passed")


def claimants(checkout, resource):
    jobs = checkout.evidence.read("tool-plan.json")["jobs"]
    return [job["name"] for job in jobs if any(claim["name"] == resource for claim in job["resources"])]


def test_adoption_selectors_add_up(machine):
    checkout = machine.checkout(SH_TEST + """
sh_test(by-name true)
sh_test(by-label true LABELS "x;db")
sh_test(by-pattern-1 false)
sh_test(spared true LABELS db2)
add_subdirectory(sub)
interlock_adopt_suite(db TESTS by-name LABELED db MATCHING "pattern-[0-9]$" RESOURCES host:db LABELS adopted)
interlock_adopt_suite(also TESTS by-name RESOURCES host:more)
interlock_add_suite(report COMMAND true DEPENDS_ON db)
""", files={"sub/CMakeLists.txt": "set_directory_properties(PROPERTIES LABELS db)\nsh_test(by-folder true)"})
    adopted = ["by-name", "by-label", "by-pattern-1", "by-folder"]
    assert list(verdicts(checkout.ctest("-L", "adopted"))) == adopted
    assert (claimants(checkout, "host:db"), claimants(checkout, "host:more")) == (adopted, ["by-name"])
    checkout.ctest("-R", "report").expect("red")
    assert set(checkout.evidence.states) == {*adopted, "report"}
    assert checkout.evidence.states["report"] == "blocked"
    checkout.ctest("--test-dir", "sub").expect(0)
    assert claimants(checkout, "host:db") == ["by-folder"]


@pytest.mark.skipif(CMAKE_VERSION < (4, 4), reason="discover_tests came with 4.4")
def test_ctests_own_discovery(machine):
    twins = Twins(machine, r"""
        add_subdirectory(sub)
        sh_test(before true)
    """, {
        "cases.sh": r"""
            case $1 in
              --list) printf 'case a;b 0\r\nnoise\ncase %s 1\ncase [c 3' "$EXTRA";;
              *) test -f ../CMakeCache.txt && exit "$1";;
            esac
        """,
        "sub/CMakeLists.txt": r"""
            discover_tests(COMMAND sh ${CMAKE_SOURCE_DIR}/cases.sh DISCOVERY_ARGS --list
              DISCOVERY_MATCH "case (.*) ([0-9])" DISCOVERY_PROPERTIES ENVIRONMENT EXTRA=extra TIMEOUT 90
              TEST_NAME "found.\\1" TEST_ARGS "\\2" TEST_PROPERTIES LABELS "code\\2" SKIP_RETURN_CODE 3)
        """,
    })
    assert twins.same_verdicts() == {
        "before": "Passed", "found.a;b": "Passed", "found.extra": "Failed", "found.[c": "Skipped"}
    assert len(twins.same_listing("-L", "code1")) == 1


def test_emulators_and_launchers(machine):
    twins = Twins(machine, "set(CMAKE_CROSSCOMPILING ON)" + target_for("/usr/bin/env") + """
        set_target_properties(cases PROPERTIES CROSSCOMPILING_EMULATOR "env;EMULATED=1"
                              TEST_LAUNCHER "env;LED=1")
        add_test(NAME wrapped COMMAND cases sh -c "echo $EMULATED-$LED")
        set_tests_properties(wrapped PROPERTIES PASS_REGULAR_EXPRESSION "^1-${launched}\n$")
    """, options=["-Dlaunched=1" if CMAKE_VERSION >= (3, 29) else "-Dlaunched="])
    twins.compile()
    assert twins.same_verdicts() == {"wrapped": "Passed"}
    assert [test["name"] for test in twins.same_listing()] == ["wrapped"]


ODD = ["a b", "a;b", "[", "]", "[a;b", "\\", "\\;", "\\n", '"', "'", "${HOME}", "$ENV{HOME}",
       "@CMAKE_VERSION@", "#", "(", ")", "é", "\t", "a\nb", "-R", "--", "NOTFOUND", "OFF", "ARGV0",
       "_INTERLOCK_KIND", "<a&b>", "%s", "{}", "../x", "x" * 300]


def test_any_characters_in_names_and_arguments(machine):
    words = " ".join(f"[==[{word}]==]" for word in [*ODD, "", "PROPERTIES", "add_test", ""])
    names = [word for word in ODD if "\n" not in word]
    tests = "".join(
        f"add_test([==[{name}]==] sh -c [[exit 3]])\n"
        f"set_tests_properties([==[{name}]==] PROPERTIES SKIP_RETURN_CODE 3 LABELS odd)\n" for name in names
    )
    body = "set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/odd.cmake)"
    twins = Twins(machine, body, {
        "odd.cmake": f"""{tests}add_test(words sh -c [[printf '<%s>' "$@" > words]] sh {words} "\\r\\n")\n""",
    })
    assert twins.same_verdicts("-j2") == {**dict.fromkeys(names, "Skipped"), "words": "Passed"}
    plain, leased = [(checkout.build / "words").read_bytes() for checkout in twins.both]
    assert leased == plain and plain.count(b"<>") == 2
    assert len(twins.same_listing("-L", "odd")) == len(twins.same_verdicts("-L", "odd")) == len(names)


def test_any_characters_in_a_declared_jobs_arguments(machine):
    words = " ".join(f"[==[{word}]==]" for word in [*ODD, ""])
    checkout = machine.checkout(f"""
add_test(NAME ordinary COMMAND sh -c [[printf '<%s>' "$@" > $0]] ordinary {words})
interlock_add_suite("a [suite" COMMAND sh -c [[printf '<%s>' "$@" > $0]] declared {words})
""")
    checkout.ctest().expect(0)
    assert (checkout.build / "declared").read_bytes() == (checkout.build / "ordinary").read_bytes()
