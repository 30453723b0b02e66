import { setTimeout as sleep } from "node:timers/promises";

import { Sha256 } from "@aws-crypto/sha256-js";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { SignatureV4, type SignatureV4Init } from "@smithy/signature-v4";

import { HanbeonError, UnavailableError } from "./errors.js";
import type { Problem } from "./schema.js";
import { encode, invalid, type Target } from "./target.js";

export interface Options {
  /** The stack's `ShopApiUrl`, or the local stack's URL. By default `HANBEON_URL`. */
  url?: string;
  /** By default, requests to an `https` URL are signed and others are not. */
  sign?: boolean;
  /** By default the one in the URL, or else `AWS_REGION`. */
  region?: string;
  /** By default the AWS SDK's credential chain. */
  credentials?: SignatureV4Init["credentials"];
  /** How often a request is sent before `UnavailableError`: 5 by default. */
  tries?: number;
  /** For one try: 35,000 by default, since the API may take 30 seconds. */
  timeoutMs?: number;
}

export interface Call extends Target {
  method: string;
  body?: object | undefined;
  idempotencyKey?: string | undefined;
  signal?: AbortSignal | undefined;
}

interface Answer {
  status: number;
  json: unknown;
  retryAfterMs: number;
}

const LONGEST_PAUSE_MS = 30_000;

/** Signs a request, and sends it until it has an answer. Every route is safe to repeat. */
export class Transport {
  readonly #url: URL;
  readonly #signer: SignatureV4 | undefined;
  readonly #tries: number;
  readonly #timeoutMs: number;

  constructor(options: Options) {
    const url = (options.url ?? process.env.HANBEON_URL ?? "").trim();
    if (!/^https?:\/\//i.test(url)) {
      throw new TypeError("url, or HANBEON_URL, must start with https:// or http://");
    }
    this.#url = new URL(url);
    const signs = options.sign ?? this.#url.protocol === "https:";
    this.#signer = signs ? signerFor(this.#url, options) : undefined;
    this.#tries = options.tries ?? 5;
    this.#timeoutMs = options.timeoutMs ?? 35_000;
  }

  async send(call: Call): Promise<unknown> {
    // Frozen here, so that every try is the same request.
    const body = call.body && JSON.stringify(call.body, refuseNaN);
    for (let tries = 1; ; tries++) {
      const answer = await this.#try(await this.#request(call, body), call.signal);
      const isAnswer = !(answer instanceof Error);
      if (isAnswer && answer.status < 300) return answer.json;
      const isFinal = isAnswer && answer.status < 500 && answer.status !== 429;
      // API Gateway's refusal of a later try says nothing about an earlier one.
      if (isFinal && (tries === 1 || isProblem(answer.json))) throw errorOf(answer);
      if (isFinal || !(tries < this.#tries)) throw unavailable(answer, tries);
      const backOff = 250 * 2 ** tries * (0.5 + Math.random() / 2);
      const pause = Math.max(backOff, isAnswer ? answer.retryAfterMs : 0);
      await sleep(Math.min(pause, LONGEST_PAUSE_MS), undefined, { signal: call.signal });
    }
  }

  async #request(call: Call, body: string | undefined): Promise<Request> {
    const { host, hostname, origin, pathname, protocol } = this.#url;
    const { method, query, idempotencyKey } = call;
    const path = pathname.replace(/\/$/, "") + call.path;
    let headers: Record<string, string> = { host, "content-type": "application/json" };
    if (idempotencyKey !== undefined) headers["idempotency-key"] = idempotencyKey;
    if (this.#signer) {
      const request = { method, protocol, hostname, path, query, headers, body };
      ({ headers } = await this.#signer.sign(request));
    }
    const pairs = Object.entries(query).map(([name, value]) => `${name}=${encode(value)}`);
    const url = origin + path + (pairs.length ? `?${pairs.join("&")}` : "");
    return new Request(url, { method, headers, body, redirect: "manual" });
  }

  /** An `Error` stands for no answer. So does a success that is cut short. */
  async #try(request: Request, signal: AbortSignal | undefined): Promise<Answer | Error> {
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    try {
      const reply = await fetch(request, { signal: AbortSignal.any([timeout, signal ?? timeout]) });
      const json: unknown = await (reply.ok ? reply.json() : reply.json().catch(() => undefined));
      const retryAfterMs = 1000 * Number(reply.headers.get("retry-after")) || 0;
      return { status: reply.status, json, retryAfterMs };
    } catch (cause) {
      signal?.throwIfAborted();
      return new Error("no answer", { cause });
    }
  }
}

function signerFor(url: URL, options: Options): SignatureV4 {
  const inUrl = /\.execute-api\.([a-z0-9-]+)\./.exec(url.hostname)?.[1];
  const region = options.region ?? inUrl ?? process.env.AWS_REGION;
  if (!region) throw new TypeError("region, or AWS_REGION, is needed to sign for this URL");
  const credentials = options.credentials ?? defaultProvider();
  return new SignatureV4({ service: "execute-api", region, credentials, sha256: Sha256 });
}

/** JSON would turn it into `null`, which the API reads as a field that was left out. */
function refuseNaN(name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw invalid(`${name}: is ${value}`);
  return value;
}

function isProblem(json: unknown): json is Problem {
  return typeof (json as Problem | undefined)?.code === "string";
}

function errorOf({ status, json }: Answer): HanbeonError {
  if (isProblem(json)) return new HanbeonError(json.code, json);
  const detail = `${status} ${JSON.stringify(json) ?? "without JSON"}`;
  return new HanbeonError("GATEWAY_REJECTED", { status, detail });
}

function unavailable(last: Answer | Error, tries: number): UnavailableError {
  const cause = last instanceof Error ? last : errorOf(last);
  const status = last instanceof Error ? undefined : last.status;
  const detail = `the outcome is unknown after try ${tries}, which got ${status ?? "no answer"}`;
  return new UnavailableError("UNAVAILABLE", { status, detail }, { cause });
}
