"""What an isolated job sees in the temp folders, and how its own files go."""

import os
import select
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.isolation import BOTH, needs_sandboxes, prepare, stored_files
from support.learning import sh_tests
from support.leases import JOB
from support.machine import INTERLOCK, PATIENCE, wait_until

pytestmark = [needs_sandboxes, pytest.mark.once]


@pytest.fixture
def machine(machine):
    return prepare(machine)


@pytest.fixture
def outside():
    """A folder that a sandbox hides, wherever pytest keeps its own."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        yield Path(name)


def in_sandbox(machine, script, *options, **settings):
    return machine.interlock("exec", "--isolate", "temp", *options, "--", "sh", "-ec", script, **settings)


def test_the_temp_folders_start_empty_and_ipc_keys_are_private(machine, outside):
    script = f'test "$TMPDIR" = /tmp; test ! -e {outside}; test -z "$(ls -A /dev/shm)"; ipcmk -Q; ipcs -q'
    for _ in range(2):
        assert in_sandbox(machine, script).expect(0).output.count("\n0x") == 1


@pytest.mark.parametrize("way", ["keyword", "property", "enable", "variable", "option"])
def test_a_kept_path_is_the_real_one_and_its_neighbours_are_hidden(machine, outside, way):
    kept = outside / "kept folder"
    kept.mkdir()
    (outside / "hidden").touch()
    checkout = machine.checkout(f"""
        interlock_add_suite(a COMMAND sh -ec "test ! -e {outside}/hidden; touch '{kept}/out'"
                            {f'ISOLATE_KEEP "{kept}"' if way == "keyword" else ""})
        {f'set_tests_properties(a PROPERTIES INTERLOCK_ISOLATE_KEEP "{kept}")' if way == "property" else ""}
    """, enable=f'interlock_enable(ISOLATE_KEEP "{kept}")' if way == "enable" else "interlock_enable()")
    env = {"INTERLOCK_ISOLATE_KEEP": f"/usr:{kept}"} if way == "variable" else {}
    options = ["--isolate-keep", os.path.relpath(kept, machine.folder)] if way == "option" else []
    checkout.interlock("run", *options, env={**BOTH, **env}).expect(0)
    assert (kept / "out").exists()


def test_a_kept_path_that_is_missing_is_red_and_named(machine, outside):
    checkout = machine.checkout(f"""
        interlock_add_suite(a COMMAND true ISOLATE temp ISOLATE_KEEP {outside}/no)
        set_tests_properties(a PROPERTIES WILL_FAIL ON)
        interlock_add_suite(b COMMAND true ISOLATE temp)
    """)
    assert f"ISOLATE_KEEP names {outside}/no, which does not exist" in checkout.ctest().expect("red").output
    assert checkout.evidence.states == {"a": "errored", "b": "passed"}
    by_hand = in_sandbox(machine, "true", "--isolate-keep", outside / "no")
    assert "which does not exist" in by_hand.expect(1).output


def test_the_program_reports_and_outputs_stay_and_a_working_folder_is_made(machine, outside):
    for folder in ("bin", "share", "reports", "outputs", "work", "own-temp"):
        (outside / folder).mkdir()
    (outside / "share/data").touch()
    (outside / "work/hidden").touch()
    program = outside / "bin/program"
    program.write_text(f"""#!/bin/sh -e
        test -e {outside}/share/data; test "$(pwd)" = {outside}/work; test ! -e hidden; touch "$TMPDIR/f"
        touch {outside}/reports/a.xml {outside}/outputs/made""")
    program.chmod(0o755)
    (outside / "link").symlink_to(program)
    checkout = machine.checkout(f"""
        interlock_add_suite(a COMMAND {outside}/link ISOLATE temp WORKING_DIRECTORY {outside}/work
                            OUTPUTS {outside}/outputs/made
                            ENVIRONMENT GTEST_OUTPUT=xml:{outside}/reports/a.xml TMPDIR={outside}/own-temp)
    """)
    checkout.ctest().expect(0)
    assert (outside / "reports/a.xml").exists() and not (outside / "own-temp/f").exists()


def test_an_output_and_a_report_stay_in_a_folder_that_the_job_makes(machine, outside):
    outside.rmdir()
    script = f"mkdir -p {outside}/a {outside}/b && touch {outside}/a/made {outside}/b/a.xml"
    machine.checkout(f"""
        interlock_add_suite(a COMMAND sh -c "{script}" ISOLATE temp OUTPUTS {outside}/a/made
                            ENVIRONMENT GTEST_OUTPUT=xml:{outside}/b/)
    """).ctest().expect(0)
    assert (outside / "b/a.xml").exists()


def test_a_later_job_of_a_sandbox_has_the_temp_folder_that_it_names(machine, outside):
    checkout = machine.checkout(sh_tests(first="true", second="mktemp") + f"""
        set_tests_properties(second PROPERTIES ENVIRONMENT_MODIFICATION TMPDIR=set:{outside})""")
    checkout.ctest(env=BOTH).expect(0)
    assert list(outside.iterdir()) == []


def test_what_a_job_leaves_goes_and_what_it_links_to_stays(machine, outside):
    (outside / "precious").write_text("data")
    deep = "/".join(["d" * 200] * 15)
    checkout = machine.checkout(sh_tests(messy=f"""
        ln -s "$PWD" /tmp/to-the-tree; ln -s {outside} /tmp/to-outside; ln -s / /var/tmp/root
        mkdir -p /tmp/closed/inner; touch /tmp/closed/inner/f; chmod 0 /tmp/closed/inner /tmp/closed
        mkfifo /tmp/fifo; mkdir -p /tmp/{deep}; cd -P /tmp/{deep}; mkdir -p {deep}"""))
    checkout.ctest("-j2", env=BOTH).expect(0)
    assert stored_files(machine) == []
    assert (outside / "precious").read_text() == "data" and (checkout.build / "CMakeCache.txt").exists()


def test_a_sandbox_goes_while_the_run_goes_on(machine):
    checkout = machine.checkout("""
        add_test(NAME brief COMMAND sh -ec "touch /tmp/mark; exec \\"$@\\"" - ${JOB} post:in await:go)
        add_test(NAME long COMMAND ${JOB} await:never)
    """)
    checkout.start_ctest("-j2", env=BOTH)
    machine.wait_for("in")
    [mark] = [file for file in stored_files(machine) if file.name == "mark"]
    machine.post("go")
    wait_until(lambda: not mark.parent.exists(), "the sandbox to go")


def start_waiting_job(machine, way):
    """Returns the command's process, the ids of the job and of those above it, and the checkout."""
    script = 'touch /tmp/mark; echo $$ > "$HOME/job"; exec "$@" post:in await:never'
    checkout = machine.checkout(f"add_test(NAME a COMMAND sh -ec [[{script}]] - ${{JOB}})")
    if way == "exec":
        process = machine.start_interlock("exec", "--", "sh", "-ec", script, "-", *JOB, env=BOTH)
    else:
        process = checkout.start_ctest(env=BOTH)
    machine.wait_for("in")
    line = [int((machine.board / "job").read_text())]
    for _ in range(2 if way == "exec" else 3):
        line.append(int(Path(f"/proc/{line[-1]}/stat").read_text().rpartition(")")[2].split()[1]))
    assert any(file.name == "mark" for file in stored_files(machine))
    return process, line, checkout


