"""Sends random signals at eight concurrent runs. docs/internals/testing.md says what is checked.

The seed fixes each run's jobs and the order of the random choices. It cannot fix the kernel's scheduling, so
a fault is reported with the run's signals, and its files are kept.
"""

import argparse
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import processes
import remains
from run import Run
from workload import TOGETHER, WITNESSES, Workload

HERE = Path(__file__).resolve().parent
LANES = 8
# The signals to send, not counting SIGCONT, and the seconds after which a round that has not sent them fails.
ROUNDS = {"short": (400, 600), "long": (20000, 3600)}
SIGNALS = {signal.SIGKILL: 4, signal.SIGTERM: 2, signal.SIGINT: 2, signal.SIGSTOP: 3}
# A round in which one of these never happened has not tested it.
MUST_HAPPEN = ["total kills that left survivors", "memory checks that started jobs",
               "filtered runs that started jobs"]
MUST_HAPPEN_IN_SANDBOXES = ["runs that made temp files", "total kills of runs that made temp files"]
# Only a hang takes this long.
PATIENCE = 180


class Round:
    def __init__(self, workload, seed, settings):
        self.workload = workload
        self.seed = seed
        self.settings = settings
        self.random = Random(seed)
        self.runs = {}
        self.sent = Counter()
        self.tally = Counter()
        self.faults = []
        self.barrier = None
        self.must_be_empty = {}
        self.folder = workload.job.parent
        for name in ("board", "runs", "temp"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).mkdir()

    def kinds_of_overlap(self):
        return {re.split("[- ]", line)[0] for line in self.overlaps()}

    def overlaps(self):
        file = self.folder / "board/overlaps"
        return file.read_text().splitlines() if file.exists() else []

    def start(self, lane, call=None):
        env = {name: value for name, value in os.environ.items()
               if not name.startswith(("INTERLOCK_", "CTEST_", "GITHUB_"))}
        env.update(TORTURE_SEED=str(self.seed), INTERLOCK_IGNORE_CONFIG="1", **self.settings(lane))
        self.tally["runs"] += 1
        number = self.tally["runs"]
        self.runs[lane] = Run(number, lane, self.workload, Random(f"{self.seed} {number}"), env, call)

    def collect(self):
        """A run is over when its leader has ended and nothing but jobs is left in its session."""
        leaders = {run.session for run in self.runs.values()}
        ended = {pid for pid, stat in processes.own_children().items() if stat.state == "Z"}
        for pid in ended - leaders:
            os.waitpid(pid, os.WNOHANG)
        busy = {stat.session for pid, stat in processes.own_children().items()
                if pid not in ended & leaders and stat.name != self.workload.job.name}
        for run in list(self.runs.values()):
            if run.session in ended and run.may_leave_survivors:
                run.dismiss_survivors_soon()
            run.do_what_is_due()
            # A supervisor leaves the session just before it ends, and may be stopped there.
            if run.session not in busy and not run.has_stopped_process() and not run.awaits_survivors():
                self.conclude(run)
            elif time.monotonic() > run.began + PATIENCE:
                survivor = ", and has a survivor" * run.has_survivor()
                raise TimeoutError(f"{run} hangs{survivor}:\n{processes.describe(run.session)}")

    def conclude(self, run):
        status = os.waitstatus_to_exitcode(os.waitpid(run.session, 0)[1])
        del self.runs[run.lane]
        started = run.count("started")
        self.tally.update({f"runs by {run.way}": 1, "runs that passed": status == 0,
                           "bystanders": run.bystander, "jobs started": started,
                           "memory checks that started jobs": run.way == "memcheck" and started > 0,
                           "filtered runs that started jobs": run.filtered and started > 0})
        if run.count("littered"):
            self.tally.update({"runs that made temp files": 1,
                               "total kills of runs that made temp files": run.totally_killed})
        if run.must_clear_its_temp():
            self.must_be_empty[run.temp] = str(run)
        faults = [f"{run}: {fault}" for fault in run.faults(status)]
        self.faults += faults
        if not faults and not self.overlaps():
            run.discard()

    def kill_totally(self, run):
        if killed := run.kill_all_supervisors(self.random):
            self.sent.update((role, signal.SIGKILL) for role in killed)
            self.tally.update({"total kills": 1, "total kills that left survivors": run.has_survivor()})

    def strike(self, run):
        if run.awaits_total_kill and run.may_be_ended() and run.has_survivor():
            self.kill_totally(run)
            return
        number = self.random.choices(list(SIGNALS), list(SIGNALS.values()))[0]
        if number != signal.SIGSTOP and not run.may_be_ended():
            return
        target = run.pick_target(self.random, number)
        if target and target.send(number):
            self.sent[target.role, number] += 1
            run.history.append(f"{number.name} {target.role}")
            if number == signal.SIGSTOP:
                # A few last long enough for the other runs to pass a stopped waiter.
                pause = 3 if self.random.random() < 0.01 else self.random.expovariate(20)
                run.stops.append((time.monotonic() + pause, target))

    def move_barrier(self):
        """Lets the jobs that are running end, and holds later ones. So runs cannot outpace a slow test."""
        closed = open(self.folder / "board/next-barrier", "w")
        fcntl.flock(closed, fcntl.LOCK_EX)
        os.rename(closed.name, self.folder / "board/barrier")
        self.open_barrier()
        self.barrier = closed

    def open_barrier(self):
        if self.barrier:
            self.barrier.close()

    def untested(self):
        kinds = MUST_HAPPEN + (MUST_HAPPEN_IN_SANDBOXES if self.workload.isolates else [])
        return [kind for kind in kinds if not self.tally[kind]]

    def play(self, count, seconds):
        deadline = time.monotonic() + seconds
        while (self.sent.total() < count or self.untested()) and not self.faults and not self.overlaps():
            if time.monotonic() > deadline:
                lacking = "".join(f", and no {kind}" for kind in self.untested())
                raise TimeoutError(f"within {seconds} s there were only {self.sent.total()} signals{lacking}")
            for lane in sorted(set(range(LANES)) - self.runs.keys()):
                self.start(lane)
            for lane in self.random.sample(range(LANES), 2):
                run = self.runs[lane]
                # Bursts kill several of a run's supervisors together.
                for _ in range(self.random.choice([1, 1, 1, 2, 4])):
                    self.strike(run)
            if self.random.random() < 0.1:
                self.faults += [f"{run}: while it ran, {fault}" for fault in run.torn_files()]
            time.sleep(self.random.expovariate(40))
            self.move_barrier()
            self.collect()
        self.open_barrier()

    def drain(self, until=lambda: False):
        while self.runs and not until():
            time.sleep(0.02)
            self.collect()


