"""A tree whose installation has moved, gone or been upgraded."""

import re
import shutil

import pytest

from support.installations import injection, leases_are_taken, reconfigure, words
from support.machine import CMAKE, MODULES
from support.twins import SH_TEST, verdicts

TESTS = SH_TEST + 'sh_test(one true)\nadd_subdirectory(sub)\nmessage(STATUS "provider=${PROVIDER}.")\n'
FILES = {"sub/CMakeLists.txt": "sh_test(inner true)\n", "provider.cmake": "set(PROVIDER loaded)\n",
         "policies.cmake": "interlock_adopt_suite(all MATCHING . RESOURCES host:database)\n"}
PASSED = {"one": "Passed", "inner": "Passed"}
DISABLED = {"INTERLOCK_DISABLE": "1"}
FINDS = {
    "required": "find_package(Interlock REQUIRED)\ninterlock_enable()\n",
    "if found": "find_package(Interlock QUIET)\nif(Interlock_FOUND)\ninterlock_enable()\nendif()\n",
    "optional": "include(InterlockOptional.cmake)\ninterlock_enable()\n",
}


def tree_using(machine, prefix, way, more="", generator="Ninja"):
    checkout = machine.checkout(FINDS.get(way, "") + TESTS + more, enable=None, files=FILES, configure=False)
    shutil.copy(MODULES / "InterlockOptional.cmake", checkout.source)
    includes = f"{injection(prefix)};policies.cmake;" if way == "by hand" else ""
    # An Interlock that is installed on this machine must not be found in place of the test's.
    checkout.configure(
        "-G", generator, f"-DInterlock_DIR={injection(prefix).parent}",
        f"-DCMAKE_FIND_ROOT_PATH={machine.folder}", "-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY",
        f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={includes}provider.cmake").expect(0)
    if way == "enable":
        machine.start([prefix / "bin/interlock", "enable", checkout.build,
                       "--policies", checkout.source / "policies.cmake"]).expect(0)
    return checkout


def build(checkout):
    return checkout.machine.start([CMAKE, "--build", checkout.build]).wait()


def check_it_runs_and_says_so_once(checkout, folders=(".", "sub"), **settings):
    for folder in folders:
        run = checkout.ctest(cwd=checkout.build / folder, **settings).expect(0)
        assert verdicts(run) == (PASSED if folder == "." else {"inner": "Passed"})
        assert run.output.count("without leases") == 1, run.output
        assert "Warning" not in run.output


@pytest.mark.parametrize("way", ["enable", "by hand", "required"])
def test_a_moved_installation_says_what_to_do_and_that_mends_it(machine, prefix, way):
    checkout = tree_using(machine, prefix, way)
    moved = prefix.rename(machine.folder / "moved")
    for folder in (".", "sub"):
        refusal = checkout.ctest(cwd=checkout.build / folder, env={"INTERLOCK_DISABLE": "0"}).expect("red")
        assert not verdicts(refusal) and "without leases, because" not in refusal.output
        assert f"{prefix}/bin/interlock" in refusal.output and "Warning" not in refusal.output
        assert f'interlock enable "{checkout.build}"' in refusal.output
    # The other ways have policies, which a subfolder does not see.
    check_it_runs_and_says_so_once(checkout, [".", "sub"] if way == "required" else ["."], env=DISABLED)
    if way == "required":
        assert "InterlockConfig.cmake" in build(checkout).expect("red").output
    machine.start([moved / "bin/interlock", "enable", checkout.build]).expect(0)
    assert leases_are_taken(checkout)


@pytest.mark.parametrize("way, generator", [
    ("enable", "Ninja"), ("by hand", "Unix Makefiles"), ("if found", "Unix Makefiles"), ("optional", "Ninja"),
])
def test_a_build_makes_it_plain_ctest_but_not_in_silence(machine, prefix, way, generator):
    checkout = tree_using(machine, prefix, way, generator=generator)
    shutil.rmtree(prefix)
    assert "provider=loaded." in build(checkout).expect(0).output
    check_it_runs_and_says_so_once(checkout)
    assert "provider=" not in build(checkout).expect(0).output

    if way != "optional":
        assert "without leases" not in checkout.interlock("run", "--ctest-output").expect(0).output
    said = checkout.ctest().output
    if way == "if found":
        shutil.rmtree(re.search("To end this message, delete (.*)", said)[1])
    elif way != "optional":
        command = re.search("To end this message: cmake (.*)", said)[1]
        assert "provider=loaded." in machine.start(["sh", "-c", f"{CMAKE} {command}"]).expect(0).output
        assert "InterlockGuard" not in (checkout.build / "CMakeCache.txt").read_text()
    assert ("nterlock:" in checkout.ctest().expect(0).output) == (way == "optional")


def test_an_installation_that_comes_back_is_used_again(machine, prefix):
    checkout = tree_using(machine, prefix, "enable")
    away = prefix.rename(machine.folder / "away")
    reconfigure(checkout).expect(0)
    away.rename(prefix)
    reconfigure(checkout).expect(0)
    assert leases_are_taken(checkout) and "without leases" not in checkout.ctest().output


@pytest.mark.parametrize("how", ["unset", "disable"])
def test_taking_a_gone_injection_back_leaves_plain_ctest(machine, prefix, how):
    checkout = tree_using(machine, prefix, "by hand")
    shutil.rmtree(prefix)
    if how == "unset":
        reconfigure(checkout, "-UCMAKE_PROJECT_TOP_LEVEL_INCLUDES").expect(0)
    else:
        machine.interlock("disable", checkout.build).expect(0)
    run = checkout.ctest().expect(0)
    assert verdicts(run) == PASSED and "nterlock:" not in run.output
    assert "InterlockGuard" not in (checkout.build / "CMakeCache.txt").read_text()


def test_declarations_hold_while_disabled_with_only_the_program_gone(machine, prefix):
    checkout = tree_using(machine, prefix, "required", """
        interlock_add_program(owner)
        interlock_add_resource(host:port ITEMS 9000 ENVIRONMENT PORT)
        interlock_add_tool(prepare COMMAND touch prepared OUTPUTS build/prepared)
        interlock_add_tool(unused COMMAND false)
        interlock_add_suite(api COMMAND sh -c "test -f prepared -a $PORT$A = 9000b" DEPENDS_ON prepare
                            RESOURCES host:port ENVIRONMENT A=b)
        interlock_add_service(server COMMAND ${JOB} post:served READY_OUTPUT up)
        interlock_add_suite(client COMMAND ${JOB} post:served DEPENDS_ON server)
    """)
    (prefix / "bin/interlock").unlink()
    assert "has moved or gone" in words(checkout.ctest().expect("red"))
    assert verdicts(checkout.ctest(env=DISABLED).expect("red")) == {
        **PASSED, "prepare": "Passed", "prepare.outputs": "Passed", "api": "Passed",
        "unused": "Not Run (Disabled)", "server": "Not Run", "client": "Not Run"}
    assert not machine.posted("served")


def test_a_tree_from_before_the_guard_works_after_an_upgrade_in_place(machine, prefix):
    checkout = tree_using(machine, prefix, "by hand")
    folder, detail = checkout.build / "CMakeFiles/Interlock", injection(prefix).with_name("detail")
    shutil.rmtree(folder)
    folder.mkdir()
    (checkout.build / "InterlockGuard.cmake").unlink()
    cache = checkout.build / "CMakeCache.txt"
    cache.write_text(re.sub(r"//.*\n.*/InterlockGuard.cmake\n", "", cache.read_text()))
    program = f'set(_interlock_program "{prefix}/bin/interlock")\n'
    (folder / "custom.cmake").write_text(f'{program}include("{detail}/ctest_custom.cmake")\n')
    (folder / "tree.cmake").write_text(f"""
        if(NOT DEFINED _interlock_tree_key)
          set(_interlock_tree_key TRUE)
          {program}
          include("{detail}/ctest_hook.cmake")
          _interlock_add_tree("{checkout.build}" "{checkout.source}" "sample" "" "1" "")
          _interlock_note(isolate "" "")
          _interlock_mend_ctest_custom("{checkout.build}")
        endif()
    """)
    assert leases_are_taken(checkout) and set(checkout.evidence.states) == set(PASSED)
    machine.interlock("disable", checkout.build).expect(0)
    assert not leases_are_taken(checkout) and not folder.exists()


def test_a_tree_of_another_installation_runs_only_if_that_is_the_same_release(machine, prefix):
    checkout = tree_using(machine, prefix, "by hand")
    checkout.interlock("run").expect(0)
    program = prefix / "bin/interlock"
    program.unlink()
    program.write_text("#!/bin/sh\necho interlock 0.0.9\n")
    program.chmod(0o755)
    for command in (["run"], ["learn"], ["debug", "one", "--", "true"]):
        refusal = checkout.interlock(*command).expect(2).output
        assert "uses interlock 0.0.9" in refusal and f"Run {program} instead" in refusal
    checkout.interlock("enable").expect(0)
    checkout.interlock("run").expect(0)


@pytest.mark.parametrize("part", ["share/cmake/Interlock", "libexec/interlock"])
def test_a_program_without_the_rest_of_its_installation_says_so(machine, prefix, part):
    checkout = machine.checkout(TESTS, enable=None, files=FILES)
    link = machine.folder / "interlock"
    link.symlink_to(prefix / "bin/interlock")
    commands = ([link, "doctor"], [link, "run", "--test-dir", checkout.build])
    for command in commands:
        machine.start(command).expect(0)
    shutil.rmtree(prefix / part)
    for command in commands:
        refusal = machine.start(command).expect(1).output
        assert f"{prefix / part}" in refusal and "is missing. Install Interlock again" in refusal
