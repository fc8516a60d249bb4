"""Finds and signals the processes of a run, and no others.

This process is a subreaper, so all that it starts stays beneath it. Each run has a session of its own, whose
leader is not collected until the run is over: no other process can have that session's id. A process is
pinned with a pidfd before its session is read, and is signalled through that pidfd.
"""

import ctypes
import os
import signal
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
HELPERS = {"__guardian": "guardian", "__coordinator": "coordinator", "__warden": "warden",
           "__memory-check": "memory-check"}
# The idle child that keeps the caller's process group from being orphaned. It has its parent's command line.
ANCHOR_NAME = "interlock-group"


class Stat(NamedTuple):
    name: str
    state: str
    parent: int
    session: int


def become_subreaper():
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


def read(pid, name):
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return file.read()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def stat_of(pid):
    head, _, tail = read(pid, "stat").rpartition(") ")
    fields = tail.split()
    return Stat(head.partition("(")[2], fields[0], int(fields[1]), int(fields[3])) if fields else None


def children_of(pid):
    return [int(word) for word in read(pid, f"task/{pid}/children").split()]


def own_children():
    return {pid: stat_of(pid) for pid in children_of(os.getpid())}


def members_of(session):
    found = [pid for pid, stat in own_children().items() if stat.session == session]
    for pid in found:
        found.extend(children_of(pid))
    return found


def role_of(pid):
    """None for a job, and for a new child that still looks like its parent."""
    command, stat = read(pid, "cmdline"), stat_of(pid)
    words = command.split("\0")
    if stat and stat.name == ANCHOR_NAME:
        return "anchor"
    if not stat or len(words) < 3 or command == read(stat.parent, "cmdline"):
        return None
    program = Path(words[0]).name
    if program == "interlock":
        return words[1] if words[1] in ("run", "exec") else "hook"
    return {"ctest": "ctest", "interlock-launch": "launcher"}.get(program) or HELPERS.get(words[1])


class Pinned:
    """One process of a session. Its role is None if it is not there any more."""

    def __init__(self, pid, session):
        self.pidfd = self.role = None
        try:
            self.pidfd = os.pidfd_open(pid)
        except OSError:
            return
        if (stat := stat_of(pid)) and stat.session == session:
            self.role = role_of(pid)

    def send(self, number):
        try:
            signal.pidfd_send_signal(self.pidfd, number)
            return True
        except ProcessLookupError:
            return False

    def __del__(self):
        if self.pidfd is not None:
            os.close(self.pidfd)


class Group:
    """A run's own process group, as a terminal signals it."""

    role = "group"

    def __init__(self, leader):
        self.leader = leader

    def send(self, number):
        try:
            os.killpg(self.leader, number)
            return True
        except ProcessLookupError:
            return False


def describe(session):
    return "\n".join(f"  {pid} {stat_of(pid)} {read(pid, 'wchan')} {read(pid, 'cmdline').split(chr(0))[:3]}"
                     for pid in members_of(session))


def end_own_children():
    """The id of a child that has not been collected cannot be reused, and its orphans become children."""
    while children := children_of(os.getpid()):
        for pid in children:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
