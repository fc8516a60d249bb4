"""What is tortured: a project with every kind of claim, and the commands that run it."""

import shutil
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
"""

LEAVES = """writer reader small large one-gpu two-gpus docs alone filled client
            free locked also-locked serial query""".split()
# Selections that leave out no part of a chain or a fixture.
WHOLES = [[name] for name in LEAVES] + [["first", "second", "third"]]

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


class Call(NamedTuple):
    way: str
    command: list
    least_jobs: int
    serial: bool = False
    filtered: bool = False


def can_check_memory(lane):
    """A memory check needs include(CTest). That gives every test a timeout, so half of the trees lack it."""
    return lane % 2 == 1


class Workload:
    """A build tree for each lane. Two lanes share each checkout."""

    def __init__(self, folder, interlock_build, job_source, lanes):
        self.interlock = interlock_build / "bin/interlock"
        self.job = folder / "torture-job"
        subprocess.run(["c++", "-std=c++20", "-static", job_source, "-o", self.job], check=True)
        self.trees = [folder / f"checkout-{lane // 2}/build-{lane}" for lane in range(lanes)]
        for lane, tree in enumerate(self.trees):
            (tree.parent / ".git").mkdir(parents=True, exist_ok=True)
            (tree.parent / "CMakeLists.txt").write_text(PROJECT)
            options = [f"-DInterlock_DIR={interlock_build}/share/cmake/Interlock", f"-DJOB={self.job}"]
            if can_check_memory(lane):
                # With a sanitizer, CTest sets a variable and starts no checker.
                options.append("-DMEMORYCHECK_TYPE=AddressSanitizer")
            subprocess.run(["cmake", "-S", tree.parent, "-B", tree, f"-DCHECKOUT={lane // 2}", *options],
                           check=True, stdout=subprocess.DEVNULL)

    def call(self, lane, random):
        ways = ["ctest", "ctest", "run", "exec"]
        way = random.choice([*ways, "memcheck"] if can_check_memory(lane) else ways)
        if way == "exec":
            claims, words = random.choice(EXECS)
            return Call(way, [self.interlock, "exec", *claims, "--", self.job, "exec", *words], 1)
        # Services do not run under a memory check.
        wholes = [whole for whole in WHOLES if way != "memcheck" or whole != ["client"]]
        slots = random.randint(1, 4)
        if random.random() < 0.3:
            cut, options = random.choice(CUTS)
            others = [whole for whole in wholes if not {"query", "first"} & set(whole)]
            names = sum(random.sample(others, random.randint(0, 3)), cut)
            return self.selecting(way, lane, names, slots, options)._replace(filtered=True)
        names = sum(random.sample(wholes, random.randint(2, 6)), [])
        if way == "run":
            ids = [f"--id={name}" for name in names]
            return Call(way, [*self.program(way, lane, slots), *ids], len(names), slots == 1)
        return self.selecting(way, lane, names, slots)

    def program(self, way, lane, slots):
        program = {"ctest": [shutil.which("ctest")], "memcheck": [shutil.which("ctest"), "-T", "memcheck"],
                   "run": [self.interlock, "run"]}[way]
        return [*program, "--test-dir", self.trees[lane], "-j", str(slots)]

    def selecting(self, way, lane, names, slots, options=()):
        filters = [*(["--"] if way == "run" else []), "-R", f"^({'|'.join(names)})$", *options]
        return Call(way, [*self.program(way, lane, slots), *filters], len(names), slots == 1)
