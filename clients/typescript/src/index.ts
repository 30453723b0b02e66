export { Hanbeon } from "./client.js";
export type {
  CallOptions,
  KeyedOptions,
  ListOptions,
  RefundBody,
  RefundByContent,
  WaitOptions,
} from "./client.js";
export { HanbeonError, StillPendingError, UnavailableError } from "./errors.js";
export type { ErrorCode } from "./errors.js";
export { verifyEvent } from "./events.js";
export type * from "./schema.js";
export type { Options } from "./transport.js";
