"""Every test property, alone and in awkward company, gives the verdict that plain CTest gives."""

import random
import time

import pytest

from support.machine import CMAKE_VERSION, CTEST, INTERLOCK
from support.twins import Twins, assert_evidence_agrees, rounds, verdicts

PASS, FAIL, SKIP = (f"{kind}_REGULAR_EXPRESSION" for kind in ("PASS", "FAIL", "SKIP"))
CRASH = "ulimit -c 0; kill -SEGV $$"
HANG = "exec sleep 600"
UNTIL_TEST_OVER = 'while test -d "$JOB_BOARD" -a ! -e "$JOB_BOARD/test-over"; do sleep 1; done'


def bracketed(text):
    return f"[====[\n{text}]====]"


def project(cases):
    """A case is a name, and then the expected verdict, a shell script and properties."""
    return "".join(
        f"sh_test({' '.join(bracketed(word) for word in (name, *case[1:]))})\n"
        for name, case in cases.items()
    )


def check(machine, cases, *options, extra="", **settings):
    twins = Twins(machine, project(cases) + extra, **settings)
    seen = twins.same_verdicts("-j16", *options)
    # The expected verdicts show that each case is what its name says. None leaves it to the version.
    assert {name: seen[name] for name, case in cases.items() if case[0]} == {
        name: case[0] for name, case in cases.items() if case[0]
    }
    return twins


def test_every_combination_of_ending_and_expression(machine):
    endings = {"zero": "exit 0", "one": "exit 1", "77": "exit 77", "125": "exit 125", "crash": CRASH}
    rules = {
        "pass": (PASS, "seen"), "no-pass": (PASS, "absent"), "fail": (FAIL, "seen"),
        "no-fail": (FAIL, "absent"), "skip": (SKIP, "seen"), "no-skip": (SKIP, "absent"),
        "code": ("SKIP_RETURN_CODE", "77"),
        "code-0": ("SKIP_RETURN_CODE", "0"), "code-1": ("SKIP_RETURN_CODE", "1"), "none": (),
        "pass-fail": (PASS, "seen", FAIL, "seen"), "fail-skip": (FAIL, "seen", SKIP, "seen"),
        "no-pass-code": (PASS, "absent", "SKIP_RETURN_CODE", "77"),
    }
    cases = {
        f"{ending}.{rule}.{inverted}": (None, f"echo seen; {script}", *properties, "WILL_FAIL", inverted)
        for ending, script in endings.items()
        for rule, properties in rules.items()
        for inverted in ("ON", "OFF")
    }
    twins = Twins(machine, project(cases))
    seen = twins.same_verdicts("-j4")
    assert {seen[name] for name in cases if name.startswith("crash")} == {"Exception: SegFault"}
    assert (seen["one.pass.OFF"], seen["zero.fail.ON"], seen["77.code.ON"]) == ("Passed", "Passed", "Skipped")
    assert len(twins.same_listing()) == len(cases)


def test_output_is_matched_as_ctest_reads_it(machine):
    check(machine, {
        "anchored": ("Passed", "echo hello", PASS, "^hello\n$"),
        "anchored-and-timed": ("Passed", "echo hello", PASS, "^hello\n$", "TIMEOUT", "600"),
        "anchor-is-not-per-line": ("Failed", "echo a; echo b", PASS, "^b"),
        "end-is-after-the-newline": ("Failed", "echo hello", PASS, "hello$"),
        "silent": ("Passed", "true", PASS, "^$", "TIMEOUT", "600"),
        "silent-is-no-failure": ("Passed", "true", FAIL, ".", "TIMEOUT", "600"),
        "crlf": ("Passed", r"printf 'a\r\r\nb\r\n'", PASS, "^a\nb\n$"),
        "bare-cr": ("Passed", r"printf 'a\rb\r'", PASS, "^a.b.\n$"),
        "nul": ("Passed", r"printf 'a\0b\n'", PASS, "^a\nb\n$"),
        "no-final-newline": ("Passed", "printf a", PASS, "^a\n$"),
        "dot-takes-newline": ("Passed", "echo a; echo b", PASS, "a.b"),
        "no-counted-repeat": ("Failed", "echo aa", PASS, "a{2}"),
        "no-class-escape": ("Failed", "echo 1", PASS, r"\d"),
        "bytes": ("Passed", r"printf '\303\251\377\n'", PASS, "^é.\n$"),
        "standard-error": ("Passed", "echo a; echo b >&2; echo c", PASS, "^a\nb\nc\n$"),
        "any-of-a-list": ("Passed", "echo b", PASS, "a;b"),
        "escaped-semicolon": ("Failed", "echo b", PASS, r"a\;b"),
        "semicolon-in-brackets": ("Passed", "echo 'a;b'", PASS, "^a[;]b"),
        "empty-list": ("Failed", "exit 1", PASS, ""),
        "invalid-pass": ("Failed", "echo '('", PASS, "("),
        "invalid-fail": ("Passed", "echo '('", FAIL, "("),
        "details-are-dropped": ("Passed", "echo '<CTestDetails>x</CTestDetails>'", FAIL, "x"),
        "label-is-dropped": ("Passed", "echo '<CTestLabel>x</CTestLabel>'", FAIL, "x"),
        "measurement-stays": ("Failed", "echo '<CTestMeasurement>x</CTestMeasurement>'", FAIL, ">x"),
        "late-in-long-output": ("Passed", "seq 100000", PASS, "\n100000\n$"),
        "from-a-survivor": ("Passed", "(sleep 0.4; echo late) &", PASS, "late"),
        **{f"groups-{n}": (None, "echo " + "a" * n, PASS, "(a)" * n) for n in (9, 10, 31, 32)},
    })


