"""Services: readiness, items, failures and every way of stopping."""

import signal
import sys
from pathlib import Path

import pytest

from support.leases import accepts, free_ports, hold, start_exec, status, wait_for_status
from support.machine import wait_until
from support.witness import Witness

SERVER = """
    import os, socket, sys
    listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
    with open(os.environ["JOB_BOARD"] + "/server-pid", "w") as file:
        file.write(str(os.getpid()))
    print("serving on", os.environ["PORT"], flush=True)
    while True:
        listener.accept()[0].close()
"""
CLIENT = """
    import os, socket
    socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
"""


def served_checkout(machine, body, name="a", ports=None):
    """In the body, host:port is a pool of free ports, and ${SERVER} and ${CLIENT} use PORT."""
    ports = ports or free_ports(1)
    head = f"""
        set(SERVER "{sys.executable}" -IS ${{CMAKE_SOURCE_DIR}}/server.py)
        set(CLIENT "{sys.executable}" -IS ${{CMAKE_SOURCE_DIR}}/client.py)
        interlock_add_resource(host:port ITEMS {" ".join(map(str, ports))} ENVIRONMENT PORT)
    """
    checkout = machine.checkout(head + body, name, files={"server.py": SERVER, "client.py": CLIENT})
    checkout.ports = ports
    return checkout


def server_is_gone(machine):
    return not Path("/proc", (machine.board / "server-pid").read_text()).exists()


@pytest.mark.parametrize("check", [
    "READY_PORT {port}", "READY_PORT PORT", 'READY_OUTPUT "^serving on [0-9]+$"', "READY_COMMAND ${{CLIENT}}",
])
def test_dependents_start_only_once_the_service_is_ready(machine, check):
    ports = free_ports(1)
    checkout = served_checkout(machine, f"""
        interlock_add_service(web COMMAND sh -c [[echo not serving; sleep 0.2; exec "$@"]] - ${{SERVER}}
                              RESOURCES host:port {check.format(port=ports[0])})
        interlock_add_suite(api COMMAND ${{CLIENT}} DEPENDS_ON web)
        interlock_add_suite(later COMMAND ${{CLIENT}} DEPENDS_ON api)
        interlock_add_service(unneeded COMMAND ${{JOB}} post:unneeded READY_OUTPUT x)
    """, ports=ports)
    checkout.ctest("-j4").expect(0)
    assert checkout.evidence.states == dict.fromkeys(["web", "api", "later"], "passed")
    assert server_is_gone(machine) and not machine.posted("unneeded")
    [log] = (checkout.evidence.folder / "logs").glob("*web*")
    assert log.read_text() == f"not serving\nserving on {ports[0]}\n"


def test_a_service_stops_after_its_last_dependent_and_holds_no_gate(machine):
    checkout = served_checkout(machine, """
        interlock_add_service(web COMMAND ${SERVER} RESOURCES host:port READY_PORT PORT)
        interlock_add_suite(api COMMAND ${JOB} post:api await:api-go DEPENDS_ON web PARALLEL_SAFE)
        interlock_add_suite(long COMMAND ${JOB} post:long await:long-go PARALLEL_SAFE)
    """)
    run = checkout.start_ctest("-j3")
    machine.wait_for("api")
    machine.wait_for("long")
    [web] = [holder for holder in status(machine)["holders"] if holder["job"] == "web"]
    assert (web["service"], web["heldForDependents"]) == (True, True)
    assert [(claim["name"], claim["items"]) for claim in web["resources"]] == [
        ("host:port", [str(checkout.ports[0])])
    ]
    rival = start_exec(machine, "--resource host:port --queue-timeout 0", "").expect(75)
    assert "dependents of 'web'" in rival.output
    machine.post("api-go")
    start_exec(machine, "--resource host:port", "").expect(0)
    assert server_is_gone(machine) and run.status is None
    machine.post("long-go")
    run.expect(0)


def test_each_services_items_reach_its_dependents(machine):
    show = "post:{PORT}+{INTERLOCK_ITEMS_HOST_PORT_OF_MY_DB}"
    checkout = machine.checkout(f"""
        interlock_add_resource(host:port ITEMS 1..9 ENVIRONMENT PORT)
        interlock_add_service(my-db COMMAND ${{JOB}} say:up await:never RESOURCES host:port READY_OUTPUT up)
        interlock_add_service(web COMMAND ${{JOB}} {show}+web say:up await:never
                              RESOURCES host:port READY_OUTPUT up DEPENDS_ON my-db)
        interlock_add_suite(sql COMMAND ${{JOB}} {show}+sql DEPENDS_ON my-db RESOURCES host:port)
        interlock_add_suite(ui COMMAND ${{JOB}} {show}+{{INTERLOCK_ITEMS_HOST_PORT_OF_WEB}} DEPENDS_ON web)
    """)
    checkout.ctest("-j4").expect(0)
    assert {flag.name for flag in machine.board.glob("*+*")} == {"2+1+web", "1+1+sql", "2,1+1+2"}


