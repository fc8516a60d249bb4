"""In a sandbox, a test finds the surroundings that plain CTest gives it, and its tools work."""

import os
import shlex
import signal
import socket
import sys
from pathlib import Path

import pytest

from support.isolated_machine import SUPPORT
from support.leases import wait_for_status
from support.machine import CTEST, INTERLOCK, wait_until
from support.own_host import BROADCAST, IPV4, IPV6, move_to_own_host
from support.terminal import Terminal
from support.twins import Twins

pytestmark = [pytest.mark.once, pytest.mark.isolated]

PYTHON = f"{sys.executable} -IS"
SPACES = "readlink /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/ipc"
needs_ipv6 = pytest.mark.skipif(not Path("/proc/net/if_inet6").exists(), reason="the kernel has no IPv6")


def recording(cases):
    """A test for each script. It records its namespaces and its output, in files named after it."""
    return "".join(
        f"sh_test({name} [=[{SPACES} >{name}.spaces; exec >{name}.seen 2>&1; {script}]=])\n"
        for name, script in cases.items()
    )


def seen_in(checkout):
    return {file.stem: file.read_text() for file in checkout.build.glob("*.seen")}


def spaces_of(checkout, name):
    return set((checkout.build / f"{name}.spaces").read_text().split())


def assert_apart(inside, outside):
    assert len(inside) == len(outside) == 3 and inside.isdisjoint(outside)


def assert_same_but_isolated(twins):
    """Returns what each test printed."""
    seen = seen_in(twins.plain)
    assert seen_in(twins.leased) == seen
    for name in seen:
        assert_apart(spaces_of(twins.leased, name), spaces_of(twins.plain, name))
    return seen


def compare(machine, cases, files=None, **settings):
    """Every script must pass and print the same, in a sandbox and under plain CTest. Returns the output."""
    twins = Twins(machine, recording(cases), files)
    runs = twins.run("-j2", **settings)
    assert [run.status for run in runs] == [0, 0], [seen_in(checkout) for checkout in twins.both]
    seen = assert_same_but_isolated(twins)
    assert set(seen) == set(cases)
    return seen


def compile_c(machine, name, source, *options):
    """The program goes on the board, which every sandbox sees."""
    (machine.board / f"{name}.c").write_text(source)
    machine.start(["cc", "-g", f"{name}.c", "-o", name, *options], cwd=machine.board).expect(0)
    return machine.board / name


def test_the_user_signals_limits_and_descriptors_are_inherited(machine):
    twins = Twins(machine, recording({
        "user": "id -u; id -g; touch made; stat -c '%u %g %a' made",
        "privileges": "grep -E '^(CapInh|CapPrm|CapEff|CapAmb|NoNewPrivs|Seccomp):' /proc/self/status",
        "signals": "exec grep -E '^Sig(Blk|Ign):' /proc/self/status",
        "signals-its-child": "exec 2>/dev/null; sleep 600 & kill -KILL $!; wait $!; echo $?",
        "sees-other-processes": "kill -0 $OUTSIDER && cat /proc/$OUTSIDER/comm",
        "limits": "cat /proc/self/limits; nice",
        "descriptors": "exec ls /proc/self/fd",
        "hidden-file": "cat <&7; cat /dev/fd/7",
        "devices": "ls /dev/null /dev/urandom /dev/ptmx; head -c 3 /dev/zero | wc -c",
        "temp-folders": "stat -c %a /tmp/ /var/tmp/ /dev/shm/; rm -v $(mktemp) | wc -l",
    }))
    (machine.folder / "hidden").write_text("text\n")
    outsider = machine.start(["sh", "-c", f"mkfifo never; touch {machine.board}/up; read line <never"])
    machine.wait_for("up")
    surround = ["sh", "-c", 'umask 027; ulimit -Sn 200; trap "" USR1; exec nice "$@" 7<hidden', "-"]
    for checkout in twins.both:
        command = [*surround, CTEST, "-j2", "--test-dir", checkout.build]
        machine.start(command, env={"OUTSIDER": str(outsider.pid)}).expect(0)
    seen = assert_same_but_isolated(twins)
    assert seen["user"] == "{0}\n{1}\n{0} {1} 640\n".format(os.geteuid(), os.getegid())
    assert (os.geteuid() == 0) == (machine.user == "root")
    assert seen["hidden-file"] == "text\ntext\n"


def test_a_test_reads_from_the_terminal(machine):
    script = 'test -t 0 && tty && touch "$JOB_BOARD/reading" && read line && echo $line && : </dev/tty'
    twins = Twins(machine, recording({"reads": script}))
    with Terminal(machine) as terminal:
        for checkout in twins.both:
            terminal.type(shlex.join([str(CTEST), "--test-dir", str(checkout.build)]) + "\n")
            machine.wait_for("reading")
            terminal.type("typed\n")
            assert terminal.status() == 0, seen_in(checkout)
            (machine.board / "reading").unlink()
    assert "\ntyped\n" in assert_same_but_isolated(twins)["reads"]


