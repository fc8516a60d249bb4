"""Ctrl-Z and fg, typed at an interactive shell."""

import pytest

from support.faults import WAYS, claimant, try_the_gpu
from support.leases import wait_for_status
from support.machine import PATIENCE, wait_until
from support.terminal import CTRL_Z, SUSPENDED, Terminal, line

pytestmark = [pytest.mark.once, pytest.mark.parametrize("way", WAYS)]


def job_is_stopped(machine):
    pid = (machine.board / "witness.log").read_text().split()[1]
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(") ")[2].startswith("T")


def test_a_suspended_holder_stops_its_job_and_keeps_its_lease(machine, way):
    with Terminal(machine) as terminal:
        terminal.type(line(claimant(machine, way, "use:gpu post:holding await:go")[0]))
        machine.wait_for("holding")
        terminal.type(CTRL_Z)
        assert terminal.status() == SUSPENDED
        wait_until(lambda: job_is_stopped(machine), "the job to stop")
        machine.post("go")
        # This is longer than a stopped waiter keeps its turn.
        try_the_gpu(machine, 3).expect(75)
        terminal.type("fg\n")
        assert terminal.status() == 0
    try_the_gpu(machine).expect(0)


def test_a_suspended_waiter_is_passed_and_later_takes_its_turn(machine, way):
    holder = machine.start(claimant(machine, "exec", "post:holding await:go")[0])
    machine.wait_for("holding")
    command, checkout = claimant(machine, way, "post:ran")
    with Terminal(machine) as terminal:
        terminal.type(line(command))
        wait_for_status(machine, waiters=1)
        if checkout:
            checkout.wait_for_blockage("job")
        terminal.type(CTRL_Z)
        assert terminal.status() == SUSPENDED
        behind = try_the_gpu(machine, PATIENCE)
        machine.post("go")
        holder.expect(0)
        behind.expect(0)
        assert not machine.posted("ran")
        terminal.type("fg\n")
        assert terminal.status() == 0 and machine.posted("ran")


def test_closing_the_terminal_of_a_suspended_holder_frees_its_lease(machine, way):
    with Terminal(machine) as terminal:
        terminal.type(line(claimant(machine, way, "post:holding await:never")[0]))
        machine.wait_for("holding")
        terminal.type(CTRL_Z)
        assert terminal.status() == SUSPENDED
    try_the_gpu(machine, PATIENCE).expect(0)
