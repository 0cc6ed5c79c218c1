"""The playground's size, its time to be ready, and its speed in Chromium. Run `make site` first."""

import contextlib
import functools
import gzip
import http.server
import shutil
import statistics
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

SITE = Path(__file__).parent.parent / "site"
# Notes when each message reaches the page, which goes on drawing as usual.
LISTEN = """
window.log = [];
window.Worker = class extends Worker {
  constructor(...args) {
    super(...args);
    this.addEventListener("message", ({ data: { type, state, models } }) => {
      const { step, accuracy } = models?.[0] ?? {};
      log.push({ type, state, step, accuracy, time: performance.now() / 1000 });
    });
  }
};
"""


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def served():
    handler = functools.partial(Quiet, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def visit(browser, address):
    """Train the default network to its end, with an empty cache."""
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(LISTEN)
        page.goto(address)
        page.wait_for_function("() => log.some((x) => x.state === 'paused')", polling=200)
        ready = page.evaluate("log.splice(0).find((x) => x.type === 'ready').time")
        page.click("#play")
        page.wait_for_function("() => log.at(-1)?.state === 'ended'", polling=500, timeout=120_000)
        log = page.evaluate("log")
    start, frames = log[0]["time"], [x for x in log if x["type"] == "frame"]
    seconds = frames[-1]["time"] - start
    learnt = next((x["time"] - start for x in frames if x["accuracy"] >= 0.95), float("inf"))
    return ready, frames[-1]["step"] / seconds, len(frames) / seconds, learnt


def report():
    size = sum(len(gzip.compress(path.read_bytes())) for path in SITE.rglob("*") if path.is_file())
    print(f"size with gzip: {size / 1e6:.1f} MB")
    with served() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visits = [visit(browser, address) for _ in range(3)]
    names = "seconds to be ready", "steps a second", "frames a second", "seconds to reach 95%"
    for name, values in zip(names, zip(*visits, strict=True), strict=True):
        print(
            f"{name}: {statistics.median(values):,.1f} ({min(values):,.1f} to {max(values):,.1f})"
        )


if __name__ == "__main__":
    report()
