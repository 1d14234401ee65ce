import { APIConnectionError, APIError } from "@anthropic-ai/sdk";
import { delayAfter } from "../../src/client/retry.ts";
import { LIMITS } from "../../src/limits.ts";

/** How long to wait after the `tries`th failure in a row, or undefined to give up. */
export function retryDelayMs(error: unknown, tries: number, waitedMs: number): number | undefined {
  const patienceMs = LIMITS.cliReconnectMs - waitedMs;
  if (error instanceof APIConnectionError) return delayAfter(null, tries, patienceMs);
  if (!(error instanceof APIError)) return undefined;
  const status: unknown = error.status;
  const headers: unknown = error.headers;
  const isAnswer = typeof status === "number" && headers instanceof Headers;
  return isAnswer ? delayAfter({ status, headers }, tries, patienceMs) : undefined;
}
