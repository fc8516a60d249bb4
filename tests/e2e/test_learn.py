"""The `learn` command: what it writes, keeps, checks and says."""

import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from support.learning import PlannedOrder, claims_of, claims_path, learn, sh_tests, shared, write_claims
from support.leases import hold
from support.machine import INTERLOCK
from support.twins import verdicts

PIPELINE = sh_tests(writes="echo 1 > out", reads="grep 1 out", idle="true")
OUT = {"path:${build}/out": ("keep-order", ["reads", "writes"])}


def test_it_lists_what_is_shared_and_the_speed_up(machine):
    scratch = "mkdir scratch; rmdir scratch"
    checkout = machine.checkout(PIPELINE + sh_tests(one=scratch, two=scratch))
    said = checkout.interlock("learn").expect(0).output
    assert f"Learned 5 of 5 tests, and wrote {claims_path(checkout)}." in said
    assert "path:${build}/scratch\n    2 tests take turns, for " in said
    assert "path:${build}/out\n    2 tests keep their order, for " in said
    assert ": writes, reads (reads)\n" in said
    assert "times as fast" in said and "already run" not in said
    assert claims_of(checkout)["tests"] == {
        "test:writes": {"path:${build}/out": "changes"}, "test:reads": {"path:${build}/out": "reads"},
        "test:idle": {}, "test:one": {"path:${build}/scratch": "borrows"},
        "test:two": {"path:${build}/scratch": "borrows"}}
    said = checkout.interlock("learn", "-R", "reads").expect(0).output
    assert "2 tests take turns: one, two" in said and ": writes, reads (reads)\n" in said


@pytest.mark.parametrize("script, properties, limit", [
    ("true", "", "the longest test, "),
    ("touch f; rm f", "", "the tests that share path:${build}/f."),
    ("true", "set_tests_properties(one two PROPERTIES INTERLOCK_RESOURCES host:db)",
     "the tests that share host:db."),
    ("true", "set_tests_properties(one two PROPERTIES RUN_SERIAL ON)", "the tests that run alone."),
    ("true", "set_tests_properties(one PROPERTIES DEPENDS two)",
     "a chain of 2 tests that keep their order, from two to one.")])
def test_it_says_what_limits_the_speed(machine, script, properties, limit):
    checkout = machine.checkout(sh_tests(one=script, two=script) + properties)
    assert f"What limits the speed is {limit}" in checkout.interlock("learn").expect(0).output


def test_a_folder_of_many_shared_files_is_one_entry_that_outlasts_a_new_file(machine):
    unpack = "mkdir -p out; cp ../data/* out"
    checkout = machine.checkout(sh_tests(unpacks=unpack, again=unpack, reads="cat out/*"))
    data = checkout.source / "data"
    data.mkdir()
    for number in range(10):
        (data / str(number)).touch()
    assert shared(learn(checkout)) == {"path:${build}/out": ("keep-order", ["again", "reads", "unpacks"])}
    (data / "new").touch()
    shutil.rmtree(checkout.build / "Testing/InterlockFootprints")
    assert learn(checkout, "--check")["notCovered"] == []
    assert not learn(checkout)["written"]


def test_the_file_is_the_same_from_any_checkout_user_and_temp_folder(machine):
    script = 'for d in . .. "$HOME" "$TMPDIR"; do touch "$d/f"; rm "$d/f"; done; mktemp; mktemp -d -p .'
    files = []
    for name in ("a", "far/from the first"):
        places = {variable: machine.folder / f"{name}-{variable}" for variable in ("HOME", "TMPDIR")}
        checkout = machine.checkout(sh_tests(one=script, two=script), name)
        for place in places.values():
            place.mkdir()
        learn(checkout, env={variable: str(place) for variable, place in places.items()})
        files.append(claims_path(checkout).read_bytes())
    assert files[0] == files[1]
    assert list(json.loads(files[0])["tests"]["test:one"]) == [
        f"path:${{{symbol}}}/f" for symbol in ("build", "checkout", "home", "temp")]


def test_a_tree_without_interlock_can_be_learned_and_run(machine):
    checkout = machine.checkout(PIPELINE, enable=None)
    assert shared(learn(checkout)) == OUT
    assert PlannedOrder(checkout).before("reads") == {"writes"}


