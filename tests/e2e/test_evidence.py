"""What a run leaves behind, and when."""

import json
import os
from xml.etree import ElementTree

import pytest

from support.junit import check_schema as check_junit
from support.machine import CMAKE, CTEST, Evidence, wait_until
from support.schemas import check_schema
from support.unruly import UNRULY
from support.whole_evidence import assert_whole
from support.witness import Witness

ONE_JOB = "interlock_add_suite(job COMMAND ${JOB} use:job PARALLEL_SAFE)"

# ESC, NUL, invalid UTF-8, U+FFFE, a lone surrogate, and markup.
NASTY = b"head \x1b[31m \x00 \xff\xc0 \xef\xbf\xbe \xed\xa0\x80 ]]> <a b='&'> tail\n"
EVERY_STATE = """
    add_test(NAME passed COMMAND ${UNRULY} hex:@)
    add_test(NAME "failed <&\\"é>" COMMAND ${UNRULY} hex:@ die:SIGTERM)
    add_test(NAME skipped COMMAND ${UNRULY} hex:@)
    add_test(NAME timed-out COMMAND ${UNRULY} hex:@ await:never)
    add_test(NAME errored COMMAND no-such-program)
    add_test(NAME blocked COMMAND true)
    set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 0)
    set_tests_properties(timed-out PROPERTIES TIMEOUT 0.3)
    set_tests_properties(blocked PROPERTIES INTERLOCK_DEPENDS_ON errored)
""".replace("@", NASTY.hex())


@pytest.mark.parametrize("options", [
    ["-j4"], ["-R", "passed"], ["-R", "timed-out"], ["-R", "blocked"], ["--stop-on-failure"],
    ["-R", "passed", "--repeat", "until-fail:3"], ["-R", "passed", "-Q"], ["-R", "matches-nothing"],
])
def test_the_evidence_is_complete_the_instant_ctest_returns(machine, options):
    checkout = machine.checkout(EVERY_STATE, options=UNRULY)
    # Moving the folder takes no time, and nothing could be written to it afterwards.
    script = '"$@"; mv "$INTERLOCK_EVIDENCE_DIR" taken'
    machine.start(["sh", "-c", script, "sh", CTEST, *options], cwd=checkout.build,
                  env={"INTERLOCK_EVIDENCE_DIR": str(machine.folder / "evidence")}).expect(0)
    states = assert_whole(Evidence(checkout.build / "taken"))
    assert bool(states) == ("matches-nothing" not in options)
    for name, state in states.items():
        assert name.startswith(state) or (state == "not-run" and "--stop-on-failure" in options)


def test_junit_is_valid_whatever_the_jobs_print(machine):
    checkout = machine.checkout(EVERY_STATE, options=UNRULY)
    checkout.ctest("-j4").expect("red")
    junit = checkout.evidence.folder / "junit.xml"
    cases = {case.get("name"): case for case in ElementTree.parse(junit).iter("testcase")}
    outcomes = {name: [child.tag for child in case if "-" not in child.tag] for name, case in cases.items()}
    assert outcomes == {
        "passed": [], 'failed <&"é>': ["failure"], "skipped": ["skipped"], "timed-out": ["failure"],
        "errored": ["error"], "blocked": ["skipped"],
    }
    failure = cases['failed <&"é>'].find("failure")
    assert "SIGTERM" in failure.get("message") and "SIGTERM" in failure.text
    assert "head \\x1b[31m" in failure.text and "]]> <a b='&'> tail" in failure.text
    assert (checkout.evidence.folder / "logs/0-passed.1.log").read_bytes() == NASTY
    check_junit(checkout.evidence)


