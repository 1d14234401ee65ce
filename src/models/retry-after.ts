import type { ProviderError } from "./fault.ts";

const NUMBER = /^\d+(\.\d+)?$/;
/** Gemini's `RetryInfo`, in the details of its error. */
const RETRY_DELAY = /"retryDelay":\s*"(\d+(?:\.\d+)?)s"/;

function headerDelayMs(headers: Headers, now: number): number | undefined {
  const ms = headers.get("retry-after-ms") ?? "";
  if (NUMBER.test(ms)) return Number(ms);
  const after = headers.get("retry-after") ?? "";
  if (NUMBER.test(after)) return Number(after) * 1000;
  // Date.parse makes a date of almost anything with a digit, so a weekday must come first.
  const date = /^[A-Z][a-z]{2}/.test(after) ? Date.parse(after) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - now);
}

/** How long the provider asked Belay to wait, if it did. */
export function retryAfterMs({ headers, body }: ProviderError, now: number): number | undefined {
  const seconds = RETRY_DELAY.exec(body)?.[1];
  const ms = (headers && headerDelayMs(headers, now)) ?? (seconds === undefined ? undefined : Number(seconds) * 1000);
  return ms === undefined ? undefined : Math.min(Math.ceil(ms), Number.MAX_SAFE_INTEGER);
}
