"""What keeps the evidence of a large run, and of many runs, small."""

import os

import pytest

from support.machine import wait_until
from support.view_server import Server, embedded
from support.whole_evidence import assert_whole

pytestmark = pytest.mark.once

# With --stop-on-failure the spare tests take room in the evidence, and no time.
LARGE = """
    add_test(NAME first COMMAND ${JOB} await:one)
    add_test(NAME second COMMAND ${JOB} post:runs await:two exit:1)
    foreach(number RANGE 3000)
      add_test(NAME "</script>${number}" COMMAND true)
    endforeach()
"""


def test_a_large_idle_run_leaves_its_queue_alone_and_still_shows_that_it_lives(machine):
    checkout = machine.checkout(LARGE)
    ctest = checkout.start_ctest("--stop-on-failure")
    wait_until(lambda: [job["state"] for job in checkout.evidence.queue.values()][:1] == ["running"])
    folder = checkout.evidence.folder
    queue = folder / "tool-queue.json"
    text = queue.read_text()
    for path in (folder, queue):
        os.utime(path, (0, 0))
    wait_until(lambda: folder.stat().st_mtime > 0 and queue.stat().st_mtime > 0)
    assert queue.read_text() == text

    server = Server(checkout.start_interlock("view"))
    earlier = server.read("tool-queue.json")["jobs"][0]["runMs"]
    assert server.read("tool-queue.json")["jobs"][0]["runMs"] > earlier
    machine.post("one")
    machine.wait_for("runs")
    assert [job["state"] for job in server.read("tool-queue.json")["jobs"][:2]] == ["passed", "running"]

    machine.post("two")
    ctest.expect("red")
    page = (folder / "tools.html").read_text()
    assert embedded(page, "queue") == checkout.evidence.read("tool-queue.json")
    assert embedded(page, "trace") == checkout.evidence.read("tool-trace.json")
    assert len(page) < queue.stat().st_size / 4


def test_runs_of_some_tests_do_not_push_out_the_last_run_of_all(machine):
    checkout = machine.checkout("""
        add_test(NAME one COMMAND true)
        add_test(NAME two COMMAND false)
        interlock_add_tool(optional COMMAND true)
    """)

    def folder_after(process, status):
        process.expect(status)
        return checkout.evidence.folder.resolve()

    earlier, full = (folder_after(checkout.ctest(), "red") for _ in range(2))
    partial = [folder_after(checkout.interlock("run", "--id", "one"), 0)]
    partial += [folder_after(checkout.ctest("-R", "one"), 0) for _ in range(20)]
    assert [folder for folder in (earlier, full, *partial) if folder.exists()] == [full, *partial[1:]]


def test_a_large_runs_queue_and_trace_abridge_only_the_jobs_that_did_not_wait(machine):
    checkout = machine.checkout("""
        add_test(NAME plain COMMAND true)
        add_test(NAME waits COMMAND true)
        add_test(NAME fails COMMAND false)
        set_tests_properties(plain PROPERTIES INTERLOCK_RESOURCES host:cache)
        set_tests_properties(waits PROPERTIES INTERLOCK_RESOURCES host:db)
        foreach(number RANGE 1000)
          add_test(NAME spare-${number} COMMAND true)
        endforeach()
    """)
    holder = machine.start_interlock("exec", "--resource", "host:db", "--", "sh", "-c",
                                     "touch board/holds; until test -e board/go; do sleep 0.02; done")
    machine.wait_for("holds")
    ctest = checkout.start_ctest("--stop-on-failure")
    wait_until(lambda: "'waits': waiting" in machine.interlock("status").output)
    machine.post("go")
    holder.expect(0)
    ctest.expect("red")
    assert_whole(checkout.evidence)
    plan, queue, trace = map(checkout.evidence.read, ("tool-plan.json", "tool-queue.json", "tool-trace.json"))
    declared, all_of_them, _ = (job["resources"] for job in plan["jobs"][:3])
    assert len(declared) > 1
    expected = [[claim for claim in declared if claim["origin"] == "declared"], all_of_them]
    assert [job["resources"] for job in queue["jobs"][:2]] == expected
    assert [span["attributes"]["scheduling"]["resources"] for span in trace["spans"][:2]] == expected
    assert queue["abridged"] and queue["omittedEvents"] == 3
    assert {"test:waits", "test:fails"} <= {event["job"] for event in queue["events"]}
