"""Measures Interlock beside the alternatives. Usage: bench.py [NAME...]

docs/details/performance.md has the method.
"""

import sys
import tempfile
from pathlib import Path

import contention
import evidence
import growth
import handoff
import isolation
import learning
import overhead
import serial_runs
import startup
from workbench import Workbench

BENCHMARKS = {
    "empty": overhead.empty_tests,
    "many": overhead.many_empty_tests,
    "one": overhead.one_of_many,
    "ide": startup.one_of_few,
    "listing": startup.listing,
    "long-listing": startup.long_listing,
    "output": overhead.loud_job,
    "idle": evidence.idle_writes,
    "evidence": evidence.size_of_a_run,
    "per-job": evidence.work_for_each_job,
    "gpu": contention.one_gpu,
    "ports": contention.port_per_test,
    "chains": contention.short_chains,
    "serial": serial_runs.one_after_another,
    "cold": contention.cold_start,
    "handoff": handoff.hand_off,
    "learn": learning.learning_cost,
    "learn-many": learning.learning_at_scale,
    "claims": learning.planning,
    "learned": learning.serial_only_suite,
    "sandbox": isolation.cost_of_a_sandbox,
    "isolated": isolation.one_port_and_folder,
    "growth": growth.doubling,
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="interlock-bench-") as folder:
            BENCHMARKS[name](Workbench(Path(folder)))


main(sys.argv[1:])
