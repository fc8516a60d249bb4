"""Learning a suite, and reading what came of it."""

import functools
import json

from support.machine import INTERLOCK
from support.schemas import check_schema


def sh_tests(**scripts):
    return "".join(f"add_test(NAME {name} COMMAND sh -ec [=[{script}]=])\n" for name,
                   script in scripts.items())


def claims_path(checkout):
    return checkout.source / "interlock-claims.json"


def claims_of(checkout):
    return check_schema("claims", json.loads(claims_path(checkout).read_text()))


def write_claims(checkout, **tests):
    """A file as `learn` would write it. Each test maps resources to its accesses."""
    document = {"schema": "interlock.claims.v1", "tests": {f"test:{name}": tests[name] for name in tests}}
    claims_path(checkout).write_text(json.dumps(check_schema("claims", document), indent=2))


def learn(checkout, *options, status=0, env=None):
    """Returns the findings, which must be all of standard output."""
    findings = checkout.machine.folder / "findings.json"
    command = [INTERLOCK, "learn", "--test-dir", checkout.build, "--json", *options]
    checkout.machine.start(["sh", "-c", '"$@" >"$0"', findings, *command], env=env).expect(status)
    return check_schema("learn", json.loads(findings.read_text()))


def shared(findings):
    """Each resource's rule and the names of its users."""
    return {
        entry["resource"]: (entry["rule"], sorted(user["id"].partition(":")[2] for user in entry["tests"]))
        for entry in findings["shared"]
    }


class PlannedOrder:
    """What `interlock plan` says of a parallel run."""

    def __init__(self, checkout, *options):
        plan = check_schema("plan", json.loads(checkout.interlock("plan", "-j8", "--json",
                                                                  *options).expect(0).output))
        self.jobs = {job["id"].partition(":")[2]: job for job in plan["jobs"]}
        self.before = functools.cache(self.all_before)

    def all_before(self, name):
        job = self.jobs[name]
        direct = {earlier.partition(":")[2] for earlier in job.get("after", []) + job["dependsOn"]}
        return direct.union(*map(self.before, direct))

    def are_ordered(self, one, other):
        return one in self.before(other) or other in self.before(one)

    def learned_claims(self, name):
        return {claim["name"]: claim["mode"] for claim in self.jobs[name]["resources"]
                if claim["origin"] == "learned"}

    def take_turns(self, one, other):
        ours, theirs = self.learned_claims(one), self.learned_claims(other)
        return any("exclusive" in (ours[name], theirs[name]) for name in ours.keys() & theirs.keys())
