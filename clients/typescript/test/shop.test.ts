import assert from "node:assert/strict";
import { test } from "node:test";

import { verifyEvent } from "../src/index.js";
import { all, control, fails, hanbeon, inject, refunded, sell, signUp } from "./stack.js";

const DAY_MS = 86_400_000;
const inDays = (days: number) => new Date(Date.now() + days * DAY_MS).toISOString();

test("every route of the shop's API has a method", async () => {
  await sell("order");
  const body = { paymentItemIds: [1], reason: "반품" };
  const preview = await hanbeon.previewRefund("order", body);
  assert.deepEqual(
    ["preview" in preview && preview.preview.amount, await refunded("order")],
    [3_000, 0],
  );
  const { cancelRequestId } = await hanbeon.refund("order", body);
  assert.equal((await hanbeon.getRefund("order", cancelRequestId)).amount, 3_000);
  await fails(hanbeon.withdrawRefund("order", cancelRequestId), "WRONG_STATUS");
  assert.equal((await hanbeon.getPayment("order")).cancelledAmount, 3_000);

  const [id, terms] = ["team:1", await signUp("card")];
  await hanbeon.putCoupon("tenth", { percentOff: 10 });
  assert.equal((await hanbeon.getPlan("basic")).amount, 9_900);
  assert.equal((await hanbeon.getCoupon("tenth")).percentOff, 10);
  assert.deepEqual(
    [(await all(hanbeon.listPlans())).length, (await all(hanbeon.listCoupons())).length],
    [1, 1],
  );

  await hanbeon.subscribe("trial", { ...terms, trialDays: 7 });
  await hanbeon.moveTrialEnd("trial", { trialEndsAt: inDays(14) });
  await fails(hanbeon.recoverSubscription("trial"), "WRONG_STATUS");
  await fails(hanbeon.recordConsent("trial", { amount: 1 }), "AMOUNT_CHANGED");
  const [start, end] = ["2020-01-01T00:00:00Z", "2020-02-01T00:00:00Z"];
  const period = { anchor: start, currentPeriodStart: start, currentPeriodEnd: end };
  await hanbeon.importSubscription("old", {
    ...terms,
    ...period,
    status: "PAST_DUE",
    dryRun: true,
  });

  assert.equal((await hanbeon.subscribe(id, terms)).status, "ACTIVE");
  await hanbeon.changePlan(id, { quantity: 2, when: "PERIOD_END" });
  await hanbeon.setBillingKey(id, { billingKey: (await signUp("new-card")).billingKey });
  await hanbeon.setContacts(id, { email: "new@example.com" });
  await hanbeon.setCoupon(id, { couponId: "tenth" });
  await hanbeon.removeCoupon(id);
  await hanbeon.grantCredit(id, { amount: 500, description: "보상" }, { idempotencyKey: "k1" });
  const extra = { amount: 2_000, description: "초과 사용", when: "NEXT_INVOICE" } as const;
  await hanbeon.addExtra(id, extra, { idempotencyKey: "k2" });
  assert.equal((await hanbeon.getUpcomingInvoice(id)).amount, 2 * 9_900 - 500 + 2_000);
  assert.equal((await hanbeon.pauseSubscription(id)).pauseAtPeriodEnd, true);
  await hanbeon.resumeSubscription(id);
  await hanbeon.wait(await hanbeon.cancelSubscription(id, { when: "NOW", refund: "PERIOD" }));
  const { version: expectedVersion } = await hanbeon.getSubscription(id);
  await hanbeon.restartSubscription(id, { ...terms, expectedVersion });
  const [period1] = await all(hanbeon.listPeriods(id));
  assert.equal(await refunded(period1?.paymentId ?? ""), 9_900);
  assert.equal((await all(hanbeon.listInvoices(id)))[0]?.kind, "SIGN_UP");
  assert.equal((await all(hanbeon.listCustomerSubscriptions(terms.customer.id))).length, 2);
  assert.ok((await hanbeon.getCustomerPayments(terms.customer.id)).items.length > 0);

  assert.deepEqual(await control("/gateway/uncalled"), [], "these routes have no method");
});

test("a list is followed over its pages, and a lost page is asked for again", async () => {
  const ids = ["x1", "x2", "x3", "x4", "x5"];
  for (const id of ids) await hanbeon.putCoupon(id, { amountOff: 100 });
  await inject("", "dropReply");
  const coupons = await all(hanbeon.listCoupons({ order: "DESC", pageSize: 2 }));
  assert.deepEqual(coupons.map((coupon) => coupon.couponId).slice(0, 5), ids.toReversed());
});

test("wait tells a charge that was paid from one that was declined, and tries no card again", async () => {
  for (const outcome of ["SUCCEEDED", "FAILED"]) {
    const terms = await signUp(outcome);
    await control("/dev/portone/scripts/charge", { script: "pending", billingKey: outcome });
    const open = await hanbeon.subscribe(outcome, terms);
    await control(`/dev/portone/payments/${open.openCharge?.paymentId}/settle`, { outcome });
    if (outcome === "FAILED") await fails(hanbeon.wait(open), "PAYMENT_DECLINED");
    else assert.equal((await hanbeon.wait(open)).status, "ACTIVE");
    assert.equal((await all(hanbeon.listPeriods(outcome))).length, 1);
  }
});

test("a webhook is verified and typed in one call", async () => {
  await sell("announced");
  await hanbeon.refund("announced", { all: true, reason: "품절 😀" });
  await control("/dev/sweep", {});
  type Post = { body: string; headers: Record<string, string> };
  const { secret, posts } = await control<{ secret: string; posts: Post[] }>("/gateway/webhooks");
  const events = posts.map((it) =>
    verifyEvent(Buffer.from(it.body), new Headers(it.headers), secret),
  );
  const refunds = events.flatMap((event) =>
    event.type === "cancel.completed" ? [event.data] : [],
  );
  assert.equal(refunds.find((refund) => refund.paymentKey === "announced")?.amount, 10_000);

  const { body, headers } = posts[0] as Post;
  assert.equal(verifyEvent(body, headers, secret).eventId, headers["webhook-id"]);
  const invalid = { code: "INVALID_SIGNATURE" };
  assert.throws(() => verifyEvent(`${body} `, headers, secret), invalid);
  assert.throws(() => verifyEvent(body, headers, "whsec_b3RoZXI="), invalid);
  assert.throws(() => verifyEvent(body, {}, secret), invalid);
  assert.throws(() => verifyEvent(JSON.parse(body) as string, headers, secret), /raw body/);
});
