"""An overlap checker that trusts nothing of Interlock's: it reads only the jobs' own timestamps.

A job given `use:NAME` (see job.py) logs when it starts and ends. Patterns are globs over those names.

    witness = Witness(machine.board)
    witness.assert_apart("port")              no two uses of port overlapped
    witness.assert_apart("write", "read-*")   no writer overlapped a reader
    witness.assert_in_order("setup", "test")  every setup ended before any test started
    witness.peak("gpu-*")                     the most that ran at once

A pattern that matches nothing is an error, so that jobs which never ran cannot satisfy a check.
"""

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(eq=False)
class Use:
    name: str
    pid: int
    start: int
    # A use that was never seen to end, such as a killed job's, overlaps everything after it.
    end: float = math.inf

    def overlaps(self, other):
        return self.start < other.end and other.start < self.end


def parse(text):
    """The uses in a log, by starting time. A last line that is still being written is left out."""
    uses, unfinished = [], {}
    for line in text.split("\n")[:-1]:
        time, pid, event, name = line.split(" ", 3)
        if event == "start":
            uses.append(Use(name, int(pid), int(time)))
            unfinished[pid, name] = uses[-1]
        else:
            assert event == "end" and (pid, name) in unfinished, f"a line that ends no use: {line}"
            unfinished.pop((pid, name)).end = int(time)
    return sorted(uses, key=lambda use: use.start)


class Witness:
    """What the jobs had logged when it was made."""

    def __init__(self, board):
        log = Path(board) / "witness.log"
        self.all = parse(log.read_text() if log.exists() else "")

    @property
    def started(self):
        """The names, in starting order."""
        return [use.name for use in self.all]

    def uses(self, pattern):
        found = [use for use in self.all if fnmatchcase(use.name, pattern)]
        assert found, f"no job used {pattern}; these did start: {self.started}"
        return found

    def overlaps(self, first, second=None):
        """The pairs that overlapped, one use from each pattern. With one pattern, both are from it."""
        left, right = self.uses(first), self.uses(second or first)
        pairs = {frozenset((a, b)) for a in left for b in right if a is not b and a.overlaps(b)}
        return [tuple(sorted(pair, key=lambda use: use.start)) for pair in pairs]

    def peak(self, pattern):
        uses = self.uses(pattern)
        return max(sum(other.start <= use.start < other.end for other in uses) for use in uses)

    def assert_apart(self, first, second=None):
        compared = {*self.uses(first), *self.uses(second or first)}
        assert len(compared) > 1, f"there is only one use to compare: {compared}"
        pairs = self.overlaps(first, second)
        assert not pairs, f"these overlapped: {pairs}"

    def assert_together(self, first, second=None):
        assert self.overlaps(first, second), f"{first} never overlapped {second or 'itself'}: {self.all}"

    def assert_in_order(self, *patterns):
        for earlier, later in zip(patterns, patterns[1:]):
            ended, started = max(use.end for use in self.uses(earlier)), self.uses(later)[0].start
            assert ended <= started, f"{later} started before {earlier} had ended: {self.all}"
