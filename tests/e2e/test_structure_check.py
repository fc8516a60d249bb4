"""The structure linter finds what it is there to find."""

import subprocess
import sys

import pytest

from support.machine import ROOT

pytestmark = pytest.mark.once


@pytest.mark.parametrize("name, line, finding", [
    ("ctest-driver/cli/a.cpp", '#include "engine/engine.hpp"', ""),
    ("ctest-driver/model/a.cpp", '#include "emit/native_form.hpp"', "includes emit/, which is not below"),
    ("src/report/a.cpp", '#include "model/recording.hpp"', "includes model/, which is not below"),
    ("src/extra/a.cpp", "", "has no place in LAYERS"),
    ("src/engine/a.cpp", '#include "lease/ledger.hpp"', "must do no I/O"),
    ("src/engine/a.cpp", "auto now = steady_now();", "must do no I/O"),
])
def test_findings(tmp_path, name, line, finding):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(line + "\n")
    command = [sys.executable, ROOT / "scripts/check_structure.py", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(finding) and finding in done.stderr, done.stderr
