"""A Machine on which every job is isolated, so that any test can be run again in sandboxes."""

import ctypes
import functools
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from .machine import BUILD, Machine
from .other_users import as_user

SUPPORT = Path(__file__).resolve().parent
IS_ROOT = os.geteuid() == 0
ORDINARY_ID = 61140  # It needs no account
PR_SET_DUMPABLE = 4

# Another CMake may lie where only root can read it.
USERS = ["root", pytest.param("user", marks=pytest.mark.once)] if IS_ROOT else ["user"]


def namespaces_of(user):
    """The options with which unshare lets that user set up a network and mounts, under the same id."""
    return ["--net", "--mount", *(["--map-current-user", "--keep-caps"] if user == "user" else [])]


@functools.cache
def why_forbidden(user):
    """Interlock is not asked, so that a fault in it cannot skip its tests."""
    command = ["unshare", *namespaces_of(user), "--ipc", "sh", "-c",
               "ip link set lo up && mount -t tmpfs none /tmp"]
    switch = as_user(ORDINARY_ID) if IS_ROOT and user == "user" else []
    trial = subprocess.run([*switch, *command], capture_output=True, text=True, cwd="/")
    assert trial.returncode != 127, trial.stderr
    return trial.stderr.strip() if trial.returncode else None


@contextmanager
def acting_as(uid):
    """Root becomes that user for a while, so that the test's files, terminals and processes are theirs."""
    uids, gids, groups = os.getresuid(), os.getresgid(), os.getgroups()
    try:
        os.setgroups([])
        os.setresgid(uid, uid, 0)
        os.setresuid(uid, uid, 0)
        yield
    finally:
        os.setresuid(*uids)
        os.setresgid(*gids)
        os.setgroups(groups)
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)


def temp_folder():
    return tempfile.TemporaryDirectory(prefix="interlock-e2e", dir="/tmp", ignore_cleanup_errors=True)


@contextmanager
def open_prefix():
    """A copy of Interlock and of the tests' programs that every user can read."""
    with temp_folder() as name:
        for part in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / part, Path(name, part))
        shutil.copytree(SUPPORT, Path(name, "share/support"), ignore=shutil.ignore_patterns("__pycache__"))
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield Path(name)


class IsolatedMachine(Machine):
    """Its checkouts, its lock folder and Interlock itself lie in /tmp, which a sandbox replaces."""

    def __init__(self, folder, user, prefix):
        super().__init__(folder)
        self.user = user
        self.prefix = prefix
        self.way_in = []
        (folder / "temp").mkdir()
        # As the home folder, the board stays visible with no ISOLATE_KEEP, which would change the leases.
        self.env.update(INTERLOCK_ISOLATE="network,temp", HOME=str(self.board), TMPDIR=str(folder / "temp"))
        self.env.pop("XDG_RUNTIME_DIR", None)

    def relocated(self, text):
        text = str(text).replace(str(BUILD), str(self.prefix))
        return text.replace(str(SUPPORT), str(self.prefix / "share/support"))

    def start(self, command, cwd=None, env=None):
        way_in = [*self.way_in, "env", "-C", cwd or self.folder] if self.way_in else []
        return super().start([*way_in, *command], cwd, env)

    def assert_jobs_had_sandboxes(self):
        starts = [
            event for journal in self.folder.rglob("journal.jsonl")
            for event in map(json.loads, journal.read_text().split("\n")[:-1]) if "argumentCount" in event
        ]
        assert starts, "no job ran"
        assert [event for event in starts if "sandbox" not in event] == []


@contextmanager
def isolated_machine(user, prefix):
    if reason := why_forbidden(user):
        pytest.skip(f"namespaces are forbidden here: {reason}")
    with acting_as(ORDINARY_ID) if IS_ROOT and user == "user" else nullcontext():
        with temp_folder() as name:
            machine = IsolatedMachine(Path(name), user, prefix)
            try:
                yield machine
            finally:
                machine.close()
            machine.assert_jobs_had_sandboxes()
