"""Registers an order and refunds one of its items: refund.py PAYMENT_ID"""

import json
import os
import sys
import time
from typing import Any
from urllib.parse import quote

import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session

URL = os.environ["HANBEON_URL"].rstrip("/")
REGION = os.environ["AWS_REGION"]
TRIES = 5
POLLS = 30

session = Session()
http = urllib3.PoolManager(timeout=35, retries=False)


def send(method: str, path: str, body: object) -> urllib3.BaseHTTPResponse:
    credentials = session.get_credentials()
    if credentials is None:
        sys.exit("no AWS credentials were found")
    data = None if body is None else json.dumps(body).encode()
    request = AWSRequest(method, URL + path, {"Content-Type": "application/json"}, data)
    SigV4Auth(credentials, "execute-api", REGION).add_auth(request)
    return http.request(method, URL + path, body=data, headers=dict(request.headers))


def call(method: str, path: str, body: object = None) -> urllib3.BaseHTTPResponse:
    """Sends the same request until it has an answer. A repeat never refunds twice."""
    for _ in range(TRIES - 1):
        try:
            reply = send(method, path, body)
        except urllib3.exceptions.HTTPError:
            time.sleep(1)
            continue
        if reply.status < 500 and reply.status != 429:
            return reply
        time.sleep(int(reply.headers.get("Retry-After", "1")))
    return send(method, path, body)


def record_in(reply: urllib3.BaseHTTPResponse) -> dict[str, Any]:
    body: dict[str, Any] = reply.json()
    if reply.status < 300:
        return body
    # A person must look at each doubt. Never send their ids in `acknowledge` unseen.
    for doubt in body.get("doubts", []):
        print(f"doubt {doubt['id']}: {doubt['kind']} of {doubt['amount']}", file=sys.stderr)
    sys.exit(f"{reply.status} {json.dumps(body, ensure_ascii=False)}")


def main(payment_id: str) -> None:
    payment = f"/v1/payments/{quote(payment_id, safe='')}"
    items = [
        {"paymentItemId": 1, "amount": 7000, "name": "쌀 1kg"},
        {"paymentItemId": 2, "amount": 3000, "name": "김"},
    ]
    record_in(call("PUT", payment, {"items": items}))

    reply = call("POST", f"{payment}/cancels", {"paymentItemIds": [2], "reason": "단순 변심"})
    cancel = record_in(reply)
    # After a 202 Hanbeon finishes the refund by itself. Polling only tells us when.
    for _ in range(POLLS):
        if cancel["status"] != "PENDING":
            break
        time.sleep(int(reply.headers["Retry-After"]))
        cancel = record_in(call("GET", reply.headers["Location"]))
    print(cancel["status"], cancel["amount"])


if __name__ == "__main__":
    main(sys.argv[1])