def test_random_expressions_match_as_in_ctest(machine):
    chance = random.Random(3)
    pieces = [*"aba.*+?|()", "(a|b)", "^", "$", "[ab]", "[^a]", "\\.", "\n"]
    cases = {}
    for number in range(120):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 5)))
        text = "".join(chance.choices(["a", "b", ".", r"\n", r"\r", r"\0"], k=chance.randint(0, 6)))
        cases[f"case-{number}"] = (None, f"printf '{text}'", PASS, pattern)
    seen = list(Twins(machine, project(cases)).same_verdicts("-j4").values())
    assert min(seen.count("Passed"), seen.count("Failed")) > 20


def test_odd_values_and_deaths(machine):
    check(machine, {
        **{f"will-fail-{value}": (None, "exit 1", "WILL_FAIL", value) for value in ("y", "2", "true", "")},
        **{f"disabled-{value}": (None, "exit 1", "DISABLED", value) for value in ("on", "2", "OFF")},
        **{f"code-{value}": (None, "exit 0", "SKIP_RETURN_CODE", value) for value in ("256", "-1", "x")},
        **{f"timeout-{value}": ("Passed", "true", "TIMEOUT", value) for value in ("0", "-1", "x", "1e8")},
        **{f"signal-{name}": (None, f"ulimit -c 0; kill -{name} $$")
           for name in ("ABRT", "FPE", "ILL", "INT", "TERM", "KILL", "HUP", "PIPE", "BUS", "USR1")},
        **{f"exit-{code}": ("Failed", f"exit {code}") for code in (126, 127, 130, 143, 255)},
        "one-part-after-match": ("Passed", "true", "TIMEOUT_AFTER_MATCH", "1"),
        "many-processors": ("Passed", "true", "PROCESSORS", "1000", "COST", "x"),
        "unsized-groups": ("Passed", 'test -z "$CTEST_RESOURCE_GROUP_COUNT"', "RESOURCE_GROUPS", "2,gpus:1"),
    })


def test_a_test_gets_its_surroundings(machine):
    check(machine, {
        "environment": ("Passed", 'test "$A-$B" = "1-x y"', "ENVIRONMENT", "A=1;B=x y"),
        "modified": ("Passed", 'test "$A-${HOME-gone}" = "1:2-gone"', "ENVIRONMENT", "A=1",
                     "ENVIRONMENT_MODIFICATION", "A=path_list_append:2;HOME=unset:"),
        "own-group-variable": ("Passed", 'test "$CTEST_RESOURCE_GROUP_0" = gpus',
                               "ENVIRONMENT", "CTEST_RESOURCE_GROUP_0=gpus"),
        "bad-modification": ("Not Run", "true", "ENVIRONMENT_MODIFICATION", "A=twist:2"),
        "path-does-not-find-the-program": ("Passed", "true", "ENVIRONMENT", "PATH=/nowhere"),
        "default-folder": ("Passed", "test -f CTestTestfile.cmake"),
        "absolute-folder": ("Passed", 'test "$(pwd -P)" = /', "WORKING_DIRECTORY", "/"),
        "missing-folder": ("Not Run", "true", "WORKING_DIRECTORY", "/no/such/folder", "WILL_FAIL", "ON"),
        "empty-folder": ("Not Run", "true", "WORKING_DIRECTORY", ""),
        "required": ("Passed", "true", "REQUIRED_FILES", "CTestTestfile.cmake;/bin/sh"),
        "required-and-missing": ("Not Run", "true", "REQUIRED_FILES", "absent", "WILL_FAIL", "ON"),
        "empty-input": ("Passed", 'test -z "$(cat)"'),
        "affinity": (None, r"grep -x 'Cpus_allowed_list:.[0-9]*' /proc/self/status",
                     "PROCESSOR_AFFINITY", "ON"),
        "reported": ("Passed", "true", "MEASUREMENT", "a=1", "ATTACHED_FILES", "absent", "LABELS", "x;y",
                     "ATTACHED_FILES_ON_FAIL", "absent", "RUN_SERIAL", "ON", "RESOURCE_LOCK", "a b;C"),
    }).same_listing()


