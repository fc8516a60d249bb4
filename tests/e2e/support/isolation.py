"""Isolated runs, and machines that forbid them."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from .machine import INTERLOCK

BOTH = {"INTERLOCK_ISOLATE": "network,temp"}

# The start of a command line beneath which no network or mount namespace can be made.
FORBIDDEN = ["unshare", "--map-root-user", "sh", "-ec",
             'for kind in net mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"', "-"]

# In a project's body, ${PORT} is the command of port.py.
PORT = f'set(PORT "{sys.executable}" -IS "{Path(__file__).with_name("port.py")}")\n'

# A shell command that fails to reach an address for documentation. Where that has a route, it does not try.
REACH_OUT = "grep -q '^[^l].*00000000' /proc/net/route || bash -c ': <> /dev/tcp/203.0.113.1/80'"


@functools.cache
def may_isolate():
    """Asks the system and not Interlock, so that a broken product cannot skip its own tests."""
    command = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", "--mount", "--ipc",
               "mount", "-t", "tmpfs", "none", "/dev/shm"]
    return subprocess.run(command, capture_output=True).returncode == 0


needs_sandboxes = pytest.mark.skipif(not may_isolate(), reason="this machine forbids namespaces")


def prepare(machine):
    """Lets isolated jobs reach the board, as their home, and gives the sandboxes a place of their own."""
    (machine.folder / "temp").mkdir()
    machine.env.update(HOME=str(machine.board), TMPDIR=str(machine.folder / "temp"))
    return machine


def stored_files(machine):
    """All that sandboxes have on disk. It may be changing."""
    return [Path(folder, name) for folder, folders, files in os.walk(machine.folder / "temp")
            for name in folders + files if "interlock-temp" in f"{folder}/{name}"]


def sandboxes(evidence):
    """The names of the jobs in each sandbox."""
    jobs = {}
    for name, job in evidence.jobs.items():
        if "sandbox" in job:
            jobs.setdefault(job["sandbox"]["id"], []).append(name)
    return sorted(sorted(names) for names in jobs.values())


def planned(checkout, *options, env=None):
    """The jobs of the plan, by name."""
    command = [INTERLOCK, "plan", "--test-dir", checkout.build, "--json", *options]
    document = json.loads(checkout.machine.start(command, env=env).expect(0).output)
    return {job["name"]: job for job in document["jobs"]}
