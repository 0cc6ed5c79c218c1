"""Draw the picture of the playground. It needs Chromium, and the folder from `make site`."""

import functools
import http.server
import shutil
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=HERE / "../../site")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1440, "height": 810})
    page.goto(f"http://127.0.0.1:{server.server_port}/")
    page.wait_for_selector("body[data-state=paused]")
    page.click("#play")
    page.wait_for_selector("body[data-state=ended]", timeout=120_000)
    page.mouse.move(0, 0)
    page.screenshot(path=HERE / "playground.png")
