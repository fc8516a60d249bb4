"""Each bad declaration names its job, file and line, and starts nothing."""

import re
import textwrap

import pytest

from support.witness import Witness

INNOCENT = "interlock_add_suite(innocent COMMAND ${JOB} use:innocent)\nadd_subdirectory(sub)"


def suite(words, name="bad"):
    return f"interlock_add_suite({name} COMMAND true {words})\n"


def tool(words, name="bad"):
    return f"interlock_add_tool({name} COMMAND true {words})\n"


def ordinary(properties, name="bad"):
    return f"add_test(NAME {name} COMMAND true)\nset_tests_properties({name} PROPERTIES {properties})\n"


# The declarations, whose first line is at fault, and what the message says after that place.
# These differ in how they travel through CMake and CTest, so every version gets them.
ROUTES = [
    (suite("PARALLEL_SAFE RESORCES host:db"),
     "suite 'bad': unknown keyword 'RESORCES'. Did you mean 'RESOURCES'?"),
    (tool("DEPENDS_ON inocent"),
     "tool 'bad': DEPENDS_ON: the prerequisite 'inocent' does not exist. Did you mean 'innocent'?"),
    (ordinary("INTERLOCK_RESOURCE host:db"),
     "test 'bad': unknown property 'INTERLOCK_RESOURCE'. Did you mean 'INTERLOCK_RESOURCES'?"),
    (suite("DEPENDS_ON b") + tool("DEPENDS_ON c", "b") + ordinary("INTERLOCK_DEPENDS_ON bad", "c"),
     "suite 'bad': it is in a dependency cycle: bad -> b -> c -> bad"),
    ("interlock_add_program(bad OWNR me)", "program 'bad': unknown keyword 'OWNR'. Did you mean 'OWNER'?"),
]
RULES = [
    (suite("PARALEL_SAFE"), "unknown keyword 'PARALEL_SAFE'. Did you mean 'PARALLEL_SAFE'?"),
    (suite("LABELS quick TIMEOUTT 5"), "Did you mean 'TIMEOUT'? If it is a value, write $<1:TIMEOUTT>."),
    (suite("TIMEOUT 5 parallel_safe"), "unknown keyword 'parallel_safe'. Did you mean 'PARALLEL_SAFE'?"),
    (suite("DEPENDS innocent"), "unknown keyword 'DEPENDS'. Did you mean 'DEPENDS_ON'?"),
    (suite("RESOURCE_LOCK db"), "unknown keyword 'RESOURCE_LOCK'. Did you mean 'RESOURCES'?"),
    (suite("RUN_SERIAL"), "unknown keyword 'RUN_SERIAL'. Give CTest's properties to set_tests_properties()."),
    (suite("RESOURCES gpu"), "must start with 'host:' or 'workspace:'. Did you mean 'host:gpu'?"),
    (suite("RESOURCES worksapce:docs"), "Did you mean 'workspace:docs'?"),
    (suite("SHARED_RESOURCES host:a/b"), "may hold only a-z 0-9 . _ -. Did you mean 'host:a-b'?"),
    (suite("RESOURCES host::db"), "'host::db' is not a resource name: it has an empty part"),
    (suite("RESOURCES host:gate"), "the gates are Interlock's own"),
    (suite("RESOURCES host:" + "x" * 124), "longer than the limit of 128 characters"),
    (suite("RESOURCES " + " ".join(f"host:r{n}" for n in range(65))), "more than the limit of 64 claims"),
    (suite("SHARED_RESOURCES host:db=2"), "has an amount, but it covers the whole resource"),
    (suite("RESOURCES host:db*2"), "host:db*2"),
    (suite("RESOURCES host:gpu=101") + "interlock_add_resource(host:gpu SLOTS 100)", "host:gpu=101"),
    (suite("KIND browsr"), "KIND: 'browsr' is not browser, gpu or soak. Did you mean 'browser'?"),
    (suite("TIMEOUT soon"), "TIMEOUT: 'soon' is not a number of seconds"),
    (suite("QUEUE_TIMEOUT -1"), "QUEUE_TIMEOUT: '-1' is not a number of seconds"),
    (suite("TIMEOUT PARALLEL_SAFE"), "TIMEOUT needs a value"),
    (suite("TIMEOUT 1 TIMEOUT 2"), "TIMEOUT: '2' differs from"),
    (suite("TIMEOUT 1") + "set_tests_properties(bad PROPERTIES INTERLOCK_TIMEOUT 2)", "'2' differs from"),
    (suite("ENVIRONMENT NAME"), "ENVIRONMENT: each entry must be NAME=value"),
    (ordinary("INTERLOCK_PARALLEL_SAFE perhaps"), "INTERLOCK_PARALLEL_SAFE: 'perhaps' is neither ON nor OFF"),
    (tool("PARALLEL_SAFE OUTPUTS out"), "OUTPUTS only if all lie in the build tree"),
    (tool("PARALLEL_SAFE OUTPUTS ../build/in ../build/../out"), "/build/../out' does not"),
    (tool("PARALLEL_SAFE OUTPUTS ../build-2/out"), "/build-2/out' does not"),
    (tool("ORCHESTRATOR OUTPUTS out"), "ORCHESTRATOR cannot be combined with OUTPUTS"),
    (suite("ORCHESTRATOR PARALLEL_SAFE"), "ORCHESTRATOR cannot be combined with PARALLEL_SAFE"),
    (suite("ORCHESTRATOR RESOURCES host:db"), "ORCHESTRATOR holds nothing"),
    (suite("ORCHESTRATOR SHARED_RESOURCES host:db"), "ORCHESTRATOR holds nothing"),
    (suite("ORCHESTRATOR KIND gpu"), "ORCHESTRATOR holds nothing"),
    (ordinary("INTERLOCK_ORCHESTRATOR ON RESOURCE_LOCK host:db"), "ORCHESTRATOR holds nothing"),
    (suite("ALL"), "only a tool takes ALL"),
    (suite("READY_PORT 80"), "only a service takes the READY_ keywords"),
    (suite("PROGRAM rendrer") + "interlock_add_program(renderer)", "Did you mean 'renderer'?"),
    (suite("DEPENDS_ON tool:innocent"), "'tool:innocent' does not exist. Did you mean 'suite:innocent'?"),
    (suite("DEPENDS_ON program:p") + "interlock_add_program(p)", "'program:p' does not exist"),
    (suite("DEPENDS_ON innocent suite:innocent"), "DEPENDS_ON names suite:innocent twice"),
    (suite("DEPENDS_ON bad"), "dependency cycle: bad -> bad"),
    (tool("DEPENDS_ON b") + tool("DEPENDS_ON bad", "b"), "dependency cycle: bad -> b -> bad"),
    (suite("DEPENDS_ON b") + ordinary("DEPENDS bad", "b"), "dependency cycle: bad -> b -> bad"),
    ("add_test(NAME innocent COMMAND true)", "already declared at @/CMakeLists.txt:4"),
]


