"""The API of openapi.yaml, to record against: python server.py [PORT]

It remembers no booking, so each case finds the same tables, in whatever order the cases run.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TABLES = {"indoor": [2], "dehor": [2, 4, 6]}


def answer(method: str, target: str, content: bytes) -> tuple[int, dict[str, object]]:
    url = urlsplit(target)
    if (method, url.path) not in (("GET", "/availability"), ("POST", "/bookings")):
        return 404, {"error": "No such operation."}
    try:
        party = json.loads(content) if method == "POST" else dict(parse_qsl(url.query))
        fitting = [seats for seats in TABLES[party["preference"]] if seats >= int(party["num_people"])]
    except (KeyError, TypeError, ValueError):
        return 400, {"error": "Give num_people, and a preference of indoor or dehor."}
    if method == "GET":
        return 200, {"available": bool(fitting)}
    if not fitting:
        return 409, {"error": "No table is free."}
    return 201, {"status": "confirmed", "seats": min(fitting)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        status, body = answer(
            self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))
        )
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 18480), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
