import { Webhook, WebhookVerificationError } from "standardwebhooks";

import { HanbeonError } from "./errors.js";
import type { Event } from "./schema.js";

/**
 * Verifies a webhook and returns its event, or throws `INVALID_SIGNATURE`. `body` must be the bytes
 * as they arrived. A later release may send a `type` that is not listed: answer 2xx to it.
 */
export function verifyEvent(
  body: string | Uint8Array,
  headers: Headers | Record<string, string | string[] | undefined>,
  secret: string,
): Event {
  if (typeof body !== "string" && !ArrayBuffer.isView(body)) {
    throw new TypeError("verifyEvent needs the raw body, and not what a JSON parser made of it");
  }
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const plain = Object.fromEntries(entries.map(([name, value]) => [name, String(value ?? "")]));
  try {
    return new Webhook(secret.trim()).verify(body, plain) as Event;
  } catch (cause) {
    if (!(cause instanceof WebhookVerificationError)) throw cause;
    throw new HanbeonError("INVALID_SIGNATURE", { detail: cause.message }, { cause });
  }
}
