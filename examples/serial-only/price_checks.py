"""The price list's tests: price_checks.py <test> <port>. A pause stands for a larger test's work."""

import json
import socket
import sys
import time
from pathlib import Path

CENTS = {"tea": 320, "jam": 480, "rye": 260}


def work() -> None:
    time.sleep(0.4)


def exports() -> None:
    work()
    Path("prices.json").write_text(json.dumps(CENTS))


def imports() -> None:
    """It relies on the export having run."""
    exported = Path("prices.json")
    assert json.loads(exported.read_text()) == CENTS
    exported.unlink()
    work()


def unpacks(item: str) -> None:
    """Each of these uses the same scratch folder."""
    label = Path("scratch/label")
    label.parent.mkdir()
    label.write_text(item)
    work()
    assert label.read_text() == item
    label.unlink()
    label.parent.rmdir()


def quotes(item: str, port: int) -> None:
    """Each of these binds the same port."""
    with socket.create_server(("127.0.0.1", port)) as server:
        with socket.create_connection(("127.0.0.1", port)) as client, server.accept()[0] as served:
            work()
            served.sendall(str(CENTS[item]).encode())
            assert int(client.recv(16)) == CENTS[item]


def discounts(percent: int) -> None:
    work()
    assert all(0 < cents * (100 - percent) // 100 < cents for cents in CENTS.values())


def main() -> None:
    kind, _, subject = sys.argv[1].partition("-")
    if kind == "quotes":
        quotes(subject, int(sys.argv[2]))
    elif kind == "unpacks":
        unpacks(subject)
    elif kind == "discounts":
        discounts(int(subject))
    elif kind == "exports":
        exports()
    else:
        imports()


main()
