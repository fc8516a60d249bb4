import pytest

from support import junit
from support.machine import Evidence

# Fails until it has been started more than $2 times.
MOODY = 'echo x >> "$1.count"; n=$(wc -l < "$1.count"); echo "$1 try $n"; test "$n" -gt "$2"\n'


def moody_checkout(machine, body):
    return machine.checkout("set(MOODY sh ${CMAKE_SOURCE_DIR}/moody.sh)\n" + body, files={"moody.sh": MOODY})


def history(checkout, name):
    return [span["status"] for span in sorted(checkout.evidence.spans, key=lambda span: span["attempt"])
            if span["name"] == name]


def test_retries_keep_every_attempt_and_mark_a_later_pass(machine):
    checkout = moody_checkout(machine, """
        interlock_add_tool(flaky COMMAND ${MOODY} flaky 2 RETRIES 3)
        interlock_add_suite(after COMMAND true DEPENDS_ON flaky)
        interlock_add_suite(hopeless COMMAND ${MOODY} hopeless 9 RETRIES 1)
        interlock_add_suite(behind COMMAND true DEPENDS_ON hopeless RETRIES 1)
        add_test(NAME skips COMMAND sh -c "exit 7")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 7 INTERLOCK_RETRIES 2)
        add_test(NAME inverted COMMAND ${MOODY} inverted 1)
        set_tests_properties(inverted PROPERTIES WILL_FAIL ON INTERLOCK_RETRIES 2)
        interlock_add_suite(hangs COMMAND ${JOB} await:never TIMEOUT 0.1 RETRIES 1)
    """)
    run = checkout.ctest("-j2").expect("red")
    evidence = checkout.evidence
    assert {name: (job["state"], job["attempts"], job["flaky"]) for name, job in evidence.jobs.items()} == {
        "flaky": ("passed", 3, True), "after": ("passed", 1, False), "hopeless": ("failed", 2, False),
        "behind": ("blocked", 0, False), "skips": ("skipped", 1, False), "inverted": ("passed", 1, False),
        "hangs": ("timed-out", 2, False)}
    assert history(checkout, "flaky") == ["failed", "failed", "succeeded"]
    assert len({span["spanId"] for span in evidence.spans}) == 10
    logs = {log.read_text() for log in (evidence.folder / "logs").iterdir()}
    assert logs >= {"flaky try 1\n", "flaky try 2\n", "flaky try 3\n"}
    assert evidence.queue["flaky"]["flaky"] and "flaky: flaky" in run.output
    assert junit.outcomes(evidence, 1) == {
        "flaky": ["flakyFailure"] * 2, "after": [], "hopeless": ["failure", "rerunFailure"],
        "behind": ["skipped"], "skips": ["skipped"], "inverted": [], "hangs": ["failure", "rerunFailure"]}
    assert "flaky try 2" in (evidence.folder / "junit.xml").read_text()
    junit.check_schema(evidence)


@pytest.mark.parametrize("options, status, outcome", [
    ([], 0, ["flakyFailure"]), (["--fail-on-flaky"], 1, ["failure", "flakyFailure"])])
def test_a_flaky_job_fails_the_run_only_on_request(machine, options, status, outcome):
    checkout = moody_checkout(machine, "add_test(NAME flaky COMMAND ${MOODY} flaky 1)")
    checkout.interlock("run", "--retries", "1", *options).expect(status)
    assert junit.outcomes(checkout.evidence, status) == {"flaky": outcome}
    flaky_run = Evidence(checkout.evidence.folder.resolve())
    rerun = checkout.interlock("run", "--rerun-failed").expect(0)
    assert ("nothing failed" in rerun.output) == (status == 0)
    junit.check_schema(flaky_run)


@pytest.mark.once
def test_a_jobs_own_retries_beat_the_option(machine):
    checkout = machine.checkout("""
        interlock_add_suite(never COMMAND false RETRIES 0)
        interlock_add_suite(once COMMAND false RETRIES 1)
        interlock_add_suite(plain COMMAND false)
    """)
    checkout.interlock("run", "--retries", "2").expect(1)
    assert {name: job["attempts"] for name, job in checkout.evidence.jobs.items()} == {
        "never": 1, "once": 2, "plain": 3}
    assert "--retries takes" in checkout.interlock("run", "--retries", "-1").expect(2).output


def test_ctests_repeats_are_attempts_too(machine):
    checkout = moody_checkout(machine, """
        add_test(NAME flaky COMMAND ${MOODY} flaky 1)
        add_test(NAME wears-out COMMAND sh -c "! sh ../moody.sh wears-out 1")
        add_test(NAME steady COMMAND true)
    """)
    checkout.ctest("--repeat", "until-fail:3", "-E", "flaky").expect("red")
    assert history(checkout, "wears-out") == ["succeeded", "failed"]
    assert history(checkout, "steady") == ["succeeded"] * 3
    assert junit.outcomes(checkout.evidence, 1) == {"wears-out": ["failure"], "steady": []}

    checkout.interlock("run", "--", "--repeat", "until-pass:3", "-E", "wears-out").expect(0)
    assert history(checkout, "flaky") == ["failed", "succeeded"]
    assert [name for name, job in checkout.evidence.jobs.items() if job["flaky"]] == ["flaky"]
    assert junit.outcomes(checkout.evidence, 0) == {"flaky": ["flakyFailure"], "steady": []}
    junit.check_schema(checkout.evidence)


def test_a_rerun_goes_by_name_and_brings_prerequisites(machine):
    checkout = machine.checkout("""
        foreach(name ${EARLIER})
          add_test(NAME ${name} COMMAND true)
        endforeach()
        interlock_add_tool(tool COMMAND true)
        add_test(NAME setup COMMAND true)
        add_test(NAME cleanup COMMAND true)
        add_test(NAME "odd[*]" COMMAND ${JOB} exit:{MOOD})
        add_test(NAME "odd[1]" COMMAND true)
        interlock_add_suite(blocked COMMAND true DEPENDS_ON "odd[*]")
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP db)
        set_tests_properties(cleanup PROPERTIES FIXTURES_CLEANUP db)
        set_tests_properties("odd[*]" PROPERTIES FIXTURES_REQUIRED db INTERLOCK_DEPENDS_ON tool)
        if(NOT EARLIER)
          add_test(NAME removed COMMAND false)
        endif()
    """)
    assert "no recorded run" in checkout.interlock("run", "--rerun-failed").expect(2).output
    checkout.ctest(env={"MOOD": "1"}).expect("red")
    checkout.configure("-DEARLIER=new;newer").expect(0)
    rerun = checkout.interlock("run", "--rerun-failed", env={"MOOD": "0"}).expect(0)
    assert checkout.evidence.states == dict.fromkeys(
        ["tool", "setup", "cleanup", "odd[*]", "blocked"], "passed")
    assert "test:removed failed last time, and no longer exists" in rerun.output
