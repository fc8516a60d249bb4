"""interlock-claims.json as people, editors and Git leave it."""

import json

import pytest

from support.learning import PlannedOrder, claims_path, learn, sh_tests, write_claims
from support.machine import ROOT
from support.schemas import check_evidence, check_schema

pytestmark = pytest.mark.once

PIPELINE = sh_tests(writes="echo 1 > out", reads="grep 1 out")
SOUND = """{
  "schema": "interlock.claims.v1",
  "tests": {
    "test:reads": {
      "path:${build}/out": "reads"
    },
    "test:writes": {
      "path:${build}/out": "changes"
    }
  }
}
"""


def test_version_1_opens_whole(machine):
    checkout = machine.checkout(sh_tests(serve="true", fetch="true", flash="true", broken="true"))
    text = (ROOT / "tests/fixtures/claims/v1.json").read_text()
    check_schema("claims", json.loads(text))
    claims_path(checkout).write_text(text)
    plan = PlannedOrder(checkout)
    assert {name: plan.before(name) for name in plan.jobs} == {
        "serve": set(), "fetch": {"serve"}, "flash": set(), "broken": {"serve", "fetch", "flash"}}
    assert plan.learned_claims("fetch") == {
        "host:gpu": "exclusive", "host:port:8080": "exclusive", "ipc:shm:4660": "exclusive",
        "left-by:test:serve": "exclusive", "listing:${temp}/spool": "shared", "path:${build}/out": "shared",
        "path:${checkout}/data.txt": "shared"}
    assert plan.learned_claims("flash") == {
        "device:/dev/ttyUSB0": "exclusive", "ipc:shm:4660": "exclusive", "path:${home}/.tool": "exclusive",
        "path:/var/tmp/lock": "shared", "socket:@control": "exclusive"}
    learn(checkout, "-R", "flash")
    assert claims_path(checkout).read_text() == text


@pytest.mark.parametrize("saved", [
    "\ufeff" + SOUND,
    SOUND.replace("\n", "\r\n"),
    SOUND.replace("\n", "\r").strip(),
    SOUND.replace("  ", "\t"),
    SOUND.replace("{\n", '{"$schema": "claims.schema.json",\n', 1),
    SOUND.replace("    }\n  }",
                  '    },\n    "test:writes": {},\n    "test:gone": {"path:${build}/out": "changes"}\n  }'),
], ids=["BOM", "CRLF", "CR", "tabs", "$schema", "both sides of a merge"])
def test_a_file_as_it_is_saved_gives_the_same_plan(machine, saved):
    checkout = machine.checkout(PIPELINE)
    claims_path(checkout).write_text(SOUND)
    clean = PlannedOrder(checkout).jobs
    claims_path(checkout).write_bytes(saved.encode())
    assert PlannedOrder(checkout).jobs == clean
    assert clean["reads"]["learnedAfter"] == ["test:writes"]


@pytest.mark.parametrize("text, line, cause", [
    (SOUND.replace('    "test:w', '<<<<<<< ours\r\n=======\r\n>>>>>>> theirs\r\n    "test:w'), 7,
     "merge conflict"),
    (SOUND[:90], 5, "not valid UTF-8 JSON"),
    ("", 1, "not valid UTF-8 JSON"),
    (SOUND.encode("utf-16").decode("latin-1"), 1, "not valid UTF-8 JSON"),
    (SOUND.replace('"changes"', '"writes"'), 8, 'must be "reads"'),
    (SOUND.replace('"changes"', "1"), 8, 'must be "reads"'),
    (SOUND.replace('"path:${build}/out": "r', '"path:out": "r'), 5, "not a learned resource"),
    (SOUND.replace('"tests"', '"test"'), 3, "Did you mean 'tests'?"),
    (SOUND.replace("v1", "v2"), 2, "this Interlock reads interlock.claims.v1"),
    ("[" * 100000, 1, "an object belongs here"),
    ("{}", 1, 'it lacks "schema"'),
], ids=range(11))
def test_a_damaged_file_stops_the_run_at_its_line(machine, text, line, cause):
    checkout = machine.checkout(PIPELINE)
    claims_path(checkout).write_bytes(text.encode("latin-1"))
    for run in (checkout.ctest("-j2").expect("red"), checkout.interlock("learn").expect(2)):
        assert f"{claims_path(checkout)}:{line}: " in run.output and cause in run.output
    assert not (checkout.build / "out").exists()
    assert claims_path(checkout).read_bytes() == text.encode("latin-1")


def test_a_listing_and_a_disabled_run_do_not_read_it(machine):
    checkout = machine.checkout(PIPELINE)
    claims_path(checkout).write_text("damaged")
    checkout.ctest("-N").expect(0)
    checkout.ctest(env={"INTERLOCK_DISABLE": "1"}).expect(0)


@pytest.mark.parametrize("exists", [True, False])
def test_it_is_never_read_or_written_through_a_link(machine, exists):
    checkout = machine.checkout(PIPELINE)
    target = machine.folder / "target"
    if exists:
        target.write_text(SOUND)
    claims_path(checkout).symlink_to(target)
    for run in (checkout.ctest(), checkout.interlock("learn"), checkout.interlock("learn", "--fresh")):
        assert "is a link" in run.expect("red").output
    assert claims_path(checkout).is_symlink()
    assert target.read_text() == SOUND if exists else not target.exists()


def test_a_variable_names_another_place(machine):
    checkout = machine.checkout(PIPELINE)
    elsewhere = {"INTERLOCK_CLAIMS": str(machine.folder / "claims.json")}
    assert "which does not exist" in checkout.ctest(env=elsewhere).expect(0).output
    learn(checkout, env={"INTERLOCK_CLAIMS": "claims.json"})
    assert not claims_path(checkout).exists()
    checkout.ctest("-j2", env=elsewhere).expect(0)
    assert checkout.evidence.queue["reads"]["learnedAfter"] == ["test:writes"]


def test_learned_claims_have_no_limit_on_their_number_or_names(machine):
    checkout = machine.checkout(sh_tests(**dict.fromkeys(("one", "two"), "mkdir d; sleep 0.05; rmdir d")))
    many = {f"path:/{'Long name ' * 30}{number}": "borrows" for number in range(300)}
    write_claims(checkout, one=many, two=many)
    checkout.ctest("-j2").expect(0)
    check_evidence(checkout.evidence)
