"""The ways of getting Interlock into a project."""

import json
import re
import shutil
import subprocess
import tarfile

import pytest

from support.installations import words
from support.machine import BUILD, CMAKE, INTERLOCK, ROOT

TESTS = """
    interlock_enable()
    interlock_add_tool(prepare COMMAND ${JOB} post:prepared)
    interlock_add_suite(check COMMAND ${JOB} await:prepared DEPENDS_ON prepare RESOURCES host:gpu)
"""
COMPLETIONS = {
    "bash": "bash-completion/completions/interlock",
    "fish": "fish/vendor_completions.d/interlock.fish",
    "zsh": "zsh/vendor-completions/_interlock",
}
CROSS = "-DCMAKE_SYSTEM_NAME=Generic"
BUILDING_PATIENCE = 1800
VERSION = re.search(r"^  VERSION (\S+)$", (ROOT / "CMakeLists.txt").read_text(), re.M)[1]
PROFILE = "share/interlock/apparmor/interlock"
MAINTAINER_SCRIPT = ROOT / "cmake/apparmor/maintainer-script.sh"


def consumer(machine, getting, name="a"):
    return machine.checkout(getting + "\n" + TESTS, name=name, enable=None, configure=False)


def cmake(machine, *arguments, **settings):
    process = machine.start([CMAKE, *arguments], **settings)
    process.popen.wait(BUILDING_PATIENCE)
    return process


def configure(checkout, *options, **settings):
    return cmake(checkout.machine, "-S", checkout.source, "-B", checkout.build, *options, **settings)


def check_tests_run_leased(checkout, *options):
    shutil.rmtree(checkout.build / "Testing", ignore_errors=True)
    checkout.ctest(*options).expect(0)
    assert checkout.evidence.states == {"prepare": "passed", "check": "passed"}
    assert "host:gpu" in [claim["name"] for claim in checkout.evidence.queue["check"]["resources"]]


def check_prefix_serves(machine, prefix):
    checkout = consumer(machine, "find_package(Interlock REQUIRED)", name=f"user of {prefix.name}")
    configure(checkout, f"-DCMAKE_PREFIX_PATH={prefix}").expect(0)
    assert str(prefix) in (checkout.build / "CMakeFiles/Interlock/tree.cmake").read_text()
    check_tests_run_leased(checkout)


def install(machine, build, prefix):
    cmake(machine, "--install", build, "--prefix", prefix, "--strip").expect(0)
    return prefix


