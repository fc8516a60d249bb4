"""Asking for a sandbox: who gets one, who shares it, and which leases remain."""

import json
import sys

import pytest

from support.checkouts import pair, start
from support.isolation import (BOTH, PORT, REACH_OUT, needs_sandboxes, planned, prepare, sandboxes,
                               stored_files)
from support.learning import sh_tests, write_claims
from support.leases import JOB, free_ports, wait_for_status
from support.machine import INTERLOCK
from support.schemas import check_evidence, check_schema
from support.twins import INJECT, start_script
from support.witness import Witness

pytestmark = needs_sandboxes


@pytest.fixture
def machine(machine):
    return prepare(machine)


def together(names, steps="", before="${JOB}"):
    """Tests that pass only if all of them run at once."""
    awaits = " ".join(f"await:{name}" for name in names)
    return "".join(f"add_test(NAME {name} COMMAND {before} {steps} post:{name} {awaits})\n" for name in names)


def test_three_checkouts_use_one_port_and_one_temp_folder_at_once(machine):
    flags = " ".join(f"await:{who}{number}" for who in "abc" for number in (1, 2))
    body = PORT + "".join(f"""
        add_test(NAME t{number} COMMAND sh -ec "mkdir /tmp/x /var/tmp/x /dev/shm/x; exec \\"$@\\"" -
                 ${{PORT}} bind 5000 post:{{WHO}}{number} {flags})""" for number in (1, 2))
    checkouts = [machine.checkout(body, name, enable=None, options=[INJECT]) for name in "abc"]
    for run in [start(checkout, "-j2", env=BOTH) for checkout in checkouts]:
        run.expect(0)
    assert sandboxes(checkouts[0].evidence) == [["t1"], ["t2"]]
    check_evidence(checkouts[0].evidence)
    assert stored_files(machine) == []


def test_every_way_of_asking_and_which_wins(machine):
    checkout = machine.checkout("""
        interlock_add_suite(keyword COMMAND true ISOLATE temp network)
        add_test(NAME property COMMAND true)
        add_test(NAME freed COMMAND true)
        add_test(NAME adopted COMMAND true)
        add_test(NAME plain COMMAND true)
        set_tests_properties(property PROPERTIES INTERLOCK_ISOLATE "network,temp")
        set_tests_properties(freed PROPERTIES INTERLOCK_ISOLATE none)
        interlock_adopt_suite(some TESTS adopted ISOLATE network)
    """, enable="interlock_enable(ISOLATE temp)")
    own = {"keyword": ["network", "temp"], "property": ["network", "temp"], "freed": None,
           "adopted": ["network"]}
    for options, env, default in [
        ((), None, ["temp"]),
        ((), BOTH, ["network", "temp"]),
        ((), {"INTERLOCK_ISOLATE": "none"}, None),
        (("--isolate", "network"), BOTH, ["network"]),
    ]:
        checkout.interlock("run", "-j2", *options, env=env).expect(0)
        had = {name: job.get("sandbox", {}).get("isolate") for name, job in checkout.evidence.jobs.items()}
        assert had == {**own, "plain": default}


def test_it_is_off_by_default_and_injection_takes_variables(machine):
    (machine.folder / "kept").touch()
    body = sh_tests(a=f"test -e {machine.folder}/kept")
    checkout = machine.checkout(body, enable=None, options=[INJECT])
    checkout.ctest().expect(0)
    assert sandboxes(checkout.evidence) == []
    checkout.configure("-DINTERLOCK_ISOLATE=network;temp").expect(0)
    checkout.ctest().expect("red")
    checkout.configure(f"-DINTERLOCK_ISOLATE_KEEP={machine.folder}/kept").expect(0)
    checkout.ctest().expect(0)
    assert sandboxes(checkout.evidence) == [["a"]]


