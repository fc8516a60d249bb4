"""A job that misbehaves. Like job.py it does its arguments in order, and shares `post` and `await`.

grip:NAME      locks NAME for as long as this process lives, and exits with 7 if another process has it
daemon:NAME    leaves a double-forked process, in a session of its own, that grips NAME
stubborn:NAME  the same, but it ignores SIGINT and SIGTERM
trap:FLAG      on SIGINT or SIGTERM, posts FLAG-<signal's name> and exits with 3
die:SIGNAL     ends by that signal                hex:BYTES   prints those bytes
parent:FLAG    posts a flag that holds the id of its parent
"""

import fcntl
import os
import signal
import sys
import time

BOARD = os.environ.get("JOB_BOARD")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# Passed to Machine.checkout(options=...), it makes ${UNRULY} the command of this file.
UNRULY = [f"-DUNRULY={sys.executable};-IS;{os.path.abspath(__file__)}"]


def is_gripped(board, name):
    with open(f"{board}/{name}.lock", "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def post(flag, text=""):
    with open(f"{BOARD}/.{flag}.{os.getpid()}", "w") as file:
        file.write(text)
    os.rename(file.name, f"{BOARD}/{flag}")


def wait_for(flag):
    while not os.path.exists(f"{BOARD}/{flag}"):
        if os.path.exists(f"{BOARD}/test-over") or not os.path.exists(BOARD):
            os._exit(99)
        time.sleep(0.02)


def grip(name):
    try:
        fcntl.flock(os.open(f"{BOARD}/{name}.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"another process still has {name}", flush=True)
        os._exit(7)


def leave_daemon(name, reaction):
    ready, closed_when_ready = os.pipe()
    if child := os.fork():
        os.close(closed_when_ready)
        os.read(ready, 1)
        os.waitpid(child, 0)
        return
    os.setsid()
    if os.fork() == 0:
        for number in STOP_SIGNALS:
            signal.signal(number, reaction)
        os.closerange(0, closed_when_ready)
        grip(name)
        os.close(closed_when_ready)
        wait_for("test-over")
    os._exit(0)


def trap(flag):
    def on_signal(number, _):
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        post(f"{flag}-{signal.Signals(number).name}")
        os._exit(3)

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)


def die(name):
    number = signal.Signals[name]
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        verb, _, value = argument.partition(":")
        {
            "post": post,
            "await": wait_for,
            "grip": grip,
            "daemon": lambda name: leave_daemon(name, signal.SIG_DFL),
            "stubborn": lambda name: leave_daemon(name, signal.SIG_IGN),
            "trap": trap,
            "die": die,
            "hex": lambda digits: os.write(1, bytes.fromhex(digits)),
            "parent": lambda flag: post(flag, str(os.getppid())),
        }[verb](value)
