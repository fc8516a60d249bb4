"""Resource spec files as people save them."""

import json

import pytest

from support.leases import write_spec
from support.machine import CMAKE_VERSION
from support.twins import Twins

PLAIN = """{
  "version": {"major": 1, "minor": 0},
  "local": [{
    "gpu": [
      {"id": "0", "slots": 2},
      {"id": "1", "slots": 4},
      {"id": "2"}
    ]
  }]
}
"""
ITEMS = [{"id": "0", "slots": 2}, {"id": "1", "slots": 4}, {"id": "2", "slots": 1}]


def examine(machine, content):
    path = machine.folder / "my spec.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    doctor = machine.interlock("doctor", "--json", env={"INTERLOCK_RESOURCE_SPEC": path.name})
    return json.loads(doctor.output)


@pytest.mark.once
@pytest.mark.parametrize("content", [
    pytest.param(PLAIN, id="plain"),
    pytest.param("\ufeff" + PLAIN.replace("\n", "\r\n"), id="bom-crlf"),
    pytest.param(PLAIN.replace("gpu", " GPU "), id="upper-case-type"),
    pytest.param(PLAIN.replace('"0"', "0").replace("4", '"4"'), id="number-id-text-slots"),
    pytest.param(PLAIN.replace(": 1,", ': "1",').replace("4", "4.0"), id="text-version-decimal-slots"),
    pytest.param(PLAIN.replace(": 2", ":002").replace(": 0", ": 00"), id="leading-zeros"),
    pytest.param(PLAIN.replace('"gpu"', '"$comment": "see http://wiki/*,]", "gpu"'), id="note"),
    pytest.param(PLAIN.replace('"2"}', '"2"}, {"id": "3", "slots": 0}'), id="item-out-of-service"),
    pytest.param('// "rack 4\n' + PLAIN.replace('"2"}', '"2",}, /* {"id": "3"}\n */') + "//",
                 id="comments-and-trailing-commas"),
])
def test_a_spec_file_gives_its_items(machine, content):
    report = examine(machine, content)
    assert {resource["name"]: resource["items"] for resource in report["resources"]}["host:gpu"] == ITEMS


