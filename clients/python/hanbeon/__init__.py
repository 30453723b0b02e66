"""A client of Hanbeon's shop API. Bodies and records are the typed dicts of `hanbeon.types`."""

from hanbeon._client import Hanbeon
from hanbeon._errors import ErrorCode, HanbeonError, StillPendingError, UnavailableError
from hanbeon._events import verify_event

__all__ = [
    "ErrorCode",
    "Hanbeon",
    "HanbeonError",
    "StillPendingError",
    "UnavailableError",
    "verify_event",
]
