"""`interlock enable` and `disable`, and policies in a file outside the project."""

import json
import shutil

import pytest

from support.installations import injection, leases_are_taken, reconfigure, words
from support.machine import CMAKE, MODULES
from support.twins import INJECT, SH_TEST, verdicts

TESTS = SH_TEST + 'sh_test(one true)\nadd_subdirectory(sub)\nmessage(STATUS "provider=${PROVIDER}.")\n'
FILES = {"sub/CMakeLists.txt": "sh_test(inner true)\n", "provider.cmake": "set(PROVIDER loaded)\n"}
LIST = "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"
POLICIES = """
    interlock_add_tool(prepare COMMAND touch prepared)
    interlock_adopt_suite(needy TESTS inner DEPENDS_ON prepare RESOURCES host:database)
"""


def project(machine, *options, more="", **settings):
    return machine.checkout(TESTS + more, enable=None, files=FILES, options=options, **settings)


def switch(checkout, verb, *options, **settings):
    return checkout.machine.interlock(verb, checkout.build, *options, **settings)


def settings_of(checkout):
    lines = (checkout.build / "CMakeCache.txt").read_text().splitlines()
    return {line.partition(":")[0]: line.partition("=")[2] for line in lines if line[:1].isalpha()}


def files_of(checkout):
    """All but the cache, logs, and what CMake keeps of its own accord."""
    skipped = {"Testing", ".cmake", "CMakeCache.txt", "Makefile.cmake", "CMakeConfigureLog.yaml"}
    return {path: path.read_bytes() for path in checkout.build.rglob("*")
            if path.is_file() and not skipped & set(path.relative_to(checkout.build).parts)}


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("includes", [[], [f"-D{LIST}=provider.cmake"]], ids=["alone", "beside a provider"])
def test_on_and_off_leaves_the_tree_as_it_was(machine, includes):
    checkout = project(machine, "-DCHOICE=a b;c", *includes, name="a b'é@x@ (1)+[2]")
    (checkout.build / "sub/CTestCustom.cmake").write_text("set(CTEST_CUSTOM_TESTS_IGNORE none)\n")
    before = settings_of(checkout), files_of(checkout)
    assert "Interlock is on." in switch(checkout, "enable").expect(0).output
    assert "already" in switch(checkout, "enable").expect(0).output
    assert before[0].items() <= settings_of(checkout).items()
    assert ("provider=loaded." in reconfigure(checkout).expect(0).output) == bool(includes)
    assert leases_are_taken(checkout) and "without leases" not in checkout.ctest().output

    assert "Interlock is off" in switch(checkout, "disable").expect(0).output
    assert "already off" in switch(checkout, "disable").expect(0).output
    assert (settings_of(checkout), files_of(checkout)) == before
    assert not list(checkout.build.glob(".cmake/api/v1/query/*"))
    assert not leases_are_taken(checkout)


def test_a_presets_includes_are_kept_and_it_does_not_undo_injection(machine):
    checkout = project(machine, configure=False)
    variables = {LIST: "${sourceDir}/provider.cmake",
                 "CMAKE_PROJECT_INCLUDE_BEFORE": "${sourceDir}/head.cmake"}
    presets = [{"name": "p", "binaryDir": "build", "cacheVariables": variables}]
    text = json.dumps({"version": 3, "configurePresets": presets})
    (checkout.source / "CMakePresets.json").write_text(text)

    def use_preset():
        assert "provider=loaded." in machine.start(
            [CMAKE, "--preset", "p"], cwd=checkout.source).expect(0).output

    use_preset()
    machine.interlock("enable", cwd=checkout.build).expect(0)
    use_preset()
    assert leases_are_taken(checkout)
    checkout.interlock("disable").expect(0)
    use_preset()
    assert not leases_are_taken(checkout)