def test_programs_are_found_where_and_when_ctest_finds_them(machine):
    twins = Twins(machine, r"""
        foreach(script IN ITEMS here Debug/configured sub/relative true)
          file(WRITE ${CMAKE_BINARY_DIR}/${script} "#!/bin/sh\nexit 3\n")
          file(CHMOD ${CMAKE_BINARY_DIR}/${script} PERMISSIONS OWNER_READ OWNER_EXECUTE)
        endforeach()
        file(WRITE ${CMAKE_BINARY_DIR}/bare "exit 3\n")
        file(CHMOD ${CMAKE_BINARY_DIR}/bare PERMISSIONS OWNER_READ OWNER_EXECUTE)
        foreach(program IN ITEMS here configured sub/relative /sub/relative true bare absent /bin built late)
          add_test(NAME run:${program} COMMAND ${program})
          set_tests_properties(run:${program} PROPERTIES WILL_FAIL ON)
        endforeach()
        sh_test(build "cp here built" FIXTURES_SETUP built)
        set_tests_properties(run:built PROPERTIES FIXTURES_REQUIRED built)
        sh_test(build-late "cp here late" DEPENDS run:late)
    """)
    seen = twins.same_verdicts()
    assert [name for name in seen if seen[name] != "Passed"] == ["run:absent", "run:/bin", "run:late"]


def test_a_program_that_cannot_start_is_red_whatever_its_properties(machine):
    twins = Twins(machine, r"""
        file(WRITE ${CMAKE_BINARY_DIR}/text "exit 1\n")
        add_test(NAME text COMMAND text)
        set_tests_properties(text PROPERTIES WILL_FAIL ON SKIP_RETURN_CODE 1)
    """)
    assert twins.same_verdicts() == {"text": "Not Run"}
    assert twins.leased.evidence.states == {"text": "errored"}


def test_fixtures_and_depends_keep_their_meaning(machine):
    cases = {}
    setups = {
        "passed": ("true",), "failed": ("false",), "crashed": (CRASH,), "timed-out": (HANG, "TIMEOUT", "0.1"),
        "skipped": ("exit 3", "SKIP_RETURN_CODE", "3"), "disabled": ("true", "DISABLED", "ON"),
        "not-run": ("true", "REQUIRED_FILES", "absent"),
    }
    for name, setup in setups.items():
        needs = "Passed" if name in ("passed", "skipped", "disabled") else "Not Run"
        cases[f"{name}.cleanup"] = ("Passed", "true", "FIXTURES_CLEANUP", name)
        cases[f"{name}.second"] = (needs, "true", "FIXTURES_REQUIRED", f"{name}2")
        cases[f"{name}.first"] = (needs, "true", "FIXTURES_REQUIRED", name, "FIXTURES_SETUP", f"{name}2")
        cases[f"{name}.after"] = ("Passed", "true", "DEPENDS", f"{name}.setup")
        cases[f"{name}.setup"] = (None, *setup, "FIXTURES_SETUP", name)
    cases["misspelt"] = ("Passed", "true", "FIXTURES_REQUIRED", "absent", "DEPENDS", "absent")
    twins = check(machine, cases)
    twins.same_verdicts()
    twins.same_listing()


