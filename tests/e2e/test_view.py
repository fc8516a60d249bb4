import json
import socket
from pathlib import Path

import pytest

from support.machine import PATIENCE, wait_until
from support.view_server import Server


@pytest.fixture
def finished(machine):
    checkout = machine.checkout('add_test(NAME page COMMAND ${JOB} "say:<html><script>")')
    checkout.ctest().expect(0)
    return checkout


def test_it_serves_the_report_and_shows_logs_as_text(finished):
    server, folder = Server(finished.start_interlock("view")), finished.evidence.folder
    page = server.ask("/?tab=queue")
    assert page.body == (folder / "tools.html").read_bytes()
    assert page.headers["Content-Type"].startswith("text/html")
    head = server.ask("/tools%2Ehtml", "HEAD")
    assert (head.status, int(head.headers["Content-Length"])) == (200, len(page.body))
    [log] = (folder / "logs").iterdir()
    shown = server.ask(f"/logs/{log.name}")
    assert b"<script>" in shown.body
    assert shown.headers["Content-Type"].startswith("text/plain")
    assert shown.headers["X-Content-Type-Options"] == "nosniff"


def test_it_follows_a_live_run(machine):
    checkout = machine.checkout("add_test(NAME slow COMMAND ${JOB} post:started await:release)")
    run = checkout.start_ctest()
    machine.wait_for("started")
    server = Server(checkout.start_interlock("view"))
    wait_until(lambda: json.loads(server.ask("/tool-queue.json").body)["jobs"][0]["state"] == "running")
    assert server.ask("/").status == 200
    machine.post("release")
    run.expect(0)
    assert json.loads(server.ask("/tool-queue.json").body)["status"] == "passed"


def test_the_end_of_a_log_can_be_had_alone(finished):
    server = Server(finished.start_interlock("view"))
    whole = server.ask("/logs/0-page.1.log").body
    tail = server.ask("/logs/0-page.1.log", Range="bytes=-5")
    assert (tail.status, tail.body) == (206, whole[-5:])
    assert tail.headers["Content-Range"] == f"bytes {len(whole) - 5}-{len(whole) - 1}/{len(whole)}"
    assert tail.headers["Content-Type"].startswith("text/plain")
    for ignored in ("bytes=-9999", "bytes=-0", "bytes=--1", "bytes=2-", "lines=-1", "bytes=-" + "9" * 30):
        reply = server.ask("/logs/0-page.1.log", Range=ignored)
        assert (reply.status, reply.body) == (200, whole), ignored


def test_a_trees_url_moves_to_each_new_run_and_a_page_keeps_its_own(machine, finished):
    def run_again():
        finished.ctest().expect(0)
        return json.loads((finished.evidence.folder / "run.json").read_text())["runId"]

    unserved, first = run_again(), run_again()
    server = Server(finished.start_interlock("view"))
    pinned = Server(machine.start_interlock("view", "--evidence-dir", finished.evidence.folder.resolve()))
    second = run_again()
    assert server.embedded("queue")["runId"] == second
    kept = server.ask(f"/tool-queue.json?run={first}")
    assert (json.loads(kept.body)["runId"], kept.headers["Interlock-Latest"]) == (first, second)
    assert [server.ask(f"/run.json?run={run}").status for run in (unserved, "..", "latest")] == [404] * 3
    assert "Interlock-Latest" not in server.request("/run.json").headers
    assert pinned.embedded("queue")["runId"] == first
    assert "Interlock-Latest" not in pinned.ask("/").headers


def test_a_tree_in_which_no_run_starts_is_an_error(machine):
    checkout = machine.checkout("add_test(NAME page COMMAND ${JOB})")
    assert "has no recorded run" in checkout.interlock("view").expect(2).output


def test_nothing_outside_the_folder_is_served(finished):
    folder = finished.evidence.folder.resolve()
    sibling = folder.with_name(folder.name + "-sibling")
    sibling.mkdir()
    (sibling / "private").write_text("private")
    (folder / "file-link").symlink_to(sibling / "private")
    (folder / "folder-link").symlink_to(sibling)
    server = Server(finished.start_interlock("view"))
    for path in [f"/../{sibling.name}/private", f"/%2e%2e/{sibling.name}/private", f"/{sibling}/private",
                 f"/logs/..%2f..%2f{sibling.name}/private", "/file-link", "/folder-link/private", "/logs",
                 "/run.json%00", "/%", "/%zz", "/" + "x" * 5000]:
        assert server.ask(path).status == 404, path
    assert server.ask("/run.json").status == 200


def test_without_the_secret_every_request_gets_the_same_refusal(finished):
    server, other = [Server(finished.start_interlock("view")) for _ in range(2)]
    secret, folder = server.secret, finished.evidence.folder.resolve()
    assert secret != other.secret
    names = ["", "absent", *(str(path.relative_to(folder)) for path in folder.rglob("*"))]
    near_miss = secret[:-1] + ("1" if secret[-1] == "0" else "0")
    starts = ["", "/", "/.", f"/{other.secret}", f"/{near_miss}", f"/{secret[:-1]}",
              f"/{secret}0", f"/x/{secret}"]
    targets = [f"{start}/{name}" for start in starts for name in names] + [f"/{secret}", f"/?{secret}/", "*"]
    replies = [server.request(target, method) for target in targets for method in ("GET", "POST", "OPTIONS")]
    [(status, headers, body)] = {(reply.status, str(reply.headers), reply.body) for reply in replies}
    assert (status, body) == (403, b"Open the whole URL that interlock view printed.\n")
    assert secret not in headers
    assert server.request("/run.json", "HEAD").status == 403


def test_the_secret_is_only_in_the_printed_url(finished):
    server = Server(finished.start_interlock("view"))
    replies = [server.ask(path) for path in ("/", "/run.json", "/logs", "/logs/0-page.1.log", "/absent")]
    assert [reply.status for reply in replies] == [200, 200, 404, 200, 404]
    for reply in replies:
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert "Set-Cookie" not in reply.headers and "Location" not in reply.headers
        assert server.secret.encode() not in bytes(reply.headers) + reply.body
    assert server.secret not in Path(f"/proc/{server.process.pid}/cmdline").read_text()


def test_it_is_read_only_and_answers_only_to_loopback_names(finished):
    server = Server(finished.start_interlock("view"))
    assert [server.ask("/run.json", method).status for method in ("PUT", "POST", "DELETE")] == [405] * 3
    for host in ("example.invalid", f"localhost.example.invalid:{server.port}", ""):
        assert server.ask("/run.json", Host=host).status == 403
    assert server.ask("/run.json", Host="localhost:8000").status == 200
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    listening = [row[1] for row in sockets if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_an_idle_connection_blocks_nobody(finished):
    server = Server(finished.start_interlock("view"))
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as idle:
        idle.sendall(f"GET /{server.secret}/run.json HTTP/1.1\r\n".encode())
        assert server.ask("/run.json").status == 200
        idle.sendall(b"Host: localhost\r\n\r\n")
        assert idle.recv(15) == b"HTTP/1.1 200 OK"


def test_a_port_that_cannot_be_had_is_an_error(finished):
    taken = Server(finished.start_interlock("view")).port
    refusal = finished.interlock("view", "--port", taken).expect(1).output
    assert f"cannot listen on 127.0.0.1:{taken}" in refusal
    finished.interlock("view", "--port", "65536").expect(2)
