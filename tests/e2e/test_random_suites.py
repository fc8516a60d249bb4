"""Random suites, run from several checkouts at once with random filters and -j, against plain CTest.

INTERLOCK_SUITE_SEEDS sets the number of suites. The seed fixes the suite and its runs but not the kernel's
scheduling, so a failure names the folder that has the project, each run's output and the witness's log.
"""

import fcntl
import os
import time
from collections import Counter
from contextlib import ExitStack
from itertools import product
from random import Random
from xml.etree import ElementTree

import pytest

from support.leases import Barrier, status
from support.machine import PATIENCE, Machine, wait_until
from support.random_suite import SCRIPT, random_filter, random_suite
from support.suite_witness import PARTS, RULES, SuiteWitness, read_intervals
from support.twins import INJECT, assert_evidence_agrees, rounds, verdicts
from support.whole_evidence import assert_whole

BATCH = 15
SEEDS = int(os.environ.get("INTERLOCK_SUITE_SEEDS", 2 * BATCH))
JUNIT_RESULTS = {"passed": [], "failed": ["failure"], "timed-out": ["failure"], "errored": ["error"],
                 "skipped": ["skipped"], "blocked": ["skipped"]}


class Run:
    """One checkout's run, and the same options under plain CTest in a tree without Interlock."""

    def __init__(self, machine, name, suite, random):
        self.name = name
        self.slots = random.choice([1, 2, 2, 3, 4, 8])
        self.filter = random_filter(random, suite)
        self.by_interlock = random.random() < 0.4
        project = {"body": suite.cmake, "enable": None, "files": {"test.sh": SCRIPT}}
        self.checkout = machine.checkout(name=name, options=[INJECT], **project)
        self.plain = machine.checkout(name=f"{name}-plain", **project).start_ctest(
            f"-j{self.slots}", *self.filter, env={"RUN": name, "LOG": str(machine.folder / "plain.log")})

    def __str__(self):
        way = "interlock run" if self.by_interlock else "ctest"
        return f"{self.name} ({way} -j{self.slots} {' '.join(self.filter)})"

    def start(self, env):
        env = {**env, "RUN": self.name}
        if self.by_interlock:
            self.process = self.checkout.start_interlock(
                "run", "--ctest-output", "-j", self.slots, "--", *self.filter, env=env)
        else:
            self.process = self.checkout.start_ctest(f"-j{self.slots}", *self.filter, env=env)

    @property
    def ended(self):
        return self.process.status is not None

    def waited_for_another(self):
        holders = [wait["holder"] for job in self.checkout.evidence.queue.values() for wait in job["waits"]]
        return any(holder and holder["workspace"] != str(self.checkout.source) for holder in holders)

    def check_reports(self):
        evidence = self.checkout.evidence
        assert rounds(self.plain), self.plain.output
        assert rounds(self.process) == rounds(self.plain), "the verdicts differ"
        assert (self.process.status == 0) == (self.plain.status == 0), "the exit status differs"
        assert_whole(evidence)
        assert_evidence_agrees(evidence, self.process)
        if self.by_interlock:
            assert self.process.status == evidence.read("run.json")["exitStatus"]
        cases = ElementTree.parse(evidence.folder / "junit.xml").iter("testcase")
        results = {case.get("name"): [tag for tag in ("failure", "error", "skipped") if case.findall(tag)]
                   for case in cases}
        assert results == {name: JUNIT_RESULTS[state] for name, state in evidence.states.items()}


