"""What the manual shows in its console blocks is what the commands print.

A block runs in a copy of the example that its page last linked to, after that link's earlier blocks.
"""

import re
import shutil

import pytest

from support.machine import CMAKE, ROOT
from support.manual import PAGES, name_of

pytestmark = pytest.mark.once

SHOWS_RED = r"Interlock: failed|[1-9]\d* tests failed"

# Such output needs things to overlap, and a busy machine may start one late. Only it gets further tries.
SHOWS_OVERLAP = rf"{SHOWS_RED}|flaky|Flakiest|Holders"
TRIES = 6

# What differs from one run or machine to the next.
VARYING = {
    r"\d{8}-\d{6}-\d{3}-[0-9a-f]{8}": "<run>",
    r"\b\d+(\.\d+)? (ms|s|sec)\b": "<time>",
    r"\d+\.\d+ times": "<ratio>",
    r"; with -j\d+, .*": ".",
    r"(What limits the speed is) .*": r"\1",
    r"^\[ *\d+/": "[<n>/",
    r"process \d+": "process <n>",
    r"\b\d\d?% tests passed, \d+ tests failed": "<some tests failed>",
    r"(quotes|unpacks)-(tea|jam|rye)": r"\1-<one>",
    r"/\S+/python3": "<python>",
    r"Locks in \S+": "Locks in <folder>",
    r"started by .*": "started by <user>",
    r"(shard \S+ on) \S+": r"\1 <host>",
    r"\s+": " ",
}


def transcripts():
    """Each is an example's name, and its commands with the lines that they are shown to print."""
    found = []
    piece = re.compile(r"\]\([./]*examples/([\w-]+)\)|^```console\n(.*?)^```", re.M | re.S)
    for page in PAGES:
        steps = None
        for number, (example, block) in enumerate(piece.findall(page.read_text())):
            if example:
                steps = []
                found.append(pytest.param(example, steps, id=f"{name_of(page)}-{number}"))
            for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
                command, *shown = step.splitlines()
                steps.append((command, [line for line in shown if line not in ("", "...")]))
    return [transcript for transcript in found if transcript.values[1]]


def steady(line):
    for pattern, replacement in VARYING.items():
        line = re.sub(pattern, replacement, line)
    return line.strip()


def first_difference(machine, folder, example, steps):
    """Runs the steps in one shell, in the checkout that the manual calls /src/<name>.

    Returns what is wrong with the first that differs, and whether it needs an overlap.
    """
    for name in ("checkout", "other"):
        shutil.copytree(ROOT / "examples" / example, folder / name)
        (folder / name / ".git").mkdir()
        machine.start([CMAKE, "-B", "build"], cwd=folder / name).expect(0)
    script = "".join(f'{command}\necho "::status $?"\n' for command, _ in steps)
    env = {"INTERLOCK_LOCK_DIR": str(folder / "locks")}
    output = machine.start(["bash", "-c", script], cwd=folder / "checkout", env=env).expect(0).output
    results = re.findall(r"(.*?)::status (\d+)\n", output.replace(str(folder), "/src"), re.S)
    for (command, shown), (printed, status) in zip(steps, results, strict=True):
        lines = set(map(steady, printed.splitlines()))
        needs_overlap = bool(re.search(SHOWS_OVERLAP, "\n".join(shown)))
        for line in shown:
            if steady(re.sub(r"/src/(?!other)\w+", "/src/checkout", line)) not in lines:
                return f"$ {command}\n{printed}\nlacks: {line}", needs_overlap
        if (status != "0") != bool(re.search(SHOWS_RED, "\n".join(shown))):
            return f"$ {command}\n{printed}\nexited with {status}", needs_overlap
    return None, False


@pytest.fixture
def reader(own_host):
    """The examples bind fixed ports, and PostgreSQL's server may run as another user."""
    own_host.env = {name: value for name, value in own_host.env.items() if not name.startswith("PG")}
    own_host.env.update(TMPDIR="/tmp", PATH=f"{own_host.prefix}/bin:{CMAKE.parent}:{own_host.env['PATH']}")
    return own_host


@pytest.mark.parametrize("example, steps", transcripts())
def test_the_commands_print_what_is_shown(reader, example, steps):
    for attempt in range(TRIES):
        folder = reader.folder / f"try-{attempt}"
        difference, needs_overlap = first_difference(reader, folder, example, steps)
        if not needs_overlap:
            break
    assert not difference, difference


@pytest.mark.parametrize("step, complaint", [
    (("interlock plan --test-dir build", ["17 jobs of prices in /src/prices"]), "lacks: 17 jobs"),
    (("interlock run --test-dir build -R imports", []), "exited with 1"),
])
def test_a_wrong_transcript_is_noticed(reader, step, complaint):
    assert complaint in first_difference(reader, reader.folder / "try", "serial-only", [step])[0]