@pytest.mark.once
def test_bad_values_are_named_with_their_place(machine):
    checkout = machine.checkout("interlock_add_suite(a COMMAND true ISOLATE net)")
    said = checkout.ctest().expect("red").output
    assert "CMakeLists.txt:4: suite 'a': ISOLATE: 'net' is not network" in said
    good = machine.checkout("add_test(NAME a COMMAND true)", "good")
    said = good.ctest(env={"INTERLOCK_ISOLATE": "none,temp"}).expect("red").output
    assert "INTERLOCK_ISOLATE: none cannot be combined" in said
    assert "--isolate: 'all' is not" in good.interlock("run", "--isolate", "all").expect(2).output
    said = machine.interlock("exec", "--isolate", "all", "--", "true").expect(2).output
    assert "--isolate: 'all' is not" in said
    bad = machine.checkout("", "bad", enable="interlock_enable(ISOLATE tmp)", configure=False)
    assert "ISOLATE takes network, temp" in bad.configure().expect("red").output


@pytest.mark.parametrize("joined_by", ["FIXTURES_REQUIRED f", "DEPENDS up", "INTERLOCK_DEPENDS_ON up"])
def test_tests_that_must_share_cannot_differ(machine, joined_by):
    checkout = machine.checkout(f"""
        add_test(NAME up COMMAND ${{JOB}} post:ran)
        add_test(NAME use COMMAND true)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f INTERLOCK_ISOLATE network)
        set_tests_properties(use PROPERTIES {joined_by})
    """)
    said = checkout.interlock("run").expect(2).output
    assert "CMakeLists.txt:5: test 'use': it has no isolation, and the test 'up' has ISOLATE network" in said
    checkout.ctest("-j2").expect("red")
    assert not machine.posted("ran")
    checkout.ctest("-N").expect(0)


def test_fixtures_chains_and_services_each_share_one(machine):
    checkout = machine.checkout(PORT + sh_tests(writes="echo 1 > /tmp/f", reads="grep 1 /tmp/f") + """
        set_tests_properties(reads PROPERTIES DEPENDS writes)
        add_test(NAME up COMMAND ${PORT} leave 5000)
        add_test(NAME use COMMAND ${PORT} call 5000 post:use await:api await:db-user await:loner)
        add_test(NAME down COMMAND ${PORT} call 5000)
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED f)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
        interlock_add_service(web COMMAND ${PORT} bind 5000 await:never READY_PORT 5000
                              RESOURCES host:port:5000)
        interlock_add_suite(api COMMAND ${PORT} call 5000 post:api await:use DEPENDS_ON web PARALLEL_SAFE
                            RESOURCES host:port:5000)
        interlock_add_service(db COMMAND ${PORT} bind 5000 await:never READY_COMMAND ${PORT} call 5000
                              RESOURCES host:port:5000)
        interlock_add_suite(db-user COMMAND ${PORT} call 5000 post:db-user await:use DEPENDS_ON db
                            PARALLEL_SAFE)
        add_test(NAME loner COMMAND ${PORT} bind 5000 post:loner await:use)
    """)
    checkout.ctest("-j8", env=BOTH).expect(0)
    assert sandboxes(checkout.evidence) == [
        ["api", "web"], ["db", "db-user"], ["down", "up", "use"], ["loner"], ["reads", "writes"]]
    assert stored_files(machine) == []


@pytest.mark.parametrize("setup, joins", [
    ("touch in-the-tree /tmp/gone; rm /tmp/gone", False),
    ("touch /var/tmp/f", True),
    ("touch /dev/shm/f", True),
    ("touch ../../beside-the-checkout", True),
    ("ipcmk -Q", True),
    (f"""{sys.executable} -c 'import ctypes; ctypes.CDLL(None).mq_open(b"/q", 0o102, 0o600, None)'""", True),
])
def test_a_setup_joins_its_users_only_if_it_leaves_something(machine, setup, joins):
    checkout = machine.checkout(sh_tests(up=setup, a="true", b="true") + """
        set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(a b PROPERTIES FIXTURES_REQUIRED f)
    """)
    checkout.ctest("-j2", env=BOTH).expect(0)
    assert sandboxes(checkout.evidence) == ([["a", "b", "up"]] if joins else [["a"], ["b"], ["up"]])


