"""Random suites of ordinary tests and random ways to run them, with what CTest's rules say of each pair."""

from dataclasses import dataclass, field

# How a test ends, and how often. "absent" lacks one of its REQUIRED_FILES, so CTest never launches it.
ENDINGS = {"pass": 20, "fail": 2, "skip": 1, "hang": 1, "absent": 1, "disabled": 1}
ENDING_PROPERTIES = {
    "skip": {"SKIP_RETURN_CODE": 77},
    "hang": {"TIMEOUT": 0.2},
    "absent": {"REQUIRED_FILES": "no-such-file"},
    "disabled": {"DISABLED": "ON"},
}

# Appends keep their order, so the log needs no clock. A process outlives SIGTERM to write its last line.
SCRIPT = """
name=$1 ending=$2 leaves=$3
note() { echo "$RUN $name $1" >>"$LOG"; }
stay() { trap : TERM; note $1; flock -s "$UNTIL_THE_END" true; sleep 0.02; note $1; }
note test
if test $leaves = yes; then
  (exec 9>>"$LOG.$RUN"; flock -s 9; stay leftover) </dev/null >/dev/null 2>&1 &
fi
if test $name = "$PAUSED_TEST"; then flock -s "$UNTIL_ALL_ARRIVE" true; fi
if test $ending = hang; then stay test; else sleep 0.02; note test; fi
case $ending in fail) exit 1;; skip) exit 77;; esac
"""


@dataclass(eq=False)
class Case:
    name: str
    ending: str = "pass"
    leaves: bool = False
    run_serial: bool = False
    label: str = "even"
    locks: set = field(default_factory=set)
    depends: set = field(default_factory=set)
    sets_up: set = field(default_factory=set)
    requires: set = field(default_factory=set)
    cleans_up: set = field(default_factory=set)

    def directly_follows(self, other):
        required = [set() if case.ending == "disabled" else case.requires for case in (self, other)]
        return bool(other.name in self.depends or required[0] & other.sets_up
                    or self.cleans_up & (other.sets_up | required[1]))

    def cmake(self):
        lists = {"RESOURCE_LOCK": self.locks, "DEPENDS": self.depends, "FIXTURES_SETUP": self.sets_up,
                 "FIXTURES_REQUIRED": self.requires, "FIXTURES_CLEANUP": self.cleans_up}
        properties = {key: ";".join(sorted(values)) for key, values in lists.items() if values}
        properties.update(ENDING_PROPERTIES.get(self.ending, {}), LABELS=self.label)
        if self.run_serial:
            properties["RUN_SERIAL"] = "ON"
        arguments = f"{self.name} {self.ending} {'yes' if self.leaves else 'no'}"
        words = " ".join(f'{key} "{value}"' for key, value in properties.items())
        return (f"add_test(NAME {self.name} COMMAND sh ${{CMAKE_SOURCE_DIR}}/test.sh {arguments})\n"
                f"set_tests_properties({self.name} PROPERTIES {words})\n")


class Suite:
    def __init__(self, cases, preamble=""):
        self.cases = {case.name: case for case in cases}
        self.cmake = preamble + "".join(case.cmake() for case in cases)

    def downstream(self, name, among=None):
        """The tests that CTest orders behind this one, in a run of `among` or else of the whole project."""
        found = [name]
        for earlier in found:
            found += [later for later in among or self.cases
                      if later not in found and self.cases[later].directly_follows(self.cases[earlier])]
        return set(found[1:])

    def ordered(self, first, second, among=None):
        return second in self.downstream(first, among) or first in self.downstream(second, among)


def add_fixture(random, name, cases):
    """Its roles follow the order of the list, so that they make no cycle."""
    members = sorted(random.sample(cases, random.randint(2, 5)), key=cases.index)
    for _ in range(2 if len(members) == 5 else 1):
        members.pop(0).sets_up.add(name)
    if random.random() < 0.7:
        members.pop().cleans_up.add(name)
    for case in members:
        case.requires.add(name)


def random_suite(random):
    cases = []
    for number in range(random.randint(6, 11)):
        cases.append(Case(
            f"t{number}",
            ending=random.choices(list(ENDINGS), list(ENDINGS.values()))[0],
            leaves=random.random() < 0.25,
            run_serial=random.random() < 0.08,
            label=["even", "odd"][number % 2],
            locks={lock for lock in ("printer", "scanner") if random.random() < 0.15},
            depends={case.name for case in cases if random.random() < 0.4 / number},
        ))
    for name in ("db", "web")[:random.randint(0, 2)]:
        add_fixture(random, name, cases)
    random.shuffle(cases)
    # include(CTest) gives every test a timeout.
    return Suite(cases, random.choice(["", "include(CTest)\n"]))


def random_filter(random, suite):
    """CTest's options. They leave at least one test."""
    def some(most):
        return f"^({'|'.join(random.sample(sorted(suite.cases), random.randint(1, most)))})$"

    tests = random.choice([[], [], ["-R", some(2)], ["-R", some(5)], ["-E", some(4)], ["-L", "odd"],
                           ["-LE", "odd"]])
    fixtures = [random.choice(["-FS", "-FC", "-FA"]), random.choice(["db", "web"])]
    return tests + (fixtures if random.random() < 0.25 else [])
