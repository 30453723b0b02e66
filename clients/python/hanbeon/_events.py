from collections.abc import Iterable
from typing import Protocol

from standardwebhooks import Webhook, WebhookVerificationError

from hanbeon._errors import HanbeonError
from hanbeon.types import Event


class Headers(Protocol):
    """A dict, or any web framework's headers."""

    def items(self) -> Iterable[tuple[str, str]]: ...


def verify_event(body: bytes | str, headers: Headers, secret: str) -> Event:
    """Verifies a webhook and returns its event, or raises `INVALID_SIGNATURE`.

    `body` must be the bytes as they arrived. A later release may send a `type` that is not listed:
    answer 2xx to it.
    """
    try:
        event: Event = Webhook(secret.strip()).verify(body, dict(headers.items()))
    except WebhookVerificationError as error:
        raise HanbeonError("INVALID_SIGNATURE", str(error)) from error
    return event
