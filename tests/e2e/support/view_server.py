"""`interlock view`, and a client for it."""

import base64
import contextlib
import http.client
import json
import re
import zlib

from support.machine import PATIENCE, wait_until


def embedded(page, name):
    """The queue or the trace inside a page, packed or not."""
    value = json.loads(re.search(f'id="{name}-data">(.*?)</script>', page, re.S)[1])
    return json.loads(zlib.decompress(base64.b64decode(value), -15)) if isinstance(value, str) else value


class Server:
    def __init__(self, process):
        self.process = process
        wait_until(lambda: "\n" in process.output or process.status is not None, "the URL")
        url = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/([0-9a-f]{32})/\n", process.output)
        assert url, process.output
        self.port, self.secret = int(url[1]), url[2]

    def request(self, target, method="GET", **headers):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(client):
            client.request(method, target, headers=headers)
            response = client.getresponse()
            response.body = response.read()
            return response

    def ask(self, path, method="GET", **headers):
        """Asks for a path below the printed URL."""
        return self.request(f"/{self.secret}{path}", method, **headers)

    def read(self, name):
        return json.loads(self.ask(f"/{name}").body)

    def embedded(self, name):
        return embedded(self.ask("/").body.decode(), name)