def test_ctrl_c_reaches_a_test_and_a_command(machine):
    script = ('cd "$JOB_BOARD"; trap ": >caught; exit 7" INT; '
              f"{SPACES} >spaces; touch up; until test -e test-over; do sleep 0.05; done")
    checkout = machine.checkout(f"add_test(NAME waits COMMAND sh -c [[{script}]])")
    outside = set(machine.start(SPACES.split()).expect(0).output.split())
    by_exec = [INTERLOCK, "exec", "--isolate", "network,temp", "--", "sh", "-c", script]
    with Terminal(machine) as terminal:
        for command, status in [(by_exec, 7), ([INTERLOCK, "run", "--test-dir", checkout.build], 130)]:
            terminal.type(shlex.join(map(machine.relocated, command)) + "\n")
            machine.wait_for("up")
            terminal.type("\x03")
            assert terminal.status() == status and machine.posted("caught")
            assert_apart(set((machine.board / "spaces").read_text().split()), outside)
            for flag in ("up", "caught"):
                (machine.board / flag).unlink()


FAULTY = """
    #include <stdlib.h>
    #include <string.h>
    int main(int count, char** words) {
      for (int i = 0; i < 100; ++i) {
        char* block = malloc(8);
        if (!strcmp(words[1], "overflow")) block[8] = 1;
        if (strcmp(words[1], "leak")) free(block);
      }
      return 0;
    }
"""


def test_sanitizers_report_also_to_a_folder_in_tmp(machine):
    program = compile_c(machine, "faulty", FAULTY, "-fsanitize=address")
    reports = machine.folder / "reports"
    reports.mkdir()
    found = "grep -oE '(Address|Leak)Sanitizer: [a-z-]+ ' | head -1"
    cases = {fault: f"ASAN_OPTIONS=symbolize=0 {program} {fault} 2>{fault}.log; echo $?; <{fault}.log {found}"
             for fault in ("none", "overflow", "leak")}
    seen = compare(machine, {**cases, "to-a-file": f"! {program} leak"},
                   env={"ASAN_OPTIONS": f"symbolize=0:log_path={reports}/asan"})
    assert seen == {"none": "0\n", "overflow": "1\nAddressSanitizer: heap-buffer-overflow \n",
                    "leak": "1\nLeakSanitizer: detected \n", "to-a-file": ""}
    assert ["detected memory leaks" in file.read_text() for file in reports.iterdir()] == [True, True]


def test_gdb_and_valgrind(machine):
    program = compile_c(machine, "faulty", FAULTY)
    steps = "-ex 'break main' -ex run -ex 'print count' -ex continue"
    seen = compare(machine, {
        "gdb": f"gdb -nx -batch {steps} --args {program} none | grep -oE '^.1 = 2|exited normally'",
        "valgrind": f"valgrind --leak-check=full --read-inline-info=no {program} leak 2>&1"
                    " | grep -c 'definitely lost: [1-9]'",
    }, env={"DEBUGINFOD_URLS": ""})
    assert seen["gdb"] == "$1 = 2\nexited normally\n"
    assert seen["valgrind"] == "1\n"


def test_a_build_tree_and_a_lock_folder_in_tmp_stay_and_their_neighbours_do_not(machine):
    twins = Twins(machine, recording({
        "files": "cat ../input && echo made >output && mv output ../${PWD##*/}.out",
        "locks": 'test -d "$INTERLOCK_LOCK_DIR"',
    }) + f'sh_test(neighbour "test -e {machine.folder}/neighbour")', {"input": "given\n"})
    (machine.folder / "neighbour").touch()
    (machine.folder / "locks").mkdir(exist_ok=True)
    assert machine.folder.parent == Path("/tmp")
    twins.plain.ctest().expect(0)
    twins.leased.ctest().expect("red")
    assert twins.leased.evidence.states == {"files": "passed", "locks": "passed", "neighbour": "failed"}
    assert assert_same_but_isolated(twins)["files"] == "given\n"
    assert (twins.source / "build.out").read_text() == "made\n"


@pytest.mark.parametrize("way", ["ctest", "exec"])
def test_a_nested_queue_has_sandboxes_of_its_own_and_the_machines_leases(machine, way):
    inner = machine.checkout(f"""
        interlock_add_suite(inner COMMAND sh -c "{SPACES} >inner.spaces" RESOURCES host:db)
    """, "a/inner")
    queue = {
        "ctest": f"{CTEST} --test-dir {inner.build}",
        "exec": f"cd {inner.build}; {INTERLOCK} exec --isolate network,temp --resource host:db --"
                f" sh -c '{SPACES} >inner.spaces'",
    }[way]
    outer = machine.checkout(f"""
        interlock_add_suite(outer COMMAND sh -c "{SPACES} >outer.spaces; {queue}" ORCHESTRATOR)
    """)
    holding = f"cd {machine.board}; touch holding; until test -e go -o -e test-over; do sleep 0.01; done"
    holder = machine.start_interlock("exec", "--resource", "host:db", "--", "sh", "-c", holding)
    machine.wait_for("holding")
    run = outer.start_ctest()
    wait_for_status(machine, waiters=1)
    assert not (inner.build / "inner.spaces").exists()
    machine.post("go")
    holder.expect(0)
    run.expect(0)
    outside = set(machine.start(SPACES.split()).expect(0).output.split())
    assert_apart(spaces_of(outer, "outer"), outside)
    assert_apart(spaces_of(inner, "inner"), outside)
    assert_apart(spaces_of(inner, "inner"), spaces_of(outer, "outer"))


