import { setTimeout as sleep } from "node:timers/promises";

import { HanbeonError, StillPendingError } from "./errors.js";
import type * as api from "./schema.js";
import { invalid, targetOf } from "./target.js";
import { type Options, Transport } from "./transport.js";

export interface CallOptions {
  /** Stops waiting for the answer. The request may still take effect. */
  signal?: AbortSignal;
}

export interface KeyedOptions extends CallOptions {
  /** Your own id of the claim, credit or extra, and never a new one for each try. */
  idempotencyKey: string;
}

export interface ListOptions extends CallOptions {
  order?: "ASC" | "DESC";
  /** How many items one request reads. The iterator goes on to the end. */
  pageSize?: number;
}

export interface WaitOptions extends CallOptions {
  /** 120,000 by default. */
  timeoutMs?: number;
}

export type RefundBody = Omit<api.CancelBody, "preview"> & { preview?: never };

/** Lines, or all: its content tells a repeat from a new refund, so it needs no key. */
export type RefundByContent = RefundBody & { amount?: never; items?: never };

type Route = keyof api.paths;
type Operation<R extends Route, M extends Method> = NonNullable<api.paths[R][M]>;
type Method = "get" | "put" | "post" | "delete";
type Json = { content: { "application/json": unknown } };
type In<Message> = Extract<Message, Json>["content"]["application/json"];
type Body<O> = O extends { requestBody?: infer Message } ? NonNullable<In<Message>> : never;
type Reply<O> = O extends { responses: infer ByStatus } ? In<ByStatus[keyof ByStatus]> : never;

/**
 * The shop's API. Each call is sent again after a 5xx, a 429 or no answer, and takes effect once.
 * One that is accepted but not finished returns its record as it stands: pass that to `wait`.
 */
export class Hanbeon {
  readonly #transport: Transport;

  constructor(options: Options = {}) {
    this.#transport = new Transport(options);
  }

  /** Registers an order's lines, so that they can be refunded by id. */
  registerPayment(
    paymentKey: string,
    body: api.RegisterBody,
    options?: CallOptions,
  ): Promise<api.PaymentView> {
    return this.#call("put", "/v1/payments/{paymentKey}", [paymentKey], body, options);
  }

  getPayment(paymentKey: string, options?: CallOptions): Promise<api.PaymentView> {
    return this.#call("get", "/v1/payments/{paymentKey}", [paymentKey], undefined, options);
  }

