"""How processor time, memory and evidence grow when one dimension doubles. Linear is at most x2."""

import contextlib
import ctypes
import json
import os
import shutil

from workbench import INTERLOCK

TRUE = shutil.which("true")
PR_SET_CHILD_SUBREAPER = 36
PLAN = [INTERLOCK, "plan", "-j4"]
LIST = ["ctest", "-N"]
RUN = ["ctest", "-j4"]


def tests(prefix, count, properties=lambda number: ""):
    lines = []
    for number in range(count):
        lines.append(f"add_test(NAME {prefix}{number} COMMAND {TRUE})")
        if own := properties(number):
            lines.append(f"set_tests_properties({prefix}{number} PROPERTIES {own})")
    return lines


def plain_tests(count):
    return tests("case", count)


def suite_on_suite(count):
    return [*tests("unit", count), *tests("integration", count),
            "interlock_adopt_suite(unit MATCHING ^unit)",
            "interlock_adopt_suite(integration MATCHING ^integration DEPENDS_ON unit)"]


def chain(count):
    return tests("case", count, lambda number: number and f"DEPENDS case{number - 1}")


def fixtures(count):
    roles = ["SETUP", "REQUIRED", "REQUIRED", "CLEANUP"]
    return tests("case", 4 * count, lambda number: f"FIXTURES_{roles[number % 4]} fixture{number // 4}")


def adopted_suites(count):
    return [*tests("case", 2 * count),
            *(f"interlock_adopt_suite(suite{number} TESTS case{2 * number} case{2 * number + 1})"
              for number in range(count))]


def services(count, ports=2000):
    return [f"interlock_add_resource(host:port ITEMS 9000..{8999 + ports})",
            *(f'interlock_add_service(service{number} COMMAND sh -c "echo up; exec sleep 60" READY_OUTPUT up '
              "RESOURCES host:port)" for number in range(count)),
            *tests("case", 10 * count,
                   lambda case: f"INTERLOCK_DEPENDS_ON service{case // 10} INTERLOCK_RESOURCES host:port")]


def services_in_turn(count):
    return services(count, ports=4)


def pool(items):
    return [f"interlock_add_resource(host:slot ITEMS 1..{items} SLOTS 4)",
            *tests("case", 200, lambda number: "INTERLOCK_RESOURCES host:slot=2")]


def learned_claims(count):
    claims = {f"test:case{number}": {"path:${build}/scratch": "borrows", "path:${build}/log": "changes",
                                     f"path:${{build}}/out{number // 2}": ["changes", "reads"][number % 2]}
              for number in range(count)}
    text = json.dumps({"schema": "interlock.claims.v1", "tests": claims}, indent=2)
    return [*tests("case", count), f"file(WRITE ${{CMAKE_SOURCE_DIR}}/interlock-claims.json [=[{text}]=])"]


# What doubles, its smaller size, the project, and the commands.
DIMENSIONS = [
    ("tests", 1000, plain_tests, [PLAN, RUN]),
    ("tests in each of two suites", 1000, suite_on_suite, [PLAN, LIST, RUN]),
    ("links of a DEPENDS chain", 4000, chain, [PLAN]),
    ("fixtures", 1000, fixtures, [PLAN]),
    ("adopted suites", 2000, adopted_suites, [PLAN]),
    ("learned tests", 4000, learned_claims, [PLAN]),
    ("services on 2,000 ports", 200, services, [PLAN]),
    ("services on 4 ports", 200, services_in_turn, [PLAN]),
    ("services on 2,000 ports", 25, services, [RUN]),
    ("items of a pool", 5000, pool, [PLAN, RUN]),
]


def cost(bench, command, builds):
    """Processor seconds of all processes, megabytes of the largest, and megabytes of evidence."""
    # A process inherits its parent's peak size through exec, so the command is a grandchild, and an orphan.
    failed = bench.folder / "failed"
    for build in builds:
        bench.start(["setsid", "--fork", "sh", "-c", '"$@" || touch "$0"', failed, *command], build).wait()
    seconds = largest = 0.0
    with contextlib.suppress(ChildProcessError):
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
            largest = max(largest, usage.ru_maxrss * 1024 / 1e6)
    assert not failed.exists(), f"{command} failed"
    files = [file for build in builds for file in (build / "Testing/Interlock/latest").resolve().rglob("*")]
    evidence = sum(file.stat().st_size for file in files if file.is_file()) / 1e6
    return seconds, largest, evidence if command is RUN else 0


def report_growth(name, command, smaller, larger):
    figures = [f"{after:7.2f} {unit} x{after / before:.2f}"
               for unit, before, after in zip(("s", "MB", "MB of evidence"), smaller, larger) if before]
    words = " ".join([os.path.basename(command[0]), *command[1:]])
    print(f"{name:<44}{words:<20}{'  '.join(figures)}", flush=True)


def doubling(bench):
    # A run's supervisors do not descend from ctest. As orphans they come to this process, which counts them.
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for index, (name, size, project, commands) in enumerate(DIMENSIONS):
        builds = [bench.checkout(f"project{index}-{count}", project(count), interlock=True)
                  for count in (size, 2 * size)]
        for command in commands:
            rounds = range(1 if command is RUN else 3)
            costs = [min(cost(bench, command, [build]) for _ in rounds) for build in builds]
            report_growth(f"{size:,} to {2 * size:,} {name}", command, *costs)
    builds = [bench.checkout(f"rival{number}", plain_tests(100), interlock=True) for number in range(16)]
    report_growth("8 to 16 runs at once", RUN, cost(bench, RUN, builds[:8]), cost(bench, RUN, builds))
    libc.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