@pytest.mark.parametrize("way, victims", [
    ("ctest", "ctrl-c"), ("ctest", "caller"), ("ctest", [1]), ("ctest", [2]), ("ctest", [3]),
    ("ctest", [2, 3]), ("exec", "ctrl-c"), ("exec", "caller"), ("exec", [1])])
def test_temp_files_go_on_every_way_out(machine, way, victims):
    process, line, _ = start_waiting_job(machine, way)
    if victims == "ctrl-c":
        process.signal_group(signal.SIGINT)
    elif victims == "caller":
        process.signal(signal.SIGKILL)
    else:
        kill_at_once([line[level] for level in victims])
    process.expect("red")
    wait_until(lambda: stored_files(machine) == [], "the temp files to go")


def kill_at_once(processes):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            try:
                os.kill(process, number)
            except ProcessLookupError:
                pass  # A job dies with its guardian


@contextmanager
def ending(*processes):
    """On leaving, waits until they have ended. They need not be children."""
    watched = [os.pidfd_open(process) for process in processes]
    yield
    for one in watched:
        assert select.select([one], [], [], PATIENCE)[0]
        os.close(one)


def kill_everything(machine):
    process, line, checkout = start_waiting_job(machine, "ctest")
    with ending(*line):
        kill_at_once([process.pid, *line])
    process.wait()
    [mark] = [file for file in stored_files(machine) if file.name == "mark"]
    return mark.parent, checkout