  /** Refunds whole lines, what is left of them, or all. */
  refund(
    paymentKey: string,
    body: RefundByContent,
    options?: Partial<KeyedOptions>,
  ): Promise<api.CancelView>;
  /** Units or an amount can rightly be refunded twice, so only a key tells a repeat. */
  refund(paymentKey: string, body: RefundBody, options: KeyedOptions): Promise<api.CancelView>;
  async refund(
    paymentKey: string,
    body: RefundBody,
    options?: Partial<KeyedOptions>,
  ): Promise<api.CancelView> {
    if (body.preview) throw invalid("preview: call previewRefund");
    if (body.amount != null || body.items != null) requireKey(options);
    const route = "/v1/payments/{paymentKey}/cancels";
    return (await this.#call("post", route, [paymentKey], body, options)) as api.CancelView;
  }

  /** Moves nothing. It answers with `preview` or, if this refund was asked for before, with that. */
  previewRefund(
    paymentKey: string,
    body: RefundBody,
    options?: Partial<KeyedOptions>,
  ): Promise<api.CancelAnswer> {
    const preview = { ...body, preview: true };
    return this.#call("post", "/v1/payments/{paymentKey}/cancels", [paymentKey], preview, options);
  }

  getRefund(
    paymentKey: string,
    cancelRequestId: string,
    options?: CallOptions,
  ): Promise<api.CancelView> {
    const route = "/v1/payments/{paymentKey}/cancels/{cancelRequestId}";
    return this.#call("get", route, [paymentKey, cancelRequestId], undefined, options);
  }

  /** Takes back a refund that is queued or has failed. */
  withdrawRefund(
    paymentKey: string,
    cancelRequestId: string,
    body: api.WithdrawBody = {},
    options?: CallOptions,
  ): Promise<api.CancelView> {
    const route = "/v1/payments/{paymentKey}/cancels/{cancelRequestId}/withdraw";
    return this.#call("post", route, [paymentKey, cancelRequestId], body, options);
  }

  putPlan(planId: string, body: api.PlanBody, options?: CallOptions): Promise<api.PlanView> {
    return this.#call("put", "/v1/plans/{planId}", [planId], body, options);
  }

  getPlan(planId: string, options?: CallOptions): Promise<api.PlanView> {
    return this.#call("get", "/v1/plans/{planId}", [planId], undefined, options);
  }

  listPlans(options?: ListOptions): AsyncGenerator<api.PlanView, void> {
    return this.#list("/v1/plans", [], options);
  }

  putCoupon(
    couponId: string,
    body: api.CouponBody,
    options?: CallOptions,
  ): Promise<api.CouponView> {
    return this.#call("put", "/v1/coupons/{couponId}", [couponId], body, options);
  }

  getCoupon(couponId: string, options?: CallOptions): Promise<api.CouponView> {
    return this.#call("get", "/v1/coupons/{couponId}", [couponId], undefined, options);
  }

  listCoupons(options?: ListOptions): AsyncGenerator<api.CouponView, void> {
    return this.#list("/v1/coupons", [], options);
  }

  /** Signs a customer up under your own id, and charges unless it is a trial. */
  subscribe(
    subscriptionId: string,
    body: api.SignUpBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("put", "/v1/subscriptions/{id}", [subscriptionId], body, options);
  }

  /** Adopts a subscription that is running elsewhere. It never charges. */
  importSubscription(
    subscriptionId: string,
    body: api.ImportBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/import", [subscriptionId], body, options);
  }

  getSubscription(subscriptionId: string, options?: CallOptions): Promise<api.SubscriptionView> {
    return this.#call("get", "/v1/subscriptions/{id}", [subscriptionId], undefined, options);
  }

  /** Changes the plan, the seats or both. With `preview` it only says what that would cost. */
  changePlan(
    subscriptionId: string,
    body: api.ChangePlanBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    const route = "/v1/subscriptions/{id}/change-plan";
    return this.#call("post", route, [subscriptionId], body, options);
  }

  setBillingKey(
    subscriptionId: string,
    body: api.BillingKeyBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("put", "/v1/subscriptions/{id}/billing-key", [subscriptionId], body, options);
  }

  setContacts(
    subscriptionId: string,
    body: api.ContactsBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("put", "/v1/subscriptions/{id}/customer", [subscriptionId], body, options);
  }

  setCoupon(
    subscriptionId: string,
    body: api.SetCouponBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("put", "/v1/subscriptions/{id}/coupon", [subscriptionId], body, options);
  }

  removeCoupon(
    subscriptionId: string,
    body: api.RemoveCouponBody = {},
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("delete", "/v1/subscriptions/{id}/coupon", [subscriptionId], body, options);
  }

  async grantCredit(
    subscriptionId: string,
    body: api.CreditBody,
    options: KeyedOptions,
  ): Promise<api.SubscriptionView> {
    requireKey(options);
    return this.#call("post", "/v1/subscriptions/{id}/credits", [subscriptionId], body, options);
  }

  /** Bills something besides the plan, now or on the next invoice. */
  async addExtra(
    subscriptionId: string,
    body: api.ExtraBody,
    options: KeyedOptions,
  ): Promise<api.SubscriptionView> {
    requireKey(options);
    return this.#call("post", "/v1/subscriptions/{id}/extras", [subscriptionId], body, options);
  }

  moveTrialEnd(
    subscriptionId: string,
    body: api.TrialBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/trial", [subscriptionId], body, options);
  }

  /** Records the customer's consent to the upcoming invoice. */
  recordConsent(
    subscriptionId: string,
    body: api.ConsentBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/consent", [subscriptionId], body, options);
  }

  /** Charges a past-due subscription now. */
  recoverSubscription(
    subscriptionId: string,
    body: api.RecoverBody = {},
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/recover", [subscriptionId], body, options);
  }

  pauseSubscription(
    subscriptionId: string,
    body: api.PauseBody = {},
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/pause", [subscriptionId], body, options);
  }

  /** Ends a pause, or takes back a pause or a cancel that waits for the period's end. */
  resumeSubscription(
    subscriptionId: string,
    body: api.ResumeBody = {},
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/resume", [subscriptionId], body, options);
  }

  cancelSubscription(
    subscriptionId: string,
    body: api.CancelSubscriptionBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/cancel", [subscriptionId], body, options);
  }

  /** Starts a cancelled subscription again, under its id. */
  restartSubscription(
    subscriptionId: string,
    body: api.RestartBody,
    options?: CallOptions,
  ): Promise<api.SubscriptionView> {
    return this.#call("post", "/v1/subscriptions/{id}/restart", [subscriptionId], body, options);
  }

  listInvoices(
    subscriptionId: string,
    options?: ListOptions,
  ): AsyncGenerator<api.InvoiceView, void> {
    return this.#list("/v1/subscriptions/{id}/invoices", [subscriptionId], options);
  }

  getUpcomingInvoice(subscriptionId: string, options?: CallOptions): Promise<api.InvoiceView> {
    const route = "/v1/subscriptions/{id}/invoices/upcoming";
    return this.#call("get", route, [subscriptionId], undefined, options);
  }

  listPeriods(subscriptionId: string, options?: ListOptions): AsyncGenerator<api.PeriodView, void> {
    return this.#list("/v1/subscriptions/{id}/periods", [subscriptionId], options);
  }

  listCustomerSubscriptions(
    customerId: string,
    options?: ListOptions,
  ): AsyncGenerator<api.SubscriptionSummary, void> {
    return this.#list("/v1/customers/{customerId}/subscriptions", [customerId], options);
  }

  /** The customer's newest payments. */
  getCustomerPayments(customerId: string, options?: CallOptions): Promise<api.SearchResults> {
    const route = "/v1/customers/{customerId}/payments";
    return this.#call("get", route, [customerId], undefined, options);
  }

  /**
   * Follows a refund, or a subscription's charge or refund, until it has settled. It ends as the
   * call would have had it been answered at once: with the record, or with the failure thrown.
   */
  wait(refund: api.CancelView, options?: WaitOptions): Promise<api.CancelView>;
  wait(subscription: api.SubscriptionView, options?: WaitOptions): Promise<api.SubscriptionView>;
  wait(record: api.CancelView | api.SubscriptionView, options: WaitOptions = {}) {
    return "cancelRequestId" in record
      ? this.#waitForRefund(record, options)
      : this.#waitForSubscription(record, options);
  }

  async #waitForRefund(cancel: api.CancelView, options: WaitOptions) {
    const nextPoll = poller(options);
    while (cancel.status === "PENDING") {
      await nextPoll({ cancel });
      cancel = await this.getRefund(cancel.paymentKey, cancel.cancelRequestId, options);
    }
    if (cancel.status === "FAILED" && cancel.failure) {
      const { code, message, doubts } = cancel.failure;
      throw new HanbeonError(code, { detail: message, doubts, cancel });
    }
    return cancel;
  }

