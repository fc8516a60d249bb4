"""What runs do with learned claims, alone and beside each other."""

import json

import pytest

from support.leases import hold, wait_for_status
from support.learning import PlannedOrder, claims_path, learn, sh_tests, write_claims
from support.schemas import check_evidence, check_schema
from support.twins import start_script, verdicts
from support.witness import Witness

NO_WAIT = {"INTERLOCK_QUEUE_TIMEOUT": "0"}
STAYS = "add_test(NAME stays COMMAND ${JOB} post:in await:go)\n"
SLOW_WRITER = sh_tests(writes="sleep 0.2; echo 1 > out", edits="echo 2 >> out", reads="grep 1 out")
IN_ORDER = {"writes": {"path:${build}/out": "changes"}, "edits": {"path:${build}/out": "changes"},
            "reads": {"path:${build}/out": "reads"}}


def two_checkouts(machine, body, **claims):
    checkouts = [machine.checkout(body, name) for name in "ab"]
    for checkout in checkouts:
        write_claims(checkout, **claims)
    return checkouts


def start_staying(checkout, *options):
    run = checkout.start_ctest(*options)
    checkout.machine.wait_for("in")
    return run


def finish(machine, run):
    machine.post("go")
    return run.expect(0)


def test_serial_runs_overlap_learned_tests_but_never_the_same_one(machine):
    body = STAYS + sh_tests(other="true", new="true")
    first, second = two_checkouts(machine, body, stays={}, other={})
    claims_path(second).write_bytes(b"\xef\xbb\xbf" +
                                    claims_path(second).read_bytes().replace(b"\n", b"\r\n"))
    run = start_staying(first)
    second.ctest("-R", "other", env=NO_WAIT).expect(0)
    second.ctest("-R", "stays", env=NO_WAIT).expect("red")
    second.ctest("-R", "new", env=NO_WAIT).expect("red")
    finish(machine, run)


@pytest.mark.parametrize("level", ["-j1", "-j4"])
@pytest.mark.parametrize("theirs", ["none", "another"])
def test_runs_whose_files_differ_take_turns(machine, level, theirs):
    first, second = two_checkouts(machine, STAYS + sh_tests(other="true"), stays={}, other={})
    claims_path(second).unlink() if theirs == "none" else write_claims(second, stays={}, other={}, new={})
    for holder, waiter in ((first, second), (second, first)):
        for flag in ("in", "go"):
            (machine.board / flag).unlink(missing_ok=True)
        run = start_staying(holder, level, "-R", "stays")
        waiter.ctest(level, "-R", "other", env=NO_WAIT).expect("red")
        finish(machine, run)


@pytest.mark.parametrize("resource, same_tree, same_checkout, any_project", [
    ("path:${build}/f", True, False, False),
    ("path:${checkout}/f", True, True, False),
    ("path:${temp}/f", True, True, True),
    ("port:9", True, True, True),
])
def test_a_claim_covers_its_tree_its_checkout_or_the_machine(machine, resource, same_tree, same_checkout,
                                                             any_project):
    body = STAYS + sh_tests(other="true")
    first = machine.checkout(body)
    stranger = machine.checkout(body, "b", "interlock_enable(PROJECT_ID stranger)")
    beside = type(first)(machine, first.source)
    beside.build = first.source / "second-build"
    beside.configure().expect(0)
    for checkout in (first, stranger):
        write_claims(checkout, stays={resource: "borrows"}, other={resource: "reads"})
    run = start_staying(first, "-R", "stays")
    waits = [checkout.ctest("-R", "other", env=NO_WAIT).status != 0 for checkout in (first, beside, stranger)]
    assert waits == [same_tree, same_checkout, any_project]
    finish(machine, run)


def test_a_learned_port_meets_a_declared_one_and_adds_to_it(machine):
    checkout = machine.checkout(sh_tests(binds="true", declares="true") + """
        set_tests_properties(declares PROPERTIES INTERLOCK_SHARED_RESOURCES host:port:9
                                                 INTERLOCK_RESOURCES host:db)
    """)
    write_claims(checkout, binds={"port:9": "borrows"}, declares={"port:9": "borrows"})
    hold(machine, "--shared host:port:9")
    checkout.ctest("-j2", env=NO_WAIT).expect("red")
    assert set(checkout.evidence.states.values()) == {"queue-timeout"}
    assert "host:db" in [claim["name"] for claim in PlannedOrder(checkout).jobs["declares"]["resources"]]


