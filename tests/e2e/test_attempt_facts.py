"""What is told about an attempt: what its whole process tree used, and which processes outlasted its time."""

import re
import shutil
import signal
import sys

import pytest

from support.machine import wait_until
from support.twins import SH_TEST, start_script, verdicts

MIB = 1 << 20

# Takes 60 MiB and a fifth of a second of CPU time, posts its flag, and then ends or stays.
HOG = """
    import os, sys, time
    memory = bytearray(b"x") * (60 << 20)
    while time.process_time() < 0.2:
        pass
    open(f"{os.environ['JOB_BOARD']}/{sys.argv[1]}", "w").close()
    while sys.argv[2] == "stay" and not os.path.exists(f"{os.environ['JOB_BOARD']}/test-over"):
        time.sleep(0.05)
"""
SCRIPTS = f"""
    hog() {{ {sys.executable} -IS ../hog.py "$@"; }}
    await() {{ until [ -e "$JOB_BOARD/$1" ]; do sleep 0.02; done; }}
    case $1 in
      timed-out) hog $1 stay & hog $1-too stay & await $1; await $1-too; echo full; wait ;;
      cancelled) hog $1 stay & wait ;;
      skipped) hog $1 stay > /dev/null 2>&1 & await $1; exit 77 ;;
      orphan) (hog $1 end &) ;;
    esac
"""


def hog_checkout(machine, body):
    return machine.checkout(SH_TEST + body, files={"hog.py": HOG, "job.sh": SCRIPTS})


def usage(checkout):
    return {span["name"]: (span["cpuMs"], span["peakMemoryBytes"] / MIB) for span in checkout.evidence.spans}


@pytest.mark.once
def test_processes_that_the_first_never_waited_for_are_counted(machine):
    checkout = hog_checkout(machine, """
        sh_test(timed-out "exec sh ../job.sh timed-out" TIMEOUT_AFTER_MATCH "0.1;full")
        sh_test(skipped "exec sh ../job.sh skipped" SKIP_RETURN_CODE 77 INTERLOCK_RESOURCES host:a)
        sh_test(orphan "exec sh ../job.sh orphan")
        sh_test(small true)
    """)
    assert verdicts(checkout.ctest().expect("red")) == {
        "timed-out": "Timeout", "skipped": "Skipped", "orphan": "Passed", "small": "Passed"}
    used = usage(checkout)
    for name, hogs in {"timed-out": 2, "skipped": 1, "orphan": 1}.items():
        cpu, memory = used[name]
        assert cpu >= 180 * hogs and 60 * hogs <= memory < 60 * (hogs + 1), (name, used)
    # Its guardian has had the others.
    assert used["small"][0] < 180 and used["small"][1] < 60


@pytest.mark.once
def test_a_cancelled_jobs_children_are_counted(machine):
    checkout = hog_checkout(machine, 'sh_test(cancelled "exec sh ../job.sh cancelled")')
    run = checkout.start_interlock("run")
    machine.wait_for("cancelled")
    run.signal_group(signal.SIGINT)
    run.expect(130)
    cpu, memory = usage(checkout)["cancelled"]
    assert cpu >= 200 and memory >= 60
    assert "still running" not in checkout.evidence.jobs["cancelled"]["reason"]


def sleepers(machine, *names):
    for name in names:
        shutil.copy(shutil.which("sleep"), machine.folder / name)


