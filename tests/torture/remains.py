"""What must be gone, and what must still be there, when every run is over.

Only what bears the name of the round's folder counts, so other work on the machine cannot fail a round.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

import processes

TEMP_FOLDERS = ["/tmp", "/var/tmp", "/dev/shm"]


def remove_strays(workload):
    """Returns what jobs made in the machine's own temp folders."""
    strays = [path for folder in TEMP_FOLDERS for path in Path(folder).glob(f"{workload.temp_prefix}*")]
    for path in strays:
        path.chmod(0o700)
        shutil.rmtree(path)
    return strays


def processes_left(patience):
    """A supervisor may still be on its way out."""
    deadline = time.monotonic() + patience
    while (children := processes.own_children()) and time.monotonic() < deadline:
        for pid in children:
            os.waitpid(pid, os.WNOHANG)
        time.sleep(0.01)
    return [f"a process is left: {pid} {stat}" for pid, stat in children.items()]


def mounts_left(folder):
    """Only a process or a mount can keep a namespace. One with private temp folders has mounts from here."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            mounts = [line for line in processes.read(pid, "mountinfo").splitlines() if folder.name in line]
        except OSError:
            continue  # It has ended, or is hidden
        if mounts and int(pid) == os.getpid():
            yield from (f"a mount is left: {line}" for line in mounts)
        elif mounts and mounts[0] not in processes.read("self", "mountinfo"):
            yield f"a namespace is left: process {pid} has the mount {mounts[0]}"


def files_in(temp):
    return list(temp.iterdir())


def temp_files_left(workload, must_be_empty, env, patience):
    """What a run that lost its supervisors leaves must go with the next run."""
    cleared = 0
    for temp in filter(files_in, sorted(workload.job.with_name("temp").iterdir())):
        if temp in must_be_empty:
            yield f"{must_be_empty[temp]}: it left {files_in(temp)[0]}"
        else:
            subprocess.run([workload.interlock, "exec", "--", "true"], env={**env, "TMPDIR": str(temp)},
                           timeout=patience)
            yield from (f"the next run did not clear {path}" for path in files_in(temp))
            cleared += 1
    yield from (f"a temp file is on the machine: {path}" for path in remove_strays(workload))
    print(f"{len(must_be_empty)} runs had to clear their own TMPDIR, and {cleared} left it to a next run.")


def harm_done(workload):
    return [f"{path} was removed or changed" for path, content in workload.lasting_files.items()
            if not path.exists() or path.read_bytes() != content]


def faults(workload, must_be_empty, env, patience):
    return [*processes_left(patience), *mounts_left(workload.job.parent),
            *temp_files_left(workload, must_be_empty, env, patience), *harm_done(workload)]
