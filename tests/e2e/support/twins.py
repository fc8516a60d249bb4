"""One unedited project, configured twice: for plain CTest, and with Interlock injected."""

import json
import re
import textwrap

from support.machine import CMAKE, CTEST, MODULES, Checkout

INJECT = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={MODULES}/InterlockInject.cmake"

# sh_test(<name> <script> [<property> <value>]...) is far cheaper than job.py. Its values may hold lists.
SH_TEST = """
function(sh_test name script)
  add_test(NAME "${name}" COMMAND sh -c "${script}")
  set(index 2)
  while(index LESS ARGC)
    math(EXPR value "${index} + 1")
    set_property(TEST "${name}" PROPERTY "${ARGV${index}}" "${ARGV${value}}")
    math(EXPR index "${index} + 2")
  endwhile()
endfunction()
"""

RESULT = re.compile(
    r"(?:Test|MemCheck) +#(\d+): (.*?) \.+(?:\*\*\*| {3})?"
    r"(Passed|Failed|Skipped|Timeout|Not Run \(Disabled\)|Not Run|Exception: \w+|[\w ]+\*\*\*Exception)"
)
STATES = {
    "Passed": {"passed"},
    "Failed": {"failed"},
    "Skipped": {"skipped"},
    "Not Run (Disabled)": {"skipped"},
    "Timeout": {"timed-out"},
    "Not Run": {"errored", "blocked"},
}


def rounds(process):
    """What ctest printed for each round of each test, by number and name."""
    found = {}
    for number, name, verdict in RESULT.findall(process.output):
        found.setdefault((int(number), name), []).append(verdict)
    return dict(sorted(found.items()))


def verdicts(process):
    """Each test's last verdict, by name."""
    return {name: seen[-1] for (_, name), seen in rounds(process).items()}


def assert_evidence_agrees(evidence, process):
    """run.json has the tests that ctest reported, in their order and with their verdicts."""
    run = evidence.read("run.json")
    reported = [(name, seen[-1]) for (_, name), seen in rounds(process).items()]
    assert [job["name"] for job in run["jobs"]] == [name for name, _ in reported], process.output
    differing = [
        (name, verdict, job["state"])
        for job, (name, verdict) in zip(run["jobs"], reported)
        if job["state"] not in STATES["Failed" if "Exception" in verdict else verdict]
    ]
    assert not differing
    assert (run["status"] == "passed") == (process.status == 0), process.output


def start_script(checkout, steps, through=()):
    """Starts a dashboard script that takes these steps. `through` goes before the command."""
    script = checkout.build / "script.cmake"
    script.write_text(f"""
        set(CTEST_SOURCE_DIRECTORY "{checkout.source}")
        set(CTEST_BINARY_DIRECTORY "{checkout.build}")
        ctest_start(Experimental)
        {steps}
    """)
    return checkout.machine.start([*through, CTEST, "-V", "-S", script])


class Twins:
    def __init__(self, machine, body, files=None, options=(), name="a"):
        self.machine = machine
        self.leased = machine.checkout(
            SH_TEST + textwrap.dedent(body), name, enable=None, files=files, options=[INJECT, *options]
        )
        self.source = self.leased.source
        self.plain = Checkout(machine, self.source)
        self.plain.build = self.source / "plain"
        self.plain.configure(*options).expect(0)
        self.both = (self.plain, self.leased)

    def compile(self, *options):
        for checkout in self.both:
            self.machine.start([CMAKE, "--build", checkout.build, *options]).expect(0)

    def run(self, *options, folder=".", env=None, refusal=None):
        """The two ctest processes, which must both be red or both green.

        Two runs that fail before any test agree without showing anything. A caller who expects that names
        plain CTest's message as `refusal`.
        """
        plain, leased = [each.start_ctest(*options, cwd=each.build / folder, env=env) for each in self.both]
        plain.wait()
        leased.wait()
        assert (plain.status == 0) == (leased.status == 0), plain.output + leased.output
        if refusal:
            assert refusal in plain.output, plain.output
            assert rounds(plain) == rounds(leased) == {}, plain.output + leased.output
        else:
            assert plain.status == 0 or rounds(plain), plain.output
        return plain, leased

    def same_verdicts(self, *options, **settings):
        """Compares every round's verdict, and the evidence with them. Returns the verdicts."""
        plain, leased = self.run(*options, **settings)
        assert rounds(leased) == rounds(plain), leased.output
        assert_evidence_agrees(self.leased.evidence, leased)
        return verdicts(plain)

    def same_listing(self, *options, **settings):
        """Compares the JSON listings, but for the build folders' names. Returns the tests."""
        listings = []
        for checkout, process in zip(self.both, self.run("--show-only=json-v1", *options, **settings)):
            text = process.output.replace(str(checkout.build), "<build>")
            listings.append(json.loads(text[text.index("{"):]))
        assert listings[1] == listings[0]
        return listings[0]["tests"]