def compare_network(machine, **uses):
    move_to_own_host(machine)
    probe = machine.relocated(SUPPORT / "network_probe.py")
    return compare(machine, {name: f"{PYTHON} {probe} {use}" for name, use in uses.items()})


def test_name_lookups(machine):
    seen = compare_network(machine, local="look-up localhost", own=f"look-up {socket.gethostname()}")
    assert "127.0.0.1" in seen["local"] and IPV4 in seen["own"]


def test_ipv4_addresses_multicast_and_broadcast(machine):
    seen = compare_network(
        machine, loopback="connect 127.0.0.1", other_loopback="connect 127.0.0.9", own=f"connect {IPV4}",
        group="multicast 239.1.2.3", link_group="multicast 224.0.0.251", subnet=f"broadcast {BROADCAST}",
        everyone="broadcast 255.255.255.255")
    assert seen["group"] == f"hello from {IPV4}\n"


@needs_ipv6
def test_ipv6_addresses_and_multicast(machine):
    seen = compare_network(machine, loopback="connect ::1", own=f"connect {IPV6}",
                           group="multicast ff15::123", link_group="multicast ff02::123")
    assert seen["own"] == f"{IPV6}\n" and seen["group"] == f"hello from {IPV6}\n"


# Through ctypes it needs neither headers nor a compiler.
MPI_SUM = """
    from ctypes import CDLL, RTLD_GLOBAL, byref, c_int

    mpi = CDLL("libmpi.so.40", RTLD_GLOBAL)
    world, integer, add = (byref(c_int.in_dll(mpi, "ompi_mpi_" + name))
                           for name in ("comm_world", "int", "op_sum"))
    total = c_int()
    mpi.MPI_Init(None, None)
    mpi.MPI_Allreduce(byref(c_int(21)), byref(total), 1, integer, add, world)
    mpi.MPI_Finalize()
    raise SystemExit(total.value != 42)
"""


def test_an_open_mpi_job(machine):
    move_to_own_host(machine)
    mpiexec = "mpiexec.openmpi --allow-run-as-root --oversubscribe -n 2"
    # Over TCP it leaves out the loopback unless told otherwise, and a sandbox has no other interface.
    over_tcp = "--mca btl tcp,self --mca btl_tcp_if_include lo"
    job = f"{mpiexec} {PYTHON} ../sum.py && {mpiexec} {over_tcp} {PYTHON} ../sum.py"
    twins = Twins(machine, recording({"sum": f"({job}) >log 2>&1 || ! cat log"}), {"sum.py": MPI_SUM})
    for checkout in twins.both:
        assert checkout.ctest().status == 0, seen_in(checkout)
    assert_same_but_isolated(twins)


def start_xvfb(machine, display):
    """Only a client with the cookie in the returned variables' file gets in."""
    cookies = machine.folder / "cookies"
    cookies.touch()
    machine.start(["xauth", "-f", cookies, "add", display, ".", "5a" * 16]).expect(0)
    server = machine.start(["Xvfb", display, "-auth", cookies, "-displayfd", "1", "-nolisten", "tcp",
                            "-noreset", "-extension", "GLX", "-screen", "0", "320x200x24"])
    wait_until(lambda: display[1:] in server.output.split("\n") or server.status is not None, "Xvfb")
    assert server.status is None, server.output
    return server, {"DISPLAY": display, "XAUTHORITY": str(cookies)}


def test_an_x_client_reaches_a_display_outside(machine):
    move_to_own_host(machine)
    _, env = start_xvfb(machine, ":7")
    seen = compare(machine, {"client": "xdpyinfo | grep dimensions",
                             "no-cookie": "! XAUTHORITY=/dev/null xdpyinfo"}, env=env)
    assert "320x200" in seen["client"]


def test_a_display_that_closes_during_the_run_fails_no_test(machine):
    move_to_own_host(machine)
    server, _ = start_xvfb(machine, ":7")
    checkout = machine.checkout("""
        foreach(name IN ITEMS first second third)
          add_test(NAME ${name} COMMAND ${JOB} post:running await:closed)
          set_tests_properties(${name} PROPERTIES RESOURCE_LOCK turn)
        endforeach()
    """)
    run = checkout.start_ctest("-j2", "--output-on-failure")
    machine.wait_for("running")
    server.signal(signal.SIGTERM)
    server.wait()
    machine.post("closed")
    run.expect(0)
