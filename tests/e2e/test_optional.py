"""InterlockOptional.cmake, which lets a project that declares jobs be tested without Interlock."""

import json
import re
import shutil

import pytest

from support.installations import leases_are_taken, words
from support.leases import free_ports
from support.machine import CMAKE_VERSION, MODULES, ROOT, Checkout
from support.twins import SH_TEST, verdicts

OPTIONAL = MODULES / "InterlockOptional.cmake"
WITHOUT = "-DCMAKE_DISABLE_FIND_PACKAGE_Interlock=ON"
DISABLED = "Not Run (Disabled)"


def project(machine, body, enable="", files=None, options=(WITHOUT,), name="a"):
    """The project's copy is saved as Windows would."""
    head = f"include(cmake/InterlockOptional.cmake)\ninterlock_enable({enable})\n"
    copy = {"cmake/InterlockOptional.cmake": "\ufeff" + OPTIONAL.read_text().replace("\n", "\r\n")}
    return machine.checkout(head + SH_TEST + body, name, None, {**copy, **(files or {})}, options)


def listing(checkout, *options):
    output = checkout.ctest("--show-only=json-v1", *options).expect(0).output
    return {test["name"]: {it["name"]: it["value"] for it in test["properties"]}
            for test in json.JSONDecoder().raw_decode(output[output.index("{\n"):])[0]["tests"]}


def printed(process):
    """The lines that the tests printed under -V."""
    return re.findall(r"^\d+: (\w+=.*)$", process.output, re.M)


@pytest.mark.once
def test_it_knows_every_command_and_keyword_of_interlock(machine):
    checkout = project(machine, """
        foreach(kind suite adoption resource)
          _interlock_plain_keywords(${kind})
          foreach(takes flags singles lists)
            list(TRANSFORM ${takes} APPEND ":${takes}")
            message("${${takes}}")
          endforeach()
        endforeach()
    """)
    said = checkout.configure().expect(0).output
    takes = {"Nothing": "flags", "Text": "singles", "List": "lists", "Arguments": "lists"}
    grammar = re.findall(r'\{"([A-Z_]+)", (Nothing|Text|List|Arguments)\}',
                         (ROOT / "ctest-driver/model/keywords.cpp").read_text())
    # OWNER belongs to interlock_add_program(), which does nothing without Interlock.
    known = {"OWNER:singles", *re.findall(r"\w+:\w+", said)}
    assert known == {f"{keyword}:{takes[kind]}" for keyword, kind in grammar}

    enable_options = re.search(r"cmake_parse_arguments\(.*", (MODULES / "interlock_enable.cmake").read_text())
    assert enable_options[0] in OPTIONAL.read_text()
    commands = [path.stem for path in MODULES.glob("interlock_*.cmake")]
    checks = [f"if(NOT COMMAND {command})\nmessage(SEND_ERROR {command})\nendif()\n" for command in commands]
    project(machine, "".join(checks), name="commands")