@pytest.mark.parametrize("head", [
    f"set({LIST} provider.cmake)", f"if(NOT {LIST})\nset({LIST} provider.cmake)\nendif()",
], ids=["always", "by default"])
def test_a_project_that_sets_the_list_itself_and_changes_its_name(machine, head):
    checkout = project(machine)
    switch(checkout, "enable").expect(0)
    replace_text(checkout.source / "CMakeLists.txt", "project(sample", f"{head}\nproject(renamed")
    assert "provider=loaded." in reconfigure(checkout).expect(0).output
    assert leases_are_taken(checkout)
    switch(checkout, "disable").expect(0)
    assert "InterlockGuard" not in str(settings_of(checkout))


def test_the_project_sees_only_its_own_list_and_can_pass_it_on(machine):
    checkout = project(machine, f"-D{LIST}=provider.cmake", more=f'message(STATUS "list=${{{LIST}}}.")')
    switch(checkout, "enable").expect(0)
    assert "list=provider.cmake." in reconfigure(checkout).expect(0).output
    assert leases_are_taken(checkout)


def test_a_first_configure_leaves_the_project_its_own_include_before(machine):
    checkout = project(machine, configure=False, more="""
        set(CMAKE_PROJECT_INCLUDE_BEFORE ${CMAKE_SOURCE_DIR}/before.cmake CACHE FILEPATH "")
        add_subdirectory(nested)
    """)
    (checkout.source / "before.cmake").write_text('message(STATUS "own file")')
    (checkout.source / "nested").mkdir()
    (checkout.source / "nested/CMakeLists.txt").write_text("project(nested NONE)")
    assert "own file" in checkout.configure(INJECT).expect(0).output
    assert leases_are_taken(checkout)


@pytest.mark.parametrize("loss", ["cache", "toolchain", "both variables"])
def test_an_injection_that_gets_lost_does_not_go_in_silence(machine, loss):
    toolchain = machine.folder / "toolchain.cmake"
    toolchain.write_text("")
    checkout = project(machine, "--toolchain", toolchain)
    switch(checkout, "enable").expect(0)
    assert "without leases" not in checkout.ctest().expect(0).output
    options = []
    if loss == "cache":  # CMake does this by itself when the compiler changes
        (checkout.build / "CMakeCache.txt").unlink()
    elif loss == "toolchain":
        toolchain.write_text(f"set({LIST} provider.cmake)")
    else:
        options = [f"-DCMAKE_PROJECT{name}_INCLUDE_BEFORE=provider.cmake" for name in ("", "_sample")]
    checkout.configure(*options).expect(0)
    assert checkout.ctest().expect(0).output.count("without leases") == 1
    switch(checkout, "disable").expect(0)
    assert "without leases" not in checkout.ctest().expect(0).output


@pytest.mark.once
def test_what_is_not_a_build_tree_is_refused(machine):
    checkout = project(machine)
    copy = shutil.copytree(checkout.build, machine.folder / "copy")
    before = files_of(checkout)
    refusals = {checkout.source: "not a configured build tree", "absent": "not a configured build tree",
                checkout.build / "sub": f"inside the build tree {checkout.build}.", copy: "has moved"}
    for verb in ("enable", "disable"):
        for folder, reason in refusals.items():
            assert reason in machine.interlock(verb, folder).expect(2).output
    assert "no file" in switch(checkout, "enable", "--policies", "absent.cmake").expect(2).output
    assert files_of(checkout) == before and not (checkout.source / "CMakeCache.txt").exists()


def test_a_project_that_enables_it_itself(machine):
    checkout = machine.checkout(TESTS, files=FILES)
    before = settings_of(checkout)
    assert "turns it on itself" in switch(checkout, "enable").expect(0).output
    assert "INTERLOCK_DISABLE=1" in switch(checkout, "disable").expect(1).output
    assert settings_of(checkout) == before and leases_are_taken(checkout)

    reconfigure(checkout, INJECT).expect(0)
    assert "the injection is gone, but" in switch(checkout, "disable").expect(1).output
    assert settings_of(checkout) == before and leases_are_taken(checkout)

    (checkout.source / "head.cmake").write_text("enable_testing()\n")
    assert "Interlock is on." in switch(checkout, "enable").expect(0).output
    assert leases_are_taken(checkout)


