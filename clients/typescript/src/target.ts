import { HanbeonError } from "./errors.js";

/** A path that is percent-encoded, and a query that is not yet. */
export interface Target {
  path: string;
  query: Record<string, string>;
}

/** As Signature Version 4 wants it, which is stricter than `encodeURIComponent`. */
export function encode(text: string): string {
  const escape = (it: string) => `%${it.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/[!'()*]/g, escape);
}

/**
 * Fills a route's `{names}` with `ids`, in order. API Gateway decodes a path before Hanbeon sees
 * it, so a payment's or a customer's awkward id goes in the query. No other may be awkward.
 */
export function targetOf(route: string, ids: readonly string[]): Target {
  const [query, rest] = [{} as Target["query"], [...ids]];
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => {
    const id = rest.shift();
    if (typeof id !== "string" || id === "")
      throw invalid(`${name}: must be a text, and not empty`);
    if (["paymentKey", "customerId"].includes(name) && !/^\w[\w.~-]*$/.test(id)) {
      query[name] = id;
      return "-";
    }
    if (/[^\w.:~-]|^\.\.?$/.test(id)) throw invalid(`${name}: must be of A-Z a-z 0-9 _ . : -`);
    return encode(id);
  });
  return { path, query };
}

export function invalid(detail: string): HanbeonError {
  return new HanbeonError("INVALID_REQUEST", { detail });
}
