"""examples/postgres and examples/gpu-sharing."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.leases import Barrier, accepts, free_ports, stand_in_nvidia_smi, wait_for_status
from support.machine import CMAKE, CTEST, ROOT, Checkout, wait_until
from support.other_users import as_user, open_machine

NOBODY = 65534

# It keeps a run between its migration and one of its suites.
PAUSE = """
interlock_add_tool(pause COMMAND flock -s $ENV{JOB_BOARD}/barrier true DEPENDS_ON migrate PARALLEL_SAFE)
set_tests_properties(orders PROPERTIES INTERLOCK_DEPENDS_ON pause)
"""


def copy_example(machine, example, name):
    return Checkout(machine, Path(shutil.copytree(ROOT / "examples" / example, machine.folder / name)))


def processes_inside(folder):
    """The users of the processes that work in the folder, as PostgreSQL's do in their data folder."""
    users = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_inside = os.readlink(process / "cwd").startswith(f"{folder}/")
            if is_inside and (process / "comm").read_text() == "postgres\n":
                users.append(int(re.search(r"Uid:\s+(\d+)", (process / "status").read_text())[1]))
        except OSError:
            pass  # It has ended, or is another user's
    return users


@pytest.mark.once
@pytest.mark.skipif(not (shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb"))),
                    reason="PostgreSQL is not installed")
@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_postgres_in_two_checkouts_of_which_one_is_interrupted(user):
    if user == "root" and os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    switch = as_user(NOBODY) if user == "ordinary" and os.geteuid() == 0 else []
    with open_machine() as machine:
        barrier = Barrier(machine.board / "barrier")
        scratch, ports = machine.folder / "tmp", free_ports(2)
        scratch.mkdir()
        machine.env = {name: value for name, value in machine.env.items() if not name.startswith("PG")}
        machine.env["TMPDIR"] = str(scratch)
        checkouts = [copy_example(machine, "postgres", name) for name in "ab"]
        for checkout in checkouts:
            with open(checkout.source / "CMakeLists.txt", "a") as lists:
                lists.write(PAUSE)
            options = [f"-DCMAKE_PREFIX_PATH={machine.prefix}", f"-DSHOP_PORTS={ports[0]};{ports[1]}"]
            machine.start([CMAKE, "-S", checkout.source, "-B", checkout.build, *options]).expect(0)
        if switch:
            machine.start(["chown", "-R", NOBODY, machine.folder]).expect(0)
        command = [*switch, CTEST, "-j2", "--output-on-failure"]
        runs = [machine.start(command, cwd=checkout.build) for checkout in checkouts]
        for checkout, run in zip(checkouts, runs):
            wait_until(lambda: checkout.evidence.queue.get("pause", {}).get("spanIds") or run.status)
            assert run.status is None, run.output
        assert all(map(accepts, ports)) and len(list(scratch.iterdir())) == 2
        assert set(processes_inside(scratch)) == {os.geteuid() or NOBODY}

        runs[0].signal_group(signal.SIGINT)
        runs[0].expect("red")
        wait_until(lambda: checkouts[0].evidence.finished)
        assert checkouts[0].evidence.states["pause"] == "cancelled"
        assert sorted(map(accepts, ports)) == [False, True]

        barrier.open()
        runs[1].expect(0)
        assert checkouts[1].evidence.states == dict.fromkeys(
            ["postgres", "migrate", "pause", "orders", "stock"], "passed"
        )
        assert not any(map(accepts, ports))
        assert processes_inside(scratch) == [] and list(scratch.iterdir()) == []


def test_gpu_sharing_with_the_spec_file(machine):
    checkouts = [copy_example(machine, "gpu-sharing", name) for name in "ab"]
    machine.env.update(INTERLOCK_RESOURCE_SPEC=str(checkouts[0].source / "two-gpus.json"))
    barrier = Barrier(machine.board / "barrier")
    runs = []
    for checkout in checkouts:
        with open(checkout.source / "work.sh", "a") as script:
            script.write('flock -s "$JOB_BOARD/barrier" true\n')
        checkout.configure().expect(0)
        runs.append(checkout.start_ctest("-j8", env={"WORK_SECONDS": "0"}))
    seen = wait_for_status(machine, holders=8, waiters=4)
    assert sorted(holder["resources"][0]["items"] for holder in seen["holders"]) == [["0"]] * 4 + [["1"]] * 4
    barrier.open()
    for checkout, run in zip(checkouts, runs):
        run.expect(0)
        assert list(checkout.evidence.states.values()) == ["passed"] * 7
    checkouts[0].interlock("run", "--id", "all-reduce", env={"WORK_SECONDS": "0"}).expect(0)


@pytest.mark.once
def test_gpu_sharing_with_one_discovered_device(machine):
    checkout = copy_example(machine, "gpu-sharing", "a")
    checkout.configure().expect(0)
    env = {**stand_in_nvidia_smi(machine, "echo 0, GPU-1234"), "WORK_SECONDS": "0"}
    assert checkout.ctest("-j8", "-V", env=env).expect(0).output.count("running on GPU-1234") == 7
    assert "host:gpu*2" in checkout.interlock("run", "--id", "all-reduce", env=env).expect(1).output
