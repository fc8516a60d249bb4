"""CTest's own rules, extended across runs. Tests meet through flags, so each overlap or wait is certain."""

import json

import pytest

from support.checkouts import pair, start
from support.machine import CMAKE_VERSION, wait_until
from support.witness import Witness


def project(**tests):
    """Each test stays until it is let go. The values are their properties."""
    return "".join(
        f"add_test(NAME {name} COMMAND ${{JOB}} use:{name} post:{{WHO}}-in await:go)\n"
        f"set_tests_properties({name} PROPERTIES COST 0 {properties})\n"
        for name, properties in tests.items()
    )


def meet(machine, first, second, first_options, second_options, waits):
    """Starts a test in each checkout. Returns the second's wait, if `waits` names it."""
    runs = [start(first, *first_options.split())]
    machine.wait_for("a-in")
    runs.append(start(second, *second_options.split()))
    wait = second.wait_for_blockage(waits) if waits else machine.wait_for("b-in")
    machine.post("go")
    for run in runs:
        run.expect(0)
    assert Witness(machine.board).peak("*") == (1 if waits else 2)
    return wait


TESTS = project(
    one="", two="", safe="INTERLOCK_PARALLEL_SAFE ON", locked="RESOURCE_LOCK db", also="RESOURCE_LOCK db",
    serial="RUN_SERIAL ON", named="RESOURCE_LOCK host:port:80", named2="INTERLOCK_RESOURCES host:port:80",
)


@pytest.mark.parametrize("first, second, waits", [
    ("-j2 -R one", "-j2 -R one", "one"),
    ("-j2 -R one", "-j2 -R two", None),
    ("-R one", "-j2 -R two", "two"),
    ("-j2 -R one", "-R two", "two"),
    ("-R safe", "-R safe", None),
    ("-R one", "-R safe", None),
    ("-j2 -R locked", "-j2 -R also", "also"),
    ("-j2 -R serial", "-j2 -R safe", "safe"),
    ("-j2 -R safe", "-j2 -R serial", "serial"),
])
def test_two_checkouts_of_a_project(machine, first, second, waits):
    a, b = pair(machine, TESTS)
    wait = meet(machine, a, b, first, second, waits)
    assert not waits or wait["holder"]["workspace"] == str(a.source)


@pytest.mark.parametrize("first, second, waits", [
    ("-R one", "-R one", None),
    ("-j2 -R locked", "-j2 -R locked", None),
    ("-j2 -R named$", "-j2 -R named2", "named2"),
    ("-j2 -R serial", "-j2 -R one", "one"),
])
def test_two_projects(machine, first, second, waits):
    a, b = (machine.checkout(TESTS, name, enable=f"interlock_enable(PROJECT_ID {name})") for name in "ab")
    meet(machine, a, b, first, second, waits)


def test_an_untouched_tree_waits_for_an_enabled_one(machine):
    a, b = machine.checkout(TESTS, "a"), machine.checkout(TESTS, "b", enable=None)
    holder = start(a, "-j2", "-R", "one")
    machine.wait_for("a-in")
    waiter = b.start_interlock("run", "--jobs", "2", "--id", "one", env={"WHO": "b"})
    b.wait_for_blockage("one")
    machine.post("go")
    holder.expect(0), waiter.expect(0)
    Witness(machine.board).assert_apart("one")


def test_two_runs_in_one_build_tree(machine):
    checkout = machine.checkout(TESTS)
    runs = [start(checkout, "-j2", "-R", "one")]
    machine.wait_for("a-in")
    runs.append(start(checkout, "-j2", "-R", "one"))
    checkout.wait_for_blockage("one")
    machine.post("go")
    assert all("1 passed" in run.expect(0).output for run in runs)
    Witness(machine.board).assert_apart("one")