def test_an_unrelated_service_passes_nothing_on(machine):
    """The plan puts 'cache' after 'sql', which says nothing about the database of 'sql'."""
    checkout = machine.checkout("""
        interlock_add_resource(host:port ITEMS 1..9 ENVIRONMENT PORT)
        interlock_add_service(db COMMAND ${JOB} say:up await:never RESOURCES host:port READY_OUTPUT up)
        interlock_add_service(cache COMMAND ${JOB} say:up await:never
                              RESOURCES host:port host:disk READY_OUTPUT up)
        interlock_add_suite(sql COMMAND ${JOB} DEPENDS_ON db RESOURCES host:disk PARALLEL_SAFE)
        interlock_add_suite(slow COMMAND ${JOB} await:hit DEPENDS_ON db PARALLEL_SAFE)
        interlock_add_suite(hit COMMAND ${JOB} post:on-{PORT} post:hit DEPENDS_ON cache PARALLEL_SAFE)
    """)
    checkout.ctest("-j4").expect(0)
    assert [flag.name for flag in machine.board.glob("on-*")] == ["on-2"]


def test_a_service_that_cannot_serve_blocks_its_dependents_and_shows_its_log(machine):
    services = {
        "dies": "${JOB} say:no-such-config exit:3 READY_OUTPUT up",
        "quits": "${JOB} say:went-to-background READY_OUTPUT up",
        "hangs": "sh -c [[echo still-loading; exec sleep 600]] READY_COMMAND false READY_TIMEOUT 1",
        "missing": "no-such-server READY_OUTPUT up",
        "unchecked": "sleep 600 READY_COMMAND no-such-check",
    }
    checkout = machine.checkout("".join(f"""
        interlock_add_service({name} COMMAND {rest})
        interlock_add_suite(on-{name} COMMAND ${{JOB}} post:ran DEPENDS_ON {name})
    """ for name, rest in services.items()))
    output = checkout.ctest("-j8", "--output-on-failure").expect("red").output
    jobs = checkout.evidence.jobs
    states = [jobs[name]["state"] for name in services]
    assert states == ["failed", "failed", "timed-out", "errored", "failed"]
    for name in services:
        assert jobs[f"on-{name}"]["state"] == "blocked" and f"'{name}'" in jobs[f"on-{name}"]["reason"]
    assert "code 3" in jobs["dies"]["reason"] and "not ready within 1.0 s" in jobs["hangs"]["reason"]
    assert "no-such-config" in output and "went-to-background" in output
    assert "the service 'hangs'" in output and not machine.posted("ran")


def test_a_service_that_dies_midway_blocks_the_rest(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND ${JOB} say:up await:crash say:out-of-memory exit:9 READY_OUTPUT up)
        interlock_add_suite(first COMMAND ${JOB} post:crash await:go DEPENDS_ON db)
        interlock_add_suite(second COMMAND ${JOB} post:ran DEPENDS_ON first)
    """)
    run = checkout.start_ctest("--output-on-failure")
    wait_until(lambda: checkout.evidence.queue.get("db", {}).get("state") == "failed", "the crash to be seen")
    machine.post("go")
    assert "out-of-memory" in run.expect("red").output
    assert checkout.evidence.states == {"db": "failed", "first": "passed", "second": "blocked"}
    assert not machine.posted("ran")


def test_a_service_that_dies_under_its_last_dependent_fails_the_run(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND ${JOB} say:up await:crash say:out-of-memory exit:9 READY_OUTPUT up)
        interlock_add_suite(only COMMAND ${JOB} post:crash await:go DEPENDS_ON db)
    """)
    run = checkout.start_ctest()
    wait_until(lambda: checkout.evidence.queue.get("db", {}).get("state") == "failed", "the crash to be seen")
    machine.post("go")
    assert "out-of-memory" in run.expect("red").output


@pytest.mark.once
def test_a_stranger_on_the_port_is_not_taken_for_the_service(machine):
    checkout = served_checkout(machine, """
        interlock_add_service(web COMMAND ${SERVER} RESOURCES host:port READY_PORT PORT)
        interlock_add_suite(api COMMAND ${JOB} post:ran DEPENDS_ON web)
    """)
    machine.start([sys.executable, checkout.source / "server.py"], env={"PORT": str(checkout.ports[0])})
    wait_until(lambda: accepts(checkout.ports[0]))
    checkout.ctest().expect("red")
    assert "already listens" in checkout.evidence.jobs["web"]["reason"] and not machine.posted("ran")