@pytest.mark.once
@pytest.mark.parametrize("content, message", [
    ("", "line 1, column 1"),
    (PLAIN.encode("utf-16"), "not valid UTF-8"),
    ("/*\n*/" + PLAIN.replace("2},", "2}"), "line 7, column 7"),
    (PLAIN.replace('"major": 1', '"major": 2'), "version: expected"),
    (PLAIN.replace("local", "Local"), "local: expected an array"),
    (PLAIN.replace("4", "-4"), "local[0].gpu[1]: '-4' is not a number of slots"),
    (PLAIN.replace("4", "1000000001"), "slots of host:gpu from 1 to 1000000000"),
    (PLAIN.replace("gpu", "memory").replace("4", "4294967295"), "up to 1000000000M"),
    (PLAIN + PLAIN, "line 11, column 1"),
    (PLAIN.replace("4", "1.5"), "local[0].gpu[1]: '1.5' is not a number of slots"),
    (PLAIN.replace('"1"', '"0"'), "local[0].gpu[1]: the id '0' is listed twice"),
    (PLAIN.replace('"id": "2"', '"name": "2"'), 'local[0].gpu[2]: expected an object with an "id"'),
    (PLAIN.replace('"gpu"', '"GPU": [], "gpu"'), "listed twice, in different cases"),
    (PLAIN.replace("gpu", "big gpu"), "local[0].big gpu: 'host:big gpu' is not a resource name"),
    ("[" * 65, "limit of 64 levels"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "file")
def test_a_bad_spec_file_is_refused_with_its_cause_and_place(machine, content, message):
    report = examine(machine, content)
    check = next(check for check in report["checks"] if check["name"] == "spec-file")
    assert (report["ok"], check["status"]) == (False, "failed")
    assert message in check["message"] and "my spec.json" in check["message"]


def test_the_machines_spec_overrides_a_declared_size_and_keeps_its_variable(machine):
    checkout = machine.checkout("""
        interlock_add_resource(host:gpu ITEMS 0 ENVIRONMENT GPU)
        interlock_add_suite(pair COMMAND ${JOB} post:on-{GPU} RESOURCES host:gpu*2)
    """)
    write_spec(machine.folder / "spec.json", gpu=dict.fromkeys("567", 1))
    # ctest leaves the shell's folder before it reads the tests.
    options = ("--test-dir", checkout.build)
    checkout.ctest(*options, cwd=machine.folder, env={"INTERLOCK_RESOURCE_SPEC": "spec.json", "GPU": "0,6,7"})
    assert machine.posted("on-6,7")
    refused = checkout.ctest(env={"INTERLOCK_RESOURCE_SPEC": "absent.json"}).expect("red")
    assert "absent.json" in refused.output


def test_ctest_can_hand_out_the_largest_item(machine):
    checkout = machine.checkout("interlock_add_suite(whole COMMAND true RESOURCES host:gpu)")
    write_spec(machine.folder / "spec.json", gpu={"0": 1000000000})
    checkout.ctest(env={"INTERLOCK_RESOURCE_SPEC": str(machine.folder / "spec.json")}).expect(0)


@pytest.mark.parametrize("relaxed", ["// rack 4\n" + PLAIN.replace('"2"}', '"2"},'), PLAIN + "} rack {4"],
                         ids=["comments", "trailing-text"])
def test_a_projects_own_relaxed_spec_runs_if_ctest_runs_it(machine, relaxed):
    twins = Twins(machine, """
        sh_test(t [[test "$CTEST_RESOURCE_GROUP_0_GPU" = id:1,slots:4]] RESOURCE_GROUPS gpu:4)
    """, {"zeros.json": PLAIN.replace(": 4", ": 04"), "relaxed.json": relaxed})
    assert twins.same_verdicts("--resource-spec-file", "../zeros.json") == {"t": "Passed"}
    options = ("--resource-spec-file", "../relaxed.json")
    if CMAKE_VERSION < (3, 27):
        assert twins.same_verdicts(*options) == {"t": "Passed"}
    else:
        # CTest reads only strict JSON from 3.27 on.
        _, leased = twins.run(*options, refusal="Could not read/parse resource spec file")
        assert "Could not read/parse resource spec file" in leased.output


@pytest.mark.parametrize("types", [
    {"Notes": ["a"], "gpus": [{"id": "0"}], "GPUS": 1},
    {"gpus": [{"id": "0", "slots": 4294967295}]},
    {"gpus": [{"id": "0", "slots": 0}, {"id": "0", "slots": 1}]},
    {"gpus": [{"id": "0"}], "x" * 200: [{"id": "0"}]},
], ids=["notes", "bytes", "twice", "long-name"])
def test_what_ctest_accepts_in_its_own_spec_is_no_error(machine, types):
    spec = json.dumps({"version": {"major": 1, "minor": 0}, "local": [types]})
    twins = Twins(machine, "sh_test(t true RESOURCE_GROUPS gpus:1)", {"spec.json": spec})
    assert twins.same_verdicts("--resource-spec-file", "../spec.json") == {"t": "Passed"}


@pytest.mark.parametrize("claim", ["host:gpu", "host:gpu=4"])
def test_a_filtered_run_has_the_spec_that_only_ctest_knows_of(machine, claim):
    spec = {"version": {"major": 1, "minor": 0}, "local": [{"gpu": [{"id": "seven", "slots": 4}]}]}
    preset = {"name": "p", "configurePreset": "c",
              "execution": {"resourceSpecFile": "${sourceDir}/spec.json"}}
    presets = {"version": 3, "configurePresets": [{"name": "c", "binaryDir": "build"}],
               "testPresets": [preset]}
    checkout = machine.checkout(f"""
        interlock_add_suite(wanted COMMAND env RESOURCES {claim})
        add_test(NAME other COMMAND false)
    """, files={"spec.json": json.dumps(spec), "CMakePresets.json": json.dumps(presets)})
    output = checkout.ctest("--preset", "p", "-R", "wanted", "-V", cwd=checkout.source).expect(0).output
    assert "=seven" in output
    assert [job["name"] for job in checkout.evidence.read("run.json")["jobs"]] == ["wanted"]


def test_a_listing_needs_no_spec_file_unless_ctest_does(machine):
    twins = Twins(machine, "set(CTEST_RESOURCE_SPEC_FILE ${CMAKE_BINARY_DIR}/built-later)\nsh_test(t true)")
    plain, leased = [checkout.ctest("-N") for checkout in twins.both]
    assert leased.status == plain.status and "nterlock" not in leased.output
    assert ("Total Tests: 1" if plain.status == 0 else "Could not read/parse") in leased.output


def test_a_counted_type_keeps_its_id(machine):
    spec = {"version": {"major": 1, "minor": 0}, "local": [{"cpu": [{"id": "socket", "slots": 8}]}]}
    twins = Twins(machine, """
        sh_test(t [[test "$CTEST_RESOURCE_GROUP_0_CPU" = id:socket,slots:2]] RESOURCE_GROUPS cpu:2)
    """, {"spec.json": json.dumps(spec)})
    assert twins.same_verdicts("--resource-spec-file", "../spec.json") == {"t": "Passed"}