def test_it_says_when_tests_have_run_in_the_tree(machine):
    checkout = machine.checkout(PIPELINE)
    checkout.ctest("-N").expect(0)
    assert not learn(checkout, "--check", status=1)["treeWasUsed"]
    assert "Tests had already run in this tree" in checkout.interlock("learn").expect(0).output


def test_tests_that_did_not_pass_are_unlearned(machine):
    red = sh_tests(fails="false", skips="exit 3", off="true", hangs="sleep 600")
    checkout = machine.checkout(PIPELINE + red + """
        add_test(NAME absent COMMAND no-such-program)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 3)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(hangs PROPERTIES TIMEOUT 0.2)
    """)
    assert learn(checkout)["unlearned"] == claims_of(checkout)["unlearned"] == {
        "test:fails": "it failed", "test:skips": "it was skipped", "test:off": "it was disabled",
        "test:hangs": "it timed out", "test:absent": "it could not run"}
    said = checkout.ctest("-j4").output
    assert "4 tests are unlearned, so each runs alone: fails, skips, hangs, absent" in said


def test_a_test_that_fails_once_is_tried_again_and_both_tries_count(machine):
    checkout = machine.checkout(sh_tests(shaky="test -e tried || { touch tried out; false; }",
                                         reads="cat out"))
    findings = learn(checkout)
    assert findings["unlearned"] == {}
    assert shared(findings) == {"path:${build}/out": ("keep-order", ["reads", "shaky"])}


@pytest.mark.parametrize("options", [
    ("--id", "reads"), ("-R", "^reads$"), ("-L", "new"), ("-E", "writes|idle"), ("--", "-I", "2,2")])
def test_some_tests_are_compared_with_the_footprints_of_the_rest(machine, options):
    checkout = machine.checkout(PIPELINE + "set_tests_properties(reads PROPERTIES LABELS new)")
    assert shared(learn(checkout, "-E", "reads")) == {}
    findings = learn(checkout, *options)
    assert list(checkout.evidence.states) == ["reads"]
    assert (findings["learned"], shared(findings)) == (["test:reads"], OUT)
    assert set(claims_of(checkout)["tests"]) == {"test:writes", "test:reads", "test:idle"}


@pytest.mark.parametrize("damage", ["another checkout", "a torn footprint"])
def test_a_test_that_cannot_be_compared_stays_unlearned(machine, damage):
    checkout = machine.checkout(PIPELINE)
    learn(checkout, "-E", "idle")
    for footprint in (checkout.build / "Testing/InterlockFootprints").iterdir():
        if damage == "a torn footprint":
            footprint.write_bytes(footprint.read_bytes()[:-9])
        else:
            footprint.unlink()
    findings = learn(checkout, "-R", "idle")
    assert findings["withoutFootprint"] == ["test:writes", "test:reads"]
    assert "compared" in claims_of(checkout)["unlearned"]["test:idle"]
    assert shared(findings) == OUT
    learn(checkout, "-E", "idle")
    assert claims_of(checkout)["unlearned"] == {}


def test_it_only_adds_unless_it_starts_afresh(machine):
    checkout = machine.checkout(sh_tests(writes='test -n "$QUIET" || echo 1 > out', reads="cat out",
                                         idle="true"))
    learn(checkout)
    saved = b"\xef\xbb\xbf" + claims_path(checkout).read_bytes().replace(b"\n", b"\r\n")
    claims_path(checkout).write_bytes(saved)
    assert not learn(checkout, env={"QUIET": "1"})["written"]
    assert claims_path(checkout).read_bytes() == saved
    claims_path(checkout).write_text("<<<<<<< damaged")
    assert shared(learn(checkout, "--fresh", "-E", "idle", env={"QUIET": "1"})) == {}
    assert claims_of(checkout)["tests"] == {"test:writes": {}, "test:reads": {}}


