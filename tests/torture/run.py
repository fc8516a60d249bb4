"""One tortured run: which signals it may get, and what must be true when it is over."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import processes

FINAL_STATES = set("passed failed skipped timed-out errored blocked queue-timeout cancelled not-run".split())
SUPERVISORS = {"exec": ["guardian", "exec"], "ctest": ["guardian", "coordinator", "warden"],
               "run": ["guardian", "coordinator", "warden"], "memcheck": ["memory-check"]}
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
        self.interlock = workload.interlock
        self.way, self.command, self.jobs, serial, self.filtered = call or workload.call(lane, random)
        # One kind of supervisor is killed only in a total kill, so until then Interlock must end every job.
        self.spared = random.choice(SUPERVISORS[self.way])
        # A bystander is only ever stopped and continued, so it must pass whatever happens to the others.
        self.bystander = random.random() < 0.12
        if self.bystander:
            self.command[:0] = LIKE_A_SHELL
        self.calm_jobs = random.randint(0, self.jobs)
        self.calm_until = time.monotonic() + random.expovariate(0.3)
        self.awaits_total_kill = not self.bystander and random.random() < 0.3
        self.totally_killed = False
        # Waiters look for survivors from time to time, so a few must outlast several looks.
        self.survival = 2.5 if random.random() < 0.03 else random.uniform(0.05, 0.4)
        self.dismissal = None
        self.history = []
        self.stops = []
        self.began = time.monotonic()
        self.board = workload.job.with_name("board")
        self.evidence = workload.job.with_name("runs") / self.name
        self.log = self.evidence.with_suffix(".log")
        # Runs that share a TMPDIR clear up after each other. One of its own shows what a run leaves.
        self.has_own_temp = random.random() < 0.5
        self.temp = workload.job.with_name("temp") / (self.name if self.has_own_temp else "shared")
        self.temp.mkdir(exist_ok=True)
        # A sandbox keeps HOME. ISOLATE_KEEP would widen the leases that are under test.
        env = {**env, "HOME": str(self.board), "TMPDIR": str(self.temp),
               "TORTURE_CHECKOUT": str(workload.trees[lane].parent), "TORTURE_PORT": str(workload.port),
               "TORTURE_TEMP_PREFIX": workload.temp_prefix,
               "TORTURE_RUN": self.name, "TORTURE_BOARD": str(self.board),
               "TORTURE_SERIAL": "yes" * serial, "TORTURE_MEMORY_CHECK": "yes" * (self.way == "memcheck"),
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

    def members(self):
        return [processes.Pinned(pid, self.session) for pid in processes.members_of(self.session)]

    def pick_target(self, random, number):
        """Each role is as likely as another, however many processes have it."""
        roles = {}
        for pinned in self.members():
            roles.setdefault(pinned.role, []).append(pinned)
        roles.pop(None, None)
        if roles.keys() & {"ctest", "run", "exec"} and not self.bystander:
            roles["group"] = [processes.Group(self.session)]
        if number == signal.SIGKILL:
            roles.pop(self.spared, None)
            if self.spared == "exec":
                roles.pop("group", None)
        return random.choice(roles[random.choice(sorted(roles))]) if roles else None

    def kill_all_supervisors(self, random):
        """Returns the roles of those that it killed, and none if the run has no supervisor just now."""
        # A kill by name takes Interlock's other processes too.
        roles = SUPERVISORS[self.way] + random.choice([[], ["launcher", "run", "hook", "anchor"]])
        targets = [member for member in self.members() if member.role in roles]
        if not any(target.role in SUPERVISORS[self.way] for target in targets):
            return []
        random.shuffle(targets)
        # Unless they are stopped first, the last may begin to cover for the first.
        for target in targets if random.random() < 0.5 else []:
            target.send(signal.SIGSTOP)
        killed = [target.role for target in targets if target.send(signal.SIGKILL)]
        self.awaits_total_kill = False
        self.totally_killed = True
        self.history += ["total kill", *(f"SIGKILL {role}" for role in killed)]
        self.dismiss_survivors_soon()
        return killed

    @property
    def may_leave_survivors(self):
        """Interlock ends none of a memory check's processes, and none that has lost all its supervisors."""
        return self.totally_killed or self.way == "memcheck"

    def awaits_survivors(self):
        return self.may_leave_survivors and self.has_survivor()

    def must_clear_its_temp(self):
        """Until its first job and between jobs, a run may have no guardian to cover for the others."""
        if not self.has_own_temp or self.count("started") == 0:
            return False
        if self.way == "exec":
            return not {"SIGKILL exec", "SIGKILL group"} & set(self.history)
        if self.way == "run" and any(entry.endswith((" run", " group")) for entry in self.history):
            return False
        return not {"SIGKILL coordinator", "SIGKILL warden"} <= set(self.history)

    def has_stopped_process(self):
        return any(isinstance(target, processes.Pinned) and target.send(0) for _, target in self.stops)

    def dismiss_survivors_soon(self):
        self.dismissal = self.dismissal or time.monotonic() + self.survival

    def do_what_is_due(self):
        now = time.monotonic()
        if self.dismissal and self.dismissal <= now:
            (self.board / f"dismissed-{self.name}").touch()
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
        if self.has_survivor() and not self.may_leave_survivors:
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
        writers = set(SUPERVISORS[self.way]) - {"guardian"}
        if missing and not {f"SIGKILL {role}" for role in writers} <= set(self.history):
            yield f"its evidence lacks {missing}"
        elif "run.json" in missing:
            yield from self.false_explanation()
        if not missing:
            record = check_whole(self.evidence / "run.json")
            if not {job["state"] for job in record["jobs"]} <= FINAL_STATES:
                yield "run.json has a job that is not in a final state"
            if status == 0 and record["status"] != "passed":
                yield f"it ended with status 0, yet run.json says {record['status']}"

    def false_explanation(self):
        command = [self.interlock, "explain", "--evidence-dir", self.evidence, "--json"]
        explained = subprocess.run(command, capture_output=True, text=True)
        if not explained.stdout:
            yield f"explain cannot read its evidence: {explained.stderr}"
        elif json.loads(explained.stdout)["status"] == "running":
            yield "all of its processes have ended, yet explain says that it is running"

    def discard(self):
        shutil.rmtree(self.evidence, ignore_errors=True)
        self.log.unlink()
