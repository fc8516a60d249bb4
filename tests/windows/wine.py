"""The end-to-end tests' machine and checkouts, with cmake.exe, ctest.exe and interlock.exe under Wine."""

import os
import textwrap
from pathlib import Path

from support.machine import BUILD, Checkout, Evidence, Machine, wait_until

CMAKE = Path(os.environ["INTERLOCK_WINDOWS_CMAKE"])
CTEST = CMAKE.with_name("ctest.exe")
DRIVE_C = Path(os.environ["WINEPREFIX"]) / "drive_c"

# Every path has it: a space, and letters from outside every one-byte code page.
FOREIGN = "grüße 日本"


def windows_path(path):
    return f"C:/{path.relative_to(DRIVE_C)}" if path.is_relative_to(DRIVE_C) else f"Z:{path}"


def built_program(name):
    return BUILD / f"tests/windows/interlock-test-{name}.exe"


class WindowsCheckout(Checkout):
    def configure(self, *options):
        # Nothing is built, so any program will do for make.
        return self.machine.start([
            CMAKE, "-S", self.source, "-B", self.build,
            f"-DCMAKE_MAKE_PROGRAM={windows_path(CMAKE)}",
            f"-DCMAKE_PREFIX_PATH={windows_path(self.machine.prefix)}", *options,
        ], env={"CMAKE_GENERATOR": "MinGW Makefiles"}).wait()

    def start_ctest(self, *options, env=None, cwd=None):
        return self.machine.start([CTEST, *options], cwd=cwd or self.build, env=env)

    def start_interlock(self, verb, *options, env=None):
        return self.machine.start_interlock(verb, "--test-dir", self.build, *options, env=env)

    @property
    def evidence(self):
        latest = self.build / "Testing/Interlock/latest"
        wait_until(latest.exists, "a run to begin")
        return Evidence(latest.with_name(latest.read_text().removeprefix("folder: ").strip()))


class WindowsMachine(Machine):
    def __init__(self, folder, prefix):
        folder.mkdir()
        super().__init__(folder)
        self.prefix = prefix
        self.interlock_program = prefix / "bin/interlock.exe"
        self.env.update(INTERLOCK_LOCK_DIR=windows_path(folder / "locks"), JOB_BOARD=windows_path(self.board))

    @property
    def injection(self):
        module = windows_path(self.prefix / "share/cmake/Interlock/InterlockInject.cmake")
        return f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={module}"

    def relocated(self, word):
        return windows_path(word).replace("/", "\\") if isinstance(word, Path) else word

    def start(self, command, cwd=None, env=None):
        return super().start(["wine", *command], cwd, env)

    def start_interlock(self, *arguments, **settings):
        return self.start([self.interlock_program, *arguments], **settings)

    def checkout(self, body, name="a", enable="interlock_enable()", files=None, options=()):
        """In the body, ${JOB} is programs/job-win32.cpp. With enable=None the project lacks Interlock."""
        head = [
            "cmake_minimum_required(VERSION 3.25)",
            "project(sample NONE)",
            f'set(JOB "{windows_path(built_program("job"))}")',
            *(["find_package(Interlock REQUIRED)", enable] if enable else ["enable_testing()"]),
        ]
        source = self.folder / name
        (source / ".git").mkdir(parents=True)
        for path, text in {"CMakeLists.txt": "\n".join([*head, body]), **(files or {})}.items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_text(textwrap.dedent(text), newline="\r\n")
        checkout = WindowsCheckout(self, source)
        checkout.configure(*options).expect(0)
        return checkout