def with_fault(machine, declarations, **settings):
    return machine.checkout(INNOCENT, files={"sub/CMakeLists.txt": declarations}, **settings)


def assert_nothing_started(machine, checkout):
    assert Witness(machine.board).started == [] and not checkout.evidence.folder.exists()


@pytest.mark.parametrize("declarations, message", ROUTES, ids=range(len(ROUTES)))
def test_every_way_of_running_refuses(machine, declarations, message):
    checkout = with_fault(machine, declarations)
    expected = f"interlock: {checkout.source}/sub/CMakeLists.txt:1: {message}"
    for options in ([], ["-R", "innocent"], ["-N"]):
        assert expected in checkout.ctest(*options).expect("red").output
    assert expected in checkout.ctest(env={"INTERLOCK_DISABLE": "1"}).expect("red").output
    for verb in (["plan"], ["run", "--id", "innocent"]):
        assert checkout.interlock(*verb).expect(2).output.startswith(expected)
    assert_nothing_started(machine, checkout)


@pytest.mark.once
@pytest.mark.parametrize("declarations, message", RULES, ids=[message[:50] for _, message in RULES])
def test_each_rule_has_its_message(machine, declarations, message):
    checkout = with_fault(machine, declarations)
    output = checkout.interlock("run").expect(2).output
    name = "innocent" if "already" in message else "bad"
    assert output.startswith(f"interlock: {checkout.source}/sub/CMakeLists.txt:1: ")
    assert f" '{name}': " in output
    assert message.replace("@", str(checkout.source)) in output and output.count("\n") == 1
    assert_nothing_started(machine, checkout)


