"""Where namespaces are forbidden, isolated jobs take turns."""

import json

import pytest

from support.isolation import BOTH, FORBIDDEN, PORT, needs_sandboxes, prepare, sandboxes
from support.leases import JOB, free_ports
from support.machine import CTEST, INTERLOCK
from support.schemas import check_evidence, check_schema
from support.twins import start_script
from support.witness import Witness

pytestmark = needs_sandboxes

WHY = "cannot make a network namespace: No space left on device. An administrator can raise user.max_"


@pytest.fixture
def machine(machine):
    return prepare(machine)


def start_denied(machine, *command, **settings):
    return machine.start([*FORBIDDEN, *command], **{"env": BOTH, **settings})


def colliding_suite(port):
    return PORT + f"""
        foreach(n 1 2)
          add_test(NAME up${{n}} COMMAND ${{PORT}} leave {port})
          add_test(NAME loner${{n}} COMMAND ${{PORT}} bind {port} use:port sleep:0.05)
          add_test(NAME leaks${{n}} COMMAND ${{PORT}} leave {port})
          add_test(NAME bare${{n}} COMMAND ${{PORT}} leave {port})
          set_tests_properties(bare${{n}} PROPERTIES FIXTURES_REQUIRED f${{n}})
          interlock_add_service(web${{n}} COMMAND ${{PORT}} bind {port} await:never READY_PORT {port})
        endforeach()
        foreach(n 1 2)
          add_test(NAME use${{n}} COMMAND ${{PORT}} call {port} use:port sleep:0.05)
          set_tests_properties(use${{n}} PROPERTIES DEPENDS up${{n}})
          add_test(NAME down${{n}} COMMAND ${{PORT}} call {port})
          set_tests_properties(down${{n}} PROPERTIES FIXTURES_CLEANUP f${{n}})
          interlock_add_suite(api${{n}} COMMAND ${{PORT}} call {port} use:port DEPENDS_ON web${{n}}
                              PARALLEL_SAFE)
        endforeach()
    """


def test_a_suite_that_needs_its_sandboxes_passes_without_them(machine):
    [port] = free_ports(1)
    checkouts = [machine.checkout(colliding_suite(port), name, enable=f"interlock_enable(PROJECT_ID {name})")
                 for name in "ab"]
    runs = [start_denied(machine, CTEST, "-j8", "--schedule-random", cwd=checkouts[0].build),
            start_denied(machine, INTERLOCK, "run", "-j8", cwd=checkouts[1].build)]
    by_hand = start_denied(machine, INTERLOCK, "exec", "--", *JOB, "use:port", "sleep:0.2")
    for run in [*runs, by_hand]:
        assert run.expect(0).output.count(f"cannot be isolated here, so they take turns: {WHY}") == 1
    Witness(machine.board).assert_apart("port")
    assert sandboxes(checkouts[0].evidence) == []
    check_evidence(checkouts[0].evidence)
    assert "It took turns with the other isolated jobs" in checkouts[0].interlock("explain", "use1").output


def test_a_parallel_script_finishes_one_fixture_before_the_next(machine):
    checkout = machine.checkout("""
        foreach(n 1 2)
          add_test(NAME up${n} COMMAND mkdir scratch)
          add_test(NAME queue${n} COMMAND ${JOB} use:port sleep:0.1)
          set_tests_properties(queue${n} PROPERTIES INTERLOCK_ORCHESTRATOR ON)
        endforeach()
        foreach(n 1 2)
          add_test(NAME down${n} COMMAND rmdir scratch)
          set_tests_properties(down${n} PROPERTIES DEPENDS up${n})
        endforeach()
    """, enable="interlock_enable(ISOLATE network)")
    steps = f"ctest_read_custom_files({checkout.build})\nctest_test(PARALLEL_LEVEL 4)"
    assert "100% tests passed" in start_script(checkout, steps, FORBIDDEN).expect(0).output
    Witness(machine.board).assert_apart("port")


@pytest.mark.once
def test_they_keep_their_ordinary_leases(machine):
    checkout = machine.checkout("""
        add_test(NAME a COMMAND true)
        set_tests_properties(a PROPERTIES INTERLOCK_RESOURCES host:port:80)
    """)
    text = start_denied(machine, INTERLOCK, "plan", "-j2", cwd=checkout.build).expect(0).output
    assert "host:port:80 (exclusive), host:sandbox (exclusive, sandbox)" in text
    assert "takes turns instead" in text and "in this checkout only" not in text


@pytest.mark.once
def test_doctor_names_the_step_and_the_remedy(machine):
    report = json.loads(start_denied(machine, INTERLOCK, "doctor", "--json").expect(0).output)
    [check] = [check for check in check_schema("doctor", report)["checks"] if check["name"] == "isolation"]
    assert check["status"] == "warning" and WHY in check["message"]


def test_a_memory_check_takes_turns_too(machine):
    checkout = machine.checkout("""
        set(MEMORYCHECK_COMMAND ${CMAKE_SOURCE_DIR}/checker CACHE FILEPATH "")
        set(MEMORYCHECK_TYPE Valgrind)
        include(CTest)
        add_test(NAME a COMMAND ${JOB} use:port sleep:0.1)
        add_test(NAME b COMMAND ${JOB} use:port sleep:0.1)
    """, files={"checker": '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nexec "$@"\n'})
    (checkout.source / "checker").chmod(0o755)
    said = checkout.ctest("-T", "memcheck", "-j2", env=BOTH).expect(0).output
    assert "they take turns: in a memory check CTest starts the tests itself" in said
    Witness(machine.board).assert_apart("port")
