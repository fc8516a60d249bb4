import pytest

from support.machine import Machine


@pytest.fixture
def machine(tmp_path):
    """A lock folder of the test's own. Whatever the test started is ended afterwards."""
    machine = Machine(tmp_path)
    yield machine
    machine.close()