@pytest.mark.parametrize("fault, reason", [
    ("if(COMMAND interlock_enable)\nmessage(SEND_ERROR allergic)\nendif()", "allergic"),
    ('if(COMMAND interlock_enable)\nadd_test(NAME bad COMMAND "$<NO_SUCH:x>")\nendif()', "NO_SUCH"),
    ("", "CMake did not load Interlock"),
], ids=["configuring", "generating", "toolchain"])
def test_a_failed_enable_changes_nothing(machine, fault, reason):
    (machine.folder / "toolchain.cmake").write_text("" if fault else f'set({LIST} "")')
    checkout = project(machine, "--toolchain", machine.folder / "toolchain.cmake", more=fault)
    reconfigure(checkout).expect(0)
    before = settings_of(checkout), files_of(checkout)
    refusal = switch(checkout, "enable").expect(1).output
    assert reason in refusal and "settings are as they were." in refusal
    assert (settings_of(checkout), files_of(checkout)) == before
    assert not leases_are_taken(checkout)


def test_a_failed_disable_changes_nothing(machine):
    checkout = project(machine)
    switch(checkout, "enable").expect(0)
    before = settings_of(checkout)
    with open(checkout.source / "CMakeLists.txt", "a") as text:
        text.write("interlock_add_suite(declared COMMAND true)\n")
    assert "interlock_add_suite" in switch(checkout, "disable").expect(1).output
    assert settings_of(checkout) == before and leases_are_taken(checkout)

    replace_text(checkout.source / "CMakeLists.txt", "interlock_add_suite", "broken")
    files = files_of(checkout)
    assert "CMake fails with those too" in switch(checkout, "disable").expect(1).output
    assert (settings_of(checkout), files_of(checkout)) == (before, files) and leases_are_taken(checkout)


def test_the_trees_own_cmake_is_used(machine):
    checkout = project(machine)
    (machine.folder / "cmake").write_text("#!/bin/sh\nexit 1\n")
    (machine.folder / "cmake").chmod(0o755)
    switch(checkout, "enable", env={"PATH": f"{machine.folder}:{machine.env['PATH']}"}).expect(0)
    assert settings_of(checkout)["CMAKE_COMMAND"] == str(CMAKE.resolve()) and leases_are_taken(checkout)


@pytest.mark.parametrize("then", ["enable", "disable"])
def test_a_tree_that_another_installation_was_injected_into_by_hand(machine, prefix, then):
    checkout = project(machine, f"-D{LIST}=provider.cmake;{injection(prefix)}")
    said = switch(checkout, then).expect(0).output
    shutil.rmtree(prefix)
    ours = [f"{MODULES}/InterlockInject.cmake"] if then == "enable" else []
    assert settings_of(checkout)[LIST].split(";") == ["provider.cmake", *ours]
    assert (f"in place of {injection(prefix)}" in said) == leases_are_taken(checkout) == bool(ours)


def test_a_tree_with_tests_only_below_or_none(machine):
    checkout = machine.checkout("", enable=None, configure=False, files={
        "head.cmake": "add_subdirectory(sub)\n", "sub/CMakeLists.txt": ""})
    checkout.configure().expect(0)
    assert "no tests yet" in switch(checkout, "enable").expect(0).output
    (checkout.source / "sub/CMakeLists.txt").write_text("enable_testing()\nadd_test(inner true)\n")
    assert "no tests yet" not in switch(checkout, "enable").expect(0).output
    assert leases_are_taken(checkout, "--test-dir", "sub")
    switch(checkout, "disable").expect(0)
    assert not leases_are_taken(checkout, "--test-dir", "sub")


