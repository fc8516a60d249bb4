import json

import pytest

from support.leases import hold
from support.machine import wait_until
from support.schemas import check_evidence, check_schema
from support.whole_evidence import assert_whole


def explained(checkout, *job):
    document = json.loads(checkout.interlock("explain", *job, "--json").expect(0).output)
    return check_schema("explain-job" if job else "explain-run", document)


def test_a_wait_is_explained_with_its_holder_live_and_afterwards(machine):
    body = """
        interlock_add_suite(bench COMMAND ${JOB} post:held await:release RESOURCES host:gpu PARALLEL_SAFE)
        interlock_add_suite(train COMMAND ${JOB} RESOURCES host:gpu PARALLEL_SAFE)
    """
    theirs, ours = machine.checkout(body, "theirs"), machine.checkout(body, "ours")
    holder = theirs.start_ctest("-R", "bench")
    machine.wait_for("held")
    waiter = ours.start_ctest("-R", "train")
    wait_until(lambda: ours.wait_for_blockage("train")["ms"] > 300)
    assert "Waiting now\n  train, for host:gpu, held by bench" in ours.interlock("explain").expect(0).output
    machine.post("release")
    holder.expect(0)
    waiter.expect(0)

    their_run = theirs.evidence.read("run.json")["runId"]
    text = ours.interlock("explain", "train").expect(0).output
    assert f"for host:gpu, held by bench (run {their_run} in {theirs.source})" in text
    assert explained(ours, "suite:train")["waits"][0]["holder"]["runId"] == their_run
    run = explained(ours)
    assert [step["kind"] for step in run["criticalPath"]] == ["waited", "ran"]
    assert [(delay["cause"], delay["resource"]) for delay in run["delays"]] == [("resource", "host:gpu")]
    assert run["advice"][0].startswith("host:gpu delayed 1 job for ")
    assert run["advice"] == ours.evidence.read("tool-queue.json")["advice"]
    check_evidence(ours.evidence)


def test_a_blocked_job_is_traced_to_its_root_cause(machine):
    checkout = machine.checkout("""
        interlock_add_tool(root COMMAND ${JOB} say:private-words exit:3)
        interlock_add_tool(middle COMMAND ${JOB} DEPENDS_ON root)
        interlock_add_suite(leaf COMMAND ${JOB} DEPENDS_ON middle)
    """)
    checkout.ctest().expect("red")
    assert "Root cause, failed: root" in checkout.interlock("explain", "leaf").expect(0).output
    [cause] = explained(checkout)["rootCauses"]
    assert (cause["id"], sorted(cause["blocked"])) == ("tool:root", ["suite:leaf", "tool:middle"])
    root = explained(checkout, "root")
    assert "private-words" in (checkout.evidence.folder / root["history"][0]["log"]).read_text()
    assert "private-words" not in json.dumps([root, explained(checkout)])
    check_evidence(checkout.evidence)


@pytest.mark.parametrize("command", [["ctest", "-j4"], ["interlock", "run", "-j4"]])
@pytest.mark.parametrize("policy, cause, advice", [
    ("", "missing-parallel-safe", "Missing PARALLEL_SAFE delayed "),
    ("PARALLEL_SAFE RESOURCES host:db", "resource", "host:db delayed "),
])
def test_advice_names_what_kept_jobs_of_one_run_apart(machine, command, policy, cause, advice):
    checkout = machine.checkout(f"""
        interlock_add_suite(one COMMAND ${{JOB}} sleep:0.4 {policy})
        interlock_add_suite(two COMMAND ${{JOB}} sleep:0.4 {policy})
    """)
    getattr(checkout, command[0])(*command[1:]).expect(0)
    run = explained(checkout)
    assert run["delays"][0]["cause"] == cause
    assert run["advice"][0].startswith(advice)
    assert [step["follows"] for step in run["criticalPath"]] == [None, "resource"]


def test_jobs_that_overlap_get_no_advice_and_name_each_other(machine):
    checkout = machine.checkout("""
        interlock_add_suite(one COMMAND ${JOB} post:one await:two PARALLEL_SAFE)
        interlock_add_suite(two COMMAND ${JOB} post:two await:one exit:1 PARALLEL_SAFE)
    """)
    checkout.ctest("-j2").expect("red")
    assert explained(checkout)["advice"] == []
    assert explained(checkout, "two")["overlapped"] == ["suite:one"]


def test_terminal_escapes_in_a_name_do_not_reach_the_terminal(machine):
    checkout = machine.checkout("""
        string(ASCII 27 escape)
        add_test(NAME "a${escape}cb" COMMAND ${JOB} exit:1)
    """)
    checkout.ctest().expect("red")
    for words, status in (([], 0), (["a\x1bcb"], 0), (["ab"], 2)):
        output = checkout.interlock("explain", *words).expect(status).output
        assert "a\\x1bcb" in output and "\x1b" not in output