@pytest.mark.parametrize("way", ["failure", "timeout", "ctrl-c", "sigterm", "sigkill", "kill-group"])
def test_a_service_is_stopped_on_every_way_out(machine, way):
    checkout = served_checkout(machine, f"""
        interlock_add_service(web COMMAND sh -c [[setsid "$@" & wait]] - ${{SERVER}}
                              RESOURCES host:port READY_OUTPUT serving)
        interlock_add_suite(api COMMAND ${{JOB}} post:api await:go exit:1 DEPENDS_ON web
                            {"TIMEOUT 0.2" if way == "timeout" else ""})
        interlock_add_suite(other COMMAND ${{JOB}} DEPENDS_ON web)
        set_tests_properties(other PROPERTIES DEPENDS api)
    """)
    run = checkout.start_ctest("--stop-on-failure")
    if way != "timeout":
        machine.wait_for("api")
        {
            "failure": lambda: machine.post("go"),
            "ctrl-c": lambda: run.signal_group(signal.SIGINT),
            "sigterm": lambda: run.signal(signal.SIGTERM),
            "sigkill": lambda: run.signal(signal.SIGKILL),
            "kill-group": lambda: run.signal_group(signal.SIGKILL),
        }[way]()
    run.expect("red")
    if way not in ("failure", "timeout"):
        start_exec(machine, "--resource host:port", "").expect(0)
    assert server_is_gone(machine)
    wait_until(lambda: checkout.evidence.finished)
    assert checkout.evidence.states["web"] == ("passed" if way in ("failure", "timeout") else "cancelled")


@pytest.mark.parametrize("command", [("ctest",), ("ctest", "-j4"), ("ctest", "--schedule-random"), ("run",)])
def test_jobs_that_conflict_with_a_service_of_their_run_do_not_hang(machine, command):
    checkout = machine.checkout("""
        set(serve sh ${CMAKE_SOURCE_DIR}/serve.sh)
        interlock_add_suite(early COMMAND ${JOB} use:rival RESOURCES host:db PARALLEL_SAFE)
        interlock_add_service(db COMMAND ${serve} RESOURCES host:db READY_OUTPUT up)
        interlock_add_suite(between COMMAND ${JOB} use:rival SHARED_RESOURCES host:db)
        interlock_add_service(old-db COMMAND ${serve} RESOURCES host:db READY_OUTPUT up)
        interlock_add_suite(api COMMAND ${JOB} use:client DEPENDS_ON db RESOURCES host:db PARALLEL_SAFE)
        interlock_add_suite(old-api COMMAND ${JOB} use:client DEPENDS_ON old-db)
        add_test(NAME late COMMAND ${JOB} use:rival)
        set_tests_properties(late PROPERTIES RESOURCE_LOCK host:db)
        add_test(NAME alone COMMAND ${JOB})
        set_tests_properties(alone PROPERTIES RUN_SERIAL ON)
    """, files={"serve.sh": f"""
        exec "{sys.executable}" -IS -c 'import runpy, signal, sys
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        runpy.run_path("{Path(__file__).parent / "support/job.py"}")' use:service say:up await:never
    """})
    (checkout.interlock("run") if command == ("run",) else checkout.ctest(*command[1:])).expect(0)
    witness = Witness(machine.board)
    assert sorted(witness.started) == ["client"] * 2 + ["rival"] * 3 + ["service"] * 2
    witness.assert_apart("service")
    witness.assert_apart("service", "rival")
    assert len(witness.overlaps("service", "client")) == 2


@pytest.mark.once
def test_a_conflict_that_cannot_be_ordered_is_refused(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND ${JOB} post:ran RESOURCES host:db READY_OUTPUT up)
        interlock_add_service(replica COMMAND ${JOB} post:ran RESOURCES host:db READY_OUTPUT up)
        interlock_add_suite(both COMMAND ${JOB} DEPENDS_ON db replica)
    """)
    output = checkout.interlock("run").expect(2).output
    assert "host:db" in output and "can run neither before" in output and not machine.posted("ran")


def test_two_checkouts_take_turns_at_a_service_with_one_port(machine):
    body = """
        interlock_add_service(web COMMAND ${SERVER} RESOURCES host:port READY_PORT PORT)
        interlock_add_suite(api COMMAND ${CLIENT} DEPENDS_ON web)
        interlock_add_suite(ui COMMAND ${CLIENT} DEPENDS_ON web)
    """
    ports = free_ports(1)
    hold(machine, "--resource host:port")
    runs = [served_checkout(machine, body, name, ports).start_ctest() for name in "ab"]
    wait_for_status(machine, waiters=2)
    machine.post("holder-go")
    for run in runs:
        run.expect(0)


def test_a_service_starts_once_under_repeat_and_leaves_machine_slots_free(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND ${JOB} use:db say:up await:never READY_OUTPUT up)
        interlock_add_suite(api COMMAND ${JOB} use:api DEPENDS_ON db)
    """)
    checkout.ctest("--repeat", "until-fail:3", env={"INTERLOCK_MACHINE_JOBS": "1"}).expect(0)
    assert Witness(machine.board).started == ["db", "api", "api", "api"]


