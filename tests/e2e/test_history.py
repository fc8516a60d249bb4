"""interlock history, and a store that never holds up or fails a run."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from support.faults import SANITIZED, SmallDisk
from support.leases import Barrier, wait_for_status
from support.machine import CTEST, INTERLOCK, ROOT, wait_until
from support.other_users import as_user, needs_root, open_machine
from support.schemas import check_schema

pytestmark = pytest.mark.once

ONE = "add_test(NAME t COMMAND true)"


def history(machine, *words):
    shown = machine.interlock("history", "--project", "sample", "--json", *words).expect(0)
    return check_schema("history", json.loads(shown.output))


def run_ids(machine, job="t"):
    return [result["runId"] for result in history(machine, job)["results"]]


def latest_id(checkout):
    return checkout.evidence.folder.resolve().name


def stored_files(machine):
    return sorted(machine.folder.glob("locks/history/*/*"))


def make_a_merge_due(machine):
    """A result that is in many files counts once."""
    [file] = stored_files(machine)
    for number in range(16):
        shutil.copy(file, file.with_stem(f"copy{number}"))


def test_it_tells_flaky_jobs_from_broken_ones_across_checkouts(machine):
    body = """
        interlock_add_suite(retried COMMAND sh -c "rm tried || ! touch tried" RETRIES 1)
        add_test(NAME flips COMMAND sh -c "! rm passed && touch passed")
        add_test(NAME broken COMMAND test ! -e broken)
        add_test(NAME steady COMMAND true)
        interlock_add_suite(needy COMMAND true DEPENDS_ON broken)
    """
    good, bad = (machine.checkout(body, name) for name in "ab")
    (bad.build / "broken").touch()
    good.ctest().expect(0)
    bad.interlock("run").expect(1)
    good.ctest("-j2").expect("red")
    bad.ctest().expect("red")
    good.ctest().expect(0)

    seen = history(machine)
    assert (seen["runs"], seen["checkouts"]) == (5, [str(good.source), str(bad.source)])
    assert [(job["name"], job["passedOnRetry"], job["flips"]) for job in seen["flakiest"]] == [
        ("retried", 5, 0), ("flips", 0, 2)]
    assert history(machine, "needy")["job"]["runs"] == 3
    [latest, *_] = history(machine, "suite:retried")["results"]
    assert (latest["runId"], latest["attempts"], latest["failedAttempts"]) == (latest_id(good), 2, 1)
    assert [(result["workspace"], result["state"]) for result in history(machine, "broken")["results"]] == [
        (str(good.source), "passed"), (str(bad.source), "failed")] * 2 + [(str(good.source), "passed")]
    text = bad.interlock("history").expect(0).output
    assert "sample: 5 runs in 2 checkouts" in text and "  flips: flipped 2 times in 5 runs\n" in text
    assert f"  failing: its last 2 runs in {bad.build}\n" in good.interlock("history", "broken").output
    assert "Did you mean 'steady'?" in good.interlock("history", "stedy").expect(2).output


def test_a_rebuilt_program_is_not_flaky(machine):
    checkout = machine.checkout("add_test(NAME t COMMAND ${CMAKE_SOURCE_DIR}/program)")
    for status in (0, 1, 0):
        (checkout.source / "program").write_text(f"#!/bin/sh\nexit {status}\n")
        (checkout.source / "program").chmod(0o755)
        checkout.ctest().expect("red" if status else 0)
    job = history(machine, "t")["job"]
    assert (job["passed"], job["failed"], job["flaky"]) == (2, 1, False)


def test_projects_and_configurations_stay_apart(machine):
    other = machine.checkout(ONE, "other", enable="interlock_enable(PROJECT_ID other)")
    assert other.interlock("history").expect(0).output == "other: no run is recorded yet\n"
    other.ctest().expect(0)
    plain = machine.checkout(ONE, "plain", enable=None)
    for configuration in ("Debug", "Release"):
        plain.interlock("run", "-C", configuration).expect(0)
    assert other.interlock("history").output.startswith("other: 1 run in 1 checkout")
    assert plain.interlock("history").output.startswith("sample: 2 runs in 1 checkout")
    assert [each["configuration"] for each in history(machine, "t", "-C", "debug")["results"]] == ["Debug"]
    assert "--test-dir" in machine.interlock("history").expect(2).output


def test_it_keeps_no_content_and_shows_names_as_text(machine):
    checkout = machine.checkout("""
        string(ASCII 27 escape)
        add_test(NAME "é${escape}c\\t{}" COMMAND sh -c "echo secret-output; test $0" secret-argument)
        set_tests_properties("é${escape}c\\t{}" PROPERTIES ENVIRONMENT NAME=secret-value)
    """)
    checkout.ctest().expect(0)
    [file] = stored_files(machine)
    assert "secret" not in file.read_text()
    assert [job["name"] for job in history(machine)["slowest"]] == ["é\x1bc\t{}"]
    for words, status in (([], 0), (["é\x1bc\t{}"], 0), (["e"], 2)):
        shown = checkout.interlock("history", *words).expect(status).output
        assert "é\\x1bc" in shown and "\x1b" not in shown


def test_learning_and_memory_checks_are_not_recorded(machine):
    checkout = machine.checkout("set(MEMORYCHECK_TYPE AddressSanitizer)\ninclude(CTest)\n" + ONE)
    checkout.interlock("learn").expect(0)
    checkout.ctest("-T", "memcheck").expect(0)
    checkout.interlock("run", "--", "-T", "memcheck").expect(0)
    assert history(machine)["runs"] == 0


def test_an_interrupted_run_keeps_only_the_jobs_that_ended(machine):
    checkout = machine.checkout(ONE + "\nadd_test(NAME hangs COMMAND ${JOB} post:in await:never)")
    run = checkout.start_interlock("run")
    machine.wait_for("in")
    run.signal_group(signal.SIGINT)
    run.wait()
    assert run_ids(machine) == [latest_id(checkout)]
    assert "has no job 'hangs'" in checkout.interlock("history", "hangs").expect(2).output


def test_runs_that_end_together_are_all_kept(machine):
    body = "interlock_add_suite(t COMMAND flock -s $ENV{JOB_BOARD}/barrier true PARALLEL_SAFE)"
    checkouts = [machine.checkout(body, name) for name in "abcdefgh"]
    checkouts[0].ctest().expect(0)
    first = latest_id(checkouts[0])
    make_a_merge_due(machine)
    barrier = Barrier(machine.board / "barrier")
    runs = [checkout.start_ctest() for checkout in checkouts]
    wait_for_status(machine, holders=len(runs))
    barrier.open()
    for run in runs:
        assert first in run_ids(machine)
        run.expect(0)
    assert sorted(run_ids(machine)) == sorted([first, *map(latest_id, checkouts)])
    assert len(stored_files(machine)) <= len(runs) + 1


@needs_root
@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not work under strace")
@pytest.mark.parametrize("fate", [signal.SIGCONT, signal.SIGKILL], ids=["continued", "killed"])
@pytest.mark.parametrize("moment", ["adding", "merging", "removing"])
def test_a_stopped_writer_holds_nobody_up_and_costs_nobody_a_result(machine, moment, fate):
    script = "ps -o ppid= -p $PPID >coordinator; touch $JOB_BOARD/in; exec flock -s $JOB_BOARD/barrier true"
    stopped = machine.checkout(f"add_test(NAME t COMMAND sh -c [[{script}]])")
    other = machine.checkout(ONE, "b")
    other.ctest().expect(0)
    expected = {latest_id(other)}
    make_a_merge_due(machine)
    barrier = Barrier(machine.board / "barrier")
    run = stopped.start_ctest()
    machine.wait_for("in")
    coordinator = int((stopped.build / "coordinator").read_text())
    handle = os.pidfd_open(coordinator)
    # A new file's permissions are set between its creation and its content.
    stop = {"adding": ["-e", "inject=fchmod:signal=STOP:when=1"],
            "merging": ["-e", "inject=fchmod:signal=STOP:when=2"],
            "removing": ["-P", stored_files(machine)[8], "-e", "inject=/^unlink:signal=STOP:when=1"]}
    tracer = machine.start(["strace", "-p", coordinator, *stop[moment]])
    try:
        wait_until(lambda: "attached" in tracer.output, "strace")
        barrier.open()
        wait_until(lambda: "stopped by SIGSTOP" in tracer.output, "the writer to stop")
        unfinished = {file.name.split("-")[0] for file in stored_files(machine) if file.name.startswith(".")}
        assert unfinished == {"adding": {".draft"}, "merging": {".draft", ".merging"},
                              "removing": {".merging"}}[moment]
        for _ in range(2):
            other.ctest("-j2").expect(0)
            expected.add(latest_id(other))
        if moment != "adding":
            expected.add(latest_id(stopped))
        assert sorted(run_ids(machine)) == sorted(expected)
    finally:
        signal.pidfd_send_signal(handle, fate)
        os.close(handle)
    run.wait()
    if fate == signal.SIGCONT:
        run.expect(0)
        expected.add(latest_id(stopped))
    other.ctest().expect(0)
    assert sorted(run_ids(machine)) == sorted({*expected, latest_id(other)})


def test_damaged_files_are_named_and_then_cleared_away(machine):
    checkout = machine.checkout(ONE)
    checkout.ctest().expect(0)
    first = latest_id(checkout)
    make_a_merge_due(machine)
    cut, changed, empty, huge, pipe, link, later, *_ = stored_files(machine)
    cut.write_bytes(cut.read_bytes()[:-3])
    changed.write_bytes(changed.read_bytes().replace(b"\tp,", b"\tf,"))
    empty.write_bytes(b"")
    os.truncate(huge, 1 << 32)
    for file in (pipe, link):
        file.unlink()
    os.mkfifo(pipe)
    link.symlink_to(checkout.source / "CMakeLists.txt")
    later = later.rename(later.with_suffix(".v2"))
    shown = checkout.interlock("history", "t").expect(0).output
    assert "1 run, 1 passed, 0 failed" in shown and shown.count("some history is left out") == 4
    assert all(f"{file} is damaged" in shown for file in (cut, changed, empty, huge))

    for _ in range(4):
        assert "history" not in checkout.ctest("-j2").expect(0).output.replace(str(machine.folder), "")
    assert len(run_ids(machine)) == 5 and first in run_ids(machine)
    assert later.exists() and link.exists()


@pytest.mark.parametrize("fault", ["full", "read-only", "a file", "a link"])
def test_a_store_that_cannot_be_written_leaves_the_run_green(machine, fault):
    checkout = machine.checkout(ONE)
    store, elsewhere = machine.folder / "locks/history", machine.folder / "elsewhere"
    store.parent.mkdir(exist_ok=True)
    elsewhere.mkdir()
    prefix = []
    if fault == "a file":
        store.touch()
    elif fault == "a link":
        store.symlink_to(elsewhere)
    else:
        disk = SmallDisk(machine, store)
        prefix = disk.prefix
        machine.start([*prefix, CTEST, "--test-dir", checkout.build]).expect(0)
        {"full": disk.fill, "read-only": disk.make_read_only}[fault]()
    for command in ([CTEST, "-j2"], [INTERLOCK, "run"]):
        machine.start([*prefix, *command, "--test-dir", checkout.build]).expect(0)
        assert checkout.evidence.states == {"t": "passed"}
    shown = machine.start([*prefix, INTERLOCK, "history", "--project", "sample"]).expect(0).output
    assert ("sample: 1 run" if prefix else "no run is recorded") in shown
    assert not list(elsewhere.iterdir())
    if prefix:
        assert len(list(disk.from_outside.glob("*/*"))) == 1


@needs_root
def test_users_who_share_a_lock_folder_share_and_merge_one_history():
    group = 61000
    with open_machine() as machine:
        (machine.folder / "locks").mkdir()
        os.chown(machine.folder / "locks", 0, group)
        (machine.folder / "locks").chmod(0o3770)
        modules = f"-DInterlock_DIR={machine.prefix}/share/cmake/Interlock"
        for user in (61001, 61002):
            checkout = machine.checkout(ONE, str(user), options=[modules])
            subprocess.run(["chown", "-R", str(user), checkout.source], check=True)
            for file in stored_files(machine):
                for number in range(16):
                    os.link(file, file.with_stem(f"copy{number}"))
            machine.start([*as_user(user, group, umask="077"), CTEST], cwd=checkout.build).expect(0)
        assert len(stored_files(machine)) == 1
        asked = [*as_user(61001, group), machine.program, "history", "--project", "sample"]
        assert machine.start(asked).expect(0).output.startswith("sample: 2 runs in 2 checkouts")


def test_version_1_of_the_store_is_read_whole(machine):
    shutil.copytree(ROOT / "tests/fixtures/history-v1/history", machine.folder / "locks/history")
    seen = history(machine)
    assert (seen["runs"], seen["checkouts"]) == (12, ["/mnt/fix", "/mnt/main"])
    assert [(job["name"], job["passedOnRetry"], job["flips"]) for job in seen["flakiest"]] == [
        ("upload", 3, 0), ("search", 0, 4)]
    assert [job["name"] for job in seen["slowing"]] == ["index"]
    assert [job["name"] for job in seen["slowest"]][:2] == ["migrate", "index"]
    assert history(machine, "export")["job"]["failing"] == [
        {"workspace": "/mnt/fix", "buildDir": "/mnt/fix/build", "configuration": "Debug", "runs": 3}]
    assert [history(machine, name)["results"][0]["state"] for name in ("skips", "hangs", "absent")] == [
        "skipped", "timed-out", "errored"]
