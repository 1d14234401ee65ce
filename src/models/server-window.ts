// Some compatible servers cut a prompt that is too long, and answer as if they had read it all.
import { z } from "zod";
import { likelyPromptTokens } from "../core/context/prompt-size.ts";
import type { ModelRequest, Usage } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import type { Endpoint } from "./settings.ts";
import { Watch } from "./watch.ts";

/** Ollama's `system_fingerprint`. */
export const OLLAMA = "fp_ollama";

const Loaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.int().positive() })) });
const SMALLEST_WINDOW_TOKENS = 2048;

/** The window that Ollama has loaded the model with, which is often far below what the model could take. */
export async function askOllama(
  { baseURL, apiKey, headers }: Endpoint,
  id: string,
  transport: typeof fetch,
  signal: AbortSignal,
): Promise<number | undefined> {
  const watch = new Watch(signal, { stallMs: LIMITS.modelWindowMs, callMs: LIMITS.modelWindowMs });
  const untagged = (name: string): string => name.toLowerCase().replace(/:latest$/, "");
  try {
    const response = await watch.wrap(transport)(baseURL.replace(/(\/v1)?\/*$/, "/api/ps"), {
      headers: { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers },
      signal: watch.signal,
    });
    const { models } = Loaded.parse(await response.json());
    return models.find(({ name }) => untagged(name) === untagged(id))?.context_length;
  } catch {
    // A proxy may pass on only the model's own route.
    return undefined;
  } finally {
    watch.release();
  }
}

export interface PromptSize {
  /** By the server. */
  counted: number;
  /** By Belay, which errs on the high side. */
  estimated: number;
}

/** The estimate leaves out earlier reasoning, as many chat templates do. */
export function promptSize(request: ModelRequest, { input, cacheRead, cacheWrite }: Usage): PromptSize {
  const messages = request.messages.map((message) =>
    message.role === "assistant"
      ? { ...message, parts: message.parts.filter(({ type }) => type !== "reasoning") }
      : message,
  );
  return { counted: input + cacheRead + cacheWrite, estimated: likelyPromptTokens({ ...request, messages }, null) };
}

/** A count that is far too low, and is a power of two or one less, is that of a window which was filled to the brim. */
export function filledWindow({ counted, estimated }: PromptSize): number | undefined {
  const window = [counted, counted + 1].find((tokens) => Number.isInteger(Math.log2(tokens)));
  return window && window >= SMALLEST_WINDOW_TOKENS && counted < estimated / 2 ? window : undefined;
}

/**
 * `assumed` is the window that the request was made for. If the server's is smaller, nothing kept the request within
 * it, and the count proves nothing: with its first message dropped, a prompt may be only a little shorter.
 */
export function wasCut({ counted, estimated }: PromptSize, window: number, assumed: number): boolean {
  return estimated > window && (assumed > window || counted < estimated / 2);
}
