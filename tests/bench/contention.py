"""Several checkouts at once, and the order of jobs."""

import random
import shutil
import socket
import sys

from workbench import INTERLOCK, medians, report

# Fails if the port is taken, and otherwise keeps it for a while.
BIND = ("import socket, sys, time; s = socket.create_server(('127.0.0.1', int(sys.argv[1]))); "
        "time.sleep(float(sys.argv[2]))")


def three_checkouts(bench, name, lines, interlock):
    return [bench.checkout(f"{name}{number}", lines, interlock) for number in range(3)]


def forget_history(bench, builds):
    shutil.rmtree(bench.folder / "locks/history", ignore_errors=True)
    for build in builds:
        shutil.rmtree(build / "Testing", ignore_errors=True)


def one_gpu(bench):
    dice = random.Random(1)
    free = [f"add_test(NAME free{number} COMMAND sleep {dice.uniform(0.2, 0.6):.2f})" for number in range(40)]
    gpu = [f"add_test(NAME gpu{number} COMMAND sleep 0.4)" for number in range(4)]
    gpu.append("set_tests_properties(gpu0 gpu1 gpu2 gpu3 PROPERTIES RESOURCE_LOCK host:gpu)")
    safe = [f"set_tests_properties(free{number} PROPERTIES INTERLOCK_PARALLEL_SAFE ON)"
            for number in range(40)]
    gpu_alone = 3 * 4 * 0.4
    for name, lines in (("PARALLEL_SAFE", free + gpu + safe), ("unmarked", free + gpu)):
        builds = three_checkouts(bench, name, lines, interlock=True)

        def cold(command, builds=builds):
            forget_history(bench, builds)
            return bench.seconds(command, *builds)

        times = medians(3, ctest=lambda: cold(["ctest", "-j4"]),
                        run=lambda: cold([INTERLOCK, "run", "--jobs", "4"]))
        report(f"one GPU, {name} tests, ctest", times["ctest"], gpu_alone, "the GPU alone", 1.1)
        report(f"one GPU, {name} tests, interlock run", times["run"], gpu_alone, "the GPU alone", 1.1)
    plain = three_checkouts(bench, "plain", free + gpu, interlock=False)
    report("one GPU, flock ctest", bench.seconds(["flock", bench.folder / "flock", "ctest", "-j4"], *plain),
           gpu_alone,
           "the GPU alone")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def binding_test(name, port, seconds):
    return f'add_test(NAME {name} COMMAND {sys.executable} -IS -c "{BIND}" {port} {seconds:.2f})'


def beside_plain_and_flock(bench, name, lines, over_flock=None, over_one=None):
    plain = three_checkouts(bench, "plain", lines, interlock=False)
    ours = three_checkouts(bench, "ours", lines, interlock=True)
    times = medians(
        3,
        ours=lambda: bench.seconds(["ctest", "-j2"], *ours),
        flock=lambda: bench.seconds(["flock", bench.folder / "flock", "ctest", "-j2"], *plain),
        alone=lambda: bench.seconds(["ctest", "-j2"], plain[0]),
    )
    report(f"{name}, three checkouts", times["ours"], times["flock"], "flock ctest", over_flock)
    report(f"{name}, three checkouts", times["ours"], times["alone"], "plain ctest in one checkout", over_one)
    for build in plain:
        (build / "Testing/Temporary/LastTestsFailed.log").unlink(missing_ok=True)
    seconds = bench.seconds(["ctest", "-j2"], *plain, must_pass=False)
    logs = [build / "Testing/Temporary/LastTestsFailed.log" for build in plain]
    failed = sum(len(log.read_text().splitlines()) for log in logs if log.exists())
    total = 3 * sum(line.startswith("add_test") for line in lines)
    print(f"  plain ctest in three checkouts takes {seconds:.1f} s and fails {failed} of {total} tests")


def port_per_test(bench):
    dice = random.Random(2)
    lines = [binding_test(f"port{at}", port, dice.uniform(0.05, 0.4))
             for at, port in enumerate(free_ports(40))]
    beside_plain_and_flock(bench, "a port per test", lines, over_flock=0.5)


def short_chains(bench):
    dice = random.Random(3)
    lines = []
    for chain, port in enumerate(free_ports(14)):
        lines += [binding_test(f"chain{chain}_{link}", port, dice.uniform(0.05, 0.4)) for link in range(3)]
        lines += [f"set_tests_properties(chain{chain}_{link} PROPERTIES DEPENDS chain{chain}_{link - 1})"
                  for link in (1, 2)]
    beside_plain_and_flock(bench, "DEPENDS chains of three", lines, over_one=1.5)


def cold_start(bench):
    lines = [f"add_test(NAME short{number} COMMAND sleep 0.25)" for number in range(24)]
    lines.append("add_test(NAME long COMMAND sleep 2)")
    bench.seconds(["ctest", "-j4"], bench.checkout("earlier", lines, interlock=True))
    fresh = iter(range(6))
    times = medians(
        3,
        plain=lambda: bench.seconds(["ctest", "-j4"],
                                    bench.checkout(f"fresh{next(fresh)}", lines, interlock=False)),
        ours=lambda: bench.seconds(["ctest", "-j4"],
                                   bench.checkout(f"fresh{next(fresh)}", lines, interlock=True)),
    )
    report("a fresh checkout, the longest test last", times["ours"], times["plain"], "plain ctest")
