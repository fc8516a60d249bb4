"""A new version of CTest fails these until someone has decided what its additions mean to Interlock."""

import json
import re
import subprocess

from support.machine import CMAKE, CMAKE_VERSION, CTEST

PROPERTIES = {
    "Interlock applies it in CTest's place": """
        FAIL_REGULAR_EXPRESSION PASS_REGULAR_EXPRESSION SKIP_REGULAR_EXPRESSION SKIP_RETURN_CODE WILL_FAIL
        TIMEOUT TIMEOUT_AFTER_MATCH TIMEOUT_SIGNAL_GRACE_PERIOD TIMEOUT_SIGNAL_NAME WORKING_DIRECTORY""",
    "CTest applies it, and Interlock plans with it": """
        COST DEPENDS DISABLED FIXTURES_CLEANUP FIXTURES_REQUIRED FIXTURES_SETUP GENERATED_RESOURCE_SPEC_FILE
        LABELS PROCESSORS REQUIRED_FILES RESOURCE_GROUPS RESOURCE_LOCK RUN_SERIAL""",
    "CTest applies it to the launcher, which passes it on": """
        ENVIRONMENT ENVIRONMENT_MODIFICATION PROCESSOR_AFFINITY""",
    "It concerns only CTest's reports": "ATTACHED_FILES ATTACHED_FILES_ON_FAIL MEASUREMENT",
}

PRESET_FIELDS = {
    "CTest tells a probe what it does": """
        configurePreset condition environment inheritConfigureEnvironment overwriteConfigurationFile
        filter/include/useUnion filter/include/index/start filter/include/index/end
        filter/include/index/stride filter/include/index/specificTests filter/exclude/name
        filter/exclude/fixtures/any filter/exclude/fixtures/setup filter/exclude/fixtures/cleanup
        execution/jobs execution/timeout execution/resourceSpecFile execution/noTestsAction""",
    "Interlock reads it": """
        name inherits filter/include/name filter/include/label filter/exclude/label output/quiet
        execution/showOnly execution/stopOnFailure execution/enableFailover execution/repeat/mode
        execution/repeat/count execution/testLoad execution/scheduleRandom output/outputLogFile""",
    "It reaches the hook or the launcher": """
        configuration execution/interactiveDebugging execution/testPassthroughArguments""",
    "A probe overrides it": "output/outputJUnitFile",
    "It does not matter": """
        hidden displayName description vendor output/shortProgress output/verbosity
        output/debug output/outputOnFailure output/labelSummary output/subprojectSummary
        output/maxPassedTestOutputSize output/maxFailedTestOutputSize output/testOutputTruncation
        output/maxTestNameWidth""",
}


def classified(table):
    return {word for words in table.values() for word in words.split()}


def printed(*command):
    return subprocess.check_output(command, text=True)


def test_every_option_is_known(machine):
    manual = printed(CTEST, "--help").partition("Options")[2]
    listed = re.findall(r"(?:^  |, ?)(-[-\w.]+)", manual, re.MULTILINE)
    # With these ctest prints something and ends before it reads any test.
    options = [option for option in listed if not re.fullmatch(r"-h|-H|-+(help.*|usage|version)", option)]
    assert len(options) > 70 and "--rerun-failed" in options
    checkout = machine.checkout("add_test(NAME t COMMAND true)")

    def is_unknown(option):
        plan = checkout.interlock("run", "--dry-run", "--", "-N", option, "1").output
        return f"'{option}' is unknown" in plan

    assert is_unknown("--from-the-future")
    assert [option for option in options if is_unknown(option)] == []


def test_every_test_property_is_classified():
    section = re.search(r"\nProperties on Tests\n=+\n(.*?)\nProperties on ",
                        printed(CMAKE, "--help-manual", "cmake-properties"), re.DOTALL)[1]
    properties = set(re.findall(r"^([A-Z_]+)\n-+$", section, re.MULTILINE))
    assert "WILL_FAIL" in properties
    assert properties - classified(PROPERTIES) == set()


def leaves(schema, node, path):
    """The paths of the fields that hold no others, in any version of the format."""
    if "$ref" in node:
        target = schema
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        yield from leaves(schema, target, path)
    for other in [*node.get("allOf", []), *node.get("anyOf", []), *node.get("oneOf", [])]:
        yield from leaves(schema, other, path)
    if "items" in node and path == ("testPresets",):
        yield from leaves(schema, node["items"], path)
    for name, field in node.get("properties", {}).items():
        if (path or name == "testPresets") and not name.startswith("$"):
            yield (*path, name)
            if name != "condition":
                yield from leaves(schema, field, (*path, name))


def test_every_field_of_a_test_preset_is_classified():
    version = ".".join(map(str, CMAKE_VERSION))
    manuals = CMAKE.resolve().parents[1] / f"share/cmake-{version}/Help/manual"
    schema = json.loads((manuals / "presets/schema.json").read_text())
    paths = set(leaves(schema, schema, ()))
    fields = {"/".join(path[1:]) for path in paths - {path[:-1] for path in paths}}
    assert "execution/repeat/count" in fields
    assert fields - classified(PRESET_FIELDS) == set()
