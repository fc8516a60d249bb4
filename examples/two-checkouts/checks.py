"""The guest book's tests: checks.py <test> <port or folder>. Pauses stand for a larger test's work."""

import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread

import guestbook


def check_page(port: int, path: str, status: int, text: str) -> None:
    with guestbook.server(port, ["first", "second"]) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        time.sleep(0.6)
        client = HTTPConnection("127.0.0.1", port)
        client.request("GET", path)
        response = client.getresponse()
        assert response.status == status and text in response.read().decode()
        server.shutdown()


def check_book(folder: Path, names: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "entries.txt").write_text("")
    for name in names:
        guestbook.sign(folder, name)
        time.sleep(0.3)
    found = guestbook.entries(folder)
    assert found == names, f"signed {names}, but the book holds {found}"


match sys.argv[1:]:
    case ["serves-entries", port]:
        check_page(int(port), "/", 200, "first\nsecond")
    case ["refuses-other-paths", port]:
        check_page(int(port), "/admin", 404, "Not Found")
    case ["keeps-order", folder]:
        check_book(Path(folder), ["first", "second", "third"])
    case ["keeps-repeats", folder]:
        check_book(Path(folder), ["again", "again", "again"])
    case _:
        sys.exit(__doc__)
