"""Input past a limit is refused by name, under a cap on memory and on processor time."""

import json
import os
import shutil

import pytest

from support.faults import SANITIZED
from support.machine import CTEST, INTERLOCK, Evidence

pytestmark = pytest.mark.once

MIB = 1 << 20


def capped(machine, command, mebibytes=200, seconds=5, env=None):
    """Processor time does not depend on how busy the machine is. Sanitizers need far more of both."""
    caps = [] if SANITIZED else ["prlimit", f"--data={mebibytes * MIB}", f"--cpu={seconds}"]
    return machine.start([*caps, *command], env=env).wait()


def claims(count):
    return " ".join(f"host:r{number}" for number in range(count))


def name_of(length):
    return "host:" + "x" * (length - 5)


@pytest.mark.parametrize("inside, past, far_past, message", [
    (claims(64), claims(65), claims(20000), "limit of 64 claims"),
    (name_of(128), name_of(129), name_of(100000), "limit of 128 characters"),
], ids=["claims", "name"])
def test_the_claims_of_a_job(machine, inside, past, far_past, message):
    for number, text in enumerate([inside, past, far_past]):
        checkout = machine.checkout(
            f'interlock_add_suite(job COMMAND ${{JOB}} post:ran-{number} RESOURCES "{text}")', str(number))
        run = capped(machine, [CTEST, "--test-dir", checkout.build])
        if text == inside:
            run.expect(0)
        else:
            assert message in run.expect("red").output and "CMakeLists.txt:4" in run.output
            assert len(run.output) < 2000 and not machine.posted(f"ran-{number}")
    capped(machine, [INTERLOCK, "exec", "--resource", inside, "--", "true"]).expect(0)
    assert message in capped(machine, [INTERLOCK, "exec", "--resource", past, "--", "true"]).expect(2).output


def test_the_number_of_slots(machine):
    checkout = machine.checkout("add_test(NAME job COMMAND true)")
    command = [INTERLOCK, "run", "--test-dir", checkout.build, "--jobs"]
    capped(machine, [*command, 1024]).expect(0)
    for count in (1025, 2**31 - 1):
        assert "limit of 1024" in capped(machine, [*command, count]).expect(2).output
    assert "--jobs" in capped(machine, [*command, 10**30]).expect(2).output


def test_the_number_of_jobs(machine):
    many = "".join(f"add_test(t{number} true)\n" for number in range(100001))
    checkout = machine.checkout(
        "set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/many.cmake)",
        files={"many.cmake": many})
    run = capped(machine, [CTEST, "--test-dir", checkout.build], mebibytes=500, seconds=30)
    assert "limit of 100000" in run.expect("red").output.replace(",", "") and "Start" not in run.output


def make_huge(path):
    path.touch()
    os.truncate(path, 256 * MIB + 1)


def make_deep(path, levels):
    # Readers ignore a member that they do not know.
    text = path.read_text()
    path.write_text(text.replace("{", '{"extra": ' + "[" * (levels - 1) + "]" * (levels - 1) + ",", 1))


DAMAGE = [
    (make_huge, "limit of 256 MiB"),
    (lambda path: make_deep(path, 65), "limit of 64 levels"),
    (lambda path: make_deep(path, 4 * MIB), "limit of 64 levels"),
]


@pytest.mark.parametrize("file", ["tool-plan.json", "journal.jsonl"])
def test_evidence_that_is_read_back(machine, file):
    checkout = machine.checkout("add_test(NAME job COMMAND true)")
    checkout.ctest().expect(0)
    for number, (damage, message) in enumerate([(lambda path: make_deep(path, 64), None), *DAMAGE]):
        folder = shutil.copytree(checkout.evidence.folder, machine.folder / f"copy-{number}")
        damage(folder / file)
        for words in (["explain", "--evidence-dir", folder],
                      ["export", "--format=otlp", "--evidence-dir", folder],
                      ["merge", folder, "--evidence-dir", f"{folder}-merged"]):
            run = capped(machine, [INTERLOCK, *words]).expect("red" if message else 0)
            assert not message or (message in run.output and file in run.output), run.output


def test_a_merge_leaves_out_the_catalog_of_a_trace_that_is_past_a_limit(machine):
    checkout = machine.checkout("add_test(NAME job COMMAND true)")
    checkout.ctest().expect(0)
    for number, (damage, message) in enumerate(DAMAGE):
        folder = shutil.copytree(checkout.evidence.folder, machine.folder / f"copy-{number}")
        damage(folder / "tool-trace.json")
        merged = Evidence(f"{folder}-merged")
        capped(machine, [INTERLOCK, "merge", folder, "--evidence-dir", merged.folder]).expect(0)
        assert message in " ".join(merged.read("tool-trace.json")["limitations"])


def test_a_resource_spec_file(machine):
    spec = machine.folder / "spec.json"
    for damage, message in [(lambda path: make_deep(path, 64), None), *DAMAGE]:
        spec.write_text(json.dumps({"version": {"major": 1, "minor": 0}, "local": [{"gpu": [{"id": "0"}]}]}))
        damage(spec)
        run = capped(machine, [INTERLOCK, "exec", "--resource", "host:gpu", "--", "true"],
                     env={"INTERLOCK_RESOURCE_SPEC": str(spec)})
        run.expect(2 if message else 0)
        assert not message or (message in run.output and spec.name in run.output), run.output