def manual_example(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/installing.md").read_text(), re.S)[1]


def attachment(prefix):
    """The program that an installation's AppArmor profile applies to."""
    return re.search(r'\nprofile interlock "(.*)" flags=\(unconfined\) {', (prefix / PROFILE).read_text())[1]


def test_an_installation_works_after_it_has_moved(machine):
    prefix = install(machine, BUILD, machine.folder / "first").rename(machine.folder / "möved prefix")
    assert sorted(path.name for path in prefix.iterdir()) == ["bin", "libexec", "share"]
    check_prefix_serves(machine, prefix)

    body = "add_test(NAME plain COMMAND ${JOB})"
    plain = machine.checkout(body, name="plain", enable=None, configure=False)
    inject = prefix / "share/cmake/Interlock/InterlockInject.cmake"
    configure(plain, f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={inject}").expect(0)
    plain.ctest().expect(0)
    assert plain.evidence.states == {"plain": "passed"}

    untouched = machine.checkout(body, name="untouched", enable=None)
    machine.start([prefix / "bin/interlock", "run", "--test-dir", untouched.build]).expect(0)
    assert untouched.evidence.states == {"plain": "passed"}


def test_a_project_may_ask_for_an_older_version_but_not_a_newer_one(machine):
    assert machine.interlock("--version").expect(0).output == f"interlock {VERSION}\n"
    checkout = consumer(machine, "find_package(Interlock ${WANTED} REQUIRED)")
    for wanted in ("0.1", VERSION):
        configure(checkout, f"-DCMAKE_PREFIX_PATH={BUILD}", f"-DWANTED={wanted}").expect(0)
        check_tests_run_leased(checkout)
    major, minor, patch = map(int, VERSION.split("."))
    for wanted in (f"{major}.{minor}.{patch + 1}", f"{major}.{minor + 1}", f"{major + 1}"):
        refusal = configure(checkout, f"-DWANTED={wanted}").expect("red")
        assert f"InterlockConfig.cmake, version: {VERSION}" in words(refusal)


@pytest.mark.once
def test_the_archive_and_the_debian_package_hold_a_working_installation(machine):
    out = machine.folder / "packages"
    machine.start([CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", out]).expect(0)

    (archive,) = out.glob(f"interlock-{VERSION}-Linux-*.tar.gz")
    unpacked = machine.folder / ".local"
    (unpacked / "share").mkdir(mode=0o700, parents=True)
    (machine.folder / "manuals").mkdir()
    (unpacked / "share/doc").symlink_to(machine.folder / "manuals")
    unpacking = re.sub(r"interlock-\S+", archive.name, manual_example("sh"))
    reader = {"HOME": str(machine.folder), "PATH": f"{unpacked}/bin:{machine.env['PATH']}"}
    machine.start(["bash", "-ec", unpacking], cwd=out, env=reader).expect(0)
    assert sorted(path.name for path in unpacked.iterdir()) == ["bin", "libexec", "share"]
    assert (unpacked / "share").stat().st_mode & 0o777 == 0o700
    assert (machine.folder / "manuals/interlock/README.md").exists()
    check_prefix_serves(machine, unpacked)
    assert attachment(unpacked) == "/usr/local/bin/interlock"
    fetching = consumer(machine, manual_example("cmake").split("interlock_enable()")[0], name="fetching")
    configure(fetching, f"-DINTERLOCK_ARCHIVE={archive}", env={"CXX": "false"}).expect(0)
    check_tests_run_leased(fetching)
    on_path = consumer(machine, "find_package(Interlock REQUIRED)", name="on-path")
    configure(on_path, env=reader).expect(0)

    (package,) = out.glob(f"interlock_{VERSION}_*.deb")
    assert "libre2" in subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    subprocess.run(["dpkg-deb", "--extract", package, machine.folder / "root"], check=True)
    assert not (machine.folder / "root/usr/CMakeLists.txt").exists()
    check_prefix_serves(machine, machine.folder / "root/usr")
    for shell, path in COMPLETIONS.items():
        script = machine.interlock("completion", shell).expect(0).output
        assert (machine.folder / "root/usr/share" / path).read_text() == script

    assert attachment(machine.folder / "root/usr") == "/usr/bin/interlock"
    subprocess.run(["dpkg-deb", "--control", package, machine.folder / "control"], check=True)
    for name in ("postinst", "prerm"):
        script = machine.folder / "control" / name
        assert (script.read_text(), script.stat().st_mode & 0o777) == (MAINTAINER_SCRIPT.read_text(), 0o755)


@pytest.mark.once
def test_a_package_of_the_sources_keeps_their_own_build(machine):
    out = machine.folder / "packages"
    config = BUILD / "CPackSourceConfig.cmake"
    machine.start([CMAKE.with_name("cpack"), "--config", config, "-B", out]).expect(0)
    with tarfile.open(out / f"interlock-{VERSION}-Source.tar.gz") as archive:
        packed = archive.extractfile(f"interlock-{VERSION}-Source/CMakeLists.txt").read()
    assert packed == (ROOT / "CMakeLists.txt").read_bytes()


@pytest.mark.once
def test_the_apparmor_profile_names_the_installed_program(machine):
    real = machine.folder.resolve() / "any {name}*"
    real.mkdir()
    (machine.folder / "link").symlink_to(real)
    cmake(machine, "--install", BUILD, "--prefix", "link").expect(0)
    assert attachment(real) == rf"{real.parent}/any \{{name\}}\*/bin/interlock"

    stage = machine.folder / "stage"
    cmake(machine, "--install", BUILD, "--prefix", "/opt/ci", env={"DESTDIR": str(stage)}).expect(0)
    assert attachment(stage / "opt/ci") == "/opt/ci/bin/interlock"


class Debian:
    """A scratch root for the maintainer scripts. Their PATH cannot lead to the real AppArmor."""

    def __init__(self, machine):
        self.machine = machine
        root = self.root = machine.folder / "root"
        self.shipped, self.active = root / "usr" / PROFILE, root / "etc/apparmor.d/interlock"
        self.kernel = root / "sys/kernel/security/apparmor"
        self.programs, self.calls = root / "bin", root / "calls"
        for folder in (self.shipped.parent, self.active.parent / "disable", self.kernel, self.programs):
            folder.mkdir(parents=True)
        self.shipped.write_text("first")
        for name in ("cmp", "install", "rm"):
            (self.programs / name).symlink_to(shutil.which(name))
        self.stand_in("ischroot", "exit 1")
        self.parser()

    def stand_in(self, name, body):
        (self.programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.programs / name).chmod(0o755)

    def parser(self, refuses="nothing"):
        self.stand_in("apparmor_parser", f'echo "$1" >>"$DPKG_ROOT/calls"; [ "$1" != {refuses} ]')

    def run(self, action):
        """Returns what the parser was asked to do."""
        self.calls.write_text("")
        env = {"DPKG_ROOT": str(self.root), "PATH": str(self.programs)}
        self.output = self.machine.start(["/bin/sh", MAINTAINER_SCRIPT, action], env=env).expect(0).output
        return self.calls.read_text().split()


@pytest.fixture
def debian(machine):
    return Debian(machine)


@pytest.mark.once
def test_the_package_loads_upgrades_and_removes_its_profile(debian):
    for _ in range(2):
        assert debian.run("configure") == ["--skip-kernel-load", "--replace"]
        assert debian.active.read_text() == "first"
    for action, version in (("abort-upgrade", "first"), ("configure", "second")):
        assert debian.run("upgrade") == []
        debian.shipped.write_text(version)
        assert debian.run(action) == ["--skip-kernel-load", "--replace"]
        assert debian.active.read_text() == version
    assert debian.run("remove") == ["--remove"]
    assert not debian.active.exists()


@pytest.mark.once
@pytest.mark.parametrize("apparmor", ["absent", "old", "disabled for interlock"])
def test_the_package_adds_no_profile_that_is_not_wanted(debian, apparmor):
    if apparmor == "absent":
        (debian.programs / "apparmor_parser").unlink()
    elif apparmor == "old":
        debian.parser(refuses="--skip-kernel-load")
    else:
        (debian.active.parent / "disable/interlock").symlink_to(debian.active)
    assert "--replace" not in debian.run("configure")
    assert not debian.active.exists()
    assert debian.run("remove") == []


@pytest.mark.once
@pytest.mark.parametrize("own", ["file", "link", "broken link"])
def test_the_package_leaves_an_administrators_profile(debian, own):
    if own == "file":
        debian.active.write_text("edited")
    else:
        debian.active.symlink_to(debian.shipped if own == "link" else debian.root / "gone")
    assert debian.run("configure") == ["--skip-kernel-load"]
    assert f"Keeping {debian.active}" in debian.output
    assert debian.run("upgrade") + debian.run("remove") == []
    assert debian.active.read_text() == "edited" if own == "file" else debian.active.is_symlink()


@pytest.mark.once
@pytest.mark.parametrize("where", ["image", "chroot"])
def test_the_package_leaves_another_systems_kernel_alone(debian, where):
    if where == "image":
        debian.kernel.rmdir()
    else:
        debian.stand_in("ischroot", "exit 0")
    assert debian.run("configure") == ["--skip-kernel-load"]
    assert debian.active.exists()
    assert debian.run("remove") == []
    assert not debian.active.exists()


@pytest.mark.once
def test_a_kernel_that_refuses_the_profile_does_not_fail_the_package(debian):
    debian.parser(refuses="--replace")
    debian.run("configure")
    assert "take turns" in debian.output
    debian.parser(refuses="--remove")
    debian.run("remove")
    assert not debian.active.exists()


@pytest.mark.once
def test_missing_dependencies_name_their_packages(machine):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "Boost", "Catch2")]
    refusal = cmake(machine, "-S", ROOT, "-B", "build", *hidden, env={"PKG_CONFIG_LIBDIR": "none"})
    assert "apt-get install libfmt-dev libboost-dev libre2-dev catch2 " in words(refusal.expect("red"))


@pytest.mark.once
def test_a_platform_without_a_layer_is_refused(machine):
    refusal = cmake(machine, "-S", ROOT, "-B", "build", "-DCMAKE_SYSTEM_NAME=FreeBSD").expect("red")
    assert "no platform layer for FreeBSD" in words(refusal)


def test_a_cross_build_uses_a_host_build_or_is_told_how(machine):
    checkout = consumer(machine, f'add_subdirectory("{ROOT}" interlock)')
    assert "-DINTERLOCK_EXECUTABLE=<folder>/bin/interlock" in words(configure(checkout, CROSS).expect("red"))
    refusal = configure(checkout, CROSS, f"-DINTERLOCK_EXECUTABLE={CMAKE}").expect("red")
    assert "is not the bin/interlock of an installation" in words(refusal)
    configure(checkout, CROSS, f"-DINTERLOCK_EXECUTABLE={INTERLOCK}").expect(0)
    check_tests_run_leased(checkout)


def test_an_embedded_copy_passes_on_what_it_lacks(machine):
    checkout = consumer(machine, f'add_subdirectory("{ROOT}" interlock)')
    refusal = configure(checkout, "-DINTERLOCK_CMAKE_ARGS=-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON")
    assert "apt-get install libcli11-dev " in words(refusal.expect("red"))


@pytest.fixture
def repository(machine):
    """This checkout as it is now, committed to a repository of its own."""
    folder = machine.folder / "repository"
    folder.mkdir()
    for name in ("CHANGELOG.md", "CMakeLists.txt", "LICENSE", "README.md"):
        shutil.copy(ROOT / name, folder)
    for name in ("cmake", "ctest-driver", "docs", "examples", "modules", "src", "viewer"):
        shutil.copytree(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Snapshot"]):
        machine.start(["git", *command], cwd=folder).expect(0)
    return folder


def check_nothing_is_inherited(checkout):
    listing = checkout.ctest("--show-only=json-v1").expect(0).output
    assert sorted(test["name"] for test in json.loads(listing)["tests"]) == ["check", "prepare"]
    (compiled,) = json.loads((checkout.build / "compile_commands.json").read_text())
    assert "-std=gnu++11" in compiled["command"] and "-Wall" not in compiled["command"]
    cache = (checkout.build / "CMakeCache.txt").read_text()
    assert [name for name in ("BUILD_TESTING", "CPACK_SOURCE_TGZ", "fmt_DIR", "UNITY") if name in cache] == []
    assert not install(checkout.machine, checkout.build, checkout.machine.folder / "nothing").exists()
    nodes = json.loads(checkout.interlock("catalog", "--json").expect(0).output)["nodes"]
    assert [node["id"] for node in nodes if node["kind"] == "target"] == ["target:app"]


@pytest.mark.once
def test_projects_build_their_own_copy(machine, repository):
    """One test, because Interlock is compiled for it: each later project finds that build in place."""
    checkout = consumer(machine, f"""
        enable_language(CXX)
        set(CMAKE_CXX_STANDARD 11)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        add_compile_options(-fno-exceptions)
        add_library(fmt::fmt INTERFACE IMPORTED)
        file(WRITE "${{CMAKE_BINARY_DIR}}/app.cpp" "int main() {{}}")
        add_executable(app "${{CMAKE_BINARY_DIR}}/app.cpp")
        include(FetchContent)
        FetchContent_Declare(Interlock GIT_REPOSITORY "{repository.as_uri()}" GIT_TAG main)
        FetchContent_MakeAvailable(Interlock)
    """)
    options = "-DINTERLOCK_CMAKE_ARGS=-DCMAKE_CXX_FLAGS_RELEASE=-O0;-DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON"
    paths = f"-DCMAKE_PREFIX_PATH={machine.folder}/one;{machine.folder}/two"
    configure(checkout, "-GNinja", options, paths, env={"CXXFLAGS": "-fno-exceptions"}).expect(0)
    cmake(machine, "--build", checkout.build).expect(0)
    check_tests_run_leased(checkout)
    check_nothing_is_inherited(checkout)

    host = checkout.build / "_deps/interlock-build/host"
    assert f"={machine.folder}/one;{machine.folder}/two\n" in (host / "CMakeCache.txt").read_text()
    check_prefix_serves(machine, install(machine, host, machine.folder / "without-tests"))

    built = (host / "bin/interlock").stat().st_mtime_ns
    source = (checkout.build / "_deps/interlock-src").as_posix()
    checkout.source.joinpath("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(sample NONE)\ninclude(head.cmake)\n"
        f'add_subdirectory("{source}" _deps/interlock-build EXCLUDE_FROM_ALL)\n{TESTS}'
    )
    configure(checkout, "--fresh", "-GNinja Multi-Config", options).expect(0)
    assert "CMAKE_CXX_COMPILER" not in (checkout.build / "CMakeCache.txt").read_text()
    for configuration in ("Debug", "Release"):
        check_tests_run_leased(checkout, "-C", configuration)
    assert (host / "bin/interlock").stat().st_mtime_ns == built

    with open(f"{source}/modules/Interlock.cmake", "a") as module:
        module.write('message(STATUS "a newer Interlock")\n')
    assert "a newer Interlock" in cmake(machine, "--build", checkout.build).expect(0).output