@pytest.mark.parametrize("setup", ["FIXTURES_SETUP f", "DISABLED ON"])
def test_a_cleanup_finds_what_its_users_left(machine, setup):
    checkout = machine.checkout(sh_tests(up="rm -f /tmp/f", use="touch /tmp/f", down="rm /tmp/f") + f"""
        set_tests_properties(up PROPERTIES {setup})
        set_tests_properties(use PROPERTIES FIXTURES_REQUIRED f)
        set_tests_properties(down PROPERTIES FIXTURES_CLEANUP f)
    """)
    checkout.ctest("-j2", env=BOTH).expect(0)


@pytest.mark.once
def test_a_freed_orchestrator_frees_its_queue(machine):
    (machine.folder / "outside").touch()
    checkout = machine.checkout(f"""
        interlock_add_suite(outer COMMAND {INTERLOCK} exec -- test -e {machine.folder}/outside
                            ORCHESTRATOR ISOLATE none)""")
    checkout.ctest(env=BOTH).expect(0)


def test_a_learned_order_on_a_temp_file_is_shared(machine):
    checkout = machine.checkout(sh_tests(writes="echo 1 > /tmp/f", idle="true", reads="grep 1 /tmp/f"))
    write_claims(checkout, writes={"path:${temp}/f": "changes"}, idle={}, reads={"path:${temp}/f": "reads"})
    checkout.ctest("-j3", env=BOTH).expect(0)
    assert sandboxes(checkout.evidence) == [["idle"], ["reads", "writes"]]


@pytest.mark.parametrize("way", ["ctest", "run", "script"])
def test_a_serial_run_has_one_sandbox(machine, way):
    checkout = machine.checkout(PORT + sh_tests(writes="echo 1 > /tmp/f", reads="grep 1 /tmp/f") + """
        add_test(NAME leaves COMMAND ${PORT} leave 5000)
        add_test(NAME calls COMMAND ${PORT} call 5000)
        add_test(NAME freed COMMAND true)
        set_tests_properties(freed PROPERTIES INTERLOCK_ISOLATE none)
    """, enable="interlock_enable(ISOLATE network temp)")
    if way == "script":
        start_script(checkout, f"ctest_read_custom_files({checkout.build})\nctest_test()").expect(0)
    else:
        (checkout.ctest() if way == "ctest" else checkout.interlock("run")).expect(0)
    assert sandboxes(checkout.evidence) == [["calls", "leaves", "reads", "writes"]]


def test_a_parallel_script_gives_each_test_its_own(machine):
    checkout = machine.checkout(PORT + together("ab", before="${PORT} bind 5000"),
                                enable="interlock_enable(ISOLATE network)")
    steps = f"ctest_read_custom_files({checkout.build})\nctest_test(PARALLEL_LEVEL 2)"
    start_script(checkout, steps).expect(0)


def test_a_ports_claim_covers_only_its_sandbox(machine):
    checkout = machine.checkout(PORT + together("ab", before="${PORT} bind 5000") + """
        add_test(NAME up COMMAND touch /tmp/f)
        add_test(NAME one COMMAND ${PORT} bind 5000 use:joined sleep:0.1)
        add_test(NAME two COMMAND ${PORT} bind 5000 use:joined sleep:0.1)
        set_tests_properties(one two PROPERTIES DEPENDS up)
        set_tests_properties(a b one two PROPERTIES INTERLOCK_RESOURCES host:port:5000)
    """)
    machine.start_interlock("exec", "--resource", "host:port:5000", "--", *JOB, "post:held", "await:never")
    machine.wait_for("held")
    checkout.ctest("-j4", env=BOTH).expect(0)
    Witness(machine.board).assert_apart("joined")
    machine.interlock("exec", "--isolate", "network", "--resource", "host:port:5000", "--", "true").expect(0)


