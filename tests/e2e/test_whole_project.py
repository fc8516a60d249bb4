"""One project that uses every command, with a compiled target whose tests are discovered."""

import json
import os
import sys

from support.leases import accepts, free_ports
from support.machine import CMAKE
from support.schemas import check_evidence

PROJECT = """
    enable_language(C)
    include(GoogleTest)
    find_package(Interlock REQUIRED)
    interlock_enable()
    interlock_add_program(renderer OWNER graphics)
    interlock_add_resource(host:gpu ITEMS 0 1 SLOTS 100 ENVIRONMENT CUDA_VISIBLE_DEVICES)

    interlock_add_tool(check-docs COMMAND doccheck docs PARALLEL_SAFE SHARED_RESOURCES workspace:docs)
    interlock_add_tool(build-index COMMAND indexer docs DEPENDS_ON check-docs RESOURCES workspace:docs
                       OUTPUTS docs/index.json)
    interlock_add_service(postgres COMMAND pg.sh RESOURCES host:port:${PORT} READY_PORT ${PORT})
    interlock_add_suite(api COMMAND api_tests DEPENDS_ON postgres build-index PARALLEL_SAFE PROGRAM renderer)

    add_executable(kernel_tests kernel_tests.c)
    gtest_discover_tests(kernel_tests DISCOVERY_TIMEOUT 90)
    interlock_adopt_suite(kernels TARGETS kernel_tests RESOURCES host:gpu=25 PARALLEL_SAFE)

    add_test(NAME bench COMMAND true)
    set_tests_properties(bench PROPERTIES INTERLOCK_RESOURCES host:gpu INTERLOCK_DEPENDS_ON api)
"""
SERVER = f"""exec {sys.executable} -IS -c "import signal, socket
server = socket.create_server(('127.0.0.1', $PORT))
signal.pause()"
"""
KERNEL_TESTS = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    int main(int count, char** words) {
      if (count > 1 && strcmp(words[1], "--gtest_list_tests") == 0) return puts("Kernel.\n  Blur") < 0;
      return getenv("CUDA_VISIBLE_DEVICES") == NULL;
    }
"""


def install_programs(machine, scripts):
    folder = machine.folder / "programs"
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    machine.env["PATH"] = f"{folder}{os.pathsep}{machine.env['PATH']}"


def test_it_runs_plans_and_lists(machine):
    [port] = free_ports(1)
    install_programs(machine, {
        "pg.sh": f"PORT={port}\n{SERVER}", "doccheck": "true", "api_tests": "true",
        "indexer": f'touch "{machine.folder}/a/docs/index.json"'})
    checkout = machine.checkout(PROJECT, enable=None, options=[f"-DPORT={port}"],
                                files={"kernel_tests.c": KERNEL_TESTS, "docs/page.md": ""})
    machine.start([CMAKE, "--build", checkout.build]).expect(0)
    checkout.ctest("-j4").expect(0)
    assert not accepts(port)
    check_evidence(checkout.evidence)
    jobs = {job["id"]: job for job in checkout.evidence.read("run.json")["jobs"]}
    assert {name: job["state"] for name, job in jobs.items()} == dict.fromkeys(
        ["tool:check-docs", "tool:build-index", "service:postgres", "suite:api", "test:Kernel.Blur",
         "test:bench"], "passed")

    plan = json.loads(checkout.interlock("plan", "--id", "suite:kernels", "--json").expect(0).output)
    [kernel] = plan["jobs"]
    assert {(claim["name"], claim["mode"]) for claim in kernel["resources"]} == {
        ("host:gpu", "counted"), ("host:gate", "shared"), ("workspace:gate", "shared"),
        (f"project:{plan['scope']['project']}:gate", "shared")}
    listing = json.loads(checkout.ctest("--show-only=json-v1").expect(0).output)
    assert {test["name"] for test in listing["tests"]} == {job["name"] for job in jobs.values()}