def test_after_a_kill_of_everything_any_run_clears_up_but_spares_the_living(machine):
    script = 'touch /tmp/alive; "$@" post:up await:go; test -e /tmp/alive'
    living = machine.start_interlock("exec", "--isolate", "temp", "--", "sh", "-ec", script, "-", *JOB)
    machine.wait_for("up")
    temp, checkout = kill_everything(machine)
    foreign = temp.parents[2] / "not-ours"
    foreign.mkdir()
    machine.interlock("exec", "--", "true").expect(0)
    assert not temp.exists() and foreign.exists() and (checkout.build / "CMakeCache.txt").exists()
    machine.post("go")
    living.expect(0)


def test_a_survivor_keeps_its_sandbox_until_it_ends(machine):
    script = """(touch /tmp/mark; "$@" post:in await:go; rm /tmp/mark && "$@" post:intact) &
                echo $! $PPID > ids; wait"""
    command = machine.start_interlock("exec", "--isolate", "temp", "--", "sh", "-c", script, "-", *JOB)
    machine.wait_for("in")
    wait_until(lambda: (machine.folder / "ids").exists() and (machine.folder / "ids").read_text())
    survivor, guardian = map(int, (machine.folder / "ids").read_text().split())
    with ending(guardian):
        kill_at_once([command.pid, guardian])
    command.wait()
    machine.interlock("exec", "--", "true").expect(0)
    with ending(survivor):
        machine.post("go")
    assert machine.posted("intact")
    machine.interlock("exec", "--", "true").expect(0)
    assert stored_files(machine) == []


def test_the_scratch_folder_of_a_killed_command_goes_with_the_next_run(machine):
    checkout = machine.checkout("add_test(NAME a COMMAND ${JOB} post:in await:never)")
    run = checkout.start_interlock("run")
    machine.wait_for("in")
    assert any(file.name == "request" for file in stored_files(machine))
    run.signal(signal.SIGKILL)
    run.wait()
    machine.interlock("exec", "--", "true").expect(0)
    wait_until(lambda: stored_files(machine) == [], "the scratch folder to go")


def test_clearing_never_enters_a_mount(machine):
    temp, checkout = kill_everything(machine)
    (temp / "bound").mkdir()
    before = sorted(checkout.source.rglob("*"))
    script = 'mount --bind "$0" "$1" && "$2" exec -- true && test -e "$1/CMakeLists.txt"'
    namespace = ["unshare", "--mount"]
    if os.geteuid() != 0:
        namespace += ["--map-current-user", "--keep-caps"]
    machine.start([*namespace, "sh", "-c", script, checkout.source, temp / "bound", INTERLOCK]).expect(0)
    assert not (temp / "mark").exists() and sorted(checkout.source.rglob("*")) == before


@pytest.mark.parametrize("planted", ["a link", "open to all"])
def test_a_planted_store_is_neither_used_nor_cleared(machine, outside, planted):
    stores = machine.folder / f"temp/interlock-temp-{os.geteuid()}-{os.uname().nodename}"
    (outside / "store-victim").mkdir()
    if planted == "a link":
        stores.symlink_to(outside)
    else:
        shutil.copytree(outside, stores)
        stores.chmod(0o777)
    in_sandbox(machine, f"test ! -e {outside}").expect(0)
    assert list(stores.parent.iterdir()) == [stores]
    assert [path.name for path in stores.iterdir()] == ["store-victim"]
