"""Two builds with different lock protocols refuse each other."""

import subprocess

import pytest

from support.faults import claimant
from support.leases import JOB
from support.machine import BUILD, CMAKE, INTERLOCK, wait_until

pytestmark = pytest.mark.once

TARGET = "interlock-other-protocol"


def start_with(machine, program, steps):
    return machine.start([program, "exec", "--", *JOB, *steps.split()])


# One test, so that the program is linked once and by one process.
def test_builds_with_different_protocols_never_run_together(machine):
    subprocess.run([CMAKE, "--build", BUILD, "--target", TARGET], check=True)
    other = BUILD / "tests/e2e" / TARGET
    ctest, _ = claimant(machine, "ctest", "post:overlap")

    for name, first, newcomers in [
        ("ours", INTERLOCK, [[other, "exec", "--", *JOB, "post:overlap"]]),
        ("theirs", other, [[INTERLOCK, "exec", "--", *JOB, "post:overlap"], ctest]),
    ]:
        holder = start_with(machine, first, f"post:{name} await:{name}-go")
        machine.wait_for(name)
        for command in newcomers:
            output = machine.start(command).expect("red").output
            assert "protocol 3" in output and "protocol 999" in output and not machine.posted("overlap")
        machine.post(f"{name}-go")
        holder.expect(0)

    # Once the other build has gone, runs that start together must not take each other for it.
    for run in [machine.start([INTERLOCK, "exec", "--", "true"]) for _ in range(16)]:
        run.expect(0)

    for turn in range(8):
        pair = [start_with(machine, program, f"await:turn-{turn}") for program in (INTERLOCK, other)]
        wait_until(lambda: any(run.status == 1 for run in pair), "one of two that start together to refuse")
        machine.post(f"turn-{turn}")
        assert all(run.wait().status == 0 or "lock protocol" in run.output for run in pair)
