"""interlock run --slurm, on the real Slurm that scripts/slurm.sh starts."""

import re
import signal
import subprocess
import time

from support import junit
from support.machine import Evidence, wait_until


def slurm(*command):
    return subprocess.check_output(command, text=True).strip()


def array_of(run):
    return wait_until(lambda: re.search(r"job array (\d+)", run.output) or run.status, "the submission")[1]


def state_of(job):
    time.sleep(0.2)
    return slurm("squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}")


def task_running(machine, run, name):
    """The task in which a job has posted <name>-<task number>."""
    flag = wait_until(lambda: next(machine.board.glob(f"{name}-*"), None), f"{name} to start")
    return f"{array_of(run)}_{flag.name.split('-')[1]}"


def held(name):
    return f"add_test(NAME {name} COMMAND ${{JOB}} post:{name}-{{SLURM_ARRAY_TASK_ID}} await:finish-{name})\n"


def test_a_failure_a_cancelled_task_and_a_requeue_are_merged(machine):
    checkout = machine.checkout(held("doomed") + held("moved") + (
        "add_test(NAME good COMMAND ${JOB} say:fine)\n"
        "add_test(NAME bad COMMAND ${JOB} say:the-cause exit:3)\n"
        "interlock_add_tool(prepare COMMAND ${JOB} PARALLEL_SAFE)\n"
        "set_tests_properties(doomed moved good bad PROPERTIES INTERLOCK_DEPENDS_ON prepare)\n"))
    merged = Evidence(machine.folder / "merged")
    summary = machine.folder / "summary.md"
    run = checkout.start_interlock("run", "--slurm", "4", "--jobs", "2", "--evidence-dir", "merged",
                                   env={"GITHUB_STEP_SUMMARY": str(summary)})
    doomed, moved = task_running(machine, run, "doomed"), task_running(machine, run, "moved")
    slurm("scancel", doomed)
    next(machine.board.glob("moved-*")).unlink()
    slurm("scontrol", "requeue", moved)
    assert task_running(machine, run, "moved") == moved
    machine.post("finish-moved")
    run.expect(130)

    assert merged.states == {
        "prepare": "passed", "good": "passed", "bad": "failed", "doomed": "cancelled", "moved": "passed"}
    reason = merged.read("run.json")["reason"]
    assert f"its task {doomed} was cancelled" in reason and f"its task {moved} was requeued 1 time" in reason
    assert "[4/4 ended]" in run.output and "after 1 requeue" in run.output
    assert len({span["attributes"]["scheduling"]["runId"] for span in merged.spans}) == 4
    assert junit.outcomes(merged, 130) == {
        "prepare": [], "good": [], "bad": ["failure"], "doomed": ["error"], "moved": []}
    assert "the-cause" in (merged.folder / "junit.xml").read_text()
    assert summary.read_text().count("### Interlock") == 1
    first_start = Evidence(merged.folder / f"slurm/task-{moved.split('_')[1]}/start-1")
    assert first_start.states["moved"] == "cancelled"
    assert "CANCELLED" in (merged.folder / f"slurm/task-{doomed.split('_')[1]}.log").read_text()
    assert not list(checkout.build.glob("Testing/Temporary/Interlock-slurm-*"))

    machine.post("finish-doomed")
    checkout.interlock("run", "--slurm", "2", "--rerun-failed").expect(1)
    assert checkout.evidence.states == {"prepare": "passed", "bad": "failed", "doomed": "passed"}
    junit.check_schema(merged)


def test_ctrl_c_cancels_running_and_pending_tasks_and_no_other_job(machine):
    checkout = machine.checkout(held("one") + held("two") + held("three"))
    bystander = slurm("sbatch", "--parsable", "--hold", "--job-name=interlock", "--wrap=true")
    run = checkout.start_interlock("run", "--slurm", "3", "--slurm-arg=--cpus-per-task=4")
    wait_until(lambda: list(machine.board.iterdir()), "a job to start")
    run.signal_group(signal.SIGINT)
    run.expect(130)
    assert sorted(checkout.evidence.states.values()) == ["cancelled", "not-run", "not-run"]
    assert checkout.evidence.read("run.json")["reason"].count("was cancelled") == 3
    assert slurm("squeue", "--noheader", "--format=%i") == bystander
    slurm("scancel", bystander)
    assert set(map(tuple, junit.outcomes(checkout.evidence, 130).values())) == {("error",)}
    junit.check_schema(checkout.evidence)


