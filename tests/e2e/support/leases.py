"""Holding and inspecting leases from a test."""

import fcntl
import json
import socket
import sys
import time
from itertools import islice
from pathlib import Path

from .machine import wait_until

JOB = [sys.executable, "-IS", Path(__file__).with_name("job.py")]

# Below those that the kernel picks, which any connection may take between our looking and a job's binding.
QUIET_PORTS = range(10000, 18000)
RESERVATIONS = []


def start_exec(machine, options, steps, **settings):
    """Runs job.py's steps under `interlock exec`. Both are strings of words."""
    return machine.start_interlock("exec", *options.split(), "--", *JOB, *steps.split(), **settings)


def hold(machine, options, name="holder", **settings):
    """Returns once an `interlock exec` has its leases. It ends when NAME-go is posted."""
    process = start_exec(machine, options, f"use:{name} post:{name} await:{name}-go", **settings)
    wait_until(lambda: machine.posted(name) or process.status is not None, f"{name} to start")
    assert process.status is None, process.output
    return process


def status(machine, **settings):
    return json.loads(machine.interlock("status", "--json", **settings).expect(0).output)


def wait_for_status(machine, condition=None, holders=None, waiters=None, **settings):
    """Returns the first status with these counts that meets the condition."""
    def look():
        seen = status(machine, **settings)
        counts_fit = holders in (None, len(seen["holders"])) and waiters in (None, len(seen["waiters"]))
        if counts_fit and (condition is None or condition(seen)):
            return seen
        time.sleep(0.05)

    return wait_until(look, f"a status with {holders} holders and {waiters} waiters")


def items_by_job(seen, resource):
    return {
        holder["job"]: claim["items"]
        for holder in seen["holders"] for claim in holder["resources"] if claim["name"] == resource
    }


def write_spec(path, **types):
    """Each type maps item ids to slots. Returns the environment that names the file."""
    local = {
        name: [{"id": item, "slots": slots} for item, slots in items.items()] for name, items in types.items()
    }
    path.write_text(json.dumps({"version": {"major": 1, "minor": 0}, "local": [local]}))
    return {"INTERLOCK_RESOURCE_SPEC": str(path)}


def stand_in_nvidia_smi(machine, script):
    """Returns an environment in which nvidia-smi is this shell script."""
    program = machine.folder / "stand-in/nvidia-smi"
    program.parent.mkdir(exist_ok=True)
    query = 'test "$*" = "--query-gpu=index,uuid,memory.total,name --format=csv,noheader,nounits" || exit 2'
    program.write_text(f"#!/bin/sh\n{query}\n{script}\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{machine.env['PATH']}"}


def reserve(port):
    """Whether nothing has the port and no other test process has reserved it. This one then has, for good."""
    name = socket.socket(socket.AF_UNIX)
    try:
        name.bind(f"\0interlock-test-port-{port}")
        with socket.socket() as trial:
            trial.bind(("", port))
    except OSError:
        name.close()
        return False
    RESERVATIONS.append(name)
    return True


def free_ports(count):
    return list(islice(filter(reserve, QUIET_PORTS), count))


def accepts(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0


class Barrier:
    """Jobs that run `flock -s PATH true` sleep, at no cost, until it is opened or the test is over."""

    def __init__(self, path):
        self.path = path
        self.file = open(path, "w")
        path.chmod(0o644)
        fcntl.flock(self.file, fcntl.LOCK_EX)

    def open(self):
        self.file.close()
