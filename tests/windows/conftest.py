import subprocess

import pytest

from support.machine import BUILD, CMAKE
from wine import FOREIGN, WindowsMachine


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / f"Program Files {FOREIGN}"
    subprocess.run([CMAKE, "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def machine(tmp_path, prefix):
    """A lock folder of the test's own. Whatever the test started is ended afterwards."""
    machine = WindowsMachine(tmp_path / FOREIGN, prefix)
    yield machine
    machine.close()
