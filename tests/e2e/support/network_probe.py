"""A test's job. It uses the network in the way that its arguments name, and prints what it saw."""

import socket
import sys

PORT = 4000


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def look_up(name):
    for flags in (0, socket.AI_ADDRCONFIG):
        for family in (socket.AF_UNSPEC, socket.AF_INET):
            print(sorted({found[4][0] for found in socket.getaddrinfo(name, PORT, family, flags=flags)}))


def connect(address):
    with socket.create_server((address, 0), family=family_of(address)) as server:
        with socket.create_connection(server.getsockname()[:2]):
            print(server.accept()[1][0])


def send_and_receive(address, prepare):
    receiver, sender = (socket.socket(family_of(address), socket.SOCK_DGRAM) for _ in range(2))
    receiver.bind(("", 0))
    receiver.settimeout(60)
    prepare(receiver, sender)
    sender.sendto(b"hello", (address, receiver.getsockname()[1]))
    text, origin = receiver.recvfrom(16)
    # For a link's IPv6 group, the kernel prefers ::1 to the card's address where the loopback has both.
    print(text.decode(), *([] if address.startswith("ff02:") else ["from", origin[0]]))


def multicast(group):
    is_ipv6 = family_of(group) == socket.AF_INET6
    join = (socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP) if is_ipv6 else (0, socket.IP_ADD_MEMBERSHIP)
    on_any_interface = socket.inet_pton(family_of(group), group) + bytes(4)
    send_and_receive(group, lambda receiver, _: receiver.setsockopt(*join, on_any_interface))


def broadcast(address):
    send_and_receive(address, lambda _, sender: sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1))


USES = {"look-up": look_up, "connect": connect, "multicast": multicast, "broadcast": broadcast}
USES[sys.argv[1]](sys.argv[2])
