import { APIConnectionError, APIError } from "@anthropic-ai/sdk";
import { LIMITS } from "../../src/limits.ts";

/** Statuses that mean "not now", from Belay or from a proxy in front of it. */
function isBusy(status: number): boolean {
  return status === 408 || status === 429 || status > 501;
}

/** How long to wait after the `tries`th failure in a row, or undefined to give up. */
export function retryDelayMs(error: unknown, tries: number, waitedMs: number): number | undefined {
  if (!(error instanceof APIError)) return undefined;
  const status: unknown = error.status;
  const headers: unknown = error.headers;
  const mayPass =
    error instanceof APIConnectionError ||
    (typeof status === "number" && isBusy(status)) ||
    (status === 500 && tries < LIMITS.cliServerErrorTries);
  const backoffMs = Math.min(LIMITS.cliFirstRetryMs * 2 ** (tries - 1), LIMITS.cliLongestRetryMs);
  const askedMs = headers instanceof Headers ? Number(headers.get("retry-after")) * 1000 || 0 : 0;
  const delayMs = Math.max(backoffMs, askedMs);
  return mayPass && waitedMs + delayMs <= LIMITS.cliReconnectMs ? delayMs : undefined;
}

/** Ends a body that breaks off, or stays silent for `silenceMs`, with an error that is worth a retry. */
export function guarded(response: Response, silenceMs: number): ReadableStream<Uint8Array> {
  const reader: ReadableStreamDefaultReader<Uint8Array> = (response.body ?? new Blob([]).stream()).getReader();
  return new ReadableStream({
    async pull(controller) {
      const silence = Promise.withResolvers<never>();
      const timer = setTimeout(() => silence.reject(new Error("the connection went silent")), silenceMs);
      try {
        const { done, value } = await Promise.race([reader.read(), silence.promise]);
        if (done) controller.close();
        else controller.enqueue(value);
      } catch (cause) {
        reader.cancel().catch(() => {});
        throw new APIConnectionError({ cause: cause instanceof Error ? cause : undefined });
      } finally {
        clearTimeout(timer);
      }
    },
    cancel: () => reader.cancel(),
  });
}
