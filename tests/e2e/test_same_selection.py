"""Every way of choosing tests chooses, numbers and lists those that plain CTest does."""

import json

import pytest

from support.machine import CMAKE_VERSION, CTEST
from support.twins import Twins, assert_evidence_agrees, rounds, verdicts

TREE = """
    set_directory_properties(PROPERTIES LABELS top)
    sh_test(alpha true LABELS "fast;unit")
    sh_test(beta false LABELS slow)
    sh_test(setup true FIXTURES_SETUP db)
    sh_test(query true FIXTURES_REQUIRED db LABELS unit)
    sh_test(cleanup true FIXTURES_CLEANUP db)
    sh_test(off true DISABLED ON FIXTURES_REQUIRED db)
    sh_test(elsewhere true WORKING_DIRECTORY /)
    sh_test(here true WORKING_DIRECTORY ${CMAKE_BINARY_DIR})
    sh_test(omega false DEPENDS alpha)
    add_subdirectory(sub)
"""
SUB = {"sub/CMakeLists.txt": """
    set_directory_properties(PROPERTIES LABELS below)
    sh_test(inner "test -f ../CMakeCache.txt" FIXTURES_REQUIRED db)
    add_test(old-style sh -c "test -f ../CMakeCache.txt")
"""}


@pytest.fixture
def tree(machine):
    return Twins(machine, TREE, SUB)


def tree_verdicts(names):
    """What these tests of TREE must give, so that a fault common to both sides is no agreement."""
    others = {"beta": "Failed", "omega": "Failed", "off": "Not Run (Disabled)"}
    return {name: others.get(name, "Passed") for name in names.split()}


ALL = "alpha beta setup query cleanup off elsewhere here omega inner old-style"
# CTest gives a folder's labels to the tests that work in it.
AT_THE_TOP = "alpha beta setup query cleanup off here omega"


@pytest.mark.parametrize("filters", [
    {
        "-R alpha|inner": "alpha setup cleanup inner",
        "-E ^(alpha|setup)$": ALL.replace("alpha", "").replace("setup", ""),
        "-R a -E beta": "alpha cleanup omega",
        "-R nothing": "",
        "-R off": "off",
        "-R omega": "omega",
        "-R alpha -R beta": "beta",
        "--tests-regex query --fixture-exclude-setup db": "query cleanup",
    },
    {
        "-L unit": "alpha setup query cleanup",
        "-L unit -L fast": "alpha",
        "-LE top": "setup cleanup elsewhere inner old-style",
        "-L top": AT_THE_TOP,
        "-L below": "setup cleanup inner old-style",
        "-R query -FC db": "setup query",
        "-R inner -FA .*": "inner",
    },
    {
        "-I 2,4": "beta setup query cleanup",
        "-I 1,,3": "alpha setup query cleanup elsewhere inner",
        "-I 0,0,0,4,11": "setup query cleanup old-style",
        "-E alpha -I 1,2": "beta setup",
        "-R a -I 2,2": "beta",
        "-R alpha -I 4,4 -U ON": "alpha setup query cleanup",
    },
], ids=["names", "labels", "numbers"])
def test_filters(tree, filters):
    for options, names in filters.items():
        plain, leased = tree.run(*options.split())
        assert verdicts(plain) == tree_verdicts(names), options
        assert rounds(leased) == rounds(plain), options
        if rounds(plain):
            assert_evidence_agrees(tree.leased.evidence, leased)
        assert len(tree.same_listing(*options.split())) == len(rounds(plain))


def test_an_empty_selection_can_be_an_error(tree):
    options = ("-R", "nothing", "--no-tests=error")
    _, leased = tree.run(*options, refusal="No tests were found")
    assert leased.status != 0 and "No tests were found" in leased.output
    assert tree.same_listing(*options) == []


def test_spellings_that_depend_on_the_version(tree):
    # Each is obeyed, ignored or refused, by version. Obeyed or ignored, it runs alpha.
    for options in ("-U -R alpha -I 2,2", "-R=alpha", "-R alpha --timeout=0.001",
                    "-R alpha --repeat=until-fail:2"):
        listing = tree.plain.ctest("-N", *options.split()).output
        refusals = [text for text in ("Invalid value used with -U", "Unknown argument") if text in listing]
        if refusals:
            _, leased = tree.run(*options.split(), refusal=refusals[0])
            assert refusals[0] in leased.output
        elif "timeout" not in options or CMAKE_VERSION < (4, 0):
            plain, leased = tree.run(*options.split())
            assert rounds(leased) == rounds(plain) and verdicts(plain)["alpha"] == "Passed", options


@pytest.mark.skipif(CMAKE_VERSION < (3, 29), reason="lists of tests came with 3.29")
def test_files_that_list_tests(tree):
    for checkout in tree.both:
        (checkout.build / "names").write_text("query\nbeta\n")
    assert tree.same_verdicts("--tests-from-file", "names") == tree_verdicts("beta setup query cleanup")
    others = ALL.replace("beta", "").replace("query", "")
    assert tree.same_verdicts("--exclude-from-file", "names") == tree_verdicts(others)


def test_a_subfolder(tree):
    assert tree.same_verdicts(folder="sub") == {"inner": "Passed", "old-style": "Passed"}
    assert tree.same_verdicts("--test-dir", "sub", "-L", "below") == tree_verdicts("inner old-style")
    assert len(tree.same_listing(folder="sub")) == 2


@pytest.mark.parametrize("options", [(), ("-E", "alpha"), ("-R", "a$")])
def test_rerun_failed(tree, options):
    tree.same_verdicts(*options)
    for _ in range(2):
        assert list(tree.same_verdicts("--rerun-failed", *options)) == ["beta", "omega"]