@pytest.mark.parametrize("first, second, properties, same_checkout, waits", [
    (BOTH, BOTH, "", False, False),
    (BOTH, {}, "", False, False),
    (BOTH, BOTH, "", True, True),
    ({}, BOTH, "", True, True),
    ({"INTERLOCK_ISOLATE": "network"}, {"INTERLOCK_ISOLATE": "network"}, "", False, True),
    (BOTH, BOTH, "INTERLOCK_ISOLATE_KEEP /var/tmp", False, True),
    (BOTH, BOTH, "RESOURCE_LOCK db", False, True),
    (BOTH, BOTH, "INTERLOCK_RESOURCES host:gpu", False, True),
    (BOTH, BOTH, "RUN_SERIAL ON", False, True),
])
@pytest.mark.once
def test_which_leases_remain_between_runs(machine, first, second, properties, same_checkout, waits):
    a, b = pair(machine, f"""
        add_test(NAME t COMMAND ${{JOB}} post:in await:{{UNTIL}})
        set_tests_properties(t PROPERTIES LABELS any {properties})
    """)
    start(a, env={**first, "UNTIL": "never"})
    machine.wait_for("in")
    other = a if same_checkout else b
    for level in ("-j1", "-j2"):
        start(other, level, env={**second, "UNTIL": "in", "INTERLOCK_QUEUE_TIMEOUT": "0"}).wait()
        assert other.evidence.states == {"t": "queue-timeout" if waits else "passed"}


def test_a_job_that_tried_to_get_out_is_told_what_frees_it(machine):
    [port] = free_ports(1)
    tests = sh_tests(fails=REACH_OUT, skips=f"{REACH_OUT} || exit 77", copes=f"{REACH_OUT} || true",
                     own_fault="false")
    checkout = machine.checkout(PORT + tests + f"""
        add_test(NAME calls COMMAND ${{PORT}} call {port})
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    """, enable="interlock_enable(ISOLATE network)")
    assert {job["isolate"][0] for job in planned(checkout).values()} == {"network"}
    for level in ("-j1", "-j4"):
        said = checkout.ctest(level, "--output-on-failure").expect("red").output
        reasons = {name: job["reason"] or "" for name, job in checkout.evidence.jobs.items()}
        assert {name for name in reasons if "reach outside" in reasons[name]} == {"fails", "skips"}
        assert {name for name in reasons if "ISOLATE none" in reasons[name]} == {"fails", "skips", "calls"}
        assert "interlock: it tried to reach outside its private network, and ISOLATE none" in said
        assert "skipped after trying to reach outside a private network: skips." in said
        check_evidence(checkout.evidence)


@pytest.mark.once
def test_plan_status_and_explain_show_who_shares(machine):
    checkout = machine.checkout("""
        interlock_add_service(web COMMAND ${JOB} say:up await:never READY_OUTPUT up)
        interlock_add_suite(api COMMAND ${JOB} post:api await:go DEPENDS_ON web PARALLEL_SAFE)
        interlock_add_suite(loner COMMAND ${JOB} post:loner await:go ISOLATE temp PARALLEL_SAFE)
    """, enable="interlock_enable(ISOLATE network temp)")
    text = checkout.interlock("plan", "-j4").expect(0).output
    assert "isolated a private network and temp folders, shared with service:web unless" in text
    assert "isolated private temp folders of its own" in text
    groups = {name: job["sandboxGroup"] for name, job in planned(checkout, "-j4").items()}
    assert groups["web"] == groups["api"] != groups["loner"]

    run = checkout.start_ctest("-j4")
    machine.wait_for("api")
    machine.wait_for("loner")
    status = check_schema("status", wait_for_status(machine))
    holders = {one["job"]: one["sandbox"] for one in status["holders"]}
    assert holders["web"] == holders["api"] and holders["loner"]["isolate"] == ["temp"]
    assert "with a private network and temp folders, shared with 'web'" in machine.interlock("status").output
    machine.post("go")
    run.expect(0)

    assert checkout.evidence.jobs["api"]["sandbox"]["id"] == holders["api"]["id"]
    assert "network and temp folders shared with web." in checkout.interlock("explain", "api").output
    explained = json.loads(checkout.interlock("explain", "api", "--json").output)
    assert check_schema("explain-job", explained)["sandboxMates"] == ["service:web"]
