"""What Interlock adds to the short calls that an IDE makes: a listing, and a run of one test."""

import shutil
import subprocess
import time
from pathlib import Path

from workbench import medians, report

TRUE = shutil.which("true")


def twins(bench, name, lines):
    return [bench.checkout(f"{name}-{interlock}", lines, interlock) for interlock in (False, True)]


def added_tests(count):
    return [f"add_test(NAME case{number} COMMAND {TRUE})" for number in range(count)]


def discovered_tests(bench, count):
    """A script such as gtest_discover_tests() writes, and the line that includes it."""
    script = bench.folder / f"discovered-{count}.cmake"
    script.write_text("".join(
        f"add_test([=[Suite.case{number}]=] {TRUE} [==[--gtest_filter=Suite.case{number}]==]"
        " --gtest_also_run_disabled_tests)\n"
        f"set_tests_properties([=[Suite.case{number}]=] PROPERTIES WORKING_DIRECTORY {bench.folder}"
        " SKIP_REGULAR_EXPRESSION [==[\\[  SKIPPED \\]]==])\n"
        for number in range(count)))
    return [f"set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES {script})"]


def one_of_few(bench):
    plain, ours = twins(bench, "few", added_tests(50))
    # A build would configure again, and only then does CMake 3.25 give the catalog its targets.
    subprocess.run(["cmake", ours], check=True, stdout=subprocess.DEVNULL)
    command = ["ctest", "-R", "^case25$"]
    # From then on, each run also removes an old run's evidence.
    for _ in range(25):
        bench.seconds(command, ours)
    times = medians(101, plain=lambda: 1000 * bench.seconds(command, plain),
                    ours=lambda: 1000 * bench.seconds(command, ours),
                    start=lambda: 1000 * bench.seconds(["ctest", "--version"], plain))
    report("one test of 50", times["ours"], times["plain"], "plain ctest", unit="ms")
    report("  what Interlock adds", times["ours"] - times["plain"], 25 + times["start"],
           "25 ms and one start of ctest", 1, unit="ms")


def resident_bytes(process):
    """Of a process and all below it."""
    try:
        own = int(Path(f"/proc/{process}/status").read_text().split("VmRSS:")[1].split()[0]) * 1024
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    except (OSError, IndexError):
        return 0
    return own + sum(map(resident_bytes, children))


def peak_megabytes(running):
    peak = 0
    while running.poll() is None:
        peak = max(peak, resident_bytes(running.pid))
        time.sleep(0.002)
    assert running.returncode == 0
    return peak / 1e6


def compare_listings(bench, name, command, builds, rounds):
    plain, ours = builds
    times = medians(rounds, plain=lambda: bench.seconds(command, plain),
                    ours=lambda: bench.seconds(command, ours))
    report(name, times["ours"], times["plain"], "plain ctest", 2.5)
    plain_size, our_size = [peak_megabytes(bench.start(command, build)) for build in builds]
    report("  its memory", our_size, plain_size, "plain ctest", 2, unit="MB")


def listing(bench):
    for kind, lines in {"added": added_tests(20000), "discovered": discovered_tests(bench, 20000)}.items():
        builds = twins(bench, kind, lines)
        compare_listings(bench, f"listing 20,000 {kind} tests", ["ctest", "-N"], builds, 3)
        compare_listings(bench, "the same as JSON", ["ctest", "--show-only=json-v1"], builds, 1)


def long_listing(bench):
    builds = twins(bench, "added", added_tests(50000))
    compare_listings(bench, "listing 50,000 added tests", ["ctest", "-N"], builds, 1)
