"""Time: the hard deadline, waits that don't count, exports that are not ready, and a cancelled run."""

import socketserver
import threading
from contextlib import contextmanager, suppress

from tests.sources.outputs import add, failure, leftovers, run, stored
from tests.support.repo import table
from tests.support.web import Reply


@contextmanager
def dripping(start, drop):
    """Sends `start`, and then one `drop` after another until the test is over."""
    over = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.sendall(start)
                while not over.wait(0.1):
                    self.request.sendall(drop)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            over.set()
            server.shutdown()


def test_a_server_that_drips_meets_the_deadline(repo):
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    with (
        dripping(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a") as headers,
        dripping(chunked, b"0") as sizes,
        dripping(b"220-Welcome\r\n", b"220-and more\r\n") as greeting,
    ):
        add(repo, "headers.csv", url=f"http://{headers}/d.csv", timeout=1)
        add(repo, "sizes.csv", url=f"http://{sizes}/d.csv", timeout=1)
        add(repo, "api.csv", api={"url": f"http://{headers}/d"}, timeout=1)
        add(repo, "ftp.csv", url=f"ftp://{greeting}/d.csv", timeout=1)
        add(repo, "s3.csv", url="s3://some/d.csv", bucket={"endpoint": f"http://{headers}"}, timeout=1)
        updates = run(repo, status=1)
    assert all("timed out after 1 s" in failure(update) for update in updates.values()) and not leftovers(repo)


def test_waiting_for_a_connection_does_not_count(repo, publisher):
    publisher.latency = 0.4
    for number in range(8):
        add(repo, f"{number}.csv", table(), url=publisher.publish("d.csv", table()), timeout=2)
    updates = run(repo, env={"AUTOUPDATE_MAX_HOST_CONNECTIONS": "1"})
    assert set(updates.outcomes.values()) == {"unchanged"}


def test_a_declared_length_over_the_limit_is_refused_before_any_of_it_is_read(repo):
    with dripping(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n", b"1") as address:
        add(repo, "file.csv", url=f"http://{address}/d.csv", timeout=20)
        add(repo, "api.csv", api={"url": f"http://{address}/d"}, timeout=20)
        updates = run(repo, status=1)
    assert "MAX_DOWNLOAD_BYTES" in failure(updates["file.csv"]) and "MAX_PAGE_BYTES" in failure(updates["api.csv"])


def test_an_export_that_is_being_prepared_is_waited_for(repo, publisher):
    def serve(path, *replies):
        queue = list(replies)
        return publisher.publish(path, lambda _: queue.pop(0) if len(queue) > 1 else queue[0])

    def asked(path):
        return sum(request.path == f"/{path}" for request in publisher.requests)

    busy, done = Reply({"status": "Processing"}, 202), Reply(table())
    add(repo, "again.csv", url=serve("again", *[busy] * 6, done))
    monitor = serve("job/1", busy, Reply("", 303, {"Location": serve("result", done)}))
    add(repo, "monitor.csv", url=serve("start", Reply("", 202, {"Location": monitor})))
    report = serve("job/2", Reply({"state": "running"}))
    add(repo, "report.json", url=serve("report", Reply("", 202, {"Location": report}), Reply([{"id": 1}])))
    add(repo, "never.csv", url=serve("never", busy))
    add(repo, "late.csv", url=serve("late", Reply("", 202, {"Retry-After": 60})), timeout=30)
    updates = run(repo, status=1)
    assert stored(repo, updates["again.csv"]) == stored(repo, updates["monitor.csv"]) == table().encode()
    assert stored(repo, updates["report.json"]) == b'[{"id": 1}]' and asked("start") == asked("late") == 1
    assert "still preparing" in failure(updates["never.csv"]) and "raise `timeout`" in failure(updates["late.csv"])