@pytest.mark.once
def test_a_second_program_of_one_name_points_at_the_first(machine):
    checkout = with_fault(machine, "interlock_add_program(bad)\n" * 2)
    file = checkout.source / "sub/CMakeLists.txt"
    output = checkout.ctest().expect("red").output
    assert f"{file}:2: program 'bad': it is already declared at {file}:1" in output


@pytest.mark.parametrize("declarations, message", [
    (tool("", "innocent"), "duplicate job 'innocent': it is already declared in"),
    ("interlock_add_suite(bad PARALLEL_SAFE)", "the suite 'bad' has no COMMAND"),
    ("interlock_add_tool(bad COMAND true)", "the tool 'bad' has no COMMAND"),
    ("interlock_add_suite(COMMAND true)", "the first argument must be a name"),
    ("interlock_enable(STRCT)", "unknown keyword 'STRCT'. It takes STRICT, PROJECT_ID <id>, ISOLATE"),
])
def test_what_cmake_refuses_itself(machine, declarations, message):
    output = " ".join(with_fault(machine, declarations, configure=False).configure().expect(1).output.split())
    assert message in output and "sub/CMakeLists.txt:1 (interlock_" in output


def test_cmake_reports_all_that_it_refuses_at_once(machine):
    declarations = [
        "interlock_add_suite(bad PARALLEL_SAFE)", "interlock_add_tool(COMMAND true)",
        tool("", "innocent").strip(), "interlock_enable(STRCT PROJECT_ID)",
        "interlock_enable(ISOLATE everything)", "set_tests_properties(bad PROPERTIES LABELS fine)"]
    output = with_fault(machine, "\n".join(declarations), configure=False).configure().expect(1).output
    assert re.findall(r"sub/CMakeLists.txt:(\d+) \(", output) == ["1", "2", "3", "4", "4", "5"], output
    assert output.count("CMake Error") == 6


def listed_mistakes(checkout):
    output = checkout.interlock("plan").expect(2).output
    head, *lines = output.replace(f"{checkout.source}/sub/CMakeLists.txt:", "").splitlines()
    assert output in checkout.ctest().expect("red").output
    return head, [line.strip() for line in lines]


@pytest.mark.once
def test_all_mistakes_come_at_once_in_order_and_none_causes_another(machine):
    checkout = with_fault(machine, textwrap.dedent("""\
        interlock_add_suite(a COMMAND true PARALLEL_SAFE RESORCES host:db host:x TIMEOUT soon RETRYES 2)
        interlock_add_resource(host:pool SLOT 4)
        interlock_add_resource(host:port ITEMS 9..1 SLOTS many)
        interlock_add_suite(b COMMAND true RESOURCES gpu disk host:pool=2 host:port*2 DEPENDS_ON absent a s)
        interlock_add_service(c COMMAND true READY_PORT 99999)
        interlock_adopt_suite(s TESTS nothing)
        interlock_add_suite(d COMMAND true DEPENDS_ON d ALL)
        interlock_add_suite(e COMMAND true DEPENDS_ON e)
        add_test(NAME f COMMAND true)
        set_tests_properties(f PROPERTIES RESOURCE_GROUPS gpus INTERLOCK_TIMOUT 1)
        foreach(n RANGE 29)
          interlock_add_tool(t${n} COMMAND true KIND browsr)
        endforeach()
    """))
    expected = [
        "1: suite 'a': TIMEOUT: 'soon'", "1: suite 'a': unknown keyword 'RESORCES'",
        "1: suite 'a': unknown keyword 'RETRYES'", "2: resource 'host:pool': unknown keyword 'SLOT'",
        "3: resource 'host:port': '9..1'", "3: resource 'host:port': 'many'",
        "4: suite 'b': DEPENDS_ON: the prerequisite 'absent'", "4: suite 'b': RESOURCES: 'disk'",
        "4: suite 'b': RESOURCES: 'gpu'", "5: service 'c': READY_PORT: '99999'",
        "6: suite 's': TESTS: there is no test 'nothing'", "7: suite 'd': it is in a dependency cycle",
        "7: suite 'd': only a tool takes ALL", "8: suite 'e': it is in a dependency cycle",
        "9: test 'f': RESOURCE_GROUPS: 'gpus'", "9: test 'f': unknown property 'INTERLOCK_TIMOUT'",
        "12: tool 't0': KIND: 'browsr' is not browser, gpu or soak. Did you mean 'browser'? "
        "(and 29 more like it)"]
    head, lines = listed_mistakes(checkout)
    assert [line[:len(start)] for line, start in zip(lines, expected)] == expected
    assert head == f"interlock: there are {len(expected)} mistakes:"
    assert_nothing_started(machine, checkout)