@pytest.mark.parametrize("known_from", ["the file", "the footprint"])
def test_a_writer_that_is_hidden_now_is_still_known(machine, known_from):
    checkout = machine.checkout(sh_tests(writes="test -e out || echo 1 > out", old="cat out", new="cat out"))
    learn(checkout, "-R", "writes|old" if known_from == "the file" else "writes")
    if known_from == "the file":
        shutil.rmtree(checkout.build / "Testing")
    learn(checkout, "-R", "writes|old")
    assert shared(learn(checkout)) == {"path:${build}/out": ("keep-order", ["new", "old", "writes"])}


def test_it_says_with_which_tests_it_could_not_compare(machine):
    checkout = machine.checkout(PIPELINE)
    write_claims(checkout, writes={}, reads={}, elsewhere={})
    without_footprint, absent = learn(checkout, "-E", "reads")["warnings"]
    assert "no footprint of test:reads" in without_footprint and "also has test:elsewhere" in absent


def test_a_home_that_is_the_checkout_covers_the_machine(machine):
    checkout = machine.checkout(sh_tests(writes='touch "$HOME/f"', reads='cat "$HOME/f"'))
    assert list(shared(learn(checkout, env={"HOME": str(checkout.source)}))) == ["path:${home}/f"]


def test_cmakes_own_commands_are_learned(machine):
    checkout = machine.checkout("""
        add_test(NAME cleans COMMAND sh -ec "$0 -E remove_directory out; $0 -E make_directory out"
                                     ${CMAKE_COMMAND})
        add_test(NAME one COMMAND ${CMAKE_COMMAND} -E env sh -ec "mkdir -p out; touch out/1")
        add_test(NAME two COMMAND ${CMAKE_COMMAND} -E env sh -ec "mkdir -p out; touch out/2")
    """)
    assert learn(checkout)["unlearned"] == {}
    plan = PlannedOrder(checkout)
    assert plan.before("one") == plan.before("two") == {"cleans"}


@pytest.mark.parametrize("typed, kept", [
    ("*ut", "*ut"), ("out", "out"), ("{build}/o*", "${build}/o*"), ("./a/build/", "${build}")])
def test_an_ignored_path_is_kept_and_never_conflicts(machine, typed, kept):
    checkout = machine.checkout(PIPELINE)
    learn(checkout)
    assert shared(learn(checkout, "--ignore", typed.format(build=checkout.build))) == {}
    assert shared(learn(checkout)) == {}
    assert claims_of(checkout)["ignore"] == [kept]


def test_tests_that_are_left_out_are_listed_in_their_serial_order(machine):
    checkout = machine.checkout(sh_tests(wipes="rm out", reads="grep 1 out", writes="echo 1 > out") + """
        set_tests_properties(reads PROPERTIES DEPENDS writes)
        set_tests_properties(wipes PROPERTIES DEPENDS reads)
    """)
    learn(checkout)
    assert ": writes, reads (reads), wipes\n" in checkout.interlock("learn", "-R", "writes").expect(0).output


def test_a_listing_names_the_test_that_lists_and_can_be_ignored_by_its_name(machine):
    checkout = machine.checkout(sh_tests(one="touch 1.txt", two="touch 2.txt", globs="ls *.txt"))
    said = checkout.interlock("learn").expect(0).output
    assert "  listing:${build}\n" in said and "the folder is listed, as by a wildcard, in globs\n" in said
    assert "listing:${build}" not in shared(learn(checkout, "--ignore", "listing:${build}"))
    assert "entries:" not in claims_path(checkout).read_text()


def test_a_check_names_what_the_file_lacks_and_writes_nothing(machine):
    checkout = machine.checkout(PIPELINE + sh_tests(fails="false", grows='test -z "$GROWN" || cat out'))
    learn(checkout, "-E", "idle")
    cache = checkout.build / "Testing/InterlockFootprints"
    before = claims_path(checkout).read_bytes(), {file: file.read_bytes() for file in cache.iterdir()}
    assert learn(checkout, "--check", "-E", "idle")["notCovered"] == []
    said = checkout.interlock("learn", "--check", env={"GROWN": "1"}).expect(1).output
    assert said.endswith("  test:grows: it reads path:${build}/out\n  test:idle: it is not in the file\n")
    assert (claims_path(checkout).read_bytes(),
            {file: file.read_bytes() for file in cache.iterdir()}) == before


