import { expect, onTestFinished } from "vitest";
import { createModels, type ModelOptions } from "../../src/models/index.ts";
import { startProvider } from "../support/providers/index.ts";
import type { Loose } from "../support/providers/wire.ts";
import { createWorkersAi } from "../support/providers/workers-ai.ts";
import type { Kind } from "./in-process.ts";
import { fileAccess, requestFor } from "./requests.ts";

export { HTTP_KINDS, KINDS, type Kind } from "./in-process.ts";

/** Belay's models, wired to one strict provider that lasts as long as the test. */
export async function rig(kind: Kind, settings = {}, options: ModelOptions = {}) {
  const provider = kind === "workers-ai" ? createWorkersAi() : await startProvider(kind);
  if ("close" in provider) onTestFinished(() => provider.close());
  const models = createModels({ ...provider.settings, ...settings } as Loose, { fetch: loopbackOnly, ...options });
  const previews: string[] = [];
  const call = (fields = {}, signal = new AbortController().signal, files = fileAccess()): Promise<Loose> =>
    models.call(requestFor(provider.model, fields), { signal, files, onText: (text) => previews.push(text) });
  return {
    provider,
    previews,
    call,
    /** Makes a call that must succeed, and returns the body that the provider accepted. */
    send: async (fields = {}) => {
      const outcome = await call(fields);
      expect(outcome.type, outcome.message).toBe("reply");
      return provider.requests.at(-1)!.body;
    },
  };
}

const loopbackOnly: typeof fetch = (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  return hostname === "127.0.0.1" ? fetch(input, init) : Promise.reject(new Error(`a test called ${hostname}`));
};
