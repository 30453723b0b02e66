// A small shop on the local stack: it sells, refunds, subscribes, and hears of each by webhook.
// docs/calling.md says how to run it.

import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

import { type Event, Hanbeon, verifyEvent } from "hanbeon";

const { HANBEON_URL: url = "http://127.0.0.1:8787", PORT = "3000", EVENT_SECRET } = process.env;
if (!EVENT_SECRET) throw new Error("set EVENT_SECRET to the secret that `hanbeon dev` printed");
const hanbeon = new Hanbeon({ url });

// A real shop keeps these ids in its database, in the transaction that acts on the event.
const seen = new Set<string>();
const news = new EventEmitter();

function handle(event: Event): void {
  if (seen.has(event.eventId)) return;
  seen.add(event.eventId);
  switch (event.type) {
    case "payment.paid":
      news.emit(`paid ${event.data.paymentKey}`, "ship the order");
      break;
    case "cancel.completed":
      news.emit(`refunded ${event.data.paymentKey}`, `${event.data.amount} won went back`);
      break;
    case "subscription.activated":
      news.emit(`active ${event.data.subscriptionId}`, `open the ${event.data.planId} plan`);
      break;
  }
}

const server = createServer((request, response) => {
  buffer(request)
    .then((body) => handle(verifyEvent(body, request.headers, EVENT_SECRET)))
    .then(
      () => response.writeHead(204).end(),
      (error: Error) => response.writeHead(400).end(error.message),
    );
});
await once(server.listen(Number(PORT), "127.0.0.1"), "listening");

/** Acts, and prints what the shop then hears by webhook. */
async function expect(name: string, act: () => Promise<unknown>): Promise<void> {
  const [heard] = await Promise.all([
    once(news, name, { signal: AbortSignal.timeout(60_000) }),
    act(),
  ]);
  console.log(`${name}: ${String(heard)}`);
}

/** Stands for PortOne's checkout in the customer's browser. */
async function inBrowser(path: string, body: object): Promise<void> {
  await fetch(`${url}/dev/portone/${path}`, { method: "POST", body: JSON.stringify(body) });
}

const [order, member] = [`order#${Date.now()}`, `member-${Date.now()}`];
await hanbeon.registerPayment(order, {
  items: [
    { paymentItemId: "rice", amount: 7000, name: "쌀 1kg" },
    { paymentItemId: "seaweed", amount: 3000, name: "김" },
  ],
});
await expect(`paid ${order}`, () => inBrowser("payments", { paymentId: order, amount: 10000 }));

// The customer clicks twice.
const giveBack = () => hanbeon.refund(order, { paymentItemIds: ["seaweed"], reason: "단순 변심" });
await expect(`refunded ${order}`, () => Promise.all([giveBack(), giveBack()]));

await hanbeon.putPlan("monthly-box", { name: "월간 꾸러미", amount: 9900, interval: "MONTH" });
await inBrowser("billing-keys", { billingKey: `card-${member}` });
const customer = { id: member, name: "고객", email: "c@example.com", phoneNumber: "01000000000" };
const terms = { planId: "monthly-box", billingKey: `card-${member}`, customer };
await expect(`active ${member}`, async () => hanbeon.wait(await hanbeon.subscribe(member, terms)));
for await (const invoice of hanbeon.listInvoices(member)) {
  console.log(`invoice: ${invoice.kind} ${invoice.amount} ${invoice.status}`);
}
server.close();
server.closeAllConnections();
