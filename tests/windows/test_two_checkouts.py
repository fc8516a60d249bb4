"""examples/two-checkouts, unedited, with programs/guestbook-win32.cpp in place of Python."""

import shutil
from pathlib import Path

import pytest

from support.leases import free_ports
from support.machine import ROOT, wait_until
from support.whole_evidence import assert_whole
from support.witness import Witness
from wine import WindowsCheckout, built_program, windows_path

TESTS = ["serves-entries", "refuses-other-paths", "keeps-order", "keeps-repeats"]


@pytest.fixture
def port():
    return free_ports(1)[0]


@pytest.fixture
def checkouts(machine, port):
    made = []
    for name in ("left", "right"):
        source = shutil.copytree(ROOT / "examples/two-checkouts", machine.folder / name)
        (source / ".git").mkdir()
        made.append(WindowsCheckout(machine, source))
        made[-1].configure(
            f"-DCMAKE_MODULE_PATH={windows_path(Path(__file__).with_name('modules'))}",
            f"-DPython3_EXECUTABLE={windows_path(built_program('guestbook'))}",
            f"-DGUESTBOOK_PORT={port}", f"-DGUESTBOOK_FOLDER={windows_path(machine.folder / 'book')}",
        ).expect(0)
    return made


def start_both(machine, checkouts, **env):
    """The second run starts while the first has the port and the folder."""
    left, right = checkouts
    first = left.start_ctest("-j4", "--output-on-failure", env={"WHO": "left", **env})
    machine.wait_for("left-has-port")
    machine.wait_for("left-has-folder")
    return first, right.start_ctest("-j4", "--output-on-failure", env={"WHO": "right", **env})


def test_they_collide_without_leases(machine, checkouts, port):
    first, second = start_both(machine, checkouts, INTERLOCK_DISABLE="1")
    machine.wait_for("right-has-folder")
    wait_until(lambda: f"cannot bind port {port}" in second.output, "the port to be refused")
    machine.post("go")
    assert "but the book holds" in first.expect("red").output
    second.expect("red")
    Witness(machine.board).assert_together("port")
    Witness(machine.board).assert_together("folder")


def test_they_pass_with_leases(machine, checkouts, port):
    left, right = checkouts
    first, second = start_both(machine, checkouts)

    def waits():
        return [wait for job in right.evidence.queue.values() for wait in job["waits"]]

    wait_until(lambda: len(waits()) >= 2, "two tests to wait")
    assert {wait["holder"]["workspace"].replace("\\", "/") for wait in waits()} == {windows_path(left.source)}
    wait_until(lambda: f"host:port:{port}" in second.output, "the wait to be announced")
    machine.post("go")
    first.expect(0)
    second.expect(0)
    witness = Witness(machine.board)
    for thing in ("port", "folder"):
        assert len(witness.uses(thing)) == 4
        witness.assert_apart(thing)
    for checkout in checkouts:
        assert assert_whole(checkout.evidence) == dict.fromkeys(TESTS, "passed")
    assert f"host:port:{port}" in right.interlock("explain").expect(0).output
