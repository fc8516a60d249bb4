import json
import subprocess

import pytest

from support.machine import CMAKE
from support.schemas import check_evidence, check_schema

MAIN = "int main(void) { return 0; }\n"
FILES = {"core.c": "int core(void) { return 0; }\n", "tests/check.c": MAIN, "other.c": MAIN,
         "../outside.c": MAIN}
PROJECT = """
    enable_language(C)
    add_library(core STATIC core.c)
    add_library(first STATIC core.c)
    add_executable(check tests/check.c)
    set_target_properties(check PROPERTIES OUTPUT_NAME renamed)
    target_link_libraries(check core)
    add_dependencies(check first)
    add_executable(other other.c)
    add_executable(untested ../outside.c)
    interlock_add_program(renderer OWNER graphics)
    interlock_add_tool(prepare COMMAND ${JOB} PROGRAM renderer)
    interlock_add_suite(api COMMAND check DEPENDS_ON prepare PROGRAM renderer VERSION 2.1 USES other)
    add_test(NAME launched COMMAND ${CMAKE_COMMAND} -E env $<TARGET_FILE:other>)
    interlock_adopt_suite(adopted TESTS launched USES api)
"""


def catalog_of(checkout, *options):
    text = checkout.interlock("catalog", "--json", *options).expect(0).output
    return check_schema("catalog", json.loads(text))


def relations(catalog, kind):
    return {(edge["from"], edge["to"]) for edge in catalog["edges"] if edge["kind"] == kind}


@pytest.mark.parametrize("generator, options", [("Ninja", []), ("Ninja Multi-Config", ["-C", "Release"])])
def test_relations_stay_apart_before_anything_is_built(machine, generator, options):
    checkout = machine.checkout(PROJECT, files=FILES, options=["-G", generator])
    catalog = catalog_of(checkout, *options)
    assert relations(catalog, "owns") == {
        ("program:renderer", "tool:prepare"), ("program:renderer", "suite:api")}
    assert relations(catalog, "runs") == {("suite:api", "target:check"), ("test:launched", "target:other")}
    assert relations(catalog, "links") == {("target:check", "target:core")}
    assert relations(catalog, "uses") == {
        ("suite:api", "target:other"), ("suite:adopted", "suite:api"), ("test:launched", "suite:api")}
    assert relations(catalog, "depends-on") == {
        ("suite:api", "tool:prepare"), ("target:check", "target:first")}
    assert relations(catalog, "contains") == {
        ("suite:adopted", "test:launched"), ("target:check", "source:tests/check.c"),
        ("target:core", "source:core.c"), ("target:first", "source:core.c"),
        ("target:other", "source:other.c")}
    lines = {edge["from"]: (edge["to"], edge["line"])
             for edge in catalog["edges"] if edge["kind"] == "defined-in"}
    assert lines["target:check"] == ("source:CMakeLists.txt", 7)
    assert lines["suite:api"] == ("source:CMakeLists.txt", 15)
    assert "target:untested" in lines
    assert checkout.interlock("catalog", *options).output.splitlines()[:4] == [
        "program:renderer (owner graphics)", "  defined-in source:CMakeLists.txt:13",
        "  owns       suite:api", "  owns       tool:prepare"]


def test_a_trace_holds_what_its_jobs_reach_and_the_revision_that_ran(machine):
    checkout = machine.checkout(PROJECT, files=FILES, configure=False)
    git = ["git", "-C", checkout.source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    checkout.configure().expect(0)

    def revision_after_build():
        machine.start([CMAKE, "--build", checkout.build]).expect(0)
        checkout.ctest("-R", "api").expect(0)
        return next(span["revision"] for span in checkout.evidence.spans if span["name"] == "api")

    before = revision_after_build()
    check_evidence(checkout.evidence)
    catalog = checkout.evidence.read("tool-trace.json")["catalog"]
    assert {node["name"] for node in catalog["nodes"] if node["kind"] == "target"} == {
        "check", "core", "first", "other"}
    assert {edge["revision"] for edge in catalog["edges"] if edge["kind"] == "defined-in"} == {commit}
    assert (before["version"], before["owner"], before["commit"]) == ("2.1", "graphics", commit)
    (checkout.source / "tests/check.c").write_text("int core(void);\nint main(void) { return core(); }\n")
    assert revision_after_build()["executableDigest"] not in (None, before["executableDigest"])


@pytest.mark.parametrize("damaged, limitation", [
    (False, "no CMake File API reply"), (True, "Targets are missing"),
])
def test_a_run_without_a_usable_reply_passes_and_says_what_is_missing(machine, damaged, limitation):
    checkout = machine.checkout("interlock_add_suite(plain COMMAND ${JOB} USES source:../x)")
    checkout.configure().expect(0)
    for file in (checkout.build / ".cmake/api/v1/reply").iterdir():
        if damaged:
            file.write_text("{}")
        else:
            file.unlink()
    checkout.ctest().expect(0)
    trace = checkout.evidence.read("tool-trace.json")
    assert [node["id"] for node in trace["catalog"]["nodes"]] == ["suite:plain", "source:CMakeLists.txt"]
    assert limitation in " ".join(trace["limitations"])
    assert "source:../x" in trace["limitations"][-1]


@pytest.mark.once
def test_uses_reaches_a_job_that_was_not_selected(machine):
    checkout = machine.checkout("""
        interlock_add_program(renderer)
        interlock_add_tool(idle COMMAND true)
        interlock_add_suite(api COMMAND true USES idle renderer absent DESCRIPTION "The public calls")
    """)
    checkout.ctest().expect(0)
    trace = checkout.evidence.read("tool-trace.json")
    assert checkout.evidence.states == {"api": "passed"}
    assert relations(trace["catalog"], "uses") == {
        ("suite:api", "tool:idle"), ("suite:api", "program:renderer")}
    nodes = {node["id"]: node for node in trace["catalog"]["nodes"]}
    assert nodes["suite:api"]["description"] == "The public calls"
    assert trace["limitations"][-1] == "USES names what this catalog does not hold: absent."


@pytest.mark.once
@pytest.mark.parametrize("generator, unasked", [("Ninja", "Debug"), ("Ninja Multi-Config", "")])
def test_the_scope_names_the_configuration(machine, generator, unasked):
    checkout = machine.checkout("add_test(plain true)", options=["-G", generator, "-DCMAKE_BUILD_TYPE=Debug"])
    for options, configuration in [((), unasked), (("-C", "Release"), "Release")]:
        checkout.ctest(*options).expect(0)
        assert checkout.evidence.read("tool-queue.json")["scope"]["configuration"] == configuration
