"""One tortured run: which signals it may get, and what must be true when it is over."""

import fcntl
import json
import os
import shutil
import signal
import sys
import time
from xml.etree import ElementTree

import processes

FINAL_STATES = set("passed failed skipped timed-out errored blocked queue-timeout cancelled not-run".split())
WHOLE_EVIDENCE = "tool-plan.json tool-queue.json tool-trace.json run.json junit.xml tools.html".split()

# A process group with no shell above it gets SIGHUP from the kernel if a job ends while a member is stopped.
LIKE_A_SHELL = [sys.executable, "-IS", "-c", """import os, sys
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, setpgroup=0)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))"""]


def check_whole(path):
    """Returns the file's content, and raises if it is torn."""
    text = path.read_text()
    if path.suffix == ".html":
        assert text.rstrip().endswith("</html>"), "it is cut short"
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in text.split("\n")[:-1]]
    return {".json": json.loads, ".xml": ElementTree.fromstring}.get(path.suffix, str)(text)


class Run:
    def __init__(self, number, lane, workload, random, env, call):
        self.name = f"{number:06}"
        self.lane = lane
        self.way, self.command, self.jobs = call or workload.command(lane, random)
        # One kind of supervisor is never killed. That is all that the guarantee asks.
        self.spared = random.choice(["guardian", "exec"] if self.way == "exec" else
                                    ["guardian", "coordinator", "warden"])
        # A bystander is only ever stopped and continued, so it must pass whatever happens to the others.
        self.bystander = random.random() < 0.12
        if self.bystander:
            self.command[:0] = LIKE_A_SHELL
        self.calm_jobs = random.randint(0, self.jobs)
        self.calm_until = time.monotonic() + random.expovariate(0.3)
        self.history = []
        self.stops = []
        self.began = time.monotonic()
        self.board = workload.job.with_name("board")
        self.evidence = workload.job.with_name("runs") / self.name
        self.log = self.evidence.with_suffix(".log")
        env = {**env, "TORTURE_RUN": self.name, "TORTURE_BOARD": str(self.board),
               "INTERLOCK_EVIDENCE_DIR": str(self.evidence)}
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                   (os.POSIX_SPAWN_OPEN, 1, self.log, os.O_WRONLY | os.O_CREAT, 0o600),
                   (os.POSIX_SPAWN_DUP2, 1, 2)]
        self.session = os.posix_spawn(self.command[0], self.command, env, file_actions=streams, setsid=True,
                                      setsigdef=[signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ])

    def __str__(self):
        return f"run {self.name} ({' '.join(map(str, self.command))}) after {self.history}"

    def count(self, event):
        note = self.board / f"{event}-{self.name}"
        return note.stat().st_size if note.exists() else 0

    def may_be_ended(self):
        calm = self.count("started") < self.calm_jobs and time.monotonic() < self.calm_until
        return not self.bystander and not calm

    def pick_target(self, random, number):
        """Each role is as likely as another, however many processes have it."""
        roles = {}
        for pid in processes.members_of(self.session):
            pinned = processes.Pinned(pid, self.session)
            roles.setdefault(pinned.role, []).append(pinned)
        roles.pop(None, None)
        if roles.keys() & {"ctest", "run", "exec"} and not self.bystander:
            roles["group"] = [processes.Group(self.session)]
        if number == signal.SIGKILL:
            roles.pop(self.spared, None)
            if self.spared == "exec":
                roles.pop("group", None)
        return random.choice(roles[random.choice(sorted(roles))]) if roles else None

    def continue_the_due(self):
        now = time.monotonic()
        for until, target in self.stops:
            if until <= now:
                target.send(signal.SIGCONT)
        self.stops = [stop for stop in self.stops if stop[0] > now]

    def has_survivor(self):
        with open(self.board / f"alive-{self.name}", "a") as alive:
            try:
                fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return False
            except BlockingIOError:
                return True

    def torn_files(self):
        for name in [*WHOLE_EVIDENCE, "journal.jsonl"]:
            try:
                check_whole(self.evidence / name)
            except FileNotFoundError:
                pass
            except (ValueError, AssertionError, ElementTree.ParseError) as error:
                yield f"{name} is torn: {error}"

    def faults(self, status):
        """To be called once all of Interlock's processes in the run have ended."""
        if self.has_survivor():
            yield "a job's process survived"
        if self.bystander and status != 0:
            yield f"it was only stopped and continued, yet ended with status {status}"
        if status == 0 and self.count("ended") < self.jobs:
            yield "it passed without finishing its jobs"
        torn = list(self.torn_files())
        yield from torn
        if self.way != "exec" and self.count("started") > 0 and not torn:
            yield from self.unfinished_evidence(status)

    def unfinished_evidence(self, status):
        missing = [name for name in WHOLE_EVIDENCE if not (self.evidence / name).exists()]
        if missing and not {"SIGKILL coordinator", "SIGKILL warden"} <= set(self.history):
            yield f"its evidence lacks {missing}"
        if not missing:
            record = check_whole(self.evidence / "run.json")
            if not {job["state"] for job in record["jobs"]} <= FINAL_STATES:
                yield "run.json has a job that is not in a final state"
            if status == 0 and record["status"] != "passed":
                yield f"it ended with status 0, yet run.json says {record['status']}"

    def discard(self):
        shutil.rmtree(self.evidence, ignore_errors=True)
        self.log.unlink()
