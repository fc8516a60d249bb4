"""A real pseudo-terminal, and what a person would see on it."""

import codecs
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import subprocess
import termios
import time

import pyte

from support.machine import PATIENCE

CTRL_C = "\x03"
CTRL_Z = "\x1a"
SUSPENDED = 128 + signal.SIGTSTP


def line(command):
    return shlex.join(map(str, command)) + "\n"


class Terminal:
    """An interactive shell with job control. Closing its terminal hangs up on all that it started."""

    def __init__(self, machine, rows=40, columns=120, **variables):
        self.master, slave = pty.openpty()
        self.screen = pyte.Screen(columns, rows)
        self.emulator = pyte.Stream(self.screen)
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.resize(rows, columns)
        inherited = {name: value for name, value in machine.env.items() if name != "NO_COLOR"}
        self.shell = subprocess.Popen(
            ["env", "--default-signal", "setsid", "--ctty", "bash", "--norc", "--noediting", "-i"],
            stdin=slave, stdout=slave, stderr=slave, cwd=machine.folder,
            env={**inherited, "PS1": "<status $?>", "TERM": "xterm", "HISTFILE": "", "LC_ALL": "C",
                 **variables})
        os.close(slave)
        self.received = ""
        self.unread = ""

    def __enter__(self):
        self.status()
        return self

    def __exit__(self, *_):
        os.close(self.master)
        self.shell.wait(PATIENCE)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self.screen.display).rstrip()

    def color_of(self, word):
        row, text = next((row, text) for row, text in enumerate(self.screen.display) if word in text)
        return self.screen.buffer[row][text.index(word)].fg

    def read_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            left = deadline - time.monotonic()
            assert left > 0 and select.select([self.master], [], [], left)[0], f"it stayed at:\n{self.text}"
            more = self.decoder.decode(os.read(self.master, 1 << 16))
            self.emulator.feed(more)
            self.received += more
            self.unread += more
        return value

    def see(self, pattern):
        """Waits until the screen shows it."""
        return self.read_until(lambda: re.search(pattern, self.text, re.M))

    def expect(self, pattern):
        """Waits until it is printed anew."""
        found = self.read_until(lambda: re.search(pattern, self.unread))
        self.unread = self.unread[found.end():]
        return found

    def status(self):
        """Waits for the next prompt, and returns the status that it shows."""
        return int(self.expect(r"<status (\d+)>")[1])
