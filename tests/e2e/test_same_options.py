"""Each spelling of each option that Interlock acts on, against plain CTest."""

import json
import re

import pytest

from support.machine import CMAKE_VERSION, CTEST, INTERLOCK
from support.twins import Twins, assert_evidence_agrees, rounds

SUITE = """
    include(CTest)
    sh_test(first true LABELS "unit;memcheck")
    sh_test(net-slow true LABELS net TIMEOUT 0)
    sh_test(fails false)
    sh_test(gpu true RESOURCE_GROUPS gpus:2)
    sh_test(up true FIXTURES_SETUP db)
    sh_test(uses true FIXTURES_REQUIRED db LABELS unit)
    sh_test(down true FIXTURES_CLEANUP db)
"""
FILES = {
    "names": "first\nuses\n",
    "numbers": "2,3\n",
    "spec.json": json.dumps({"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "0"}]}]}),
}

# The spellings, values for them (None for a switch), and other arguments that let the option show.
OPTIONS = [
    ("-R --tests-regex", ["uses", "-slow", ""], ""),
    ("-E --exclude-regex", ["s$"], ""),
    ("-L --label-regex", ["unit"], ""),
    ("-LE --label-exclude", ["memcheck"], ""),
    ("-FA --fixture-exclude-any", ["db"], "-R uses"),
    ("-FS --fixture-exclude-setup", ["db"], "-R uses"),
    ("-FC --fixture-exclude-cleanup", ["db"], "-R uses"),
    ("-I --tests-information", ["1,5,2", "../numbers"], ""),
    ("-U --union", ["ON", None], "-R first -I 2,2"),
    ("--tests-from-file --exclude-from-file", ["../names"], ""),
    ("--timeout", ["77"], ""),
    ("--overwrite", ["TimeOut=66"], ""),
    ("-D --dashboard", ["CTEST_TEST_TIMEOUT=55"], "-T test"),
    ("-T --test-action", ["test"], ""),
    ("--repeat", ["until-pass:2"], ""),
    ("--repeat-until-fail", ["2"], ""),
    ("--stop-on-failure", [None], ""),
    ("--no-tests", ["error"], "-R nothing"),
    ("--resource-spec-file", ["../spec.json", ""], ""),
    ("-N --show-only --print-labels", [None], ""),
    ("--show-only", ["human"], ""),
    ("-j --parallel", ["3", "0", "", "-N", None], ""),
]

# Fields of a test preset, each with a value. A pair is a parent's fields and its child's.
PRESETS = [
    {"filter": {"include": {"name": "$env{WANTED}"}}, "environment": {"WANTED": "uses"}},
    {"filter": {"include": {"name": "$penv{WANTED}"}}, "environment": {"WANTED": "uses"}},
    {"filter": {"include": {"name": "$env{WANTED}"}}, "environment": {"WANTED": "$penv{WANTED}|uses"}},
    {"filter": {"include": {"label": "unit"}, "exclude": {"label": "mem"}}},
    {"filter": {"include": {"index": {"start": 2, "end": 6, "stride": 2, "specificTests": [1]}}}},
    {"filter": {"include": {"index": "${sourceDir}/numbers"}}},
    {"filter": {"include": {"index": "../numbers"}}},
    {"filter": {"exclude": {"name": "-slow$", "fixtures": {"any": "db"}}}},
    {"execution": {"timeout": 44}},
    {"overwriteConfigurationFile": ["TimeOut=33"]},
    {"execution": {"jobs": 3}},
    {"execution": {"repeat": {"mode": "until-pass", "count": 2}}},
    {"execution": {"stopOnFailure": True}},
    {"execution": {"noTestsAction": "error"}, "filter": {"include": {"name": "nothing"}}},
    {"execution": {"resourceSpecFile": "${fileDir}/spec.json"}},
    {"execution": {"resourceSpecFile": "../spec.json"}, "filter": {"exclude": {"name": "first"}}},
    {"execution": {"resourceSpecFile": "", "showOnly": "human"}},
    ({"filter": {"exclude": {"name": "slow"}}}, {"filter": {"exclude": {"name": ""}}}),
    ({"filter": {"include": {"useUnion": True, "index": {"start": 1, "end": 1}}}},
     {"filter": {"include": {"name": "fails"}}}),
    ({"execution": {"timeout": 44, "stopOnFailure": True}}, {"execution": {"stopOnFailure": False}}),
    ({"execution": {"showOnly": "json-v1"}}, {"execution": {"timeout": 1}}),
]


def spellings(name, value):
    if value is None:
        return [[name]]
    attached = [[name + value]] if name in ("-j", "-D") else []
    one_word = [[f"{name} {value}"]] if CMAKE_VERSION >= (4, 0) and name.startswith("--") else []
    return [[name, value], [f"{name}={value}"], *attached, *one_word]


def timeouts(process):
    """Each test's timeout. Interlock's is the one that its launcher switches CTest's timer to."""
    def told(words):
        return {number: int(seconds) for number, seconds
                in re.findall(rf"^(\d+): Test timeout {words} (\d+)$", process.output, re.MULTILINE)}
    seconds = {**told("computed to be:"), **told("changed to")}
    return {number: value for number, value in seconds.items() if 0 < value < 9000000}


def started_at_once(process):
    return len(re.findall(r"Start +\d+:", re.split(r"Test +#\d+: \S+ \.", process.output)[0]))


def effects(process):
    return process.status, rounds(process), timeouts(process), started_at_once(process)


def assert_alike(plain, leased, checkout, what):
    assert (plain.status == 0) == (leased.status == 0), (what, plain.output, leased.output)
    assert rounds(leased) == rounds(plain), (what, leased.output)
    # Under --repeat the launcher leaves CTest's timer alone until a round times out.
    if all(len(seen) == 1 for seen in rounds(plain).values()):
        assert timeouts(leased) == timeouts(plain), (what, leased.output)
    # No test may run without a launcher.
    assert leased.output.count("interlock-launch") >= len(timeouts(leased) if rounds(leased) else []), what
    if rounds(plain):
        ran = {name: state for name, state in checkout.evidence.states.items() if state != "not-run"}
        if "stop" in str(what).lower():
            assert list(ran) == [name for _, name in rounds(plain)], what
        else:
            assert_evidence_agrees(checkout.evidence, leased)


def compare(twins, arguments, cwd=None, env=None, before_each=lambda checkout: None):
    """Plain ctest, ctest with Interlock injected, and `interlock run` on the plain tree."""
    def start(checkout, *program):
        before_each(checkout)
        return twins.machine.start([*program, "-VV", *arguments], cwd=cwd or checkout.build, env=env).wait()

    plain = start(twins.plain, CTEST)
    assert_alike(plain, start(twins.leased, CTEST), twins.leased, arguments)
    scope = twins.leased.evidence.read("tool-plan.json")["scope"] if rounds(plain) else {}
    if scope.get("slots") and len(rounds(plain)) == 7:
        assert min(scope["slots"], 5) == started_at_once(plain), arguments
    # `interlock run` has its own option for the parallel level.
    if not any(re.match("-j|--parallel", word) for word in arguments):
        leased = start(twins.plain, INTERLOCK, "run", "--test-dir", twins.plain.build, "--")
        assert_alike(plain, leased, twins.plain, ["run", *arguments])
    return plain


@pytest.mark.parametrize("names, values, more", OPTIONS, ids=[names for names, _, _ in OPTIONS])
def test_each_spelling_of_an_option(machine, names, values, more):
    twins = Twins(machine, SUITE, FILES)
    first, *others = names.split()
    # The other values show how an option is read, which is the same under each of its names.
    calls = [words for value in values for words in spellings(first, value)]
    calls += [words for name in others for words in spellings(name, values[0])]
    seen = [compare(twins, [*more.split(), *words]) for words in calls]
    usual = twins.plain.ctest("-VV", *more.split())
    came_later = "-from-file" in names and CMAKE_VERSION < (3, 29) or first == "-D" and CMAKE_VERSION < (4, 4)
    made_a_dashboard = first == "-T" and (twins.plain.build / "Testing/TAG").exists()
    has_effect = made_a_dashboard or any(effects(run) != effects(usual) for run in seen)
    assert has_effect or came_later, "the option changes nothing in this suite"


@pytest.mark.parametrize("part", range(3))
def test_each_field_of_a_preset(machine, part):
    twins = Twins(machine, SUITE, FILES)
    for at, fields in list(enumerate(PRESETS))[part::3]:
        parent, child = fields if isinstance(fields, tuple) else (fields, {}) if at % 2 else ({}, fields)

        name = "stop" if "stopOn" in str(fields) else "t"

        def write_presets(checkout, name=name, parent=parent, child=child):
            (twins.source / "base.json").write_text(json.dumps({
                "version": 6,
                "configurePresets": [{"name": "c", "binaryDir": str(checkout.build)}],
                "testPresets": [{"name": "base", "hidden": True, "configurePreset": "c", **parent}]}))
            (twins.source / "CMakePresets.json").write_text(json.dumps({
                "version": 6, "include": ["base.json"],
                "testPresets": [{"name": name, "inherits": "base", **child}]}))

        plain = compare(twins, [f"--preset={name}"] if at % 2 else ["--preset", name], twins.source,
                        {"WANTED": "first"}, write_presets)
        assert "Could not read presets" not in plain.output, plain.output


@pytest.mark.parametrize("env", [{"CTEST_PARALLEL_LEVEL": "3"}, {"CTEST_PARALLEL_LEVEL": ""},
                                 {"CTEST_PARALLEL_LEVEL": "many"}])
def test_the_level_from_the_environment(machine, env):
    compare(Twins(machine, SUITE, FILES), [], env=env)