class Meeting:
    """The first run pauses inside one of its tests until each of the others has had to wait, or has ended."""

    def __init__(self, folder, seed, share_locks=True):
        self.random = Random(seed)
        self.share_locks = share_locks
        self.suite = random_suite(self.random)
        self.folder = folder / f"seed-{seed}"
        self.folder.mkdir()
        self.machine = Machine(self.folder)
        self.log = self.folder / "witness.log"
        self.log.touch()
        self.faults = []
        self.seen = Counter()
        with ExitStack() as stack:
            stack.callback(self.machine.close)
            end, self.arrival = (Barrier(self.folder / name) for name in ("end", "arrival"))
            stack.callback(end.open)
            stack.callback(self.arrival.open)
            self.machine.env.update(UNTIL_THE_END=str(end.path), UNTIL_ALL_ARRIVE=str(self.arrival.path))
            names = "abc"[:self.random.randint(2, 3)]
            self.runs = [Run(self.machine, name, self.suite, self.random) for name in names]
            self.start_runs()
            self.wait_for_runs()
            self.judge()

    def start(self, run, **env):
        if not self.share_locks:
            env["INTERLOCK_LOCK_DIR"] = str(self.folder / f"locks-{run.name}")
        run.start({**env, "LOG": str(self.log)})

    def start_runs(self):
        for run in self.runs:
            run.plain.wait()
        first, *others = self.runs
        pausable = [name for name, verdict in verdicts(first.plain).items()
                    if verdict in ("Passed", "Failed", "Skipped")]
        paused = self.random.choice(pausable or [""])
        self.start(first, PAUSED_TEST=paused)
        wait_until(lambda: f"a {paused} test" in self.log.read_text() or first.ended, f"{paused} in {self}")
        for run in others:
            self.start(run)
        wait_until(lambda: self.have_arrived(others), f"the other runs to wait or end in {self}")
        self.arrival.open()

    def have_arrived(self, runs):
        time.sleep(0.04)  # Each look costs a process.
        waiting = {waiter["workspace"] for waiter in status(self.machine)["waiters"]}
        return all(run.ended or str(run.checkout.source) in waiting for run in runs)

    def wait_for_runs(self):
        deadline = time.monotonic() + PATIENCE
        while not all(run.ended for run in self.runs):
            assert time.monotonic() < deadline, f"{self} hangs:\n{self.machine.interlock('status').output}"
            time.sleep(0.01)

    def has_survivor(self, run):
        with open(f"{self.log}.{run.name}", "a") as shared_by_leftovers:
            try:
                fcntl.flock(shared_by_leftovers, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return False
            except BlockingIOError:
                return True

    def judge(self):
        selected = {run.name: verdicts(run.plain) for run in self.runs}
        serial = {run.name for run in self.runs if run.slots == 1}
        witness = SuiteWitness(self.suite, self.log.read_text(), selected, serial)
        self.faults += witness.faults
        self.seen += witness.seen
        logged = {(each.run, each.name) for each in read_intervals(self.log.read_text())}
        for run in self.runs:
            if self.has_survivor(run):
                self.faults.append(f"a leftover outlived {run.name}")
            self.faults += [f"{run.name}'s {name} passed without running"
                            for name, verdict in selected[run.name].items()
                            if verdict == "Passed" and (run.name, name) not in logged]
            try:
                run.check_reports()
            except AssertionError as error:
                self.faults.append(f"{run.name}, with its output in {run.process.log.name}: {error}")
            self.seen["runs waited for another"] += run.waited_for_another()

    def __str__(self):
        return f"{self.folder}, with runs {', '.join(map(str, self.runs))}"


@pytest.mark.parametrize("first_seed", range(0, SEEDS, BATCH))
def test_runs_keep_ctests_verdicts_and_what_it_keeps_apart(tmp_path, first_seed):
    meetings = [Meeting(tmp_path, seed) for seed in range(first_seed, first_seed + BATCH)]
    failed = ["\n  ".join([str(meeting), *meeting.faults]) for meeting in meetings if meeting.faults]
    if failed:
        pytest.fail("\n".join(failed), pytrace=False)
    seen = sum((meeting.seen for meeting in meetings), Counter())
    assert seen["runs waited for another"]
    assert seen["free tests of two runs overlapped"]
    assert seen["leftovers were seen to end"]


@pytest.mark.once
def test_with_a_lock_folder_each_the_witness_sees_every_rule_broken(tmp_path):
    unseen = set(product(PARTS, RULES))
    for seed in range(100):
        unseen -= Meeting(tmp_path, seed, share_locks=False).seen.keys()
        if not unseen:
            return
    pytest.fail(f"no run broke {unseen}")
