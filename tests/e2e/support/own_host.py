"""A host of the test's own, with a network card and a /tmp, so that no packet or X socket leaves the test."""

import socket

from .isolated_machine import namespaces_of
from .machine import wait_until

IPV4, BROADCAST, IPV6 = "198.51.100.7", "198.51.100.255", "2001:db8::7"

# The kernel adds the route for IPv6 multicast some time after the link is up.
SET_UP = f"""
    set -e
    ip link set lo up
    ip link add card type veth peer name wire
    ip address add {IPV4}/24 broadcast {BROADCAST} dev card
    ip link set wire addrgenmode none up
    ip link set card addrgenmode none up
    ip route add default dev card
    if test -e /proc/net/if_inet6; then
      ip address add {IPV6}/64 dev card nodad
      until ip -6 route show table local dev card | grep -q ff00::/8; do sleep 0.01; done
      until ip -6 route show table local dev card | grep -q {IPV6}; do sleep 0.01; done
    fi
    mount --bind hosts /etc/hosts
    mkdir -m 1777 host-tmp host-tmp/.X11-unix
    for kept; do mkdir "host-${{kept#/}}"; mount --bind "$kept" "host-${{kept#/}}"; done
    mount --rbind host-tmp /tmp
    touch board/host-is-up
    while test -d board -a ! -e board/test-over; do sleep 1; done
"""


def move_to_own_host(machine):
    """Whatever an IsolatedMachine starts from now on runs there. The host's name has the card's addresses."""
    name = socket.gethostname()
    hosts = f"127.0.0.1 localhost\n::1 localhost\n{IPV4} {name}\n{IPV6} {name}\n"
    (machine.folder / "hosts").write_text(hosts)
    keeper = machine.start(
        ["unshare", *namespaces_of(machine.user), "sh", "-c", SET_UP, "-", machine.folder, machine.prefix])
    wait_until(lambda: machine.posted("host-is-up") or keeper.status is not None, "the host")
    assert keeper.status is None, keeper.output
    as_user = ["--user", "--preserve-credentials"] if machine.user == "user" else []
    machine.way_in = ["nsenter", f"--target={keeper.pid}", "--net", "--mount", *as_user]
