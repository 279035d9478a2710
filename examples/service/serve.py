"""A web service that loads its model once, and forks workers that share the weights.

python serve.py RUN [PORT]
curl --data-binary @a.jpg localhost:8000
"""

import json
import os
import signal
import sys
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from multiprocessing import get_context

import imgnet

LARGEST_UPLOAD = 50_000_000

# A GPU cannot be used after a fork. One thread each gives the most images a second.
model = imgnet.load(sys.argv[1], device="cpu", threads=1)


class Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LARGEST_UPLOAD:
            return self.reply(413, {"error": f"send a Content-Length of up to {LARGEST_UPLOAD}"})
        try:
            [found] = model.predict(self.rfile.read(int(length)))
        except imgnet.ImgnetError as error:
            return self.reply(400, {"error": str(error)})
        return self.reply(200, asdict(found))

    def reply(self, status: int, answer: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 8000), Handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # which ends the workers too
print(f"listening on port {server.server_port}", flush=True)
for _ in range(len(os.sched_getaffinity(0)) - 1):
    get_context("fork").Process(target=server.serve_forever, daemon=True).start()
server.serve_forever()