JOBS = """
interlock_add_program(app OWNER us)
interlock_add_tool(generate COMMAND sh -c "touch made" OUTPUTS build/made PROGRAM app VERSION 1 USES sh)
interlock_add_tool(forgets COMMAND true OUTPUTS absent)
interlock_add_tool(always COMMAND true ALL DESCRIPTION "runs; always" QUEUE_TIMEOUT 5 KEEP_PROCESSES)
interlock_add_tool(sets-up COMMAND touch set-up)
set_tests_properties(sets-up PROPERTIES FIXTURES_SETUP native)
interlock_add_suite(reads COMMAND test -f made DEPENDS_ON tool:generate PARALLEL_SAFE)
interlock_add_suite(misled COMMAND true DEPENDS_ON forgets)
interlock_add_suite(exact COMMAND sh -c [[test "$#$1$2$3$4" = '4a;b${c}"\\TIMEOUT']] sh
                    "a;b" "" [[${c}"\\]] $<1:TIMEOUT>)
interlock_add_suite(expands COMMAND test "a;=;a" COMMAND_EXPAND_LISTS)
interlock_add_suite(elsewhere COMMAND false CONFIGURATIONS Other)
interlock_add_suite(placed COMMAND sh -c "test -f ../CMakeCache.txt -a $A$B = 12" ENVIRONMENT A=1 B=2
                    WORKING_DIRECTORY CMakeFiles)
sh_test(native "test -f set-up" FIXTURES_REQUIRED native)
sh_test(fails false INTERLOCK_HOLD_FOR_DEPENDENTS ON)
sh_test(after-failure true INTERLOCK_DEPENDS_ON fails)
sh_test(skips "echo SKIP" SKIP_REGULAR_EXPRESSION SKIP)
sh_test(off true DISABLED ON)
sh_test(after-off false INTERLOCK_DEPENDS_ON off WILL_FAIL ON)
add_subdirectory(sub)
interlock_adopt_suite(found MATCHING "^found" DEPENDS_ON generate ENVIRONMENT A=1)
"""
SUB = {
    "sub/CMakeLists.txt": """
        set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/discovered.cmake)
        sh_test(last "test -f found" INTERLOCK_DEPENDS_ON suite:found)
    """,
    "sub/discovered.cmake": """add_test("found [x] y" sh -c "test -f ../made -a $A = 1 && touch found")\n""",
}


def test_jobs_get_the_verdicts_that_interlock_gives(machine):
    leased = project(machine, JOBS, files=SUB, options=[], name="leased")
    plain = project(machine, JOBS, files=SUB, name="plain")
    with_it, without = [verdicts(each.ctest("-j4").expect("red")) for each in (leased, plain)]
    assert leased.evidence.finished and not plain.evidence.finished
    assert {name: verdict for name, verdict in with_it.items() if verdict != "Passed"} == {
        "fails": "Failed", "after-failure": "Not Run", "forgets": "Failed", "misled": "Not Run",
        "off": DISABLED, "after-off": "Failed", "skips": "Skipped"}
    # A second test checks a tool's outputs.
    outputs = {"forgets": "Passed", "forgets.outputs": "Not Run", "generate.outputs": "Passed"}
    assert without == {**with_it, **outputs, "after-off": "Not Run"}


def test_a_filter_pulls_in_what_is_needed(machine):
    checkout = project(machine, JOBS, files=SUB)
    needed = ["generate", "generate.outputs", "found [x] y", "last"]
    assert verdicts(checkout.ctest("-R", "last").expect(0)) == dict.fromkeys(needed, "Passed")
    assert verdicts(checkout.ctest("-R", "^forgets$").expect("red"))["forgets.outputs"] == "Not Run"


@pytest.mark.parametrize("policies_at_top", [False, True])
def test_a_subfolder_runs_nothing_that_lacks_its_policy(machine, policies_at_top):
    adoption = "interlock_adopt_suite(all TESTS inner ENVIRONMENT A=1)\n"
    inner = 'sh_test(inner "test $A = 1")\nsh_test(needy true INTERLOCK_DEPENDS_ON outer)\n'
    checkout = project(machine, "sh_test(outer true)\nadd_subdirectory(sub)\n" + adoption * policies_at_top,
                       files={"sub/CMakeLists.txt": inner + adoption * (not policies_at_top)})
    checkout.ctest().expect(0)
    run = checkout.ctest("--test-dir", "sub").expect("red")
    assert verdicts(run) == ({} if policies_at_top else {"inner": "Passed", "needy": "Not Run"})
    assert ("Run ctest at the top" in words(run)) == policies_at_top


def test_tests_are_red_with_a_ctest_that_never_starts_the_mapping(machine):
    deaf = OPTIONAL.read_text().replace("variable_watch(CMAKE_CURRENT_LIST_DIR", "variable_watch(NEVER_SET")
    checkout = project(machine, "sh_test(one true)\nsh_test(two false WILL_FAIL ON)",
                       files={"cmake/InterlockOptional.cmake": deaf})
    for options in ([], ["-R", "two"]):
        run = checkout.ctest(*options).expect("red")
        assert set(verdicts(run).values()) == {"Not Run"} and "InterlockOptional-works-with" in run.output


