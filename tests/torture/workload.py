"""What is tortured: a project with every kind of claim, and the commands that run it."""

import os
import shutil
import socket
import subprocess
from typing import NamedTuple

# Each job's words tell job.cpp which locks stand for its claims.
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(torture NONE)
find_package(Interlock REQUIRED)
interlock_enable()
if(MEMORYCHECK_TYPE)
  include(CTest)
endif()
interlock_add_resource(host:gpu ITEMS 0 1 2 ENVIRONMENT GPU)
interlock_add_resource(host:port ITEMS 1 2 ENVIRONMENT PORT)
interlock_add_resource(host:ram SLOTS 4)

function(suite name words)
  interlock_add_suite(${name} COMMAND ${JOB} ${name} ${words} ${ARGN})
endfunction()
function(ordinary name words)
  add_test(NAME ${name} COMMAND ${JOB} ${name} project r:same-${name} ${words})
  set_tests_properties(${name} PROPERTIES LABELS ordinary ${ARGN})
endfunction()

suite(writer "s:gate;x:data" PARALLEL_SAFE RESOURCES host:data)
suite(reader "s:gate;s:data" PARALLEL_SAFE SHARED_RESOURCES host:data)
suite(small "s:gate;slots:ram:1:4" PARALLEL_SAFE RESOURCES host:ram=1)
suite(large "s:gate;slots:ram:3:4" PARALLEL_SAFE RESOURCES host:ram=3)
suite(one-gpu "s:gate;items:GPU" PARALLEL_SAFE RESOURCES host:gpu)
suite(two-gpus "s:gate;items:GPU;s:data" PARALLEL_SAFE RESOURCES host:gpu*2 SHARED_RESOURCES host:data)
suite(docs "s:gate;x:docs-${CHECKOUT}" PARALLEL_SAFE RESOURCES workspace:docs)
suite(alone x:gate)

interlock_add_tool(fill COMMAND ${JOB} fill S:gate own:cache x:cache
                   PARALLEL_SAFE RESOURCES host:cache HOLD_FOR_DEPENDENTS)
suite(filled "s:gate;still:cache" PARALLEL_SAFE DEPENDS_ON fill)

interlock_add_service(server COMMAND ${JOB} server S:gate items:PORT serve
                      RESOURCES host:port READY_OUTPUT ready)
suite(client s:gate PARALLEL_SAFE DEPENDS_ON server)

ordinary(free S:gate)
ordinary(locked "S:gate;X:printer;r:printer" RESOURCE_LOCK printer)
ordinary(also-locked "S:gate;X:printer;r:printer;tidy" RESOURCE_LOCK printer)
ordinary(serial "X:gate;R:project" RUN_SERIAL ON)

ordinary(first "S:gate;r:chain")
ordinary(second "S:gate;r:chain;tidy" DEPENDS first)
ordinary(third "S:gate;r:chain" DEPENDS second)

ordinary(setup "S:gate;r:fixture;own:db;x:db" FIXTURES_SETUP db INTERLOCK_RESOURCES host:db)
ordinary(query "S:gate;r:fixture;still:db" FIXTURES_REQUIRED db)
ordinary(cleanup "S:gate;r:fixture;tidy" FIXTURES_CLEANUP db)

# With both kinds and nothing kept, an ordinary test's leases cover only its checkout.
function(boxed_ordinary name words)
  add_test(NAME ${name} COMMAND ${JOB} ${name} project:project-${CHECKOUT} r:same-${name}-${CHECKOUT}
                                ${words})
  set_tests_properties(${name} PROPERTIES LABELS ordinary INTERLOCK_ISOLATE "network;temp" ${ARGN})
endfunction()
set(boxed PARALLEL_SAFE ISOLATE network temp)
set(port host:port:${PORT})

suite(boxed "s:gate;listen;scratch" ${boxed} RESOURCES ${port})
suite(boxed-writer "s:gate;x:data;listen;scratch" ${boxed} RESOURCES ${port} host:data)
suite(boxed-network "s:gate;listen" PARALLEL_SAFE ISOLATE network RESOURCES ${port})
suite(boxed-temp "s:gate;scratch" PARALLEL_SAFE ISOLATE temp ISOLATE_KEEP ${CMAKE_SOURCE_DIR}/../kept)

interlock_add_service(boxed-server COMMAND ${JOB} boxed-server S:gate leave:served listen serve
                      ISOLATE network temp RESOURCES ${port} READY_PORT ${PORT})
suite(boxed-client "s:gate;connect;find:served" ${boxed} DEPENDS_ON boxed-server)

