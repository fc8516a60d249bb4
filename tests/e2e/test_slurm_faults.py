"""What a real Slurm does not do on demand, played by scripts. tests/slurm has the real one."""

import signal

import pytest

from support import junit
from support.machine import wait_until

pytestmark = pytest.mark.once
TWO_TESTS = "add_test(NAME one COMMAND true)\nadd_test(NAME two COMMAND true)"
# Runs task 1 at once. Task 2 only gets as far as its output file.
SBATCH = """
    for word; do
      case $word in --output=*) cd "$(dirname "${word#*=}")" ;; -*) ;; *) break ;; esac
      shift
    done
    SLURM_ARRAY_TASK_ID=1 sh "$@" > task-1.log 2>&1
    : > task-2.log
    echo 42
"""


def fake_slurm(machine, sbatch=SBATCH, squeue="exit 1", scancel="exit 1"):
    folder = machine.folder / "slurm-bin"
    folder.mkdir()
    for name, body in {"sbatch": sbatch, "squeue": squeue, "scancel": scancel}.items():
        (folder / name).write_text(f'#!/bin/sh\ncd "$JOB_BOARD"\n{body}\n')
        (folder / name).chmod(0o755)
    machine.env["PATH"] = f"{folder}:{machine.env['PATH']}"


def test_a_silent_controller_is_asked_again_and_a_forgotten_task_is_lost(machine):
    fake_slurm(machine, squeue="""
        if mkdir asked 2>/dev/null; then echo 'Unable to contact slurm controller' >&2; exit 1; fi
        echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1""")
    checkout = machine.checkout(TWO_TESTS)
    run = checkout.interlock("run", "--slurm", "2").expect(1)
    assert "Unable to contact slurm controller; trying again" in run.output
    assert checkout.evidence.read("run.json")["reason"].startswith("shard 2/2: its task 42_2 was lost")
    assert junit.outcomes(checkout.evidence, 1) == {"one": [], "two": ["error"]}
    junit.check_schema(checkout.evidence)


def test_a_task_that_fails_beside_green_evidence_fails_the_run(machine):
    fake_slurm(machine, squeue="echo '1|FAILED|0|n1|NonZeroExitCode|'")
    checkout = machine.checkout(TWO_TESTS)
    checkout.interlock("run", "--slurm", "1", "--", "-R", "none", "--no-tests=error").expect(1)
    assert junit.outcomes(checkout.evidence, 1) == {"interlock run": ["error"]}
    junit.check_schema(checkout.evidence)


@pytest.mark.parametrize("command, status", [("false", 130), ("true", 0)])
def test_a_cancelled_task_counts_unless_all_its_jobs_had_passed(machine, command, status):
    fake_slurm(machine, squeue="echo '1|CANCELLED|0|n1|None|'")
    checkout = machine.checkout(f"add_test(NAME only COMMAND {command})")
    assert "42_1 was cancelled" in checkout.interlock("run", "--slurm", "1").expect(status).output
    junit.outcomes(checkout.evidence, status)


def test_ctrl_c_during_the_submission_cancels_and_a_second_stops_waiting(machine):
    fake_slurm(machine,
               sbatch="touch submitting; until [ -e go -o -e test-over ]; do sleep 0.02; done; echo 42",
               squeue="echo '1|RUNNING|0|n1|None|'", scancel='echo "$@" >> cancelled')
    checkout = machine.checkout(TWO_TESTS)
    run = checkout.start_interlock("run", "--slurm", "1")
    machine.wait_for("submitting")
    run.signal_group(signal.SIGINT)
    machine.post("go")
    wait_until(lambda: machine.posted("cancelled"), "scancel")
    run.signal_group(signal.SIGINT)
    assert "'scancel 42'" in run.expect(130).output
    assert (machine.board / "cancelled").read_text() == "--quiet 42\n"
    assert checkout.evidence.states == {"one": "not-run", "two": "not-run"}


def test_bad_usage_is_refused_before_anything_is_submitted(machine):
    fake_slurm(machine, sbatch="touch submitted; exit 1")
    checkout = machine.checkout(TWO_TESTS)
    for options, message in [
        (["--slurm", "0"], "from 1 to"), (["--slurm-arg=-pgpu"], "goes with --slurm"),
        (["--slurm", "2", "--shard", "1/2"], "neither --shard"),
        (["--slurm", "2", "--slurm-arg", "gpu"], "as one word"),
        (["--slurm", "2", "--slurm-arg=--arr=1-9"], "following its job array"),
        (["--slurm", "2", "--", "-T", "memcheck"], "neither a memory check"),
        (["--slurm", "2", "--", "--output-junit", "x.xml"], "overwrite"),
        (["--slurm", "2", "--evidence-dir", checkout.source], "not empty"),
    ]:
        assert message in checkout.interlock("run", *options).expect(2).output
    assert "not on PATH" in checkout.interlock("run", "--slurm", "2", env={"PATH": "/none"}).expect(2).output
    assert not machine.posted("submitted")
