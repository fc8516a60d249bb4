"""What is tortured: a project with every kind of claim, and the commands that run it."""

import shutil
import subprocess

# Each job's words tell job.cpp which locks stand for its claims.
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(torture NONE)
find_package(Interlock REQUIRED)
interlock_enable()
interlock_add_resource(host:gpu ITEMS 0 1 2 ENVIRONMENT GPU)
interlock_add_resource(host:port ITEMS 1 2 ENVIRONMENT PORT)
interlock_add_resource(host:ram SLOTS 4)

function(suite name words)
  interlock_add_suite(${name} COMMAND ${JOB} ${name} ${words} ${ARGN})
endfunction()
function(ordinary name words)
  add_test(NAME ${name} COMMAND ${JOB} ${name} S:gate X:same-${name} ${words})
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

ordinary(free "")
ordinary(locked x:printer RESOURCE_LOCK printer)
ordinary(setup "own:db;x:db" FIXTURES_SETUP db INTERLOCK_RESOURCES host:db)
ordinary(query still:db FIXTURES_REQUIRED db)
ordinary(cleanup "" FIXTURES_CLEANUP db)
"""

LEAVES = "writer reader small large one-gpu two-gpus docs alone filled client free locked query".split()

# Jobs that one run can have going at once, and what the witness must notice when two such runs meet `alone`.
TOGETHER = "writer large one-gpu docs filled client locked query".split()
WITNESSES = set("data ram GPU docs gate cache cache.held PORT same printer db db.held".split())

EXECS = [
    (["--resource", "host:data"], ["s:gate", "x:data"]),
    (["--shared", "host:data"], ["s:gate", "s:data"]),
    (["--resource", "host:cache"], ["s:gate", "x:cache", "own:cache"]),
    (["--resource", "host:db", "--shared", "host:data"], ["s:gate", "x:db", "own:db", "s:data"]),
    (["--exclusive"], ["x:gate"]),
]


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
            subprocess.run(["cmake", "-S", tree.parent, "-B", tree, f"-DCHECKOUT={lane // 2}", *options],
                           check=True, stdout=subprocess.DEVNULL)

    def command(self, lane, random):
        """Returns how the run is called, its command, and the least number of jobs that it starts."""
        way = random.choice(["ctest", "ctest", "run", "exec"])
        if way == "exec":
            claims, words = random.choice(EXECS)
            return way, [self.interlock, "exec", *claims, "--", self.job, "exec", *words], 1
        names = random.sample(LEAVES, random.randint(2, 6))
        return self.selecting(way, lane, names, str(random.randint(1, 4)))

    def selecting(self, way, lane, names, slots):
        tree = ["--test-dir", self.trees[lane]]
        if way == "run":
            ids = [f"--id={name}" for name in names]
            return way, [self.interlock, "run", *tree, "--jobs", slots, *ids], len(names)
        return way, [shutil.which("ctest"), *tree, "-j", slots, "-R", f"^({'|'.join(names)})$"], len(names)