def test_only_what_ctest_calls_disabled_is_disabled(machine):
    checkout = project(machine, """
        sh_test(wordy false DISABLED "if it is slow")
        sh_test(twin true DISABLED ON)
        add_subdirectory(sub)
    """, files={"sub/CMakeLists.txt": "sh_test(twin false)"})
    not_passed = re.findall(r"(\d) - \w+ \((\w+)\)", checkout.ctest().expect("red").output)
    assert not_passed == [("2", "Disabled"), ("1", "Failed"), ("3", "Failed")]


@pytest.mark.parametrize("first, is_refused", [
    ("interlock_add_tool(twin COMMAND true)", True), ("sh_test(twin true INTERLOCK_ENVIRONMENT A=1)", True),
    ("sh_test(twin true INTERLOCK_RESOURCES host:a)", False)], ids=["idle tool", "environment", "claim"])
def test_a_policy_does_not_change_another_test_of_the_name(machine, first, is_refused):
    checkout = project(machine, first + "\nadd_subdirectory(sub)",
                       files={"sub/CMakeLists.txt": 'sh_test(twin "test $A = 1")'})
    assert ("two tests are named 'twin'" in words(checkout.ctest().expect("red"))) == is_refused


def test_including_the_file_changes_nothing_until_interlock_is_enabled(machine):
    checkout = machine.checkout(f'include("{OPTIONAL}")\nadd_test(one true)\n', enable=None,
                                options=[WITHOUT])
    assert "nterlock:" not in checkout.ctest().expect(0).output
    with open(checkout.source / "CMakeLists.txt", "a") as text:
        text.write("interlock_add_suite(two COMMAND true)\n")
    assert "Call interlock_enable() before declaring 'two'" in words(checkout.configure().expect("red"))


def test_injection_takes_over_from_a_file_that_is_included_before_project(machine):
    checkout = project(machine, "interlock_enable()\ninterlock_add_suite(api COMMAND true)")
    lists = checkout.source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("project(", f'include("{OPTIONAL}")\nproject('))
    checkout.configure().expect(0)
    assert checkout.ctest().expect(0).output.count("without leases") == 1
    checkout.interlock("enable").expect(0)
    assert leases_are_taken(checkout)


def test_a_tool_runs_only_when_it_is_asked_for(machine):
    checkout = project(machine, """
        interlock_add_tool(fetch COMMAND true)
        interlock_add_tool(deploy COMMAND false DEPENDS_ON fetch LABELS release)
        sh_test(unit true)
    """)
    idle = {"fetch": DISABLED, "deploy": DISABLED, "unit": "Passed"}
    for options in (["--rerun-failed"], [], ["-LE", "slow"], ["-R", "", "-j2"]):
        run = checkout.ctest(*options).expect(0)
        assert "INTERLOCK_TOOLS" in run.output and verdicts(run).items() <= idle.items()
        shutil.rmtree(checkout.build / "Testing")
    if CMAKE_VERSION < (3, 29):  # It passes over options that it does not know
        for options in (["--tests-regex=unit"], ["--tests-from-file", "CMakeCache.txt"]):
            assert verdicts(checkout.ctest(*options).expect(0)) == idle
    ran = {"fetch": "Passed", "deploy": "Failed"}
    for options in (["-R", "deploy"], ["-L", "release"], ["--rerun-failed"]):
        assert verdicts(checkout.ctest(*options).expect("red")) == ran
    assert verdicts(checkout.ctest(env={"INTERLOCK_TOOLS": "^dep"}).expect("red")) == {**idle, **ran}