@pytest.mark.parametrize("run_goes_on", [False, True])
def test_what_a_service_depends_on_outlasts_it(machine, run_goes_on):
    """As 'web' shuts down, it still needs the database and the claim that 'seed' holds."""
    checkout = machine.checkout("""
        set(serve sh ${CMAKE_SOURCE_DIR}/serve.sh)
        interlock_add_service(db COMMAND ${serve} db 0 READY_OUTPUT up)
        interlock_add_tool(seed COMMAND true RESOURCES host:data HOLD_FOR_DEPENDENTS
                           DEPENDS_ON db PARALLEL_SAFE)
        interlock_add_service(web COMMAND ${serve} web 0.3 READY_OUTPUT up DEPENDS_ON seed)
        interlock_add_suite(api COMMAND ${JOB} post:api await:go DEPENDS_ON web PARALLEL_SAFE)
        interlock_add_suite(long COMMAND ${JOB} await:rival await:db-stopped PARALLEL_SAFE)
    """, files={"serve.sh": """
        trap 'sleep $2; echo $1 >>"$JOB_BOARD/order"; touch "$JOB_BOARD/$1-stopped"; exit' TERM
        sh -c 'echo up; exec sleep 600'
    """})
    run = checkout.start_ctest("-j2", "-R", "api|long" if run_goes_on else "api")
    machine.wait_for("api")
    command = ["sh", "-c", "echo rival >>order; touch rival"]
    rival = machine.start_interlock("exec", "--resource", "host:data", "--", *command, cwd=machine.board)
    wait_for_status(machine, waiters=1)
    machine.post("go")
    run.expect(0)
    rival.expect(0)
    assert (machine.board / "order").read_text().split() in (["web", "db", "rival"], ["web", "rival", "db"])


def test_a_ready_service_outlives_default_timeouts_and_is_killed_if_it_will_not_stop(machine):
    checkout = served_checkout(machine, """
        interlock_add_service(web COMMAND sh -c [[trap "" TERM; exec "$@"]] - ${SERVER}
                              RESOURCES host:port READY_PORT PORT)
        interlock_add_suite(slow COMMAND sleep 4 DEPENDS_ON web TIMEOUT 600)
        interlock_add_suite(api COMMAND ${CLIENT} DEPENDS_ON slow TIMEOUT 600)
    """)
    checkout.ctest("--timeout", "3").expect(0)
    assert server_is_gone(machine)


def test_a_service_can_be_retried_and_selected_alone(machine):
    checkout = machine.checkout("""
        interlock_add_service(db COMMAND sh -c [[mkdir tried && exit 1; echo up; exec sleep 600]]
                              READY_OUTPUT up RETRIES 1)
    """)
    checkout.interlock("run", "--id", "service:db").expect(0)
    db = checkout.evidence.jobs["db"]
    assert (db["state"], db["attempts"], db["flaky"]) == ("passed", 2, True)


def test_slots_beside_a_service_stay_the_dependents_own(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:gpu ITEMS a SLOTS 100 ENVIRONMENT GPU)
        interlock_add_service(model COMMAND ${JOB} say:up await:never RESOURCES host:gpu=50 READY_OUTPUT up)
        foreach(n 1 2 3)
          interlock_add_suite(small${n} COMMAND ${JOB} use:small-{GPU} await:go
                              RESOURCES host:gpu=25 DEPENDS_ON model PARALLEL_SAFE)
        endforeach()
        interlock_add_suite(large COMMAND ${JOB} use:large RESOURCES host:gpu=60 PARALLEL_SAFE)
    """)
    run = checkout.start_ctest("-j4")
    wait_until(lambda: Witness(machine.board).started.count("small-a") == 2)
    machine.post("go")
    run.expect(0)
    assert Witness(machine.board).peak("small-a") == 2
    Witness(machine.board).assert_apart("large", "small-a")


@pytest.mark.parametrize("options", [[], ["-j4"]])
def test_many_services_take_turns_on_one_port(machine, options):
    """With an edge for each step of this order, a serial CTest would walk 3 ** 30 paths."""
    checkout = machine.checkout("""
        foreach(number RANGE 1 30)
          interlock_add_service(server${number} COMMAND sh -c "echo up; exec sleep 600" READY_OUTPUT up
                                RESOURCES host:port)
          foreach(client IN ITEMS a b)
            interlock_add_suite(${client}${number} COMMAND true DEPENDS_ON server${number} PARALLEL_SAFE)
          endforeach()
        endforeach()
    """)
    checkout.ctest(*options).expect(0)
    assert list(checkout.evidence.states.values()) == ["passed"] * 90
