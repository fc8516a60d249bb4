"""What a run leaves behind, and the commands that read it."""

from xml.etree import ElementTree

from support.twins import verdicts
from support.whole_evidence import assert_whole
from wine import FOREIGN

MIXED = f"""
    interlock_add_suite(passes COMMAND ${{JOB}} say:fine)
    interlock_add_suite("fails {FOREIGN}" COMMAND ${{JOB}} "say:<{FOREIGN}>" exit:3)
    interlock_add_suite(crashes COMMAND ${{JOB}} crash:)
"""
FAILS = f"fails {FOREIGN}"


def test_the_files_and_their_readers(machine):
    checkout = machine.checkout(MIXED)
    assert f"<{FOREIGN}>" in checkout.ctest("-j2", "--output-on-failure").expect("red").output
    evidence = checkout.evidence
    assert assert_whole(evidence) == {"passes": "passed", FAILS: "failed", "crashes": "failed"}
    assert "0xC0000005" in evidence.jobs["crashes"]["reason"]

    log = evidence.queue[FAILS]["history"][0]["log"]
    assert (evidence.folder / log).read_bytes() == f"<{FOREIGN}>\r\n".encode()
    case = ElementTree.parse(evidence.folder / "junit.xml").find(f".//testcase[@name='{FAILS}']")
    assert case.find("failure") is not None and f"<{FOREIGN}>" in "".join(case.itertext())

    assert checkout.interlock("log", "passes").expect(0).output == "fine\n"
    assert f"<{FOREIGN}>" in checkout.interlock("log").expect(0).output
    assert "exited with code 3" in checkout.interlock("explain", FAILS).expect(0).output
    assert "passes" in checkout.interlock("history", "passes").expect(0).output


def test_a_second_run_repeats_the_failures_and_becomes_the_latest(machine):
    checkout = machine.checkout(MIXED)
    checkout.ctest().expect("red")
    first = checkout.evidence
    assert set(verdicts(checkout.ctest("--rerun-failed").expect("red"))) == {FAILS, "crashes"}
    assert assert_whole(checkout.evidence) == {FAILS: "failed", "crashes": "failed"}
    assert assert_whole(first)["passes"] == "passed"


def test_a_bad_declaration_is_named(machine):
    checkout = machine.checkout(f'interlock_add_suite("{FOREIGN}" COMMAND ${{JOB}} DEPENDS_ON absent)')
    output = checkout.ctest().expect("red").output
    assert f"'{FOREIGN}'" in output and "'absent'" in output and "CMakeLists.txt:6" in output
