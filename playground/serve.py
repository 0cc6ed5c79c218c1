"""Serve the built site: `python playground/serve.py`."""

import argparse
import contextlib
import functools
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).resolve().parents[1] / "site"
# Python asks Windows' registry, which may call a script plain text. A browser then refuses it.
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
}


class Handler(SimpleHTTPRequestHandler):
    extensions_map = TYPES

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256  # a whole class may open the site at once

    def __init__(self, folder: Path, address: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__((address, port), functools.partial(Handler, directory=folder))


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the playground and the course.")
    parser.add_argument("folder", nargs="?", type=Path, default=SITE)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--bind", default="127.0.0.1", help="0.0.0.0 serves the local network")
    options = parser.parse_args()
    if not (options.folder / "index.html").exists():
        sys.exit(f"{options.folder} holds no site. Build it with: python playground/build.py")
    try:
        server = Server(options.folder, options.bind, options.port)
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot serve at {options.bind}:{options.port} ({error}). Try another --port.")
    home = f"http://{options.bind}:{server.server_port}/"
    print(f"Playground: {home}\nCourse:     {home}course/\nCtrl+C stops the server.", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
