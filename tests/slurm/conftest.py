import os

import pytest

from support.machine import Machine


@pytest.fixture
def machine(tmp_path):
    # These tests cancel jobs and take a node down.
    cluster = os.environ.get("INTERLOCK_TEST_CLUSTER")
    if not cluster or cluster != os.environ.get("SLURM_CONF"):
        pytest.fail("run these tests through ./dev slurm, which gives them a cluster of their own")
    machine = Machine(tmp_path)
    yield machine
    machine.close()
