"""A refund behind Powertools' idempotency, set up as its guide recommends."""

import json
import os
from typing import Any, TypedDict
from urllib.parse import quote, unquote

import urllib3
from aws_lambda_powertools.utilities.idempotency import (
    DynamoDBPersistenceLayer,
    IdempotencyConfig,
    idempotent_function,
)
from aws_lambda_powertools.utilities.typing import LambdaContext

# It keeps no ledger, so every item has this price.
ITEM_PRICE = 3000

PORTONE = os.environ["PORTONE_API_URL"]
STORE_ID = os.environ["PORTONE_STORE_ID"]
AUTHORIZATION = f"PortOne {os.environ['PORTONE_API_SECRET']}"
SENDS_KEY = os.environ["SEND_IDEMPOTENCY_KEY"] == "true"

connections = urllib3.PoolManager(retries=False)
store = DynamoDBPersistenceLayer(table_name=os.environ["TABLE_NAME"])
config = IdempotencyConfig(
    event_key_jmespath="[paymentKey, paymentItemIds]",
    use_local_cache=os.environ["LOCAL_CACHE"] == "true",
)


class Refund(TypedDict):
    paymentKey: str
    paymentItemIds: list[int]
    reason: str


def cancel(refund: Refund) -> dict[str, object]:
    payment, items = refund["paymentKey"], refund["paymentItemIds"]
    amount = ITEM_PRICE * len(items)
    headers = {"authorization": AUTHORIZATION}
    if SENDS_KEY:
        headers["idempotency-key"] = f'"cancel-{payment}-items-{"-".join(map(str, items))}"'
    reply = connections.request(
        "POST",
        f"{PORTONE}/payments/{quote(payment, safe='')}/cancel",
        json={"storeId": STORE_ID, "amount": amount, "reason": refund["reason"]},
        headers=headers,
    )
    if reply.status != 200:
        raise RuntimeError(f"PortOne answered {reply.data!r}")
    made = reply.json()["cancellation"]["id"]
    return {"status": "COMPLETED", "paymentKey": payment, "amount": amount, "cancellationId": made}


cancel_once = idempotent_function(
    cancel, data_keyword_argument="refund", persistence_store=store, config=config
)


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, object]:
    config.register_lambda_context(context)
    refund = json.loads(event["body"]) | {"paymentKey": unquote(event["rawPath"].split("/")[3])}
    return {"statusCode": 200, "body": json.dumps(cancel_once(refund=refund))}
