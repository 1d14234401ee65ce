import { createModels, type ModelOptions } from "../../src/models/index.ts";
import { createFake, TEST_KEY, type Fake } from "../support/providers/fake.ts";
import type { Loose } from "../support/providers/wire.ts";
import { WIRES } from "../support/providers/wires.ts";
import { createWorkersAi } from "../support/providers/workers-ai.ts";
import { fileAccess, requestFor } from "./requests.ts";

export const HTTP_KINDS = ["anthropic", "openai", "google", "compat"] as const;
export const KINDS = [...HTTP_KINDS, "workers-ai"] as const;
export type Kind = (typeof KINDS)[number];

function fakeOf(kind: Kind): Fake & { settings: object } {
  if (kind === "workers-ai") return createWorkersAi();
  const wire = WIRES[kind];
  return Object.assign(createFake(wire), { settings: wire.settings(`http://127.0.0.1${wire.basePath}`, TEST_KEY) });
}

/** Belay's models and a strict provider with no socket between them, for a fake clock or for workerd. */
export function inProcess(kind: Kind, options: ModelOptions = {}) {
  const provider = fakeOf(kind);
  const direct: typeof fetch = (input, init) => provider.handle(new Request(input, init));
  const models = createModels(provider.settings, { ...options, fetch: direct });
  const heard = Promise.withResolvers<void>();
  const call = (fields = {}, signal = new AbortController().signal): Promise<Loose> =>
    models.call(requestFor(provider.model, fields), { signal, files: fileAccess(), onText: () => heard.resolve() });
  return { provider, call, firstText: heard.promise };
}