@pytest.mark.once
def test_jobs_that_cannot_run_together_come_at_once(machine):
    checkout = with_fault(machine, tool("RESOURCES host:db HOLD_FOR_DEPENDENTS", "holds") + "".join(
        suite("ORCHESTRATOR DEPENDS_ON holds", name) for name in ("one", "two")))
    assert [line.partition(": an ORCHESTRATOR cannot")[0] for line in listed_mistakes(checkout)[1]] == [
        "2: suite 'one'", "3: suite 'two'"]


@pytest.mark.once
def test_the_list_of_mistakes_is_bounded(machine):
    each = suite("DEPENDS_ON x${n}", "s${n}")
    checkout = with_fault(machine, f"foreach(n RANGE 1 150)\n{each}endforeach()")
    head, lines = listed_mistakes(checkout)
    assert (head, len(lines), lines[-1]) == ("interlock: there are 150 mistakes:", 101, "and 50 more")


@pytest.mark.once
def test_a_claim_one_typo_from_a_declared_resource_is_flagged_and_still_runs(machine):
    checkout = with_fault(machine, suite("RESOURCES host:prot host:db2 host:gpu") + """
        interlock_add_resource(host:port ITEMS 1..9)
        interlock_add_resource(host:db1)
        if(MEANT)
          interlock_add_resource(host:prot)
        endif()
    """ + ordinary("RESOURCE_LOCK host:prot", "locks"))
    warning = (f"The suite 'bad' at {checkout.source}/sub/CMakeLists.txt:1 claims host:prot, which nothing "
               "declares, like 1 other job. Did you mean 'host:port'?")
    for run in (checkout.ctest(), checkout.interlock("run"), checkout.interlock("plan")):
        assert warning in run.expect(0).output and run.output.count("Did you mean") == 1
    assert "Did you mean" not in checkout.ctest("-R", "innocent").expect(0).output
    checkout.configure("-DMEANT=ON").expect(0)
    assert "Did you mean" not in checkout.ctest().expect(0).output
    for claim, status in (("host:memroy", 0), ("host:memroy=8", 2)):
        said = machine.interlock("exec", "--resource", claim, "--", "true").expect(status).output
        assert said.endswith("Did you mean 'host:memory'?\n")


def test_declaring_before_enabling_is_refused(machine):
    checkout = machine.checkout(suite(""), enable="# not enabled", configure=False)
    assert "call interlock_enable() first" in checkout.configure().expect(1).output


@pytest.mark.once
def test_a_message_cannot_drive_the_terminal(machine):
    checkout = with_fault(machine, 'string(ASCII 27 esc)\n' + suite('DEPENDS_ON "${esc}c"', '"${esc}bad"'))
    for output in (checkout.ctest().expect("red").output, checkout.interlock("plan").expect(2).output):
        assert "\x1b" not in output and "'\\x1bbad'" in output