def test_a_timeout_names_programs_and_ids_and_no_argument(machine):
    sleepers(machine, "stuck")
    checkout = machine.checkout(SH_TEST + """
        sh_test(hangs "exec sh ../hang.sh s3cret" TIMEOUT_AFTER_MATCH "0.1;started")
    """, files={"hang.sh": f"""
        {machine.folder}/stuck 987654 &
        until [ "$(cat /proc/$!/comm)" = stuck ]; do :; done
        printf %s "$1" > /proc/$$/comm
        echo "started $$ $!"
        printf "half a line"
        wait
    """})
    ctest = checkout.ctest("--output-on-failure").expect("red")
    shell, child = re.search(r"started (\d+) (\d+)", ctest.output).groups()
    reason = checkout.evidence.jobs["hangs"]["reason"]
    listed = rf"still running: \w+ \(pid {shell}\), stuck \(pid {child}\)"
    named = re.fullmatch(f"it ran past its timeout of 100 ms; ({listed})", reason)
    assert named and "s3cret" not in reason, reason
    assert f"interlock: {reason}" in ctest.output and f"timed-out: hangs ({reason})" in ctest.output
    assert reason in checkout.interlock("explain", "hangs").expect(0).output
    log = (checkout.evidence.folder / "logs/0-hangs.1.log").read_text()
    assert log.endswith(f"half a line\n[interlock: it was stopped with these {named[1]}]\n")


def test_a_timeout_that_only_ctest_knows_names_them_too(machine):
    checkout = machine.checkout("add_test(NAME hangs COMMAND sleep 987654)")
    start_script(checkout, "set(CTEST_TEST_TIMEOUT 3)\nctest_test()").wait()
    wait_until(lambda: checkout.evidence.finished, "the evidence")
    job = checkout.evidence.jobs["hangs"]
    assert job["state"] == "timed-out" and re.search(r"; still running: sleep \(pid \d+\)$", job["reason"])


@pytest.mark.once
def test_many_processes_make_a_short_list(machine):
    names = ["worker"] * 12 + [f"other{number}" for number in range(10)]
    sleepers(machine, *set(names))
    script = "".join(
        f'{machine.folder}/{name} 987654 &\nuntil [ "$(cat /proc/$!/comm)" = {name} ]; do :; done\n'
        for name in names)
    checkout = machine.checkout(SH_TEST + """
        sh_test(crowd "exec sh ../crowd.sh" TIMEOUT_AFTER_MATCH "0.1;started")
    """, files={"crowd.sh": script + "echo started\n"})
    checkout.ctest().expect("red")
    listed = checkout.evidence.jobs["crowd"]["reason"].partition("still running: ")[2]
    assert listed.count("(pid") == 8 and listed.endswith(") and 3 more"), listed
    assert re.search(r"worker \(pids \d+, \d+, \d+ and 9 more\)", listed)


def test_no_expression_sees_what_interlock_adds(machine):
    checkout = machine.checkout(SH_TEST + """
        sh_test(second-try "test -e tried || (touch tried && exec sleep 987654)" TIMEOUT 1
                FAIL_REGULAR_EXPRESSION "running|sleep|interlock" INTERLOCK_RETRIES 1)
        sh_test(hangs "exec sleep 987654" TIMEOUT 0.2 PASS_REGULAR_EXPRESSION "running"
                SKIP_REGULAR_EXPRESSION "running")
    """)
    assert verdicts(checkout.ctest("-j2").expect("red")) == {"second-try": "Passed", "hangs": "Timeout"}
    assert checkout.evidence.states == {"second-try": "passed", "hangs": "timed-out"}


@pytest.mark.once
def test_the_log_names_each_missing_output_and_unmet_expression(machine):
    checkout = machine.checkout(SH_TEST + """
        interlock_add_tool(gen COMMAND touch made.h OUTPUTS made.h CMakeLists.txt sub/other.h ALL)
        sh_test(mute true PASS_REGULAR_EXPRESSION hello)
    """)
    checkout.ctest().expect("red")
    missing = f"the declared outputs are missing: {checkout.source}/made.h, {checkout.source}/sub/other.h"
    assert checkout.evidence.jobs["gen"]["reason"] == "2 of its OUTPUTS are missing"
    assert {path.read_text() for path in (checkout.evidence.folder / "logs").iterdir()} == {
        f"[interlock: {missing}]\n", "[interlock: Required regular expression not found. Regex=[hello]]\n"}
