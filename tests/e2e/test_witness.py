"""The overlap checker must itself be able to fail."""

import sys
from pathlib import Path

import pytest

from support.witness import Witness

pytestmark = pytest.mark.once


def witness_of(folder, *uses):
    """Each use is (name, start, end), and gets a process of its own."""
    lines = []
    for pid, (name, start, end) in enumerate(uses):
        lines += [f"{start} {pid} start {name}\n"] + ([f"{end} {pid} end {name}\n"] if end else [])
    (folder / "witness.log").write_text("".join(lines))
    return Witness(folder)


@pytest.mark.parametrize("start, end, overlap", [
    (1, 9, False), (1, 10, False), (1, 11, True), (12, 18, True), (1, 30, True), (10, 20, True),
    (19, 30, True), (20, 30, False), (1, None, True), (20, None, False),
])
def test_each_position_of_two_uses(tmp_path, start, end, overlap):
    witness = witness_of(tmp_path, ("db", 10, 20), ("db", start, end))
    holds, fails = witness.assert_together, witness.assert_apart
    if not overlap:
        holds, fails = fails, holds
    holds("db")
    with pytest.raises(AssertionError, match="overlapped"):
        fails("db")
    assert witness.peak("db") == 1 + overlap


def test_patterns_tell_readers_from_writers(tmp_path):
    witness = witness_of(tmp_path, ("write", 6, 9), ("read-a", 1, 4), ("read-b", 2, 5), ("read-c", 4, 6))
    assert witness.started == ["read-a", "read-b", "read-c", "write"]
    assert (witness.peak("*"), len(witness.overlaps("read-*"))) == (2, 2)
    witness.assert_apart("write", "*")
    witness.assert_in_order("read-a", "read-c", "write")
    with pytest.raises(AssertionError, match="read-b started before read-a had ended"):
        witness.assert_in_order("read-a", "read-b")


def test_jobs_that_never_ran_satisfy_no_check(tmp_path):
    with pytest.raises(AssertionError, match="no job used db"):
        Witness(tmp_path).assert_apart("db")
    with pytest.raises(AssertionError, match="only one use"):
        witness_of(tmp_path, ("db", 1, 2)).assert_apart("db")


def test_an_end_without_a_start_is_refused_and_a_half_written_line_is_not(tmp_path):
    (tmp_path / "witness.log").write_text("1 7 start db\n2 7 en")
    assert Witness(tmp_path).started == ["db"]
    (tmp_path / "witness.log").write_text("1 7 start db\n2 8 end db\n")
    with pytest.raises(AssertionError, match="ends no use"):
        Witness(tmp_path)


def test_it_sees_real_jobs_collide_without_leases(machine):
    job = [sys.executable, "-IS", Path(__file__).parent / "support/job.py", "use:db"]
    first = machine.start([*job, "post:a", "await:b"])
    machine.start([*job, "post:b", "await:a"]).expect(0)
    first.expect(0)
    assert Witness(machine.board).peak("db") == 2
