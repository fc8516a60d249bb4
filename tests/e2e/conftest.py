import signal

import pytest

from support.machine import Machine

# Started in the background, pytest ignores Ctrl-C, and so would every process under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def machine(tmp_path):
    """A lock folder of the test's own. Whatever the test started is ended afterwards."""
    machine = Machine(tmp_path)
    yield machine
    machine.close()