def test_a_tree_built_inside_keeps_its_own_setting(machine):
    outer, inner = project(machine), project(machine, name="b", configure=False)
    inner.build = outer.build / "external"
    inner.configure(INJECT).expect(0)
    before = files_of(inner)
    switch(outer, "enable").expect(0)
    switch(outer, "disable").expect(0)
    assert files_of(inner) == before


def policies_apply(checkout):
    shutil.rmtree(checkout.build / "Testing", ignore_errors=True)
    ran = list(verdicts(checkout.ctest("-R", "inner").expect(0)))
    if checkout.evidence.finished:
        assert "host:database" in [claim["name"] for claim in checkout.evidence.queue["inner"]["resources"]]
    return ran == ["inner", "prepare"]


@pytest.mark.parametrize("way", ["option", "list", "list, guarded"])
def test_policies_outside_the_project_go_and_come_with_interlock(machine, way):
    policies = machine.folder / "my policies.cmake"
    guarded = f"if(COMMAND interlock_enable){POLICIES}endif()\n"
    bare = "\ufeffinterlock_enable()" + POLICIES
    policies.write_text(guarded if "guarded" in way else bare, newline="\r\n")
    includes = {"option": "", "list": f"{MODULES}/InterlockInject.cmake;{policies};",
                "list, guarded": f"{policies};"}[way]
    checkout = project(machine, f"-D{LIST}={includes}provider.cmake")
    if way != "list":
        switch(checkout, "enable", *(["--policies", policies.name] if way == "option" else [])).expect(0)
    assert policies_apply(checkout)

    said = switch(checkout, "disable").expect(0).output
    assert (f"set aside until the next 'interlock enable': {policies}" in said) == ("guarded" not in way)
    assert "provider=loaded." in reconfigure(checkout).expect(0).output
    assert not policies_apply(checkout)
    switch(checkout, "enable").expect(0)
    assert policies_apply(checkout)

    # As a preset would, which makes the file known in both ways.
    reconfigure(checkout, f"-D{LIST}={MODULES}/InterlockInject.cmake;{policies}").expect(0)
    assert policies_apply(checkout)


@pytest.mark.parametrize("finds", [
    "find_package(Interlock)", f'include("{MODULES}/InterlockOptional.cmake")'], ids=["package", "optional"])
def test_an_include_that_finds_interlock_itself_is_not_set_aside(machine, finds):
    (machine.folder / "site.cmake").write_text(f"set(PROVIDER loaded)\n{finds}\ninterlock_enable()\n")
    checkout = project(machine, f"-D{LIST}={machine.folder}/site.cmake")
    assert "turns Interlock on itself" in switch(checkout, "disable").expect(1).output
    assert "provider=loaded." in reconfigure(checkout).expect(0).output


def test_a_mistake_in_a_policy_file_is_reported_there(machine):
    checkout = project(machine)
    (machine.folder / "policies.cmake").write_text("\ninterlock_adopt_suite(a TESTS one RESORCES host:a)\n")
    switch(checkout, "enable", "--policies", "policies.cmake").expect(0)
    assert "policies.cmake:2: suite 'a': unknown keyword" in words(checkout.ctest().expect("red"))


@pytest.mark.parametrize("remedy", ["--policies", "-UINTERLOCK_POLICIES"])
def test_a_policy_file_that_has_moved_says_what_to_do(machine, remedy):
    checkout, policies = project(machine), machine.folder / "policies.cmake"
    policies.write_text(POLICIES)
    switch(checkout, "enable", "--policies", policies).expect(0)
    moved = policies.rename(machine.folder / "moved.cmake")
    refusal = words(reconfigure(checkout).expect("red"))
    assert f"has moved or gone: {policies}" in refusal and remedy in refusal
    if remedy == "--policies":
        switch(checkout, "enable", remedy, moved).expect(0)
    else:
        reconfigure(checkout, remedy).expect(0)
    assert leases_are_taken(checkout)
    assert ("prepare" in checkout.evidence.states) == (remedy == "--policies")