  /** It only reads: to repeat the request would be a new try at a card that has declined. */
  async #waitForSubscription(asked: api.SubscriptionView, options: WaitOptions) {
    const [nextPoll, id] = [poller(options), asked.subscriptionId];
    let subscription = asked;
    while (subscription.openCharge || subscription.refundStatus === "PENDING") {
      await nextPoll({ subscription });
      subscription = await this.getSubscription(id, options);
    }
    if (!asked.openCharge || !asked.invoiceId) return subscription;
    for await (const invoice of this.listInvoices(id, { order: "DESC", signal: options.signal })) {
      if (invoice.invoiceId !== asked.invoiceId) continue;
      const detail = invoice.failure?.message ?? `the invoice is ${invoice.status}`;
      if (invoice.status === "UNPAID")
        throw new HanbeonError("PAYMENT_DECLINED", { detail, subscription });
      if (invoice.status === "VOID" && subscription.status === "CANCELLED") {
        throw new HanbeonError("SUBSCRIPTION_ENDED", { detail, subscription });
      }
      break;
    }
    return { ...subscription, invoiceId: asked.invoiceId };
  }

  async #call<R extends Route, M extends Method>(
    method: M,
    route: R,
    ids: string[],
    body: Body<Operation<R, M>> | undefined,
    { idempotencyKey, signal }: Partial<KeyedOptions> = {},
  ): Promise<Reply<Operation<R, M>>> {
    if (idempotencyKey !== undefined && !/^[ -~]+$/.test(idempotencyKey)) {
      throw invalid("idempotencyKey: must be printable ASCII, and not empty");
    }
    const call = {
      method: method.toUpperCase(),
      body: body as object | undefined,
      idempotencyKey,
      signal,
    };
    return (await this.#transport.send({ ...call, ...targetOf(route, ids) })) as Reply<
      Operation<R, M>
    >;
  }

  async *#list<Item>(
    route: Route,
    ids: string[],
    { order, pageSize, signal }: ListOptions = {},
  ): AsyncGenerator<Item, void> {
    const { path, query } = targetOf(route, ids);
    if (order !== undefined) query.order = order;
    if (pageSize !== undefined) query.limit = String(pageSize);
    for (;;) {
      const reply = await this.#transport.send({ method: "GET", path, query, signal });
      const { items, nextCursor } = reply as { items: Item[]; nextCursor: string | null };
      yield* items;
      if (!nextCursor) return;
      query.cursor = nextCursor;
    }
  }
}

function requireKey(options: Partial<KeyedOptions> | undefined): void {
  if (options?.idempotencyKey) return;
  const detail = "give idempotencyKey: your own id of the claim, credit or extra";
  throw new HanbeonError("IDEMPOTENCY_KEY_REQUIRED", { detail });
}

/** Returns a pause that grows to the API's `Retry-After`, and throws once the time is up. */
function poller({ timeoutMs = 120_000, signal }: WaitOptions) {
  const deadline = performance.now() + timeoutMs;
  let pause = 250;
  return async (record: Pick<api.Problem, "cancel" | "subscription">) => {
    const left = deadline - performance.now();
    if (!(left > 0)) {
      const detail = `it has not settled in ${timeoutMs} ms, and Hanbeon will finish it`;
      throw new StillPendingError("STILL_PENDING", { detail, ...record });
    }
    pause = Math.min(2 * pause, 5_000);
    await sleep(Math.min(pause, left), undefined, { signal });
  };
}
