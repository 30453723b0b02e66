// A refund behind Powertools' idempotency, set up as its guide recommends.

import { IdempotencyConfig, makeIdempotent } from "@aws-lambda-powertools/idempotency";
import { DynamoDBPersistenceLayer } from "@aws-lambda-powertools/idempotency/dynamodb";
import type { APIGatewayProxyEventV2, APIGatewayProxyResultV2, Context } from "aws-lambda";

import { exchange, setting } from "./exchange";

interface Refund {
  paymentKey: string;
  paymentItemIds: number[];
  reason: string;
}

/** It keeps no ledger, so every item has this price. */
const ITEM_PRICE = 3000;

const portOne = setting("PORTONE_API_URL");
const storeId = setting("PORTONE_STORE_ID");
const authorization = `PortOne ${setting("PORTONE_API_SECRET")}`;
const sendsKey = setting("SEND_IDEMPOTENCY_KEY") === "true";

const persistenceStore = new DynamoDBPersistenceLayer({ tableName: setting("TABLE_NAME") });
const config = new IdempotencyConfig({
  eventKeyJmesPath: "[paymentKey, paymentItemIds]",
  useLocalCache: setting("LOCAL_CACHE") === "true",
});

async function cancel({ paymentKey, paymentItemIds, reason }: Refund): Promise<string> {
  const amount = ITEM_PRICE * paymentItemIds.length;
  const key = `"cancel-${paymentKey}-items-${paymentItemIds.join("-")}"`;
  const reply = await exchange(
    `${portOne}/payments/${encodeURIComponent(paymentKey)}/cancel`,
    JSON.stringify({ storeId, amount, reason }),
    { authorization, "content-type": "application/json", ...(sendsKey && { "idempotency-key": key }) },
  );
  if (reply.status !== 200) throw new Error(`PortOne answered ${reply.body}`);
  const { cancellation } = JSON.parse(reply.body) as { cancellation: { id: string } };
  return JSON.stringify({ status: "COMPLETED", paymentKey, amount, cancellationId: cancellation.id });
}

const cancelOnce = makeIdempotent(cancel, { persistenceStore, config });

export async function handler(
  event: APIGatewayProxyEventV2,
  context: Context,
): Promise<APIGatewayProxyResultV2> {
  config.registerLambdaContext(context);
  const paymentKey = decodeURIComponent(event.rawPath.split("/")[3] ?? "");
  const refund = JSON.parse(event.body ?? "") as Omit<Refund, "paymentKey">;
  return { statusCode: 200, body: await cancelOnce({ ...refund, paymentKey }) };
}