def test_what_cannot_run_rightly_is_red_and_can_be_left_out(machine):
    checkout = project(machine, """
        interlock_add_resource(host:card ITEMS a)
        interlock_add_resource(host:key ITEMS ${UNSET} ENVIRONMENT KEY)
        interlock_add_suite(keyless COMMAND ${JOB} post:ran RESOURCES host:key)
        interlock_add_service(web COMMAND ${JOB} post:ran READY_PORT 9000 READY_TIMEOUT 5)
        interlock_add_tool(migrate COMMAND ${JOB} post:ran DEPENDS_ON web)
        interlock_add_suite(api COMMAND ${JOB} post:ran DEPENDS_ON migrate)
        interlock_add_suite(wide COMMAND ${JOB} post:ran RESOURCES host:card*2)
        interlock_add_suite(lost COMMAND ${JOB} post:ran DEPENDS_ON nobody)
        interlock_add_suite(names COMMAND ${JOB} post:ran say:@interlock:host:card@ RESOURCES host:card)
        sh_test(url true ENVIRONMENT URL=@interlock:host:card[0]@ INTERLOCK_RESOURCES host:card)
        sh_test(later true INTERLOCK_DEPENDS_ON names)
        set_tests_properties(web wide PROPERTIES WILL_FAIL ON)
        sh_test(unit true INTERLOCK_RETRIES 2)
    """, files={"interlock-claims.json": "{}"})
    run = checkout.ctest().expect("red")
    refused = dict.fromkeys("keyless web migrate api wide lost names url later".split(), "Not Run")
    assert verdicts(run) == {**refused, "unit": "Passed"} and not machine.posted("ran")
    for said in ("Interlock was not found", "a service cannot run", "claims host:card*2", "'nobody' names",
                 "fill in @interlock:host:card@", "RETRIES does nothing", "claims.json is not read",
                 "host:key, which has no items"):
        assert run.output.count(said) == 1, run.output
    assert verdicts(checkout.ctest("-LE", "needs-interlock").expect(0)) == {"unit": "Passed"}


def test_a_prerequisite_that_skips_blocks_its_dependents(machine):
    checkout = project(machine, """
        sh_test(by-code "exit 77" SKIP_RETURN_CODE 77)
        sh_test(by-text "echo SKIP" SKIP_REGULAR_EXPRESSION SKIP)
        interlock_add_suite(one COMMAND true DEPENDS_ON by-code)
        interlock_add_suite(two COMMAND true DEPENDS_ON test:by-text)
    """)
    assert verdicts(checkout.ctest().expect("red")) == {
        "by-code": "Failed", "by-text": "Failed", "one": "Not Run", "two": "Not Run"}


@pytest.mark.parametrize("rules", [
    "SKIP_RETURN_CODE 77 WILL_FAIL ON", "SKIP_RETURN_CODE 77 PASS_REGULAR_EXPRESSION said",
    "SKIP_REGULAR_EXPRESSION said WILL_FAIL ON"])
def test_a_skip_that_would_read_as_a_pass_lets_no_dependent_run(machine, rules):
    run = project(machine, f"""
        sh_test(first "echo said && exit 77" {rules})
        interlock_add_suite(second COMMAND true DEPENDS_ON first)
    """).ctest().expect("red")
    assert verdicts(run) == {"first": "Skipped", "second": "Not Run"}
    assert "whether its prerequisite 'first' passed or skipped" in run.output


