import json
import os
import random
import re
import time
from dataclasses import dataclass
from itertools import count
from typing import Any

import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.exceptions import NoCredentialsError
from botocore.session import Session

from hanbeon._errors import HanbeonError, UnavailableError

LONGEST_PAUSE = 30


@dataclass
class Answer:
    status: int
    json: Any
    retry_after: int

    def is_problem(self) -> bool:
        return isinstance(self.json, dict) and isinstance(self.json.get("code"), str)

    def error(self) -> HanbeonError:
        if not self.is_problem():
            return HanbeonError(
                "GATEWAY_REJECTED", f"{self.status} {self.json}", status=self.status
            )
        records = {name: self.json.get(name) for name in ("doubts", "cancel", "subscription")}
        detail = self.json.get("detail", "")
        return HanbeonError(self.json["code"], detail, status=self.status, **records)


class Signer:
    def __init__(self, url: str, region: str | None, session: Session | None) -> None:
        self._session = session or Session()
        in_url = re.search(r"\.execute-api\.([a-z0-9-]+)\.", url)
        region = region or (in_url[1] if in_url else os.environ.get("AWS_REGION"))
        self._region = region or self._session.get_config_variable("region")
        if not self._region:
            raise ValueError("region, or AWS_REGION, is needed to sign for this URL")

    def sign(self, request: AWSRequest) -> None:
        credentials = self._session.get_credentials()
        if credentials is None:
            raise NoCredentialsError
        # Frozen, or a refresh could pair one key with another's token.
        frozen = credentials.get_frozen_credentials()
        SigV4Auth(frozen, "execute-api", self._region).add_auth(request)


class Transport:
    """Signs a request, and sends it until it has an answer. Every route is safe to repeat."""

    def __init__(self, url: str, signer: Signer | None, tries: int, timeout: float) -> None:
        self._url, self._signer, self._tries = url.rstrip("/"), signer, tries
        self._http = urllib3.PoolManager(timeout=timeout, retries=False, maxsize=10)

    def send(self, method: str, target: str, body: object, idempotency_key: str | None) -> Any:
        # Frozen here, so that every try is the same request.
        data = None if body is None else json.dumps(body, allow_nan=False).encode()
        headers = {"Content-Type": "application/json"}
        if idempotency_key is not None:
            headers["Idempotency-Key"] = idempotency_key
        for tries in count(1):
            answer = self._try(AWSRequest(method, self._url + target, headers, data), data)
            pause = 0.25 * 2**tries * random.uniform(0.5, 1)
            if isinstance(answer, Answer):
                if answer.status < 300:
                    return answer.json
                if answer.status < 500 and answer.status != 429:
                    # API Gateway's refusal of a later try says nothing about an earlier one.
                    is_telling = tries == 1 or answer.is_problem()
                    raise answer.error() if is_telling else _unavailable(answer, tries)
                pause = max(pause, answer.retry_after)
            if tries >= self._tries:
                raise _unavailable(answer, tries)
            time.sleep(min(pause, LONGEST_PAUSE))

    def _try(self, request: AWSRequest, data: bytes | None) -> Answer | Exception:
        """An exception stands for no answer. So does a success that is cut short."""
        if self._signer:
            self._signer.sign(request)
        method, url, headers = str(request.method), str(request.url), dict(request.headers)
        try:
            reply = self._http.request(method, url, body=data, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            return error
        retry_after = reply.headers.get("Retry-After", "")
        seconds = int(retry_after) if retry_after.isdecimal() else 0
        try:
            return Answer(reply.status, reply.json(), seconds)
        except ValueError as error:
            return error if reply.status < 300 else Answer(reply.status, None, seconds)


def _unavailable(last: Answer | Exception, tries: int) -> UnavailableError:
    status = last.status if isinstance(last, Answer) else None
    detail = f"the outcome is unknown after try {tries}, which got {status or 'no answer'}"
    error = UnavailableError("UNAVAILABLE", detail, status=status)
    error.__cause__ = last.error() if isinstance(last, Answer) else last
    return error