@pytest.mark.parametrize("place, is_kept_off", [("${temp}", True), ("${build}", False)])
def test_other_runs_stay_off_state_from_its_first_writer_to_its_last_user(machine, place, is_kept_off):
    body = sh_tests(writes="true") + STAYS + sh_tests(reads="true") + """
        add_test(NAME last COMMAND ${JOB} post:last await:last-go)
        set_tests_properties(writes PROPERTIES INTERLOCK_RESOURCES host:db)
    """
    state = f"path:{place}/f"
    first, second = two_checkouts(machine, body, writes={state: "changes"}, stays={}, reads={state: "reads"},
                                  last={})
    run = start_staying(first)
    machine.interlock("exec", "--queue-timeout", "0", "--resource", "host:db", "--", "true").expect(0)
    for test in ("writes", "reads"):
        assert (second.ctest("-R", test, env=NO_WAIT).status != 0) == is_kept_off
    machine.post("go")
    machine.wait_for("last")
    second.ctest("-R", "writes|reads", env=NO_WAIT).expect(0)
    machine.post("last-go")
    run.expect(0)


def test_a_failed_writer_blocks_nobody(machine):
    checkout = machine.checkout(sh_tests(writes="echo 1 > out; false", edits="true", reads="grep 1 out"))
    write_claims(checkout, **IN_ORDER)
    assert verdicts(checkout.ctest("-j4")) == {"writes": "Failed", "edits": "Passed", "reads": "Passed"}


