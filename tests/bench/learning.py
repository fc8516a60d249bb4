"""What learning costs, and what a learned suite gains."""

import json
import os
import shutil
import subprocess
import sys

from workbench import INTERLOCK, medians, report

LEARN = [INTERLOCK, "learn", "--fresh"]

# Makes and removes 99 files of its own, and appends to one that every test has.
TOUCHER = r"""
#include <cstdio>
#include <string>
int main(int, char** words) {
  for (int number = 0; number < 99; ++number) {
    const std::string name = std::string("files/") + words[1] + "-" + std::to_string(number) + ".txt";
    std::fclose(std::fopen(name.c_str(), "w"));
    std::remove(name.c_str());
  }
  std::fclose(std::fopen("common.txt", "a"));
}
"""

ORDINARY = {
    "python": f"{sys.executable} -c 'import json, unittest; print(json.dumps(list(range(9999))))' > $0",
    "pipeline": "seq 100000 | sort -r | gzip > $0 && gzip -t < $0",
    "files": "mkdir $0 && cd $0 && seq 2000 | split -l 100 && tar cf ../$0.tar . && cd .. && rm -r $0",
    "cmake": "cmake -E sha256sum CMakeCache.txt > $0",
    "compiler": "echo 'int main() {}' | g++ -x c++ -o $0 - && ./$0",
}


def claims_file(build):
    return build.parent / "interlock-claims.json"


def learning_cost(bench):
    lines = [f"add_test(NAME {kind}{number} COMMAND sh -c [=[{script.replace('$0', f'{kind}{number}')}]=])"
             for number in range(20) for kind, script in ORDINARY.items()]
    plain, ours = (bench.checkout(name, lines, interlock=name == "ours") for name in ("plain", "ours"))
    times = medians(5, plain=lambda: bench.seconds(["ctest"], plain), ours=lambda: bench.seconds(LEARN, ours))
    report("learning 100 programs and scripts", times["ours"], times["plain"], "plain ctest", 1.3)


def learning_at_scale(bench):
    toucher = bench.folder / "toucher"
    subprocess.run(["g++", "-O1", "-static", "-x", "c++", "-o", toucher, "-"], input=TOUCHER.encode(),
                   check=True)
    for count in (1000, 10000):
        lines = [f"add_test(NAME case{number} COMMAND {toucher} {number})" for number in range(count)]
        build = bench.checkout(f"suite{count}", lines, interlock=True)
        (build / "files").mkdir()
        learning = bench.start(LEARN, build)
        peak = bench.peak_megabytes(learning)
        assert learning.returncode == 0
        plan = json.loads(subprocess.check_output([INTERLOCK, "plan", "-j8", "--json"], cwd=build,
                                                  env=bench.env))
        print(f"  {count:,} tests of 100 files: a file of {claims_file(build).stat().st_size / 1e3:.0f} kB, "
              f"{sum(len(job.get('after', [])) for job in plan['jobs']):,} edges")
    report("learning 10,000 tests of 100 files", peak, 500, "the limit", 1, "MB")


def planning(bench):
    lines = [f"add_test(NAME case{number} COMMAND {shutil.which('true')})" for number in range(10000)]
    without, learned = (bench.checkout(name, lines, interlock=True) for name in ("without", "learned"))
    tests = {f"test:case{number}": {} for number in range(10000)}
    for number in range(0, 10000, 10):
        tests[f"test:case{number}"] = {"path:${build}/scratch": "borrows"}
        tests[f"test:case{number + 1}"] = {f"path:${{build}}/out{number}": "changes"}
        tests[f"test:case{number + 2}"] = {f"path:${{build}}/out{number}": "reads"}
    claims_file(learned).write_text(json.dumps({"schema": "interlock.claims.v1", "tests": tests}, indent=2))
    for name, command in (("planning 10,000 tests", [INTERLOCK, "plan", "-j8"]),
                          ("one test of 10,000", ["ctest", "-j8", "-R", "^case5000$"])):
        times = medians(15, without=lambda: bench.seconds(command, without),
                        learned=lambda: bench.seconds(command, learned))
        report(f"{name}, with a claims file", times["learned"], times["without"], "without one", 1.1)


def serial_only_suite(bench):
    scratch = f"mkdir {bench.folder}/scratch && sleep 0.1 && rmdir {bench.folder}/scratch"
    lines = [f'add_test(NAME case{number} COMMAND sh -c "{"sleep 0.1" if number % 10 else scratch}")'
             for number in range(200)]
    builds = [bench.checkout(f"ours{number}", lines, interlock=True) for number in range(3)]
    plain = bench.checkout("plain", lines, interlock=False)
    bench.seconds(LEARN, builds[0])
    for build in builds[1:]:
        os.link(claims_file(builds[0]), claims_file(build))
    parallel = medians(5, ours=lambda: bench.seconds(["ctest", "-j16"], builds[0]))
    report("a learned suite at -j16", parallel["ours"], 20 * 0.1, "its scratch tests' sleep", 1.2)
    report("a learned suite, three serial checkouts", bench.seconds(["ctest"], *builds),
           bench.seconds(["ctest"], plain), "plain ctest in one checkout", 1.3)