def test_an_interrupted_run_learns_nothing(machine):
    checkout = machine.checkout(PIPELINE + "add_test(NAME waits COMMAND ${JOB} post:in await:never)")
    learning = checkout.start_interlock("learn")
    machine.wait_for("in")
    learning.signal_group(signal.SIGINT)
    assert "nothing was learned" in learning.expect(130).output
    assert not claims_path(checkout).exists()


@pytest.mark.parametrize("options", [(), ("--check",), ("--fresh",)])
def test_a_run_that_is_turned_away_learns_nothing(machine, options):
    checkout = machine.checkout(PIPELINE + "set_tests_properties(writes PROPERTIES RESOURCE_LOCK host:db)")
    learn(checkout)
    before = claims_path(checkout).read_bytes()
    hold(machine, "--resource host:db")
    said = checkout.interlock("learn", *options, env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect(1).output
    assert "'writes' did not run to its end (its queue timeout expired" in said
    assert "covers all" not in said and claims_path(checkout).read_bytes() == before


def test_a_learned_test_that_does_not_start_is_kept_and_fails_a_check(machine):
    checkout = machine.checkout(PIPELINE + "add_test(NAME built COMMAND ${CMAKE_BINARY_DIR}/program out)")
    shutil.copy("/bin/cat", checkout.build / "program")
    learn(checkout)
    before = claims_of(checkout)
    (checkout.build / "program").unlink()
    assert learn(checkout, "--check", status=1)["notCovered"] == [
        {"id": "test:built", "resource": None, "problem": "it did not start, so it could not be checked"}]
    said = checkout.interlock("learn").expect(0).output
    assert "Learned 3 of 4 tests" in said and "test:built did not start" in said
    assert claims_of(checkout) == before and before["tests"]["test:built"] == {"path:${build}/out": "reads"}


def test_it_waits_for_its_tests_leases(machine):
    body = 'add_test(NAME port COMMAND ${JOB} post:in await:go)\nadd_test(NAME other COMMAND true)'
    first, second = (machine.checkout(body, name) for name in "ab")
    machine.post("go")
    learn(first)
    (machine.board / "go").unlink()
    (machine.board / "in").unlink()
    shutil.copy(claims_path(first), claims_path(second))
    holder = first.start_ctest("-R", "port")
    machine.wait_for("in")
    learning = second.start_interlock("learn", "-R", "other")
    assert second.wait_for_blockage("other")["holder"]["job"] == "port"
    machine.post("go")
    assert verdicts(holder.expect(0)) == {"port": "Passed"}
    learning.expect(0)


@pytest.mark.parametrize("options, message", [
    (("--check", "--fresh"), "cannot go with --fresh"),
    (("--", "-j4"), "one at a time"),
    (("--", "--schedule-random"), "serial order"),
    (("--", "-N"), "start the tests itself"),
    (("-R", "nothing"), "no test is selected"),
    (("--ignore", ""), "takes a glob"),
])
def test_bad_usage_is_refused_before_any_test(machine, options, message):
    checkout = machine.checkout(PIPELINE)
    assert message in checkout.interlock("learn", *options).expect(2).output
    assert not (checkout.build / "out").exists() and not claims_path(checkout).exists()


def test_a_place_that_cannot_be_written_is_refused_before_any_test(machine):
    checkout = machine.checkout(PIPELINE)
    said = checkout.interlock("learn", env={"INTERLOCK_CLAIMS": "no/folder.json"}).expect(1).output
    assert "no/folder.json" in said and not (checkout.build / "out").exists()


def test_a_terminal_gets_one_line_of_progress(machine):
    checkout = machine.checkout(PIPELINE)
    ours, theirs = pty.openpty()
    with subprocess.Popen([INTERLOCK, "learn", "--test-dir", checkout.build], stdout=theirs, stderr=theirs,
                          env={**machine.env, "TERM": "xterm"}) as learning:
        os.close(theirs)
        said = b""
        try:
            while block := os.read(ours, 4096):
                said += block
        except OSError:
            os.close(ours)
    assert learning.returncode == 0
    assert b"/3 Test #3: idle" in said and b"Passed" not in said