def test_readers_overlap_and_a_borrower_does_not(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND ${JOB} use:read post:one await:two)
        add_test(NAME borrows COMMAND ${JOB} use:borrow sleep:0.1)
        add_test(NAME two COMMAND ${JOB} use:read post:two await:one)
    """)
    write_claims(checkout, one={"path:/f": "reads"}, borrows={"path:/f": "borrows"}, two={"path:/f": "reads"})
    checkout.ctest("-j3").expect(0)
    Witness(machine.board).assert_apart("read", "borrow")


def test_an_unlearned_test_runs_alone_at_its_serial_place(machine):
    names = ["before-1", "before-2", "new", "after-1", "after-2", "safe"]
    checkout = machine.checkout("".join(f"add_test(NAME {name} COMMAND ${{JOB}} use:{name} sleep:0.1)\n"
                                        for name in names) +
                                "set_tests_properties(safe PROPERTIES INTERLOCK_PARALLEL_SAFE ON)")
    write_claims(checkout, **{name: {} for name in names if "-" in name})
    run = checkout.ctest("-j8", "--schedule-random").expect(0)
    assert "1 test is unlearned, so it runs alone: new" in run.output
    Witness(machine.board).assert_in_order("before-*", "new", "after-*")
    Witness(machine.board).assert_apart("new", "safe")
    assert "because it is unlearned" in checkout.interlock("explain", "new").expect(0).output
    assert "a shard may lack" not in run.output
    assert "a shard may lack" in checkout.interlock("run", "--id", "new", "--shard", "1/1").expect(0).output


def test_the_order_is_the_current_serial_one(machine):
    backwards = sh_tests(reads="grep 2 out", edits="echo 2 >> out", writes="echo 1 > out")
    checkout = machine.checkout(backwards + """
        set_tests_properties(writes PROPERTIES COST 5)
        set_tests_properties(reads PROPERTIES DEPENDS edits)
    """)
    assert list(verdicts(checkout.ctest().expect(0))) == ["reads", "edits", "writes"]
    write_claims(checkout, **IN_ORDER)
    assert PlannedOrder(checkout).before("edits") == {"writes"}
    checkout.ctest("-j4", "--schedule-random").expect(0)


def test_plan_and_explain_mark_what_was_learned(machine):
    checkout = machine.checkout(SLOW_WRITER)
    write_claims(checkout, **IN_ORDER)
    plan = checkout.interlock("plan").expect(0).output
    assert "path:${build}/out (shared, learned)" in plan and "test:edits (learned)" in plan
    checkout.ctest("-j4").expect(0)
    check_evidence(checkout.evidence)
    said = checkout.interlock("explain", "reads").expect(0).output
    assert "path:${build}/out (shared, learned)" in said and "learned to run after test:edits" in said
    assert "gate" not in said
    facts = check_schema("explain-job", json.loads(checkout.interlock("explain", "reads", "--json").output))
    assert facts["learnedAfter"] == ["test:edits"]


def test_a_failure_names_the_writer_that_a_filter_left_out(machine):
    checkout = machine.checkout(sh_tests(writes="echo 1 > out", edits="echo 2 >> out", reads="grep 3 out"))
    write_claims(checkout, **IN_ORDER)
    left_out = "uses what is changed by test:edits, which this run left out"
    assert f"  reads: it {left_out}" in checkout.ctest("-E", "edits").expect("red").output
    check_evidence(checkout.evidence)
    assert left_out in checkout.interlock("explain", "reads").output
    assert "left out" not in checkout.ctest().expect("red").output


def test_shards_keep_an_order_together(machine):
    checkout = machine.checkout(SLOW_WRITER + sh_tests(idle="true"))
    write_claims(checkout, **IN_ORDER, idle={})
    shards = [sorted(PlannedOrder(checkout, "--shard", f"{shard}/3").jobs) for shard in (1, 2, 3)]
    assert sorted(shards) == [[], ["edits", "reads", "writes"], ["idle"]]


@pytest.mark.parametrize("way", ["ctest", "run"])
def test_a_rerun_keeps_the_order_of_the_failed_tests(machine, way):
    checkout = machine.checkout(sh_tests(writes='sleep 0.2; test -n "$MENDED"; echo 1 > out', edits="true",
                                         reads="grep 1 out"))
    write_claims(checkout, **IN_ORDER)
    checkout.ctest("-j4").expect("red")
    options = ("-j4", "--rerun-failed")
    machine.env["MENDED"] = "1"
    rerun = (checkout.ctest(*options) if way == "ctest"
             else checkout.interlock("run", "--ctest-output", *options))
    assert verdicts(rerun) == {"writes": "Passed", "reads": "Passed"}


def test_a_scripts_filter_breaks_no_order(machine):
    checkout = machine.checkout(SLOW_WRITER)
    write_claims(checkout, **IN_ORDER)
    run = start_script(checkout, "ctest_test(PARALLEL_LEVEL 4 EXCLUDE edits)").expect(0)
    assert verdicts(run) == {"writes": "Passed", "reads": "Passed"}


@pytest.mark.parametrize("way", ["ctest", "run", "learn", "ctest_test()", "ctest_test(PARALLEL_LEVEL 4)"])
def test_readers_between_many_writers_do_not_stall_a_serial_ctest(machine, way):
    scripts = {f"{name}{number}": f"echo {number} > f" if name == "writes" else f"grep -x {number} f"
               for number in range(40) for name in ("writes", "one", "two")}
    checkout = machine.checkout(sh_tests(**scripts))
    write_claims(checkout, **{name: {"path:${build}/f": "changes" if "writes" in name else "reads"}
                              for name in scripts})
    if way.startswith("ctest"):
        run = checkout.ctest() if way == "ctest" else start_script(checkout, way)
    else:
        run = checkout.interlock(way, *["--ctest-output"] * (way == "run"))
    assert verdicts(run.expect(0)) == dict.fromkeys(scripts, "Passed")


def test_a_memory_check_keeps_the_order_and_the_turns(machine):
    scratch = "mkdir d; sleep 0.1; rmdir d"
    checkout = machine.checkout("set(MEMORYCHECK_TYPE AddressSanitizer)\ninclude(CTest)\n" + SLOW_WRITER +
                                sh_tests(one=scratch, two=scratch))
    write_claims(checkout, **IN_ORDER, one={"path:${build}/d;[": "borrows"},
                 two={"path:${build}/d;[": "borrows"})
    assert set(verdicts(checkout.ctest("-j8", "-T", "memcheck").expect(0)).values()) == {"Passed"}


def test_an_orchestrator_runs_clear_of_a_learned_hold(machine):
    checkout = machine.checkout(sh_tests(writes="true") + """
        add_test(NAME nests COMMAND ${JOB} post:in await:go)
        set_tests_properties(nests PROPERTIES INTERLOCK_ORCHESTRATOR ON)
    """ + sh_tests(reads="true"))
    write_claims(checkout, writes={"port:9": "changes"}, reads={"port:9": "reads"})
    run = start_staying(checkout)
    wait_for_status(machine, holders=0)
    assert "unlearned" not in finish(machine, run).output


def test_a_second_test_of_one_name_takes_turns_and_is_told_of(machine):
    checkout = machine.checkout(sh_tests(writes="touch out") + """
        add_test(twin cat out)
        add_subdirectory(sub)
    """, files={"sub/CMakeLists.txt": "add_test(twin cat ../out)"})
    assert "Several tests are named 'twin'" in learn(checkout)["warnings"][0]
    assert PlannedOrder(checkout).take_turns("writes", "twin#2")
    assert "Rename the others" in checkout.ctest("-j4").expect(0).output
