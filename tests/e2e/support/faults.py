"""Bad surroundings for a run: small disks and low limits."""

import os
from pathlib import Path

import pytest

from support.leases import JOB
from support.machine import CTEST, INTERLOCK, wait_until

WAYS = ["ctest", "run", "exec"]
SANITIZED = "ASAN_OPTIONS" in os.environ


def claimant(machine, way, steps, name="a", policy=""):
    """The command that does job.py's steps under a claim on host:gpu. All ways but exec have a checkout."""
    if way == "exec":
        return [INTERLOCK, "exec", "--resource", "host:gpu", "--", *JOB, *steps.split()], None
    checkout = machine.checkout(
        f"interlock_add_suite(job COMMAND ${{JOB}} {steps} RESOURCES host:gpu PARALLEL_SAFE {policy})", name)
    program = [CTEST] if way == "ctest" else [INTERLOCK, "run"]
    return [*program, "--test-dir", checkout.build], checkout


def try_the_gpu(machine, seconds=0, prefix=()):
    """Ends with 0 if host:gpu comes free in that time, and with 75 if it does not."""
    command = [INTERLOCK, "exec", "--resource", "host:gpu", "--queue-timeout", seconds, "--", "true"]
    return machine.start([*prefix, *command])


class SmallDisk:
    """A file system over a folder, seen only by commands that begin with `prefix`. It ends with the test."""

    def __init__(self, machine, folder, size="4m"):
        folder.mkdir(parents=True, exist_ok=True)
        script = f'mount -t tmpfs -o size={size},mode=700 none "$0" && exec "$@"'
        keeper = machine.start(["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, *JOB,
                                "post:mounted", "await:test-over"])
        wait_until(lambda: machine.posted("mounted") or keeper.status is not None, "the mount")
        if keeper.status is not None:
            pytest.skip(f"a private mount namespace is not possible here: {keeper.output.strip()}")
        self.machine = machine
        self.folder = folder
        self.prefix = ["nsenter", f"--target={keeper.pid}", "--user", "--mount", "--preserve-credentials"]
        self.from_outside = Path(f"/proc/{keeper.pid}/root{folder}")

    def fill(self):
        with open(self.from_outside / "filler", "wb", buffering=0) as filler:
            with pytest.raises(OSError, match="No space"):
                while True:
                    filler.write(bytes(1 << 16))

    def make_room(self):
        (self.from_outside / "filler").unlink()

    def make_read_only(self):
        self.machine.start([*self.prefix, "mount", "-o", "remount,bind,ro", self.folder]).expect(0)
