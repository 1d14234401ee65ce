import { NO_USAGE } from "../core/log/state.ts";
import type { ModelTerms, Usage } from "../core/ports/model.ts";
import type { Settings } from "../env.ts";
import { LIMITS } from "../limits.ts";
import { DEMO_MODEL, type ModelName, parseModelName, type ProviderName } from "./names.ts";
import { type ModelFacts, readModelFacts, SettingError } from "./settings.ts";

/** A `compat/` server may serve anything under any name, so only `BELAY_MODELS` can price it. */
const CATALOGUE_IDS: Partial<Record<ProviderName, string>> = {
  anthropic: "anthropic",
  openai: "openai",
  google: "google",
  "workers-ai": "cloudflare",
};

const UNPRICED: ModelTerms = {
  price: null,
  outputTokens: LIMITS.meteredOutputTokens,
  windowTokens: LIMITS.defaultWindowTokens,
};

/** What Anthropic and OpenAI list, for a model that the catalogue has no fee for. */
const SEARCH_USD = 0.01;

type ListPrice = (
  usage: Usage,
) => { input_price: number; output_price: number; total_price: number; model: { context_window?: number } } | null;

async function listPriceOf({ provider, id }: ModelName): Promise<ListPrice> {
  const providerId = CATALOGUE_IDS[provider];
  if (!providerId) return () => null;
  // The catalogue is a megabyte of source, and a Worker has one second to start.
  const { calcPrice } = await import("@pydantic/genai-prices");
  return ({ input, output, cacheRead, cacheWrite, searches }) => {
    const rest = { cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite, web_searches: searches };
    return calcPrice({ input_tokens: input + cacheRead + cacheWrite, output_tokens: output, ...rest }, id, {
      providerId,
    });
  };
}

function ownInputUsd(facts: ModelFacts, { input, cacheRead, cacheWrite }: Usage): number | undefined {
  const { input_usd_per_mtok: base, cache_read_usd_per_mtok: read, cache_write_usd_per_mtok: write } = facts;
  return base === undefined
    ? undefined
    : (input * base + cacheRead * (read ?? base) + cacheWrite * (write ?? base)) / 1e6;
}

/** `BELAY_MODELS` over the catalogue. If that setting is wrong the model has no price, and a call to it says why. */
export async function modelTerms(settings: Settings, model: string): Promise<ModelTerms> {
  if (model === DEMO_MODEL) return { ...UNPRICED, price: () => 0 };
  const name = parseModelName(model);
  if (!name) return UNPRICED;
  let facts: ModelFacts;
  try {
    facts = readModelFacts(settings, name);
  } catch (error) {
    if (error instanceof SettingError) return UNPRICED;
    throw error;
  }
  const listPrice = await listPriceOf(name);
  const price = (usage: Usage): number => {
    const listed = listPrice(usage);
    const ownOutput =
      facts.output_usd_per_mtok === undefined ? undefined : (usage.output * facts.output_usd_per_mtok) / 1e6;
    const { searches } = usage;
    const fee = searches ? listPrice({ ...NO_USAGE, searches })?.total_price || searches * SEARCH_USD : 0;
    return (ownInputUsd(facts, usage) ?? listed?.input_price ?? NaN) + (ownOutput ?? listed?.output_price ?? NaN) + fee;
  };
  const sample = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };
  const byDefault = name.provider === "workers-ai" ? LIMITS.workersAiOutputTokens : LIMITS.meteredOutputTokens;
  return {
    price: Number.isNaN(price(sample)) ? null : price,
    outputTokens: facts.max_output_tokens ?? byDefault,
    windowTokens: facts.context_window ?? listPrice(sample)?.model.context_window ?? LIMITS.defaultWindowTokens,
  };
}
