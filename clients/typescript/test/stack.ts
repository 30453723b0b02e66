// `hanbeon dev` behind a stand-in for API Gateway: see clients/gateway/gateway.py.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

import { type ErrorCode, Hanbeon, HanbeonError, type Options } from "../src/index.js";

// The credential chain ends at its first link, and so calls nobody.
delete process.env.AWS_PROFILE;
Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy",
  AWS_SESSION_TOKEN: "dummy",
  AWS_REGION: "ap-northeast-2",
  AWS_EC2_METADATA_DISABLED: "true",
});

const script = fileURLToPath(new URL("../../../gateway/gateway.py", import.meta.url));
const gateway = spawn("python3", [script], { stdio: ["pipe", "pipe", "inherit"] });
after(() => void gateway.stdin.end());
const url = String(await once(gateway.stdout, "data")).trim();

export const client = (options?: Options) => new Hanbeon({ url, sign: true, ...options });
export const hanbeon = client();

/** A GET, or with a body a POST, of a `/dev` or `/gateway` route. */
export async function control<T>(path: string, body?: object): Promise<T> {
  const reply = await fetch(url + path, body && { method: "POST", body: JSON.stringify(body) });
  assert.ok(reply.ok, `${path}: ${reply.status}`);
  return (await reply.json()) as T;
}

export const requests = () => control<object[]>("/gateway/requests");

/** What the next requests meet. It forgets the requests so far. */
export async function inject(...faults: (string | number)[]): Promise<void> {
  await control("/gateway/faults", faults);
  await requests();
}

/** A paid order of 10,000: line 1 is 3,000, and line 2 is seven units. */
export async function sell(paymentId: string, through = hanbeon): Promise<void> {
  await control("/dev/portone/payments", { paymentId, amount: 10_000 });
  const items = [
    { paymentItemId: 1, amount: 3_000 },
    { paymentItemId: 2, amount: 7_000, quantity: 7, name: "쌀 1kg" },
  ];
  await through.registerPayment(paymentId, { items });
}

/** On the simulator's own books. */
export async function refunded(paymentId: string): Promise<number> {
  const path = `/dev/portone/payments/${encodeURIComponent(paymentId)}`;
  return (await control<{ refunded: number }>(path)).refunded;
}

/** Issues a card, and returns the body of a sign-up with it. */
export async function signUp(billingKey: string) {
  await control("/dev/portone/billing-keys", { billingKey });
  await hanbeon.putPlan("basic", { name: "Basic", amount: 9_900, interval: "MONTH" });
  const customer = {
    id: `${billingKey}@example.com`,
    name: "고객",
    email: "c@example.com",
    phoneNumber: "01000000000",
  };
  return { planId: "basic", billingKey, customer };
}

export async function fails(call: Promise<unknown>, code: ErrorCode): Promise<HanbeonError> {
  const error: unknown = await call.catch((thrown: unknown) => thrown);
  assert.ok(error instanceof HanbeonError, `no ${code}, but ${JSON.stringify(error)}`);
  assert.equal(error.code, code, error.message);
  return error;
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
