const PREFIXES = ["anthropic", "openai", "google", "workers-ai", "compat"] as const;
export type ProviderName = (typeof PREFIXES)[number];

export const DEMO_MODEL = "demo";

/** Each provider's current model for everyday work. */
export const DEFAULT_MODELS: Partial<Record<string, string>> = {
  anthropic: "anthropic/claude-sonnet-5-6",
  openai: "openai/gpt-6.2-sol",
  google: "google/gemini-4-hydrogen",
};

/** The prefix of a further compatible server. */
export const SERVER_PREFIX = /^compat:[a-z\d][a-z\d-]{0,31}$/;

/** Ids that need no prefix, because only one provider has them. */
const BARE_IDS: [start: string, provider: ProviderName][] = [
  ["claude-", "anthropic"],
  ["gpt-", "openai"],
  ["gemini-", "google"],
  ["@cf/", "workers-ai"],
];

const PRINTABLE_ID = /^[!-~]+$/;
const NARROWER_IDS: Partial<Record<ProviderName, RegExp>> = {
  // The id becomes part of a URL's path, so nothing in it may lead elsewhere.
  google: /^\w[\w.-]*(\/\w[\w.-]*)*$/,
  "workers-ai": /^@cf\/[!-~]+$/,
};

export interface ModelName {
  provider: ProviderName;
  /** A further compatible server, as `compat:NAME`. */
  server?: string;
  /** The model's name as its provider spells it. */
  id: string;
}

/** Undefined for `demo`, which has no provider, and for what is not a model's name. */
export function parseModelName(name: string): ModelName | undefined {
  const [server = "", ...rest] = name.split("/");
  if (SERVER_PREFIX.test(server)) {
    const id = rest.join("/");
    return PRINTABLE_ID.test(id) ? { provider: "compat", server, id } : undefined;
  }
  const prefix = PREFIXES.find((candidate) => name.startsWith(`${candidate}/`));
  const provider = prefix ?? BARE_IDS.find(([start]) => name.startsWith(start))?.[1];
  const id = prefix ? name.slice(prefix.length + 1) : name;
  return provider && (NARROWER_IDS[provider] ?? PRINTABLE_ID).test(id) ? { provider, id } : undefined;
}

/** Why `name` cannot name a model, if it cannot. Whether the model exists is for its provider to say. */
export function modelNameProblem(name: string): string | undefined {
  if (name === DEMO_MODEL || parseModelName(name)) return undefined;
  const prefixes = PREFIXES.map((prefix) => `${prefix}/`).join(", ");
  const starts = BARE_IDS.map(([start]) => start).join(", ");
  return (
    `unknown model ${JSON.stringify(name.slice(0, 100))}: use "${DEMO_MODEL}", a model's id after one of ` +
    `${prefixes} (compat/ is the server at BELAY_COMPAT_BASE_URL, and compat:NAME/ one in BELAY_PROVIDERS), ` +
    `or an id that starts with one of ${starts}`
  );
}