def test_the_queue_is_live_and_never_torn(machine):
    checkout = machine.checkout("""
        interlock_add_suite(first COMMAND ${JOB} await:one)
        interlock_add_suite(second COMMAND ${JOB} say:partial await:two DEPENDS_ON first)
    """)
    ctest = checkout.start_ctest()

    def states():
        return [job["state"] for job in checkout.evidence.queue.values()]

    wait_until(lambda: states() == ["running", "pending"])
    assert check_schema("queue", checkout.evidence.read("tool-queue.json"))["status"] == "running"
    machine.post("one")
    wait_until(lambda: states() == ["passed", "running"])
    log = checkout.evidence.folder / "logs/1-second.1.log"
    wait_until(lambda: log.exists() and log.read_text() == "partial\n")
    earlier = checkout.evidence.read("tool-queue.json")["generatedAt"]
    wait_until(lambda: checkout.evidence.read("tool-queue.json")["generatedAt"] > earlier)
    assert not checkout.evidence.finished
    machine.post("two")
    ctest.expect(0)
    events = checkout.evidence.read("tool-queue.json")["events"]
    assert [(event["job"], event["state"]) for event in events] == [
        (f"suite:{name}", state) for name in ("first", "second") for state in ("waiting", "running", "passed")
    ]


def test_secrets_stay_in_the_plan_and_the_logs(machine):
    checkout = machine.checkout("""
        interlock_add_suite(a COMMAND ${JOB} say:s3cret-argument env:OWN env:INHERITED exit:1
                            ENVIRONMENT OWN=s3cret-declared)
        interlock_add_suite(b COMMAND true DEPENDS_ON a)
        interlock_add_tool(c COMMAND true ALL OUTPUTS s3cret-output)
        add_test(NAME d COMMAND s3cret-program)
        add_test(NAME e COMMAND ${JOB} say:s3cret-match)
        set_tests_properties(e PROPERTIES FAIL_REGULAR_EXPRESSION s3cret-match)
    """)
    checkout.ctest(env={"INHERITED": "s3cret-inherited"}).expect("red")
    folder = checkout.evidence.folder
    texts = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert {name for name, text in texts.items() if "s3cret" in text} == {
        "tool-plan.json", "junit.xml", "logs/0-a.1.log", "logs/3-e.1.log", "logs/4-c.1.log",
    }
    assert not any(f"s3cret-{kind}" in texts["tool-plan.json"] for kind in ("declared", "inherited"))
    assert all(f"s3cret-{kind}" in texts["logs/0-a.1.log"] for kind in ("argument", "declared", "inherited"))
    for job in json.loads(texts["tool-plan.json"])["jobs"]:
        assert [name for name, text in texts.items() if job["digest"] in text] == ["tool-plan.json"]
    for path in (machine.folder / "locks").rglob("*"):
        assert not path.is_file() or b"s3cret" not in path.read_bytes()


def test_of_four_runs_given_one_folder_one_wins(machine):
    checkout = machine.checkout(ONE_JOB.replace("use:job", "use:job env:INTERLOCK_EVIDENCE_DIR"))
    folder = machine.folder / "new/evidence"
    runs = [checkout.start_ctest(env={"INTERLOCK_EVIDENCE_DIR": str(folder)}) for _ in range(2)]
    runs += [checkout.start_interlock("run", "--evidence-dir", "new/evidence") for _ in range(2)]
    losers = [run for run in runs if run.wait().status != 0]
    assert len(losers) == 3 and all(f"{folder} is not empty" in run.output for run in losers)
    assert {run.status for run in runs[2:]} <= {0, 2}
    assert Witness(machine.board).started == ["job"]
    assert assert_whole(Evidence(folder)) == {"job": "passed"}
    assert checkout.evidence.folder.resolve() == folder
    assert (folder / "logs/0-job.1.log").read_text() == "INTERLOCK_EVIDENCE_DIR=None\n"


@pytest.mark.once
def test_a_folder_with_anything_in_it_is_left_alone(machine):
    checkout = machine.checkout(ONE_JOB)
    (machine.folder / "mine").mkdir()
    (machine.folder / "mine/.notes").write_text("keep")
    for path, message in [("mine", "is not empty"), ("mine/.notes", "cannot make the evidence folder")]:
        assert message in checkout.interlock("run", "--evidence-dir", path).expect(2).output
    assert "Call Stack" not in checkout.interlock("run", "--evidence-dir", "mine").output
    assert os.listdir(machine.folder / "mine") == [".notes"] and Witness(machine.board).started == []


