import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlencode

from hanbeon._errors import HanbeonError


def target_of(route: str, ids: Sequence[str], query: Mapping[str, object]) -> str:
    """Fills a route's `{names}` with `ids`, in order, and adds the query's values that are set.

    API Gateway decodes a path before Hanbeon sees it, so a payment's or a customer's awkward id
    goes in the query. No other id may be awkward.
    """
    given = {name: value for name, value in query.items() if value is not None}
    path = route
    for name, value in zip(re.findall(r"\{(\w+)\}", route), ids, strict=True):
        if not isinstance(value, str) or not value:
            raise HanbeonError("INVALID_REQUEST", f"{name}: must be a text, and not empty")
        if name in ("paymentKey", "customerId") and not re.fullmatch(
            r"\w[\w.~-]*", value, re.ASCII
        ):
            given[name], value = value, "-"
        elif value in (".", "..") or not re.fullmatch(r"[\w.:~-]+", value, re.ASCII):
            raise HanbeonError("INVALID_REQUEST", f"{name}: must be of A-Z a-z 0-9 _ . : -")
        path = path.replace(f"{{{name}}}", quote(value))
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path
