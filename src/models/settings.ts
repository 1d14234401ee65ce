import { z } from "zod";
import { parseModelName, type ModelName, type ProviderName } from "./names.ts";

/** A setting is missing or wrong. The message names it, and never quotes a key or an address. */
export class SettingError extends Error {}

type TextSetting =
  | `${"ANTHROPIC" | "OPENAI" | "GEMINI" | "BELAY_COMPAT"}_API_KEY`
  | `BELAY_${Uppercase<HttpProviderName>}_BASE_URL`;
/** The part of `Env` that is about models. The command line checks it too, and has no Worker types. */
export type ModelSettings = Partial<Record<TextSetting, string>> & { BELAY_MODELS?: unknown };
export type HttpProviderName = Exclude<ProviderName, "workers-ai">;

interface HttpSettings {
  key: TextSetting;
  baseUrl: TextSetting;
  /** A provider with an address of its own needs a key. Any other needs an address. */
  ownUrl?: string;
}

export const HTTP_SETTINGS: Record<HttpProviderName, HttpSettings> = {
  anthropic: { key: "ANTHROPIC_API_KEY", baseUrl: "BELAY_ANTHROPIC_BASE_URL", ownUrl: "https://api.anthropic.com/v1" },
  openai: { key: "OPENAI_API_KEY", baseUrl: "BELAY_OPENAI_BASE_URL", ownUrl: "https://api.openai.com/v1" },
  google: {
    key: "GEMINI_API_KEY",
    baseUrl: "BELAY_GOOGLE_BASE_URL",
    ownUrl: "https://generativelanguage.googleapis.com/v1beta",
  },
  compat: { key: "BELAY_COMPAT_API_KEY", baseUrl: "BELAY_COMPAT_BASE_URL" },
};

export interface Endpoint {
  baseURL: string;
  /** Empty for a server that needs none. */
  apiKey: string;
}

/** A pasted secret often ends in a line break, and a blank one counts as unset. */
export function readSetting(settings: ModelSettings, name: TextSetting): string {
  return String(settings[name] ?? "").trim();
}

function isBaseUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password && !/[?#]/.test(text);
}

export function readEndpoint(settings: ModelSettings, provider: HttpProviderName): Endpoint {
  const { key, baseUrl, ownUrl } = HTTP_SETTINGS[provider];
  const apiKey = readSetting(settings, key);
  const baseURL = readSetting(settings, baseUrl) || ownUrl;
  const where = "Set it in the environment or .dev.vars for belay dev, or with wrangler secret put once deployed.";
  if (ownUrl && !apiKey) throw new SettingError(`${key} is not set. ${where}`);
  if (!baseURL) throw new SettingError(`${baseUrl} is not set. It looks like http://localhost:11434/v1. ${where}`);
  if (/[^ -~]/.test(apiKey)) throw new SettingError(`${key} holds a character that no key has, such as a line break.`);
  if (!isBaseUrl(baseURL)) {
    throw new SettingError(`${baseUrl} must be an http or https URL with no user name, password, query or fragment.`);
  }
  return { baseURL, apiKey };
}

const ModelFacts = z
  .strictObject({
    context_window: z.int().positive(),
    max_output_tokens: z.int().positive(),
    input_usd_per_mtok: z.number().nonnegative(),
    cache_read_usd_per_mtok: z.number().nonnegative(),
    cache_write_usd_per_mtok: z.number().nonnegative(),
    output_usd_per_mtok: z.number().nonnegative(),
    media_types: z.array(z.enum(["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"])),
  })
  .partial();
export type ModelFacts = z.infer<typeof ModelFacts>;

const FactsByName = z.record(z.string(), ModelFacts);

function parseModelsSetting(value: unknown): unknown {
  if (typeof value !== "string") return value ?? {};
  try {
    return JSON.parse(value.trim() || "{}");
  } catch {
    // The parser's message quotes the text, which could be a key put in the wrong setting.
    throw new SettingError('BELAY_MODELS is not JSON. It looks like {"compat/qwen3":{"max_output_tokens":8192}}.');
  }
}

/** What `BELAY_MODELS` says of a model, under either spelling of its name. A mistake anywhere in it is an error. */
export function readModelFacts(settings: ModelSettings, model: ModelName): ModelFacts {
  const parsed = FactsByName.safeParse(parseModelsSetting(settings.BELAY_MODELS));
  if (!parsed.success) {
    const problems = parsed.error.issues.map(({ path, message }) => [...path, message].join(": "));
    throw new SettingError(`BELAY_MODELS is not valid: ${problems.join("; ")}`);
  }
  let found: ModelFacts = {};
  for (const [text, facts] of Object.entries(parsed.data)) {
    const name = parseModelName(text);
    if (!name) throw new SettingError(`BELAY_MODELS is not valid: ${JSON.stringify(text)} is no provider's model.`);
    if (name.provider === model.provider && name.id === model.id) found = facts;
  }
  return found;
}
