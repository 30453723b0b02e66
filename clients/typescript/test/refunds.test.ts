import assert from "node:assert/strict";
import { test } from "node:test";

import { Hanbeon, StillPendingError, UnavailableError } from "../src/index.js";
import { client, control, fails, hanbeon, inject, refunded, requests, sell } from "./stack.js";

const line = { paymentItemIds: [1], reason: "단순 변심" };
const amount = { amount: 1_000, reason: "배송 지연" };

for (const fault of ["dropReply", "cutReply", "hang", 503, 504, 429]) {
  test(`after ${fault} the same request is sent again, and refunds once`, async () => {
    const key = `order-${fault}`;
    await sell(key);
    await inject(fault);
    const impatient = client({ timeoutMs: fault === "hang" ? 2_000 : undefined });
    const refund = await hanbeon.wait(
      await impatient.refund(key, amount, { idempotencyKey: "c1" }),
    );
    const [first, second] = await requests();
    assert.deepEqual(second, first);
    assert.deepEqual([refund.status, await refunded(key)], ["COMPLETED", 1_000]);
  });
}

test("an outcome that stays unknown is never told as a refusal", async () => {
  await sell("unknown");
  for (const second of ["dropReply", 403]) {
    await inject("dropReply", second);
    const error = await fails(client({ tries: 2 }).refund("unknown", line), "UNAVAILABLE");
    assert.ok(error instanceof UnavailableError);
  }
  assert.equal((await hanbeon.refund("unknown", line)).status, "COMPLETED");
  assert.equal(await refunded("unknown"), 3_000);
});

test("what would be unsafe to send does not compile, and is not sent", async () => {
  await inject();
  const units = { items: [{ paymentItemId: 2, quantity: 1 }], reason: "반품" };
  // @ts-expect-error: an amount needs a key
  await fails(hanbeon.refund("p", amount), "IDEMPOTENCY_KEY_REQUIRED");
  // @ts-expect-error: so do units
  await fails(hanbeon.refund("p", units, {}), "IDEMPOTENCY_KEY_REQUIRED");
  // @ts-expect-error: a preview is no refund
  await fails(hanbeon.refund("p", { ...line, preview: true }), "INVALID_REQUEST");
  await fails(hanbeon.refund("p", amount, { idempotencyKey: "" }), "IDEMPOTENCY_KEY_REQUIRED");
  await fails(hanbeon.refund("p", amount, { idempotencyKey: "반품-1" }), "INVALID_REQUEST");
  await fails(hanbeon.refund("p", { ...line, expectedAmount: NaN }), "INVALID_REQUEST");
  for (const id of ["", "..", "a/coupon", "a?b"]) {
    await fails(hanbeon.getSubscription(id), "INVALID_REQUEST");
  }
  assert.deepEqual(await requests(), []);
});

test("a problem is an error with its code and records, and is not sent again", async () => {
  await sell("doubt");
  await control("/dev/portone/payments/doubt/refund", { amount: 2_000 });
  await inject();
  const { status, doubts } = await fails(hanbeon.refund("doubt", line), "POSSIBLE_DUPLICATE");
  assert.deepEqual([status, doubts[0]?.amount, (await requests()).length], [409, 2_000, 1]);
  await hanbeon.refund("doubt", { ...line, acknowledge: doubts.map((doubt) => doubt.id) });
  assert.equal(await refunded("doubt"), 5_000);
});

test("wait follows a 202 to its end, under any payment key", async () => {
  for (const [key, outcome] of [
    ["주문 #2/%41+?&'(*)", "SUCCEEDED"],
    ["a%41", "FAILED"],
  ] as const) {
    await sell(key);
    await control("/dev/portone/scripts/cancel", { script: "requested", paymentId: key });
    const pending = await hanbeon.refund(key, line);
    const late = await fails(hanbeon.wait(pending, { timeoutMs: 50 }), "STILL_PENDING");
    assert.ok(late instanceof StillPendingError && late.cancel?.paymentKey === key);

    await control(`/dev/portone/payments/${encodeURIComponent(key)}/settle-cancellation`, {
      outcome,
    });
    if (outcome === "FAILED") await fails(hanbeon.wait(pending), "GATEWAY_REFUSED");
    else assert.equal((await hanbeon.wait(pending)).status, "COMPLETED");
    assert.equal(await refunded(key), outcome === "FAILED" ? 0 : 3_000);
  }
});

test("a key that looks like part of a path names its own payment", async () => {
  for (const key of ["-", "a/cancels", "a b", "a+b", "a:b"]) {
    await sell(key);
    assert.equal((await hanbeon.getPayment(key)).paymentKey, key);
  }
});

test("the local stack is called unsigned, and a wrong signature is the gateway's refusal", async () => {
  await sell("local", new Hanbeon({ url: `${await control<string>("/gateway/stack")}/` }));
  const wrong = { accessKeyId: "dummy", secretAccessKey: "wrong" };
  for (const options of [{ sign: undefined }, { credentials: wrong }, { region: "us-east-1" }]) {
    assert.equal(
      (await fails(client(options).getPayment("local"), "GATEWAY_REJECTED")).status,
      403,
    );
  }
});

test("an aborted call is not sent again", async () => {
  await inject("hang");
  const call = hanbeon.getPayment("p", { signal: AbortSignal.timeout(1_000) });
  await assert.rejects(call, { name: "TimeoutError" });
  assert.ok((await requests()).length <= 1);
});
