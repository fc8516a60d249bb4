"""`learn` and isolation: the private networks that it picks, and watching inside a sandbox."""

import os
import socket

import pytest

from support.isolation import FORBIDDEN, PORT, REACH_OUT, needs_sandboxes, planned, prepare, sandboxes
from support.learning import claims_of, learn, sh_tests, shared
from support.leases import free_ports
from support.machine import CTEST, INTERLOCK
from support.witness import Witness

pytestmark = needs_sandboxes


@pytest.fixture
def machine(machine):
    return prepare(machine)


def binders(port, *names):
    """They wait for each other if MEET is set, and do any STEPS."""
    awaits = " ".join(f"await:{name}" for name in names)
    return PORT + "".join(f"""
        add_test(NAME {name} COMMAND sh -c [[exec "$@" ${{MEET:+post:{name} {awaits}}} $STEPS]]
                 - ${{PORT}} bind {port})""" for name in names) + "\n"


def test_tests_that_share_a_port_stop_waiting_and_keep_the_claim(machine):
    port, other = free_ports(2)
    checkout = machine.checkout(binders(port, "a", "b") + binders(other, "alone"))
    said = checkout.interlock("learn").expect(0).output
    assert "2 tests each have it in a private network" in said
    assert "saves 2 tests from waiting for a port: a, b" in said
    assert claims_of(checkout)["privateNetwork"] == ["test:a", "test:b"]
    assert claims_of(checkout)["tests"]["test:a"] == {f"port:{port}": "borrows"}
    assert not learn(checkout)["written"] and learn(checkout, "--check")["notCovered"] == []

    checkout.ctest("-j3", env={"MEET": "1"}).expect(0)
    assert sandboxes(checkout.evidence) == [["a"], ["b"]]
    explained = checkout.interlock("explain", "a").output
    assert "It was isolated (learned), with a private network of its own." in explained
    assert f"host:port:{port}" not in checkout.interlock("explain").output
    assert "isolate" not in planned(checkout, "--isolate", "none")["a"]

    machine.start([*FORBIDDEN, CTEST, "-j3", "-E", "alone"], cwd=checkout.build,
                  env={"STEPS": "use:port sleep:0.1"}).expect(0)
    Witness(machine.board).assert_apart("port")


def test_only_tests_that_talk_to_themselves_and_pass_there_get_one(machine):
    port, served = free_ports(2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        on_the_machine = 'test "$(readlink /proc/self/ns/net)" = "$HOST_NET"'
        checkout = machine.checkout(binders(port, "good") + f"""
            add_test(NAME calls-the-machine
                     COMMAND sh -c [["$@" call {server.getsockname()[1]}; "$@" bind {port}]] - ${{PORT}})
            add_test(NAME fails-there COMMAND sh -ec [[{on_the_machine}; "$@"]] - ${{PORT}} bind {port})
            add_test(NAME copes-there COMMAND sh -c [=[{on_the_machine} || {REACH_OUT}; "$@"]=]
                     - ${{PORT}} bind {port})
            add_test(NAME freed COMMAND ${{PORT}} bind {port})
            set_tests_properties(freed PROPERTIES INTERLOCK_ISOLATE none)
            add_test(NAME leaves COMMAND ${{PORT}} leave {served})
            add_test(NAME calls COMMAND ${{PORT}} call {served})
        """)
        findings = learn(checkout, env={"HOST_NET": os.readlink("/proc/self/ns/net")})
    assert findings["unlearned"] == {} and findings["privateNetwork"] == ["test:good"]


def test_a_test_that_now_talks_to_others_fails_a_check_and_loses_its_network(machine):
    port, closed = free_ports(2)
    checkout = machine.checkout(binders(port, "a") + f"""
        add_test(NAME b COMMAND sh -c [[test -z "$GROWN" || "$@" call {closed}; "$@" bind {port}]]
                 - ${{PORT}})
    """)
    assert learn(checkout)["privateNetwork"] == ["test:a", "test:b"]
    [gap] = learn(checkout, "--check", status=1, env={"GROWN": "1"})["notCovered"]
    assert gap["id"] == "test:b" and "private network" in gap["problem"]
    assert learn(checkout, env={"GROWN": "1"})["privateNetwork"] == ["test:a"]


@pytest.mark.once
def test_a_machine_without_namespaces_neither_gives_nor_takes_one(machine):
    checkout = machine.checkout(binders(free_ports(1)[0], "a", "b"))
    for expected in (None, ["test:a", "test:b"]):
        machine.start([*FORBIDDEN, INTERLOCK, "learn"], cwd=checkout.build).expect(0)
        assert claims_of(checkout).get("privateNetwork") == expected
        learn(checkout)


def test_it_watches_inside_a_sandbox(machine):
    scratch = "mkdir /tmp/scratch; rmdir /tmp/scratch"
    checkout = machine.checkout(PORT + sh_tests(writes="echo 1 > /tmp/f", reads="grep 1 /tmp/f", one=scratch,
                                                two=scratch) + """
        interlock_add_service(web COMMAND ${PORT} bind 5000 await:never READY_PORT 5000)
        interlock_add_suite(api COMMAND ${PORT} call 5000 DEPENDS_ON web)
    """)
    findings = learn(checkout, "--isolate", "network,temp")
    assert findings["unlearned"] == {} and len(sandboxes(checkout.evidence)) == 1
    assert shared(findings) == {"path:${temp}/f": ("keep-order", ["reads", "writes"]),
                                "path:${temp}/scratch": ("take-turns", ["one", "two"])}
    checkout.interlock("run", "-j4", "--isolate", "network,temp").expect(0)