def test_claims_and_policies_become_properties(machine):
    checkout = project(machine, """
        add_executable(program IMPORTED)
        set_target_properties(program PROPERTIES IMPORTED_LOCATION /opt/program)
        interlock_add_suite(alone COMMAND true TIMEOUT 7 LABELS a b)
        interlock_add_suite(nests COMMAND true ORCHESTRATOR)
        interlock_add_suite(writer COMMAND true PARALLEL_SAFE RESOURCES "Workspace:Docs, host:memory=8G")
        sh_test(reader true INTERLOCK_SHARED_RESOURCES "workspace:docs;host:only-read")
        sh_test(wide true INTERLOCK_RESOURCES host:cpu=4)
        sh_test(browser true INTERLOCK_KIND browser)
        sh_test(big-gpu true INTERLOCK_RESOURCES host:cudagpu=16G)
        sh_test(groups true RESOURCE_GROUPS "2,gpus:1")
        sh_test(isolated true INTERLOCK_ISOLATE "network;temp" INTERLOCK_ISOLATE_KEEP /tmp/kept)
        sh_test(named true)
        add_test(NAME target COMMAND program)
        add_test(by-name program)
        add_test(NAME by-option COMMAND sh --run=$<TARGET_FILE:program>)
        add_test(NAME namesake COMMAND /elsewhere/program)
        add_subdirectory(sub)
        interlock_adopt_suite(all TESTS named LABELED folder own TARGETS program RESOURCES host:adopted)
    """, files={
        "sub/CMakeLists.txt": """
            set_directory_properties(PROPERTIES LABELS folder TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/flat)
            sh_test(labeled true)
        """,
        "flat": "add_test(flat true)\n"
                "set_tests_properties(flat PROPERTIES LABELS a b INTERLOCK_RESOURCES host:a host:b)\n"})
    tests = listing(checkout)
    adopted = ["host:adopted"]
    assert {name: it["RESOURCE_LOCK"] for name, it in tests.items() if "RESOURCE_LOCK" in it} == {
        "writer": ["host:memory", "workspace:docs"], "reader": ["workspace:docs"],
        "browser": ["host:browser", "host:gpu"], "big-gpu": ["host:gpu"], "groups": ["host:gpu"],
        "isolated": ["interlock:sandbox"], "named": adopted, "target": adopted, "labeled": adopted,
        "by-name": adopted, "by-option": adopted, "flat": ["host:a", "host:adopted", "host:b"]}
    assert [name for name, it in tests.items() if it.get("RUN_SERIAL")] == ["alone"]
    assert (tests["alone"]["TIMEOUT"], tests["alone"]["LABELS"]) == (7, ["a", "b"])
    assert tests["wide"]["PROCESSORS"] == 4


def test_the_options_of_the_tree(machine):
    checkout = project(machine, """
        sh_test(plain true)
        sh_test(free true INTERLOCK_PARALLEL_SAFE ON INTERLOCK_ISOLATE none)
    """, enable="STRICT PROJECT_ID p ISOLATE temp ISOLATE_KEEP /tmp/kept")
    tests = listing(checkout)
    assert (tests["plain"]["RUN_SERIAL"], tests["plain"]["RESOURCE_LOCK"]) == (True, ["interlock:sandbox"])
    assert not {"RUN_SERIAL", "RESOURCE_LOCK"} & set(tests["free"])


def test_jobs_are_told_their_items_but_for_devices(machine):
    checkout = project(machine, """
        interlock_add_resource(host:port ITEMS 9000..9002 ENVIRONMENT PORT)
        interlock_add_resource(host:usb-key ITEMS "a$b")
        interlock_add_resource(host:licence SLOTS 4)
        interlock_add_resource(host:seat SLOTS 4 ENVIRONMENT SEAT)
        interlock_add_resource(host:card ITEMS 0 1 ENVIRONMENT CUDA_VISIBLE_DEVICES)
        interlock_add_suite(one COMMAND ${JOB} env:PORT env:CUDA_VISIBLE_DEVICES say:A=me@interlock:5432/
                            RESOURCES host:port host:licence=1 host:card ENVIRONMENT PORT=1)
        add_test(NAME two COMMAND ${JOB} env:PORT env:INTERLOCK_ITEMS_HOST_USB_KEY env:SEAT)
        set_tests_properties(two PROPERTIES DEPENDS one
                             INTERLOCK_RESOURCES "host:port;host:usb-key;host:seat")
        add_test(NAME ordinary COMMAND ${JOB} say:B=@interlock:host:port@)
    """)
    assert printed(checkout.ctest("-V", env={"PORT": "80", "CUDA_VISIBLE_DEVICES": "3"}).expect(0)) == [
        "PORT=9000", "CUDA_VISIBLE_DEVICES=3", "A=me@interlock:5432/",
        "PORT=9001", "INTERLOCK_ITEMS_HOST_USB_KEY=a$b", "SEAT=0", "B=@interlock:host:port@"]


