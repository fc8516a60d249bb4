"""A guest book: entries in a folder, and a page that lists them."""

from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


def sign(folder: Path, name: str) -> None:
    with open(folder / "entries.txt", "a") as book:
        book.write(f"{name}\n")


def entries(folder: Path) -> list[str]:
    return (folder / "entries.txt").read_text().splitlines()


def server(port: int, names: list[str]) -> HTTPServer:
    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != "/":
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write("\n".join(names).encode())

    return HTTPServer(("127.0.0.1", port), Page)