def test_leases_stay_within_the_granted_devices(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:gpu ITEMS 0 1 ENVIRONMENT CUDA_VISIBLE_DEVICES)
        foreach(name left right)
          interlock_add_suite(${name} RESOURCES host:gpu PARALLEL_SAFE
            COMMAND ${JOB} post:granted-{SLURM_JOB_GPUS}-leased-{CUDA_VISIBLE_DEVICES} await:finish)
        endforeach()
    """)
    # The submitting machine has no GPU. Another job has the first, so the second is all that Slurm can grant.
    login_node = {"CUDA_VISIBLE_DEVICES": ""}
    rival = slurm("sbatch", "--parsable", "--gres=gpu:1", "--output=/dev/null", "--wrap=sleep 600")
    wait_until(lambda: state_of(rival) == "RUNNING", "the rival")
    machine.post("finish")
    checkout.interlock("run", "--slurm", "2", "--slurm-arg", "--gres=gpu:1", env=login_node).expect(0)
    slurm("scancel", rival)
    assert [flag.name for flag in machine.board.glob("granted-*")] == ["granted-1-leased-1"]
    assert checkout.evidence.states == {"left": "passed", "right": "passed"}

    checkout.interlock("run", "--slurm", "1", env={"CUDA_VISIBLE_DEVICES": "0,1"}).expect(1)
    assert checkout.evidence.states == {"left": "errored", "right": "errored"}
    assert "larger than its resource" in (checkout.evidence.folder / "slurm/task-1.log").read_text()
    junit.outcomes(checkout.evidence, 1)
    junit.check_schema(checkout.evidence)


def test_text_stays_text_and_a_refusal_leaves_nothing(machine):
    odd = "it's `touch x` %a & co"
    checkout = machine.checkout("add_test(NAME only COMMAND ${JOB})", name=odd, enable=None)
    refused = checkout.interlock("run", "--slurm", "2", "--slurm-arg=--partition=none",
                                 "--evidence-dir", odd + "!")
    assert "invalid partition" in refused.expect(1).output.lower()
    comment = "--comment=$(touch x); '\"\n#SBATCH --hold"
    run = checkout.interlock("run", "--slurm", "2", "--slurm-arg", comment, "--evidence-dir", odd + "!",
                             "--", "-E", "'$HOME\"; touch x\r\n").expect(0)
    assert comment.split("=")[1] in slurm("scontrol", "show", "job", array_of(run))
    assert checkout.evidence.states == {"only": "passed"}
    assert not list(machine.folder.rglob("x"))
    assert (checkout.evidence.folder / "slurm/task-2.log").exists()


def test_a_time_limit_and_a_lost_node_fail_the_run(machine):
    checkout = machine.checkout(held("slow") + held("stranded"))
    run = checkout.start_interlock("run", "--slurm", "2", "--jobs", "2", "--slurm-arg=--no-requeue")
    slow, stranded = task_running(machine, run, "slow"), task_running(machine, run, "stranded")
    slurm("scontrol", "update", f"JobId={slow}", "EndTime=now+10")
    wait_until(lambda: state_of(slow) == "TIMEOUT", "Slurm to look at its time limits")
    slurm("scontrol", "update", "NodeName=localhost", "State=down", "Reason=test")
    run.expect(1)
    slurm("scontrol", "update", "NodeName=localhost", "State=resume")
    reason = checkout.evidence.read("run.json")["reason"]
    assert f"{slow} was ended by Slurm on localhost (TIMEOUT)" in reason
    assert f"{stranded} was lost with its node" in reason
    assert junit.outcomes(checkout.evidence, 1) == {"slow": ["error"], "stranded": ["error"]}
    junit.check_schema(checkout.evidence)
