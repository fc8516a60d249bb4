"""How fast a lease passes from one holder to the next, and what waiting costs."""

import statistics
import subprocess
import time

from workbench import INTERLOCK, report

IDLE_SECONDS = 10


def processor_seconds(processes):
    return sum(int((process / "schedstat").read_text().split()[0]) for process in processes) / 1e9


def gaps(bench, lock, waiters, while_waiting=None):
    """Queues waiters behind a holder. Each prints the time; the gaps between those are returned, in ms."""
    holder = bench.start([*lock, "sh", "-c", "echo held && read -r _; exec date +%s%N"],
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdout.readline()
    queue = [bench.start([*lock, "date", "+%s%N"], stdout=subprocess.PIPE) for _ in range(waiters)]
    time.sleep(0.1 + waiters * 0.015)
    if while_waiting:
        while_waiting()
    holder.stdin.close()
    times = sorted(int(process.stdout.read()) for process in [holder, *queue])
    assert not any(process.wait() for process in [holder, *queue])
    return [(later - earlier) / 1e6 for earlier, later in zip(times, times[1:])]


def hand_off(bench):
    ours = [INTERLOCK, "exec", "--resource", "host:bench", "--"]
    flock = ["flock", bench.folder / "flock"]
    for waiters, rounds in ((2, 25), (32, 4), (256, 2)):
        our_gaps, flock_gaps = [], []
        for _ in range(rounds):
            our_gaps += gaps(bench, ours, waiters)
            flock_gaps += gaps(bench, flock, waiters)
        report(f"hand-off with {waiters} waiters", statistics.median(our_gaps), statistics.median(flock_gaps),
               "flock", 2, "ms")

    def measure_idling():
        time.sleep(4)  # Past the one line that each waiter prints
        processes = bench.own_processes()
        before = processor_seconds(processes)
        time.sleep(IDLE_SECONDS)
        share = (processor_seconds(processes) - before) / IDLE_SECONDS
        print(f"  256 waiters use {share:.2%} of a core  target 2%: {'met' if share < 0.02 else 'MISSED'}")

    gaps(bench, ours, 256, measure_idling)