def test_each_kind_of_timeout(machine):
    cases = {
        "own": ("Timeout", HANG, "TIMEOUT", "0.2"),
        "inverted": ("Timeout", HANG, "TIMEOUT", "0.2", "WILL_FAIL", "ON"),
        "after-a-pass": ("Timeout", f"echo ok; {HANG}", "TIMEOUT", "0.2", PASS, "ok"),
        "after-a-skip": ("Timeout", f"echo ok; {HANG}", "TIMEOUT", "0.2", SKIP, "ok"),
        "open-output": ("Timeout", f"({UNTIL_TEST_OVER}) &", "TIMEOUT", "0.2"),
        "from-the-option": ("Timeout", HANG),
        "own-beats-the-option": ("Passed", "sleep 0.6", "TIMEOUT", "600"),
        "zero-and-the-option": (None, "sleep 3", "TIMEOUT", "0"),
        "after-match": ("Timeout", f"echo go; {HANG}", "TIMEOUT", "600", "TIMEOUT_AFTER_MATCH", "0.1;^go"),
        "never-matched": ("Timeout", HANG, "TIMEOUT", "0.2", "TIMEOUT_AFTER_MATCH", "600;go"),
        "matched-in-time": ("Passed", "echo go", "TIMEOUT", "600", "TIMEOUT_AFTER_MATCH", "600;go"),
        "signalled": ("Timeout", "echo go; " + HANG, "TIMEOUT", "0.2", "TIMEOUT_SIGNAL_NAME", "SIGUSR1"),
        "bad-signal": (None, "true", "TIMEOUT", "600", "TIMEOUT_SIGNAL_NAME", "SIGHUP"),
        "bad-grace": (None, "true", "TIMEOUT", "600", "TIMEOUT_SIGNAL_GRACE_PERIOD", "61"),
    }
    check(machine, cases, "--timeout", "0.3")


@pytest.mark.parametrize("stop_time", [False, True])
def test_a_timeout_does_not_stop_the_run(machine, stop_time):
    # The next test depends on it, so it is still to come whenever the timeout does.
    cases = {"hangs": ("Timeout", HANG, "TIMEOUT", "0.1"), "next": ("Passed", "true", "DEPENDS", "hangs")}
    now = time.time()
    ahead = min(3600, 86400 - now % 86400 - 1)
    if stop_time and ahead < 300:
        pytest.skip("a stop time is a time of today")
    options = ["--stop-time", time.strftime("%H:%M:%S", time.gmtime(now + ahead))] if stop_time else []
    seen = Twins(machine, project(cases)).same_verdicts(*options, env={"TZ": "UTC"})
    assert seen == {"hangs": "Timeout", "next": "Passed"}


@pytest.mark.parametrize("groups", [",gpus:1", "GPUS:1"])
def test_malformed_resource_groups_stop_both(machine, groups):
    twins = Twins(machine, project({"one": (None, "true", "RESOURCE_GROUPS", groups)}))
    plain, leased = twins.run(refusal="set_tests_properties unknown error")
    assert plain.status != 0 and "RESOURCE_GROUPS" in leased.output


def test_a_match_can_lengthen_the_timeout(machine):
    cases = {"longer": ("Passed", "echo go; sleep 6", "TIMEOUT", "5", "TIMEOUT_AFTER_MATCH", "600;go")}
    check(machine, cases)


@pytest.mark.skipif(CMAKE_VERSION < (3, 27), reason="TIMEOUT_SIGNAL_NAME came with 3.27")
def test_the_timeout_signal_reaches_the_test(machine):
    script = "trap 'touch caught; exit 0' USR1; echo go; while :; do sleep 0.1; done"
    twins = check(machine, {"trap": (
        "Timeout", script, "TIMEOUT", "600", "TIMEOUT_AFTER_MATCH", "0.1;go",
        "TIMEOUT_SIGNAL_NAME", "SIGUSR1", "TIMEOUT_SIGNAL_GRACE_PERIOD", "60",
    )})
    assert all((checkout.build / "caught").exists() for checkout in twins.both)


@pytest.mark.parametrize("options", [(), ("-T", "Test"), ("--overwrite", "TimeOut=600")])
def test_the_dashboards_timeout(machine, options):
    cases = {"slow": (None, "sleep 4"), "own": ("Passed", "sleep 1.2", "TIMEOUT", "600")}
    check(machine, cases, *options, extra="set(DART_TESTING_TIMEOUT 1 CACHE STRING [[]])\ninclude(CTest)\n")


def by_round(name, *scripts):
    """A script that runs the first of these in the first round, and so on. The last one then stays."""
    branches = "".join(f"{count}) {script};; " for count, script in enumerate(scripts[:-1], 1))
    return f"echo >> {name}.rounds; case $(wc -l < {name}.rounds) in {branches}*) {scripts[-1]};; esac"