@pytest.mark.parametrize("generated", [False, True], ids=["given", "generated"])
def test_runs_with_one_spec_use_both_gpus_and_a_third_waits(machine, generated):
    if generated and CMAKE_VERSION < (3, 28):
        pytest.skip("generated specs came with 3.28")
    spec = json.dumps({"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "0"}, {"id": "1"}]}]})
    body = """
        add_test(NAME train COMMAND ${JOB} use:gpu-{CTEST_RESOURCE_GROUP_0_GPUS} post:{WHO}-in await:go)
        set_tests_properties(train PROPERTIES RESOURCE_GROUPS gpus:1 FIXTURES_REQUIRED spec
                             INTERLOCK_PARALLEL_SAFE ON)
    """ + generated * """
        add_test(NAME detect COMMAND cp ../spec.json found.json)
        set_tests_properties(detect PROPERTIES FIXTURES_SETUP spec INTERLOCK_PARALLEL_SAFE ON
                             GENERATED_RESOURCE_SPEC_FILE ${CMAKE_BINARY_DIR}/found.json)
    """
    checkouts = [machine.checkout(body, name, files={"spec.json": spec}) for name in "abc"]
    options = [] if generated else ["--resource-spec-file", "../spec.json"]
    runs = [start(checkout, *options) for checkout in checkouts[:2]]
    machine.wait_for("a-in"), machine.wait_for("b-in")
    runs.append(start(checkouts[2], *options))
    assert checkouts[2].wait_for_blockage("train")["resource"] == "host:gpus"
    machine.post("go")
    for run in runs:
        run.expect(0)
    witness = Witness(machine.board)
    assert sorted(witness.started[:2]) == ["gpu-id:0,slots:1", "gpu-id:1,slots:1"]
    witness.assert_apart(witness.started[2])


# Each user fails if it sees another checkout's data, and each setup if it finds any.
STORE = r"""
    function(store name)
      set(file "$JOB_BOARD/${name}.data")
      add_test(NAME ${name}.write COMMAND sh -c
        "test $(cat ${file} || echo $WHO) = $WHO && echo $WHO > ${file} && touch $JOB_BOARD/$WHO-wrote")
      add_test(NAME ${name}.pause COMMAND ${JOB} await:go)
      add_test(NAME ${name}.read COMMAND sh -c "test $(cat ${file}) = $WHO")
      add_test(NAME ${name}.erase COMMAND sh -c "test $(cat ${file} || echo $WHO) = $WHO && rm -f ${file}")
      if(STYLE STREQUAL "depends")
        set_tests_properties(${name}.pause PROPERTIES DEPENDS ${name}.write)
        set_tests_properties(${name}.read PROPERTIES DEPENDS ${name}.pause)
        set_tests_properties(${name}.erase PROPERTIES DEPENDS ${name}.read)
      elseif(STYLE STREQUAL "hold")
        set_tests_properties(${name}.write PROPERTIES INTERLOCK_RESOURCES host:${name}
                             INTERLOCK_HOLD_FOR_DEPENDENTS ON)
        set_tests_properties(${name}.pause PROPERTIES INTERLOCK_DEPENDS_ON ${name}.write)
        set_tests_properties(${name}.read PROPERTIES INTERLOCK_DEPENDS_ON ${name}.pause)
        set_tests_properties(${name}.erase PROPERTIES INTERLOCK_DEPENDS_ON ${name}.read)
        set_tests_properties(${name}.write ${name}.pause ${name}.read ${name}.erase
                             PROPERTIES INTERLOCK_PARALLEL_SAFE ON)
      else()
        set_tests_properties(${name}.write PROPERTIES FIXTURES_SETUP ${name})
        set_tests_properties(${name}.pause ${name}.read PROPERTIES FIXTURES_REQUIRED ${name})
        set_tests_properties(${name}.read PROPERTIES DEPENDS ${name}.pause)
        set_tests_properties(${name}.erase PROPERTIES FIXTURES_CLEANUP ${name})
      endif()
    endfunction()
"""


@pytest.mark.parametrize("style", ["fixture", "depends", "hold"])
@pytest.mark.parametrize("options", ["-j1", "-j3", "-j2 --repeat until-fail:3"])
def test_checkouts_never_see_each_others_data(machine, style, options):
    a, b = pair(machine, f"set(STYLE {style})\n{STORE}\nstore(x)")
    runs = [start(a, "--output-on-failure", *options.split())]
    machine.wait_for("a-wrote")
    runs.append(start(b, "--output-on-failure", *options.split()))
    assert b.wait_for_blockage("x.write")["holder"]["workspace"] == str(a.source)
    machine.post("go")
    for run in runs:
        run.expect(0)
    assert machine.posted("b-wrote")


def test_without_interlock_they_do(machine):
    a, b = (machine.checkout(STORE + "store(x)", name, enable=None) for name in "ab")
    start(a)
    machine.wait_for("a-wrote")
    assert "x.write (Failed)" in start(b).expect("red").output


@pytest.mark.parametrize("style", ["fixture", "hold"])
@pytest.mark.parametrize("options", ["-j1", "-j2", "-j2 --repeat until-fail:2"])
def test_two_stores_taken_in_opposite_order(machine, style, options):
    # Each run needs its second store while it still holds its first.
    def body(first, second):
        key = "INTERLOCK_DEPENDS_ON" if style == "hold" else "DEPENDS"
        return f"""set(STYLE {style})\n{STORE}\nstore({first})\nstore({second})
            set_property(TEST {second}.write APPEND PROPERTY {key} {first}.pause)
            set_property(TEST {first}.read APPEND PROPERTY {key} {second}.read)"""

    a, b = machine.checkout(body("x", "y"), "a"), machine.checkout(body("y", "x"), "b")
    runs = [start(a, "--output-on-failure", *options.split())]
    machine.wait_for("a-wrote")
    runs.append(start(b, "--output-on-failure", *options.split()))
    b.wait_for_blockage("y.write")
    machine.post("go")
    for run in runs:
        run.expect(0)


def test_a_skipped_setup_is_not_held_for_rounds_that_never_come(machine):
    a, b = pair(machine, """
        add_test(NAME setup COMMAND true)
        add_test(NAME user COMMAND ${JOB} exit:3)
        add_test(NAME last COMMAND ${JOB} post:{WHO}-in await:go)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP f COST 3)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED f SKIP_RETURN_CODE 3)
    """)
    first = start(a, "-j2", "--repeat", "until-pass:2")
    wait_until(lambda: a.evidence.queue.get("user", {}).get("state") == "skipped", "the skip")
    start(b, "-j2", "-R", "setup").expect(0)
    machine.post("go")
    first.expect(0)


# The server holds a lock on a file for as long as it lives, so anyone can tell whether it does.
SERVER = """
    set(lock ${CMAKE_SOURCE_DIR}/../server.lock)
    string(JOIN " " job ${JOB})
    add_test(NAME setup COMMAND sh -c
             "exec 9> ${lock} && flock -n 9 && (${job} await:never > /dev/null 2>&1 &)")
    add_test(NAME user COMMAND sh -c "! flock -n ${lock} true")
"""


def server_is_alive(machine):
    return machine.start(["flock", "-n", machine.folder / "server.lock", "true"]).wait().status != 0


@pytest.mark.parametrize("claim, later", [
    ("INTERLOCK_RESOURCES host:port", "flock -w 80 ${lock} true"),
    ("RESOURCE_LOCK port", 'sh -c "! flock -w 0.5 ${lock} true"'),
], ids=["with-a-claim", "as-under-ctest"])
def test_a_setups_server_lives_until_its_cleanup_or_the_runs_end(machine, claim, later):
    checkout = machine.checkout(SERVER + f"""
    add_test(NAME cleanup COMMAND sh -c "! flock -n ${{lock}} true")
    add_test(NAME later COMMAND {later})
    set_tests_properties(setup PROPERTIES FIXTURES_SETUP server {claim})
    set_tests_properties(user PROPERTIES FIXTURES_REQUIRED server)
    set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP server)
    """)
    checkout.ctest().expect(0)
    assert not checkout.evidence.jobs["setup"]["leaked"] and not server_is_alive(machine)


def test_a_server_ends_with_the_run_if_its_cleanup_never_comes(machine):
    checkout = machine.checkout(SERVER + """
    add_test(NAME fails COMMAND false)
    add_test(NAME cleanup COMMAND true)
    set_tests_properties(setup PROPERTIES FIXTURES_SETUP server)
    set_tests_properties(user fails PROPERTIES FIXTURES_REQUIRED server)
    set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP server)
    """)
    checkout.ctest("--stop-on-failure").expect("red")
    assert checkout.evidence.states == {
        "setup": "passed", "user": "passed", "fails": "failed", "cleanup": "not-run"}
    assert not server_is_alive(machine)


@pytest.mark.parametrize("keep", [False, True], ids=["until-the-run-ends", "keep-processes"])
def test_what_an_ordinary_test_leaves_behind(machine, keep):
    policy = f"set_tests_properties(setup PROPERTIES INTERLOCK_KEEP_PROCESSES {keep})"
    checkout = machine.checkout(SERVER + policy)
    checkout.ctest().expect(0)
    assert server_is_alive(machine) == keep
    assert checkout.evidence.jobs["setup"]["leaked"] != keep
    # It holds no lease.
    checkout.ctest("-R", "user", env={"INTERLOCK_QUEUE_TIMEOUT": "0"}).expect(0 if keep else "red")
