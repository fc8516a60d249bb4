"""Other users, containers and private mounts. Only root can set them up; no account is created."""

import functools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from .machine import BUILD, Machine

CONTAINER = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


@functools.cache
def has_namespaces():
    return os.geteuid() == 0 and subprocess.run([*CONTAINER, "true"], capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
needs_namespaces = pytest.mark.skipif(
    not has_namespaces(), reason="only root with CAP_SYS_ADMIN can make process-id and mount namespaces"
)


def as_user(uid, group=None, umask="022"):
    """The start of a command line. `group` is a supplementary one."""
    groups = f"--groups={group}" if group else "--clear-groups"
    script = f'umask {umask}; exec "$@"'
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", groups, "sh", "-c", script, "-"]


def with_private_mount(source, target):
    """The start of a command line that alone sees the folder `source` at `target`."""
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    return ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "-", source, target]


@contextmanager
def open_machine():
    """A Machine whose folder every user can enter, with its own copy of Interlock in `prefix`."""
    with tempfile.TemporaryDirectory(prefix="interlock-e2e", dir="/tmp", ignore_cleanup_errors=True) as name:
        machine = Machine(Path(name))
        machine.prefix = machine.folder / "prefix"
        machine.program = machine.prefix / "bin/interlock"
        for part in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / part, machine.prefix / part)
        subprocess.run(["chmod", "-R", "a+rX", machine.folder], check=True)
        machine.board.chmod(0o777)
        try:
            yield machine
        finally:
            machine.close()