@pytest.mark.once
def test_the_last_twenty_finished_runs_are_kept(machine):
    checkout = machine.checkout("""
        interlock_add_suite(quick COMMAND true PARALLEL_SAFE)
        interlock_add_suite(long COMMAND ${JOB} post:runs await:go PARALLEL_SAFE)
    """)
    checkout.interlock("run", "--id", "quick", "--evidence-dir", "named").expect(0)
    long = checkout.start_ctest("-R", "long")
    machine.wait_for("runs")
    unfinished = checkout.evidence.folder.resolve()
    folders = []
    for _ in range(22):
        checkout.ctest("-R", "quick").expect(0)
        folders.append(checkout.evidence.folder.resolve())

    def kept():
        return {path for path in unfinished.parent.iterdir() if path.name != "latest"}

    assert kept() == {unfinished, *folders[2:]}
    machine.post("go")
    long.expect(0)
    assert kept() == {unfinished, *folders[3:]}
    assert Evidence(machine.folder / "named").finished


@pytest.mark.once
def test_runs_of_a_whole_subfolder_do_not_push_out_the_last_full_run(machine):
    checkout = machine.checkout("add_test(NAME outer COMMAND true)\nadd_subdirectory(sub)",
                                files={"sub/CMakeLists.txt": "add_test(NAME inner COMMAND true)"})
    checkout.ctest().expect(0)
    full = checkout.evidence.folder.resolve()
    for _ in range(21):
        checkout.ctest(cwd=checkout.build / "sub").expect(0)
    assert full.is_dir()
    assert len([path for path in full.parent.iterdir() if path.name != "latest"]) == 21


@pytest.mark.once
def test_a_long_log_keeps_its_head_and_tail(machine):
    mebibyte = 1 << 20
    checkout = machine.checkout("""
        interlock_add_suite(../loud
                            COMMAND sh -c "echo first; yes %s | head -c 20971520; echo last >&2; false")
    """ % ("x" * 1023))
    checkout.ctest("-Q").expect("red")
    (log,) = (checkout.evidence.folder / "logs").iterdir()
    text = log.read_bytes()
    assert text.startswith(b"first\n") and text.endswith(b"x\nlast\n")
    assert str(4 * mebibyte + 11).encode() in text[8 * mebibyte:-8 * mebibyte]
    assert checkout.evidence.spans[0]["outputBytes"] == 20 * mebibyte + 11
    junit = (checkout.evidence.folder / "junit.xml").read_text()
    assert "first\n" in junit and "last\n" in junit and len(junit) < mebibyte


@pytest.mark.once
def test_a_span_records_what_ran(machine):
    checkout = machine.checkout("""
        interlock_add_program(renderer OWNER graphics)
        interlock_add_suite(a COMMAND ${CMAKE_COMMAND} -E echo hello PROGRAM renderer VERSION 1.2
                            RESOURCES host:db PARALLEL_SAFE)
        interlock_add_suite(b COMMAND false DEPENDS_ON a)
        interlock_add_tool(cut COMMAND ${JOB} await:never ALL OUTPUTS out TIMEOUT 0.1)
    """)
    checkout.ctest().expect("red")
    assert_whole(checkout.evidence)
    a, b, cut = sorted(checkout.evidence.spans, key=lambda span: span["name"])
    assert [span["status"] for span in (a, b, cut)] == ["succeeded", "failed", "unknown"]
    assert (a["argumentCount"], a["argumentBytes"], a["outputBytes"], a["caller"]) == (3, 11, 6, "ctest")
    assert a["cpuMs"] > 0 and a["peakMemoryBytes"] > 0 and a["endedAt"] <= b["startedAt"]
    assert (a["revision"]["version"], a["revision"]["owner"]) == ("1.2", "graphics")
    assert a["revision"]["executableDigest"] != b["revision"]["executableDigest"]
    assert b["attributes"]["scheduling"]["dependsOn"] == ["suite:a"]
    assert {"name": "host:db", "mode": "exclusive", "origin": "declared"} in (
        a["attributes"]["scheduling"]["resources"])
    assert checkout.evidence.read("tool-plan.json")["jobs"][0]["command"] == [
        str(CMAKE.resolve()), "-E", "echo", "hello",
    ]
