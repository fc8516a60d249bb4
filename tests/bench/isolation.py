"""What a sandbox costs, and what it gains."""

import os
import shutil
import subprocess

from workbench import medians, report

ISOLATED = ["env", "INTERLOCK_ISOLATE=network,temp"]
NOBODY = "65534"
AS_NOBODY = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]

# Listens on a port and has a folder while it sleeps for 100 ms.
SLEEPER = r"""
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sockaddr_in address = {AF_INET, htons(atoi(words[1])), {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  return bind(listener, (struct sockaddr*)&address, sizeof address) || listen(listener, 1) ||
         mkdir(words[2], 0700) || usleep(100000) || rmdir(words[2]);
}
"""


def cost_of_a_sandbox(bench):
    count = 1000
    lines = [f"add_test(NAME case{number} COMMAND {shutil.which('true')})" for number in range(count)]
    build = bench.checkout("ours", lines, interlock=True)
    users = {"root": [], "an ordinary user": AS_NOBODY} if os.geteuid() == 0 else {"an ordinary user": []}
    for user, prefix in users.items():
        if prefix:
            subprocess.run(["chown", "-R", NOBODY, bench.folder], check=True)
        times = medians(5, plain=lambda: bench.seconds([*prefix, "ctest", "-j2"], build),
                        isolated=lambda: bench.seconds([*prefix, *ISOLATED, "ctest", "-j2"], build))
        added = (times["isolated"] - times["plain"]) / count * 1000
        report(f"a sandbox for each test, as {user}", added, 2, "the limit", 1, "ms")


def one_port_and_folder(bench):
    sleeper = bench.folder / "sleeper"
    subprocess.run(["gcc", "-O1", "-x", "c", "-o", sleeper, "-"], input=SLEEPER.encode(), check=True)
    colliding = [f"add_test(NAME case{number} COMMAND {sleeper} 5000 /tmp/one)" for number in range(200)]
    apart = [f"add_test(NAME case{number} COMMAND {sleeper} 0 {bench.folder}/{number})"
             for number in range(200)]
    builds = [bench.checkout(f"ours{number}", colliding, interlock=True) for number in range(3)]
    plain = bench.checkout("plain", apart, interlock=False)
    times = medians(5, plain=lambda: bench.seconds(["ctest", "-j16"], plain),
                    ours=lambda: bench.seconds([*ISOLATED, "ctest", "-j16"], builds[0]))
    report("200 isolated tests on one port, at -j16", times["ours"], times["plain"],
           "plain ctest without the conflict", 1.15)
    report("the same, from three serial checkouts", bench.seconds([*ISOLATED, "ctest"], *builds),
           bench.seconds([*ISOLATED, "ctest"], builds[0]), "one checkout", 1.1)
