"""Prerequisites, timeouts, services, and runs that are cut short."""

import signal

import pytest

from support.leases import accepts, free_ports
from support.machine import wait_until
from support.twins import verdicts
from support.whole_evidence import assert_whole, assert_whole_soon
from support.witness import Witness
from wine import CTEST, built_program


def test_prerequisites_are_pulled_in_and_run_first(machine):
    checkout = machine.checkout("""
        interlock_add_suite(leaf COMMAND ${JOB} use:leaf DEPENDS_ON middle PARALLEL_SAFE)
        interlock_add_tool(middle COMMAND ${JOB} use:middle DEPENDS_ON root PARALLEL_SAFE)
        interlock_add_tool(root COMMAND ${JOB} use:root copy:made OUTPUTS build/made PARALLEL_SAFE)
    """)
    checkout.ctest("-j3", "-R", "leaf").expect(0)
    assert assert_whole(checkout.evidence) == dict.fromkeys(["leaf", "middle", "root"], "passed")
    Witness(machine.board).assert_in_order("root", "middle", "leaf")


@pytest.mark.parametrize("status, state", [(3, "failed"), (77, "skipped")])
def test_a_prerequisite_that_does_not_pass_blocks(machine, status, state):
    checkout = machine.checkout(f"""
        interlock_add_suite(root COMMAND ${{JOB}} exit:{status})
        interlock_add_suite(leaf COMMAND ${{JOB}} use:leaf DEPENDS_ON root)
        interlock_add_suite(bystander COMMAND ${{JOB}} use:bystander)
        set_tests_properties(root PROPERTIES SKIP_RETURN_CODE 77)
    """)
    assert "which blocked leaf" in checkout.ctest("-j2").expect("red").output
    assert assert_whole(checkout.evidence) == {"root": state, "leaf": "blocked", "bystander": "passed"}
    assert Witness(machine.board).started == ["bystander"]


def test_a_timeout_ends_the_whole_tree_before_the_next_test(machine):
    """The first line starts the clock, so both children have their ports by then."""
    first, second = free_ports(2)
    checkout = machine.checkout(f"""
        interlock_add_suite(hangs RESOURCES host:ports COMMAND ${{JOB}}
                            child:deaf:,listen:{first},post:first,await:never
                            detach:listen:{second},post:second,await:never
                            await:first await:second say:started await:never)
        set_tests_properties(hangs PROPERTIES TIMEOUT_AFTER_MATCH "0.2;started")
        interlock_add_suite(next RESOURCES host:ports COMMAND ${{JOB}} listen:{first} listen:{second})
    """)
    assert verdicts(checkout.ctest().expect("red")) == {"hangs": "Timeout", "next": "Passed"}
    assert assert_whole(checkout.evidence) == {"hangs": "timed-out", "next": "passed"}


def start_holder(machine, words=""):
    checkout = machine.checkout(f"""
        interlock_add_suite(holds COMMAND ${{JOB}} {words} post:held await:go RESOURCES host:db PARALLEL_SAFE)
    """, "holder")
    ctest = checkout.start_ctest("-j2")
    machine.wait_for("held")
    return checkout, ctest


def test_waiting_does_not_count_against_a_timeout(machine):
    """`waits` is kept waiting until `clock`, which starts later with the same timeout, has timed out."""
    _, holder = start_holder(machine)
    checkout = machine.checkout("""
        interlock_add_suite(waits COMMAND ${JOB} RESOURCES host:db PARALLEL_SAFE TIMEOUT 8)
        interlock_add_tool(pause COMMAND ${JOB} await:waiting sleep:1000 PARALLEL_SAFE)
        interlock_add_suite(clock COMMAND ${JOB} await:never DEPENDS_ON pause PARALLEL_SAFE TIMEOUT 8)
    """)
    waiter = checkout.start_ctest("-j2")
    assert checkout.wait_for_blockage("waits")["resource"] == "host:db"
    machine.post("waiting")
    wait_until(lambda: "clock" in verdicts(waiter), "the clock to run out")
    machine.post("go")
    holder.expect(0)
    assert verdicts(waiter.wait()) == {"waits": "Passed", "pause": "Passed", "clock": "Timeout"}


