"""Serial runs of one project from several checkouts, which have to take turns."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from contention import three_checkouts
from workbench import medians, report

TESTS = 20
SECONDS = 0.15


def one_after_another(bench):
    lines = [f"add_test(NAME test{number} COMMAND sleep {SECONDS})" for number in range(TESTS)]
    ours = three_checkouts(bench, "ours", lines, interlock=True)
    plain = three_checkouts(bench, "plain", lines, interlock=False)
    one_test = ["ctest", "-R", "^test0$"]
    latecomer = bench.checkout("latecomer", lines, interlock=True)

    def mean_end(command, builds, meanwhile=lambda: None):
        with ThreadPoolExecutor(len(builds)) as pool:
            runs = [pool.submit(bench.seconds, command, build) for build in builds]
            meanwhile()
            return statistics.mean(run.result() for run in runs)

    times = medians(2, ours=lambda: mean_end(["ctest"], ours),
                    flock=lambda: mean_end(["flock", bench.folder / "flock", "ctest"], plain))
    report("serial, three checkouts, mean end", times["ours"], times["flock"], "flock ctest", 1.1)

    alone = statistics.median(bench.seconds(one_test, latecomer) for _ in range(5))
    late = []

    def come_late():
        for number in range(8):
            time.sleep(SECONDS * (4 + number / 8))  # Each comes at another point of a test
            late.append(bench.seconds(one_test, latecomer))

    mean_end(["ctest"], ours, come_late)
    report("the longest wait of 8 one-test runs meanwhile", max(late) - alone, SECONDS, "one test")