def test_what_cannot_be_explained_is_refused_clearly(machine):
    checkout = machine.checkout("add_test(NAME parse COMMAND ${JOB})")
    assert "has no recorded run" in checkout.interlock("explain").expect(2).output
    checkout.ctest().expect(0)
    assert "Did you mean 'parse'?" in checkout.interlock("explain", "prase").expect(2).output
    assert "not both" in checkout.interlock("explain", "--evidence-dir", "x").expect(2).output
    assert "not an evidence folder" in machine.interlock("explain", "--evidence-dir", "x").expect(2).output
    (checkout.evidence.folder / "journal.jsonl").write_text("nonsense\n")
    assert "journal.jsonl:1" in checkout.interlock("explain").expect(1).output


def test_a_run_in_a_subfolder_is_found_from_there(machine):
    checkout = machine.checkout("add_subdirectory(sub)",
                                files={"sub/CMakeLists.txt": "add_test(NAME inner COMMAND false)"})
    below = checkout.build / "sub"
    checkout.ctest(cwd=below).expect("red")
    assert "inner" in machine.interlock("explain", cwd=below).expect(0).output
    assert "inner" in machine.interlock("explain", "--test-dir", below).expect(0).output


def test_fail_fast_blames_the_failure_and_no_job_that_it_kept_from_starting(machine):
    other = machine.checkout("""
        interlock_add_suite(holder COMMAND ${JOB} post:holds await:never PARALLEL_SAFE RESOURCES host:db)
    """, "other")
    checkout = machine.checkout("""
        interlock_add_tool(prepare COMMAND ${JOB} PARALLEL_SAFE RESOURCES host:db)
        interlock_add_suite(setup COMMAND ${JOB} PARALLEL_SAFE DEPENDS_ON prepare)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP data)
        add_test(NAME user COMMAND ${JOB})
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED data)
        interlock_add_suite(fails COMMAND ${JOB} await:fail exit:1 PARALLEL_SAFE)
    """)
    other.start_ctest()
    machine.wait_for("holds")
    summary = machine.folder / "summary.md"
    run = checkout.start_ctest("-j3", "--stop-on-failure", env={"GITHUB_STEP_SUMMARY": str(summary)})
    checkout.wait_for_blockage("prepare")
    machine.post("fail")
    run.expect("red")
    assert assert_whole(checkout.evidence) == {
        "prepare": "not-run", "setup": "not-run", "user": "not-run", "fails": "failed"}
    assert checkout.evidence.read("tool-queue.json")["rootCauses"] == ["suite:fails"]
    for text in (run.output, checkout.interlock("explain").expect(0).output):
        assert "  failed: fails (it exited with code 1)\n" in text and "blocked" not in text
    assert "<code>prepare</code></td><td><code>not-run" not in summary.read_text()


def test_a_job_that_ctest_held_back_has_that_delay_in_the_queue_and_in_explain(machine):
    checkout = machine.checkout("""
        foreach(name a b)
          add_test(NAME ${name} COMMAND ${JOB} sleep:0.3)
          set_tests_properties(${name} PROPERTIES RESOURCE_LOCK db)
        endforeach()
    """)
    checkout.ctest("-j2").expect(0)
    assert_whole(checkout.evidence)
    first, second = sorted(checkout.evidence.queue.values(), key=lambda job: job["startedAt"])
    [held] = second["heldBack"]
    assert "heldBack" not in first and held["holder"]["job"] == first["name"] and held["ms"] >= 300
    assert f"{held['resource']} delayed 1 job" in checkout.evidence.read("tool-queue.json")["advice"][0]
    said = checkout.interlock("explain", second["name"]).expect(0).output
    assert f"for {held['resource']}, held by {first['name']} (this run)" in said
    assert "did not wait" not in said


def test_a_job_that_waits_for_another_run_hides_no_delay_within_this_one(machine):
    checkout = machine.checkout("""
        interlock_add_suite(gpu COMMAND true RESOURCES host:gpu PARALLEL_SAFE)
        interlock_add_suite(a COMMAND ${JOB} sleep:0.3 post:a RESOURCES host:db PARALLEL_SAFE)
        interlock_add_suite(b COMMAND ${JOB} sleep:0.3 post:b RESOURCES host:db PARALLEL_SAFE)
    """)
    hold(machine, "--resource host:gpu")
    run = checkout.start_interlock("run", "-j2")
    wait_until(lambda: machine.posted("a") and machine.posted("b"))
    machine.post("holder-go")
    run.expect(0)
    [delay] = [delay for delay in explained(checkout)["delays"] if delay["resource"] == "host:db"]
    assert delay["ms"] >= 300