def prove_the_witness(workload, seed):
    """With a lock folder each, no lease keeps runs apart. With Interlock off, nothing ends a daemon."""
    def unnoticed():
        return WITNESSES - apart.kinds_of_overlap()

    def own_locks(lane):
        return {"INTERLOCK_LOCK_DIR": str(workload.trees[lane] / "locks")}

    apart = Round(workload, seed, own_locks)
    apart.move_barrier()
    for lane, names in enumerate([TOGETHER, TOGETHER, ["alone"], ["serial"]]):
        apart.start(lane, workload.selecting("ctest", lane, names, 16))
    apart.drain(until=lambda: all(kind.endswith(".held") for kind in unnoticed()))
    apart.open_barrier()
    apart.drain()
    if unnoticed():
        sys.exit(f"With leases off, the witness missed the overlaps on {unnoticed()}")
    print(f"With leases off, the witness saw all {len(WITNESSES)} kinds of overlap.")

    off = Round(workload, seed, lambda lane: {"INTERLOCK_DISABLE": "1", **own_locks(lane)})
    off.start(0, workload.selecting("ctest", 0, ["writer", "small", "one-gpu", "first"], 1))
    off.drain()
    off.start(1, workload.selecting("memcheck", 1, ["reader", "small", "one-gpu", "third"], 1))
    off.drain()
    processes.end_own_children()
    if not any("survived" in fault for fault in off.faults):
        sys.exit("With Interlock off, the witness missed a survivor")
    if missed := {"data", "ram", "GPU", "chain", "project"} - off.kinds_of_overlap():
        sys.exit(f"With Interlock off, the witness missed that a memory check met survivors on {missed}")
    print("With Interlock off, it saw survivors, and a memory check that met them.", flush=True)

    bare = Round(workload, seed, off.settings)
    bare.start(0, workload.selecting("ctest", 0, ["boxed", "boxed-temp"], 2))
    bare.drain()
    processes.end_own_children()
    if not {"listen", "temp"} <= bare.kinds_of_overlap() or not remains.remove_strays(workload):
        sys.exit("With no sandboxes, the witness missed a taken port or a temp file")
    print("With no sandboxes, it saw a taken port and temp files on the machine.", flush=True)


def torture(workload, seed, count, seconds):
    locks = {"INTERLOCK_LOCK_DIR": str(workload.job.with_name("locks"))}
    game = Round(workload, seed, lambda lane: locks)
    game.play(count, seconds)
    game.drain()
    print(f"{'':14}" + "".join(f"{number.name:>9}" for number in SIGNALS))
    for role in sorted({role for role, _ in game.sent}):
        print(f"{role:14}" + "".join(f"{game.sent[role, number]:9}" for number in SIGNALS))
    counts = ", ".join(f"{times} {what}" for what, times in sorted(game.tally.items()))
    print(f"{game.sent.total()} signals; {counts}")
    env = {**os.environ, **locks}
    game.faults += remains.faults(workload, game.must_be_empty, env, PATIENCE)
    last = [workload.interlock, "exec", "--exclusive", "--queue-timeout", "0", "--", "true"]
    if subprocess.run(last, env=env, timeout=PATIENCE).returncode != 0:
        game.faults.append("a lease outlived its run")
    board = json.loads(subprocess.check_output([workload.interlock, "status", "--json"], env=env))
    game.faults += [f"this outlived its run: {ticket}" for ticket in board["holders"] + board["waiters"]]
    return game.faults + [f"overlap (resource, job, run): {line}" for line in game.overlaps()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("round", choices=ROUNDS, nargs="?", default="short")
    parser.add_argument("seed", type=int, nargs="?", default=1)
    options = parser.parse_args()
    build = Path(os.environ.get("INTERLOCK_BUILD_DIR", HERE.parents[1] / "build/dev")).resolve()
    # In /tmp the checkouts have to be bound inside each sandbox, where clearing could reach them.
    folder = Path(tempfile.mkdtemp(prefix="interlock-torture-", dir="/tmp"))
    print(f"A {options.round} round with seed {options.seed}, in {folder}", flush=True)
    processes.become_subreaper()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        workload = Workload(folder, build, HERE / "job.cpp", LANES)
        if not workload.isolates:
            print("The machine forbids namespaces, so no job is isolated.")
        prove_the_witness(workload, options.seed)
        faults = torture(workload, options.seed, *ROUNDS[options.round])
    except TimeoutError as error:
        faults = [str(error)]
    finally:
        processes.end_own_children()
    if faults:
        sys.exit("\n".join([*faults, f"The files are kept in {folder}"]))
    shutil.rmtree(folder)
    print("No overlap, survivor, hang or torn file.")
    print("No mount, namespace, process or temp file is left, and no checkout was harmed.")


if __name__ == "__main__":
    main()