@pytest.mark.parametrize("declaration, mistake", [
    ("interlock_add_suite(a COMMAND true PARALLEL_SAFE NEWER)", "'a': unknown keyword 'NEWER'"),
    ("sh_test(a true INTERLOCK_NEWER 1)", "'a': unknown property 'INTERLOCK_NEWER'"),
    ("interlock_add_suite(a COMMAND true RESOURCES gpu)", "'a': 'gpu' is not a claim"),
    ("sh_test(a true INTERLOCK_DEPENDS_ON b)\nsh_test(b true INTERLOCK_DEPENDS_ON a)", "cycle of DEPENDS_ON"),
], ids=["keyword", "property", "claim", "cycle"])
def test_a_mistake_stops_the_run(machine, declaration, mistake):
    run = project(machine, declaration).ctest().expect("red")
    assert mistake in words(run) and not verdicts(run)


def test_a_teammate_who_installs_interlock_later(machine):
    checkout = project(machine, "interlock_add_suite(api COMMAND true)")
    assert not leases_are_taken(checkout)
    assert "Run 'interlock enable'" in words(checkout.interlock("run").expect(2))
    checkout.interlock("enable").expect(0)
    assert leases_are_taken(checkout)
    checkout.interlock("disable").expect(0)
    assert not leases_are_taken(checkout)


def test_a_multi_config_tree_in_an_odd_folder(machine):
    checkout = project(machine, """
        interlock_add_tool(prepare COMMAND touch $<CONFIG>)
        sh_test(reads "test -f Release")
        interlock_adopt_suite(all TESTS reads DEPENDS_ON prepare)
    """, options=[WITHOUT, "-GNinja Multi-Config"], name="a b'é@x@ (1)+[2]")
    assert verdicts(checkout.ctest("-C", "Release").expect(0)) == {"prepare": "Passed", "reads": "Passed"}


@pytest.mark.skipif(CMAKE_VERSION < (4, 4), reason="this CMake has no discover_tests()")
def test_it_says_that_ctests_own_discovery_is_out_of_its_sight(machine):
    run = project(machine, """
        discover_tests(COMMAND echo DISCOVERY_ARGS one DISCOVERY_MATCH "(.+)" TEST_NAME "\\\\1" TEST_ARGS x)
    """).ctest().expect(0)
    assert verdicts(run) == {"one": "Passed"} and "discover_tests() get no policy" in run.output


def example(machine, name, *options):
    checkout = Checkout(machine, shutil.copytree(ROOT / "examples" / name, machine.folder / name))
    lists = checkout.source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("find_package(Interlock REQUIRED)", f'include("{OPTIONAL}")'))
    checkout.configure(WITHOUT, *options).expect(0)
    return checkout


def test_the_example_whose_tests_share_a_port_and_a_folder(machine):
    checkout = example(machine, "two-checkouts", f"-DGUESTBOOK_PORT={free_ports(1)[0]}",
                       f"-DGUESTBOOK_FOLDER={machine.folder}/guestbook")
    assert list(verdicts(checkout.ctest("-j4").expect(0)).values()) == ["Passed"] * 4


def test_the_gpu_example(machine):
    checkout = example(machine, "gpu-sharing")
    machine.env.update(CUDA_VISIBLE_DEVICES="1", WORK_SECONDS="0")
    assert set(verdicts(checkout.ctest("-j4").expect(0)).values()) == {"Passed", DISABLED}
    assert verdicts(checkout.ctest("-R", "all-reduce").expect("red"))["all-reduce"] == "Not Run"


@pytest.mark.parametrize("name, programs", [
    ("postgres", ["INITDB"]), ("mpi-cores", ["MPIRUN"]), ("virtual-display", ["XVFB", "XDPYINFO", "XPROP"])])
def test_an_example_that_needs_interlock(machine, name, programs):
    checkout = example(machine, name, *[f"-D{program}=/bin/true" for program in programs])
    assert set(verdicts(checkout.ctest().expect("red")).values()) == {"Not Run"}
