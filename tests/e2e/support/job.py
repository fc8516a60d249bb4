"""A test's job. It does its arguments in order, and meets the test through flag files in JOB_BOARD.

post:FLAG    creates a flag        await:FLAG   waits for one       exit:N       ends with that status
sleep:S      does S seconds' work  say:TEXT     prints a line       env:NAME     prints a variable
use:NAME     appends to witness.log when it started and when it ended using NAME

In an argument, {NAME} stands for that environment variable.
"""

import os
import sys
import time

BOARD = os.environ["JOB_BOARD"]


def wait_for(flag):
    while not os.path.exists(f"{BOARD}/{flag}"):
        if os.path.exists(f"{BOARD}/test-over") or not os.path.exists(BOARD):
            sys.exit(99)
        time.sleep(0.005)


def witness(event, name):
    with open(f"{BOARD}/witness.log", "a") as log:
        log.write(f"{time.monotonic_ns()} {os.getpid()} {event} {name}\n")


def main():
    using = []
    try:
        for argument in sys.argv[1:]:
            verb, _, value = argument.format_map(os.environ).partition(":")
            if verb == "use":
                using.append(value)
            {
                "post": lambda flag: open(f"{BOARD}/{flag}", "a").close(),
                "await": wait_for,
                "exit": lambda status: sys.exit(int(status)),
                "sleep": lambda seconds: time.sleep(float(seconds)),
                "say": lambda text: print(text, flush=True),
                "env": lambda name: print(f"{name}={os.environ.get(name)}", flush=True),
                "use": lambda name: witness("start", name),
            }[verb](value)
    finally:
        for name in using:
            witness("end", name)


main()
