"""Reads the log of a random suite's runs, and says what met that must stay apart.

It uses nothing of Interlock's. A process is taken to last from its first line to its last, which is never
longer than it did, so a slow machine cannot make a fault up.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

RULES = ["same test", "lock", "order", "RUN_SERIAL", "serial run"]
# What a test of one run can meet of another's. A hold lasts from a test's start to its last dependent's end.
PARTS = ["test", "leftover", "hold"]


@dataclass
class Interval:
    run: str
    name: str
    part: str
    first: int
    last: int

    def overlaps(self, other):
        return self.first < other.last and other.first < self.last

    def __str__(self):
        return f"{self.run}'s {self.part} {self.name} (lines {self.first} to {self.last})"


def read_intervals(log):
    intervals = {}
    for number, line in enumerate(log.splitlines(), 1):
        intervals.setdefault(line, Interval(*line.split(), number, number)).last = number
    return list(intervals.values())


class SuiteWitness:
    """`selected` has the names that plain CTest reports for each run, and `serial` the runs with one slot."""

    def __init__(self, suite, log, selected, serial):
        self.suite = suite
        self.selected = selected
        self.serial = serial
        intervals = read_intervals(log)
        self.tests = [each for each in intervals if each.part == "test"]
        self.leftovers = [each for each in intervals if each.part == "leftover"]
        self.faults = []
        self.seen = Counter()
        for one, other in combinations(self.tests, 2):
            self.compare_tests(one, other)
        for kept in self.leftovers + self.holds():
            for test in self.tests:
                if test.run != kept.run and test.overlaps(kept):
                    self.report(kept, test, self.rules_between(kept, test))
        for leftover in self.leftovers:
            self.check_lifetime(leftover)

    def dependents(self, interval):
        names = self.suite.downstream(interval.name, self.selected[interval.run])
        return [test for test in self.tests if test.run == interval.run and test.name in names]

    def is_held(self, test):
        """A fixture's user leaves nothing for the cleanup that follows it."""
        cases = self.suite.cases
        return cases[test.name].sets_up or any(test.name in cases[name].depends
                                               for name in self.selected[test.run])

    def holds(self):
        return [Interval(test.run, test.name, "hold", test.first, max(each.last for each in dependents))
                for test in self.tests if self.is_held(test) and (dependents := self.dependents(test))]

    def rules_between(self, one, test):
        first, second = self.suite.cases[one.name], self.suite.cases[test.name]
        among = self.selected[one.run] if one.run == test.run else None
        applies = {
            "same test": first is second,
            "lock": first.locks & second.locks,
            "order": self.suite.ordered(one.name, test.name, among),
            # A RUN_SERIAL test is alone only while it runs.
            "RUN_SERIAL": second.run_serial or (first.run_serial and one.part == "test"),
            "serial run": {one.run, test.run} & self.serial,
        }
        return [rule for rule in RULES if applies[rule]]

    def report(self, one, test, rules):
        if rules:
            self.faults.append(f"{test} met {one}, despite: {', '.join(rules)}")
        if one.run != test.run:
            self.seen.update((one.part, rule) for rule in rules)

    def compare_tests(self, one, other):
        if one.overlaps(other):
            rules = self.rules_between(one, other)
            self.report(one, other, rules)
            self.seen["free tests of two runs overlapped"] += not rules and one.run != other.run
        if one.run == other.run and one in self.dependents(other):
            self.faults.append(f"{one} started before {other}, which it must follow")

    def check_lifetime(self, leftover):
        """In a serial run, every later test may count on a leftover. A timeout ends it with its test."""
        if leftover.first == leftover.last or self.suite.cases[leftover.name].ending == "hang":
            return
        own = [test for test in self.tests if test.run == leftover.run]
        users = own if leftover.run in self.serial else self.dependents(leftover)
        self.seen["leftovers were seen to end"] += 1
        self.faults += [f"{leftover} was ended before {test}" for test in users if leftover.last < test.last]
