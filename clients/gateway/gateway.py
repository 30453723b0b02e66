"""Starts `hanbeon dev` behind a stand-in for API Gateway, for the clients' tests.

It prints its URL, and runs until its standard input closes. As API Gateway does, it checks each
request's signature (by its own arithmetic) and decodes the path. `/dev/…` passes unsigned, and so:

    POST /gateway/faults     What the next requests meet: dropReply, cutReply, hang or a status
    GET  /gateway/requests   The requests since this was last asked
    GET  /gateway/uncalled   The shop's routes in docs/openapi.json that no request has reached
    GET  /gateway/webhooks   The stack's secret, and what it has posted
    GET  /gateway/stack      The URL of the stack itself
"""

import contextlib
import hashlib
import hmac
import json
import os
import re
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("HANBEON_BINARY", CHECKOUT / "target/debug/hanbeon")
SECRET_ACCESS_KEY = "dummy"
SCOPE = "ap-northeast-2/execute-api/aws4_request"


def shop_routes() -> set[str]:
    paths = json.loads((CHECKOUT / "docs/openapi.json").read_bytes())["paths"]
    return {
        f"{method.upper()} {path}"
        for path, item in paths.items()
        for method, operation in item.items()
        if method != "parameters"
        and operation["tags"][0] in ("hanbeon-cancel", "hanbeon-subscription")
    }


class Gateway(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stack_url = self.secret = ""
        self.faults: list[str | int] = []
        self.requests: list[dict[str, str | None]] = []
        self.webhooks: list[dict[str, object]] = []
        self.uncalled = shop_routes()


class Handler(BaseHTTPRequestHandler):
    server: Gateway

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.startswith("/gateway/"):
            self.answer(200, json.dumps(self.control(body)).encode())
        elif self.path.startswith("/dev/"):
            self.answer(*self.forward(self.path, body))
        else:
            self.serve_api(body)

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def serve_api(self, body: bytes) -> None:
        gateway, (path, _, query) = self.server, self.path.partition("?")
        line, key = f"{self.command} {self.path}", self.headers["Idempotency-Key"]
        gateway.requests.append({"line": line, "key": key, "body": body.decode()})
        fault = gateway.faults.pop(0) if gateway.faults else None
        if isinstance(fault, int) or not self.is_signed(path, query, body):
            status = fault if isinstance(fault, int) else 403
            return self.answer(status, b'{"message": "From the gateway"}')
        path = quote(unquote(path), safe="/:")
        status, reply = self.forward(f"{path}?{query}" if query else path, body)
        gateway.uncalled -= {
            route
            for route in gateway.uncalled
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), f"{self.command} {path}")
        }
        if fault == "hang":
            self.rfile.read()
        elif fault == "cutReply":
            self.answer(status, reply[: len(reply) // 2])
        elif fault != "dropReply":
            self.answer(status, reply)

    def is_signed(self, path: str, query: str, body: bytes) -> bool:
        pattern = r"AWS4-HMAC-SHA256 Credential=\w+/(\d{8}), ?SignedHeaders=(\S+), ?Signature=(\w+)"
        given = self.headers.get("Authorization", "").replace(f"/{SCOPE}", "")
        if not (fields := re.fullmatch(pattern, given)):
            return False
        date, names, signature = fields.groups()
        pairs = sorted((quote(k, safe=""), quote(v, safe="")) for k, v in parse_qsl(query))
        request = [
            self.command,
            # Every service but S3 encodes the path a second time.
            quote(path),
            "&".join(f"{name}={value}" for name, value in pairs),
            "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";")),
            names,
            hashlib.sha256(body).hexdigest(),
        ]
        digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
        to_sign = f"AWS4-HMAC-SHA256\n{self.headers['X-Amz-Date']}\n{date}/{SCOPE}\n{digest}"
        key = f"AWS4{SECRET_ACCESS_KEY}".encode()
        for part in [date, *SCOPE.split("/"), to_sign]:
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature and "host" in names.split(";")

    def control(self, body: bytes) -> object:
        gateway = self.server
        match self.command, self.path.removeprefix("/gateway/"):
            case "POST", "faults":
                gateway.faults = json.loads(body)
            case "POST", "webhooks":
                gateway.webhooks.append({"headers": dict(self.headers), "body": body.decode()})
            case "GET", "webhooks":
                return {"secret": gateway.secret, "posts": gateway.webhooks}
            case "GET", "requests":
                requests, gateway.requests = gateway.requests, []
                return requests
            case "GET", "uncalled":
                return sorted(gateway.uncalled)
            case "GET", "stack":
                return gateway.stack_url
        return None

    def forward(self, target: str, body: bytes) -> tuple[int, bytes]:
        with contextlib.closing(HTTPConnection(self.server.stack_url.split("/")[2])) as stack:
            stack.request(self.command, target, body, dict(self.headers))
            reply = stack.getresponse()
            return reply.status, reply.read()

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    gateway = Gateway()
    command = [BINARY, "dev", "--port", "0", "--forward-to", f"{gateway.url}/gateway/webhooks"]
    quiet = {"LOG_LEVEL": "ERROR"}
    with subprocess.Popen(command, env=quiet, stdout=subprocess.PIPE, text=True) as stack:
        try:
            assert stack.stdout is not None
            # Each of its two lines ends in what is needed.
            gateway.stack_url = stack.stdout.readline().split()[-1]
            gateway.secret = stack.stdout.readline().split()[-1]
            threading.Thread(target=gateway.serve_forever, daemon=True).start()
            print(gateway.url, flush=True)
            sys.stdin.read()
        finally:
            stack.kill()


if __name__ == "__main__":
    main()
