import type { CancelView, Doubt, Problem, SubscriptionView } from "./schema.js";

/** `GATEWAY_REJECTED` is API Gateway's own answer: the signature, policy, region or URL is wrong. */
export type ErrorCode = Problem["code"] | "GATEWAY_REJECTED" | "STILL_PENDING";

type Details = Pick<Problem, "detail" | "doubts" | "cancel" | "subscription"> & { status?: number };

/** Branch on `code`. Unless it is one of the subclasses, the request was refused or has failed. */
export class HanbeonError extends Error {
  override name = "HanbeonError";
  /** The HTTP status, if the error came as an answer. */
  readonly status: number | undefined;
  /** With `POSSIBLE_DUPLICATE`. Show them to a person, and never acknowledge them unseen. */
  readonly doubts: Doubt[];
  /** The refund that failed, or that stands in the way. */
  readonly cancel: CancelView | undefined;
  readonly subscription: SubscriptionView | undefined;

  constructor(
    readonly code: ErrorCode,
    details: Details,
    options?: ErrorOptions,
  ) {
    super(`${code}: ${details.detail}`, options);
    this.status = details.status;
    this.doubts = details.doubts ?? [];
    this.cancel = details.cancel ?? undefined;
    this.subscription = details.subscription ?? undefined;
  }
}

/** Every try went unanswered, so the request may have been stored. Make the same call again. */
export class UnavailableError extends HanbeonError {
  override name = "UnavailableError";
}

/** `wait` ran out of time. Hanbeon goes on by itself, and sends an event when it is done. */
export class StillPendingError extends HanbeonError {
  override name = "StillPendingError";
}