boxed_ordinary(boxed-free "S:gate;scratch")
boxed_ordinary(boxed-setup "S:gate;leave:table" FIXTURES_SETUP table)
boxed_ordinary(boxed-query "S:gate;find:table" FIXTURES_REQUIRED table)
boxed_ordinary(boxed-cleanup "S:gate;find:table;tidy" FIXTURES_CLEANUP table)
"""

LEAVES = """writer reader small large one-gpu two-gpus docs alone filled client
            free locked also-locked serial query""".split()
# Selections that leave out no part of a chain or a fixture.
WHOLES = [[name] for name in LEAVES] + [["first", "second", "third"]]
BOXED = "boxed boxed-writer boxed-network boxed-temp boxed-client boxed-free boxed-query".split()

# The tests and options of a filter that cuts a chain or a fixture.
CUTS = [
    (["first"], []),
    (["second"], []),
    (["third"], []),
    (["first", "third"], []),
    (["setup"], []),
    (["cleanup"], []),
    (["query"], ["-FC", "db"]),
]

# Jobs that one run can have going at once, and what the witness must notice when two such runs meet
# `alone` and `serial`.
TOGETHER = "writer large one-gpu docs filled client locked query first".split()
WITNESSES = set("""data ram GPU docs gate cache cache.held PORT same printer db db.held
                   project chain fixture""".split())

EXECS = [
    (["--resource", "host:data"], ["s:gate", "x:data"]),
    (["--shared", "host:data"], ["s:gate", "s:data"]),
    (["--resource", "host:cache"], ["s:gate", "x:cache", "own:cache"]),
    (["--resource", "host:db", "--shared", "host:data"], ["s:gate", "x:db", "own:db", "s:data"]),
    (["--exclusive"], ["x:gate"]),
]
BOXED_EXECS = [
    (["--isolate=network,temp"], ["s:gate", "listen", "scratch"]),
    (["--isolate=network,temp", "--resource", "host:data"], ["s:gate", "x:data", "listen", "scratch"]),
    (["--isolate=network"], ["s:gate", "listen"]),
]


class Call(NamedTuple):
    way: str
    command: list
    least_jobs: int
    serial: bool = False
    filtered: bool = False


def can_check_memory(lane):
    """A memory check needs include(CTest). That gives every test a timeout, so half of the trees lack it."""
    return lane % 2 == 1


def can_make_namespaces():
    user_namespace = ["--map-root-user"] if os.geteuid() != 0 else []
    set_up = "ip link set lo up && mount -t tmpfs none /tmp"
    probe = ["unshare", *user_namespace, "--net", "--ipc", "--mount", "sh", "-c", set_up]
    return subprocess.run(probe, capture_output=True).returncode == 0


class Workload:
    """A build tree for each lane. Two lanes share each checkout."""

    def __init__(self, folder, interlock_build, job_source, lanes):
        self.interlock = interlock_build / "bin/interlock"
        self.job = folder / "torture-job"
        subprocess.run(["c++", "-std=c++20", "-static", job_source, "-o", self.job], check=True)
        self.isolates = can_make_namespaces()
        # While it is bound here, only a job with a network of its own can listen on it.
        self.taken = socket.socket()
        self.taken.bind(("127.0.0.1", 0))
        self.port = self.taken.getsockname()[1]
        self.temp_prefix = f"{folder.name}."
        self.kept = folder / "kept"
        self.kept.mkdir()
        (self.kept / "file").write_text("It is bound inside sandboxes.")
        self.trees = [folder / f"checkout-{lane // 2}/build-{lane}" for lane in range(lanes)]
        for lane, tree in enumerate(self.trees):
            (tree.parent / ".git").mkdir(parents=True, exist_ok=True)
            (tree.parent / "CMakeLists.txt").write_text(PROJECT)
            options = [f"-DInterlock_DIR={interlock_build}/share/cmake/Interlock", f"-DJOB={self.job}",
                       f"-DPORT={self.port}"]
            if can_check_memory(lane):
                # With a sanitizer, CTest sets a variable and starts no checker.
                options.append("-DMEMORYCHECK_TYPE=AddressSanitizer")
            subprocess.run(["cmake", "-S", tree.parent, "-B", tree, f"-DCHECKOUT={lane // 2}", *options],
                           check=True, stdout=subprocess.DEVNULL)
        # No run changes these.
        self.lasting_files = {path: path.read_bytes() for path in [
            self.job, self.kept / "file", *(tree.parent / "CMakeLists.txt" for tree in self.trees),
            *(tree / name for tree in self.trees for name in ("CMakeCache.txt", "CTestTestfile.cmake"))]}

    def call(self, lane, random):
        ways = ["ctest", "ctest", "run", "exec"]
        way = random.choice([*ways, "memcheck"] if can_check_memory(lane) else ways)
        # A memory check isolates nothing.
        isolates = self.isolates and way != "memcheck" and random.random() < 0.5
        if way == "exec":
            claims, words = random.choice(BOXED_EXECS if isolates else EXECS)
            claims = [*claims, f"--isolate-keep={self.trees[lane].parent}"] if isolates else claims
            return Call(way, [self.interlock, "exec", *claims, "--", self.job, "exec", *words], 1)
        # Services do not run under a memory check.
        wholes = [whole for whole in WHOLES if way != "memcheck" or whole != ["client"]]
        slots = random.randint(1, 4)
        boxed = random.sample(BOXED, random.randint(1, 4)) if isolates else []
        if random.random() < 0.3:
            cut, options = random.choice(CUTS)
            others = [whole for whole in wholes if not {"query", "first"} & set(whole)]
            names = sum(random.sample(others, random.randint(0, 3)), cut + boxed)
            return self.selecting(way, lane, names, slots, options)._replace(filtered=True)
        names = sum(random.sample(wholes, random.randint(0, 3) if boxed else random.randint(2, 6)), boxed)
        if way == "run":
            options = [f"--id={name}" for name in names]
            if isolates:
                # One kind alone leaves the other jobs' leases as they are.
                options.append(f"--isolate={random.choice(['none', 'network', 'temp'])}")
            return Call(way, [*self.program(way, lane, slots), *options], len(names), slots == 1)
        return self.selecting(way, lane, names, slots)

    def program(self, way, lane, slots):
        program = {"ctest": [shutil.which("ctest")], "memcheck": [shutil.which("ctest"), "-T", "memcheck"],
                   "run": [self.interlock, "run"]}[way]
        return [*program, "--test-dir", self.trees[lane], "-j", str(slots)]

    def selecting(self, way, lane, names, slots, options=()):
        filters = [*(["--"] if way == "run" else []), "-R", f"^({'|'.join(names)})$", *options]
        return Call(way, [*self.program(way, lane, slots), *filters], len(names), slots == 1)