def test_a_killed_ctest_frees_its_leases_after_its_processes(machine):
    [port] = free_ports(1)
    killed, holder = start_holder(machine, f"child:deaf:,listen:{port},post:bound,await:never await:bound")
    checkout = machine.checkout(f"""
        interlock_add_suite(next COMMAND ${{JOB}} listen:{port} RESOURCES host:db PARALLEL_SAFE)
    """)
    waiter = checkout.start_ctest("-j2", "--output-on-failure")
    checkout.wait_for_blockage("next")
    assert "holds" in machine.interlock("status").expect(0).output
    assert accepts(port)
    holder.signal(signal.SIGKILL)
    waiter.expect(0)
    assert assert_whole_soon(killed.evidence) == {"holds": "cancelled"}


@pytest.mark.parametrize("through", ["ctest", "run"])
def test_ctrl_c_cancels_the_run(machine, through):
    [port] = free_ports(1)
    checkout = machine.checkout(f"""
        interlock_add_suite(first COMMAND ${{JOB}} listen:{port} deaf: ctrl-c: await:never)
        interlock_add_suite(second COMMAND ${{JOB}} DEPENDS_ON first)
    """)
    command = [CTEST] if through == "ctest" else [machine.interlock_program, "run"]
    process = machine.start([built_program("console"), "hidden", *command], cwd=checkout.build).wait()
    assert process.status != 0 or through == "ctest"  # Under Wine, a program that Ctrl-C ends exits with 0
    assert assert_whole_soon(checkout.evidence) == {"first": "cancelled", "second": "not-run"}
    assert not accepts(port)


@pytest.mark.parametrize("through", ["ctest", "run"])
def test_a_leftover_ends_with_its_job_unless_it_is_kept(machine, through):
    kept, ended = free_ports(2)
    checkout = machine.checkout(f"""
        interlock_add_suite(keeps COMMAND ${{JOB}} child:listen:{kept},post:kept,await:never await:kept
                            KEEP_PROCESSES)
        interlock_add_suite(leaks COMMAND ${{JOB}} child:listen:{ended},post:leaked,await:never await:leaked)
    """)
    (checkout.ctest() if through == "ctest" else checkout.interlock("run")).expect(0)
    assert accepts(kept) and not accepts(ended)


def test_two_runs_of_a_service_get_a_port_each(machine):
    ports = free_ports(2)
    checkouts = [machine.checkout(f"""
        interlock_add_resource(host:port ITEMS {ports[0]} {ports[1]} ENVIRONMENT PORT)
        interlock_add_service(web COMMAND ${{JOB}} listen:@interlock:host:port@ await:never
                              RESOURCES host:port READY_PORT PORT)
        interlock_add_suite(api COMMAND ${{JOB}} reach:@interlock:host:port@ env:PORT post:{name} await:go
                            DEPENDS_ON web PARALLEL_SAFE)
    """, name) for name in "ab"]
    runs = [checkout.start_ctest("-j2", "--output-on-failure") for checkout in checkouts]
    machine.wait_for("a")
    machine.wait_for("b")
    assert all(map(accepts, ports))
    machine.post("go")
    for checkout, run in zip(checkouts, runs):
        run.expect(0)
        assert assert_whole(checkout.evidence) == {"api": "passed", "web": "passed"}
    assert not any(map(accepts, ports))
    logs = "".join(checkout.interlock("log", "api").expect(0).output for checkout in checkouts)
    assert all(f"PORT={port}" in logs for port in ports)


def test_a_service_is_ready_by_its_output_or_a_command_or_blocks_its_dependents(machine):
    [port] = free_ports(1)
    checkout = machine.checkout(f"""
        interlock_add_service(talks COMMAND ${{JOB}} say:ready await:never READY_OUTPUT "^ready$")
        interlock_add_service(listens COMMAND ${{JOB}} listen:{port} await:never
                              READY_COMMAND ${{JOB}} reach:{port})
        interlock_add_service(dies COMMAND ${{JOB}} exit:1 READY_OUTPUT ready)
        interlock_add_suite(served COMMAND ${{JOB}} reach:{port} DEPENDS_ON talks listens)
        interlock_add_suite(unserved COMMAND ${{JOB}} DEPENDS_ON dies)
    """)
    checkout.ctest("-j2").expect("red")
    assert assert_whole(checkout.evidence) == {
        "talks": "passed", "listens": "passed", "served": "passed", "dies": "failed", "unserved": "blocked",
    }