def test_rerun_failed_before_any_failure(tree):
    assert tree.same_verdicts("--rerun-failed") == tree_verdicts(ALL)


@pytest.mark.parametrize("options", [(), ("-E", "plain")])
def test_rerun_failed_finds_a_tool_whose_number_has_changed(machine, options):
    checkout = machine.checkout("""
        add_test(NAME plain COMMAND true)
        interlock_add_tool(unused COMMAND true)
        interlock_add_tool(broken COMMAND false ALL)
    """)
    checkout.ctest(*options).expect("red")
    for _ in range(2):
        assert verdicts(checkout.ctest("--rerun-failed", *options)) == {"broken": "Failed"}


def test_stop_on_failure(tree):
    plain, leased = tree.run("--stop-on-failure")
    assert verdicts(leased) == verdicts(plain) == {"alpha": "Passed", "beta": "Failed"}
    assert tree.leased.evidence.states["omega"] == "not-run"


def test_a_serial_run_keeps_its_order(machine):
    body = "".join(f'sh_test({name} "echo {name} >> order" {more})\n' for name, more in [
        ("a", "DEPENDS d"), ("b", "COST 1"), ("c", ""), ("d", ""), ("e", "COST 5"), ("f", "RUN_SERIAL ON")])
    twins = Twins(machine, body)
    for _ in range(2):
        assert twins.same_verdicts() == dict.fromkeys("abcdef", "Passed")
    plain, leased = [(checkout.build / "order").read_text().split() for checkout in twins.both]
    assert leased == plain != sorted(plain[:6]) * 2


def test_a_build_folder_behind_a_link_keeps_its_labels(machine):
    (machine.folder / "real").mkdir()
    (machine.folder / "link").symlink_to("real")
    twins = Twins(machine, TREE, SUB, name="link/a")
    assert twins.same_verdicts("-L", "top") == tree_verdicts(AT_THE_TOP)


def test_listing_takes_no_lease_and_leaves_no_evidence(tree, machine):
    for options, listed in [("-N", "omega"), ("--print-labels", "below"), ("--show-only=human", "omega")]:
        plain, leased = tree.run(options)
        assert listed in plain.output
        assert leased.output.replace("/a/build", "/a/plain") == plain.output
    assert not (machine.folder / "locks").exists()
    assert not (tree.leased.build / "Testing/Interlock").exists()


def test_presets(machine):
    def presets(build):
        return json.dumps({
            "version": 6,
            "configurePresets": [{"name": "c", "binaryDir": "${sourceDir}/" + build}],
            "testPresets": [
                {"name": "base", "hidden": True, "configurePreset": "c", "environment": {"WANTED": "query"},
                 "execution": {"jobs": 2}, "filter": {"exclude": {"fixtures": {"cleanup": "db"}}}},
                {"name": "named", "inherits": "base", "filter": {"include": {"name": "^$env{WANTED}$"}}},
                {"name": "labelled", "inherits": "base", "filter": {"include": {"label": "unit"}},
                 "execution": {"repeat": {"mode": "until-fail", "count": 2}}},
                {"name": "united", "inherits": "base", "filter": {"include": {
                    "name": "alpha", "useUnion": True, "index": {"start": 2, "end": 2}}}},
            ],
        })

    tree = Twins(machine, TREE, SUB)
    for options, names in [("named", "setup query"), ("named -R beta", "beta"), ("united", "alpha beta"),
                           ("labelled", "alpha setup query"), ("labelled -L fast", "alpha")]:
        runs = []
        for checkout in tree.both:
            (tree.source / "CMakePresets.json").write_text(presets(checkout.build.name))
            runs.append(machine.start([CTEST, "--preset", *options.split()], cwd=tree.source).wait())
        assert verdicts(runs[0]) == tree_verdicts(names), runs[0].output
        assert rounds(runs[1]) == rounds(runs[0]), runs[1].output
        assert_evidence_agrees(tree.leased.evidence, runs[1])
        assert "out of sight" not in str(tree.leased.evidence.read("tool-trace.json")["limitations"])


NAMESAKES = {
    "one/CMakeLists.txt": """
        set_directory_properties(PROPERTIES LABELS first)
        sh_test(twin "test -f mark" LABELS own)
        sh_test(requires true REQUIRED_FILES mark)
        sh_test(inherits [[test "$LATER" = yes]] LABELS own)
        sh_test(inverted false)
        sh_test(timed "exec sleep 600" TIMEOUT 0.1)
        file(TOUCH ${CMAKE_CURRENT_BINARY_DIR}/mark)
    """,
    "two/CMakeLists.txt": """
        set_directory_properties(PROPERTIES LABELS second)
        sh_test(twin "test -f mark")
        sh_test(inherits true ENVIRONMENT LATER=yes)
        sh_test(inverted true WILL_FAIL ON)
        sh_test(timed "sleep 0.8")
        sh_test(requires true)
    """,
}


def test_tests_that_share_a_name(machine):
    twins = Twins(machine, """
        sh_test(unlabelled true)
        add_subdirectory(one)
        add_subdirectory(two)
        sh_test(waits true DEPENDS twin)
    """, NAMESAKES)
    twins.same_verdicts("-j4")
    assert [job["state"] for job in twins.leased.evidence.read("run.json")["jobs"]][2:] == [
        "passed", "passed", "passed", "passed", "timed-out", "failed", "passed", "failed", "passed", "passed"]
    for options in ("-L second -E timed", "-LE second -E timed", "-L own"):
        assert "Passed" in twins.same_verdicts(*options.split()).values(), options
    assert twins.same_verdicts("-I", "8,8") == {"twin": "Failed"}
    assert len(twins.same_listing()) == 12