@pytest.mark.parametrize("mode", ["until-fail", "until-pass", "after-timeout"])
def test_repeats(machine, mode):
    # A match starts the short clock, so a round that ends by itself is never hurried.
    timed = ("TIMEOUT", "600", "TIMEOUT_AFTER_MATCH", "0.1;stuck")
    stuck = f"echo stuck; {HANG}"
    scripts = {
        "passes": ("true",), "fails": ("false",), "skips": ("exit 3",), "recovers": ("false", "true"),
        "decays": ("true", "false"), "crashes-once": (CRASH, "true"),
        "skips-later": ("false", "exit 3", "true"),
    }
    cases = {name: (None, by_round(name, *each), "SKIP_RETURN_CODE", "3") for name, each in scripts.items()}
    cases["hangs-once"] = (None, by_round("hangs-once", stuck, "true"), *timed)
    cases["hangs-later"] = (None, by_round("hangs-later", "true", stuck), *timed)
    cases["setup"] = (None, by_round("setup", "false", "true"), "FIXTURES_SETUP", "f")
    cases["user"] = (None, "true", "FIXTURES_REQUIRED", "f")
    twins = Twins(machine, project(cases))
    plain, leased = twins.run("-j4", "--repeat", f"{mode}:3")
    # CTest can be told of only one timeout for each test, so another round's has a different word.
    assert verdicts(leased) == verdicts(plain)
    assert {name for name, verdict in verdicts(plain).items() if verdict == "Passed"} == {
        "until-fail": {"passes"},
        "until-pass": set(cases) - {"fails", "skips", "skips-later"},
        "after-timeout": {"passes", "decays", "hangs-once", "hangs-later"},
    }[mode]
    assert [len(seen) for seen in rounds(leased).values()] == [len(seen) for seen in rounds(plain).values()]
    assert_evidence_agrees(twins.leased.evidence, leased)


@pytest.mark.parametrize("mode", ["until-fail", "until-pass", "after-timeout"])
def test_a_timeout_in_every_round_stays_a_timeout(machine, mode):
    twins = Twins(machine, project({"hangs": (None, HANG, "TIMEOUT", "0.1")}))
    plain, leased = twins.run("--repeat", f"{mode}:3")
    assert verdicts(leased) == verdicts(plain) == {"hangs": "Timeout"}
    assert len(twins.leased.evidence.spans) == len(rounds(plain)[1, "hangs"])
    assert_evidence_agrees(twins.leased.evidence, leased)


def test_the_working_directory_of_tests_from_included_files(machine):
    twins = Twins(machine, """
        set(here [[add_test(@name@ sh -c "basename $PWD > ${CMAKE_CURRENT_LIST_DIR}/@name@.seen")]])
        foreach(name IN ITEMS included nested after)
          string(CONFIGURE "${here}\\n" ${name} @ONLY)
        endforeach()
        file(WRITE ${CMAKE_BINARY_DIR}/sub/other/CTestTestfile.cmake "${included}subdirs(deep)\\n${after}")
        file(WRITE ${CMAKE_BINARY_DIR}/sub/deep/CTestTestfile.cmake "${nested}")
        add_subdirectory(sub)
    """, {"sub/CMakeLists.txt": "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES"
                                " ${CMAKE_CURRENT_BINARY_DIR}/other/CTestTestfile.cmake)"})
    twins.same_verdicts()
    for checkout in twins.both:
        assert {file.stem: file.read_text() for file in checkout.build.rglob("*.seen")} == {
            "included": "sub\n", "nested": "deep\n", "after": "sub\n"}


def test_a_tests_own_traceparent_stays(machine):
    twins = Twins(machine, """
        sh_test(sets [[test "$TRACEPARENT" = own]] ENVIRONMENT TRACEPARENT=own)
        sh_test(unsets [[test -z "$TRACEPARENT"]] ENVIRONMENT_MODIFICATION TRACEPARENT=unset:)
    """)
    assert twins.same_verdicts() == {"sets": "Passed", "unsets": "Passed"}


@pytest.mark.parametrize("number, limit", [(300, "-n 256"), (300, "-Sn 256"), (255, "-n 256")])
def test_a_descriptor_at_or_above_the_limit_reaches_the_test(machine, number, limit):
    twins = Twins(machine, f'sh_test(t "test -e /proc/self/fd/{number} && test `ulimit -n` = 256")')
    with_descriptor = ["bash", "-c", f'exec {number}</dev/null; ulimit {limit}; exec "$@"', "bash"]
    for command in ([CTEST, "--test-dir", twins.plain.build], [CTEST, "--test-dir", twins.leased.build],
                    [INTERLOCK, "run", "--ctest-output", "--test-dir", twins.plain.build]):
        assert verdicts(machine.start([*with_descriptor, *command]).expect(0)) == {"t": "Passed"}
