"""Runs the examples of the README and docs/, with stand-ins for the programs that they test."""

import json
import re
import sys

import pytest

from support.leases import free_ports
from support.machine import BUILD, CMAKE, INTERLOCK, MODULES, ROOT
from support.manual import PAGES, name_of

pytestmark = pytest.mark.once

# These build Interlock itself, which would double the suite's time, or need root. By their first words:
RUN_ELSEWHERE = {
    "./dev ": "the steps of .ci/run",
    "cmake --workflow --preset release": "the package step of .ci/run",
    "tar -xf interlock-": "test_packaging.py",
    "include(FetchContent)": "test_packaging.py",
    "sudo apt-get install ./interlock": "the test-packages step of .ci/run",
    "sudo groupadd": "test_machine_setup.py, since it changes the machine",
}

STAND_INS = {
    "web_server": f"exec {sys.executable} -IS -c 'import signal, socket, sys; "
    'server = socket.create_server(("127.0.0.1", int(sys.argv[1]))); signal.pause()\' "${2:-$PORT}"',
    "indexer": "touch ../index.json",
    "nvidia-smi": "echo '0, GPU-1'",
    "xdg-open": 'test -s "$1"',
    "sudo": 'exec "$@"',
    # The server runs until it is stopped, and the cluster is tests/slurm's.
    "interlock": f"""
        case " $* " in
          " view "*) {INTERLOCK} "$@" >view.log & until grep -q http: view.log; do kill -0 $! || exit; done
                     kill $! ;;
          " setup "*) echo "this would change the machine"; exit 1 ;;
          *" --slurm "*) exec {INTERLOCK} "$@" --dry-run ;;
          *) exec {INTERLOCK} "$@" ;;
        esac""",
    **dict.fromkeys(
        "api_tests benchmark doccheck http_tests kernel_tests make_data make perf".split(), "exit 0"
    ),
}

SUITE = """
    interlock_add_suite(api COMMAND api_tests PARALLEL_SAFE)
    add_test(NAME unit COMMAND api_tests)
"""

# What a project already has when an example gives its tests a policy.
EXISTING_TESTS = """
add_test(NAME migrate COMMAND api_tests)
add_test(NAME query COMMAND api_tests)
set_tests_properties(query PROPERTIES LABELS unit)
macro(gtest_discover_tests target)
  find_program(program ${target} REQUIRED)
  add_executable(${target} IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${program})
  add_test(NAME discovered COMMAND ${target})
endmacro()
"""


def examples(language):
    block = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    return [
        pytest.param(match[1], id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, match in enumerate(block.finditer(page.read_text()))
        if not match[1].startswith(tuple(RUN_ELSEWHERE))
    ]


@pytest.fixture
def reader(machine):
    """A machine with Interlock in ~/.local and the stand-ins on PATH."""
    programs = machine.folder / "bin"
    programs.mkdir()
    for name, script in STAND_INS.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    (machine.folder / ".local").symlink_to(BUILD)
    machine.env.update(HOME=str(machine.folder), PATH=f"{programs}:{CMAKE.parent}:{machine.env['PATH']}")
    return machine


@pytest.mark.parametrize("code", examples("cmake"))
def test_a_cmake_example_passes(reader, code):
    if "host:port" in code and "interlock_add_resource(host:port" not in code:
        code = "interlock_add_resource(host:port ITEMS 9000..9099 ENVIRONMENT PORT)\n" + code
    code = re.sub(r"ITEMS \d+\.\.\d+", f"ITEMS {free_ports(1)[0]}", code)
    copied = {"InterlockOptional.cmake": (MODULES / "InterlockOptional.cmake").read_text()}
    checkout = reader.checkout(EXISTING_TESTS + code, files=copied)
    checkout.ctest("-j2").expect(0)
    assert set(checkout.evidence.states.values()) == {"passed"}


def is_configuration(example):
    return '"lockDir"' in example.values[0]


@pytest.mark.parametrize("code", [example for example in examples("json") if is_configuration(example)])
def test_a_configuration_example_is_accepted(host, code):
    host.write_config(code.encode())
    host.set_up().expect(0)
    assert host.lock_folder("ana") == json.loads(code)["lockDir"]


@pytest.mark.parametrize("code", [example for example in examples("json") if not is_configuration(example)])
def test_a_spec_example_sizes_its_resources(reader, code):
    (reader.folder / "spec.json").write_text(code)
    gpus = [item["id"] for item in json.loads(code)["local"][0]["gpu"]]
    command = ["exec", "--resource", f"host:gpu*{len(gpus)}", "--", "printenv", "INTERLOCK_ITEMS_HOST_GPU"]
    given = reader.interlock(*command, env={"INTERLOCK_RESOURCE_SPEC": "spec.json"}).expect(0)
    assert given.output.strip() == ",".join(gpus)


def leave_shards(checkout, code):
    """The folders that a merge names, but for one that the example makes itself."""
    names = re.search(r"interlock merge (.*) --evidence-dir", code)[1].split()
    shards = [name for name in names if name.startswith("shard-")]
    for name in names:
        if f"--evidence-dir {name}" not in code:
            shard = ["--shard", f"{shards.index(name) + 1}/{len(shards)}"] if name in shards else []
            checkout.interlock("run", *shard, "--evidence-dir", checkout.source / name).expect(0)


@pytest.mark.parametrize("code", examples("sh"))
def test_a_shell_example_succeeds(reader, code):
    if re.search("interlock (en|dis)able|InterlockInject", code):
        checkout = reader.checkout(EXISTING_TESTS, enable=None, files={"provider.cmake": ""})
        (reader.folder / "policies.cmake").write_text("interlock_adopt_suite(a TESTS query PARALLEL_SAFE)")
    else:
        checkout = reader.checkout(SUITE)
    checkout.ctest().expect(0)
    if "learn --test-dir build --check" in code:
        checkout.interlock("learn").expect(0)
    (checkout.source / "benchmark").symlink_to(reader.folder / "bin/benchmark")
    if "interlock merge" in code:
        leave_shards(checkout, code)
    reader.start(["bash", "-ec", code], cwd=checkout.source).expect(0)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*/*.md")], ids=name_of)
def test_every_link_leads_somewhere(page):
    text = page.read_text()
    assert set(re.findall(r"^```(\w+)", text, re.M)) <= {"sh", "console", "cmake", "json", "text"}
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
