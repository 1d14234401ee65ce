import { z } from "zod";
import { callLedger, dataFrame, demand, demandShape, sign, TOKENS, type Turn, type Wire, type Loose } from "./wire.ts";

/** Models with levels are Gemini 3 or later: they insist on signatures, and take files in a function's response. */
const MODELS: Record<string, { levels?: string[]; budget?: number }> = {
  "gemini-3.5-flash": { levels: ["minimal", "low", "medium", "high"] },
  "gemini-2.5-flash": { budget: 24_576 },
  "gemini-2.0-flash": {},
  "gemini-9-unlisted": { levels: ["low", "medium", "high"] },
};

/** What Google documents for calls that another model made. */
const UNSIGNED = "skip_thought_signature_validator";

const id = z.string().regex(/^[\w-]{1,64}$/, "bad call id");
const name = z.string().regex(/^[\w.:-]{1,128}$/, "bad tool name");
const inlineData = z.strictObject({
  mimeType: z.enum(["image/png", "image/jpeg", "image/webp", "application/pdf"]),
  data: z.base64(),
});
const Part = z
  .strictObject({
    text: z.string(),
    thought: z.boolean(),
    thoughtSignature: z.string(),
    inlineData,
    functionCall: z.strictObject({ id, name, args: z.object({}) }),
    functionResponse: z.strictObject({
      id,
      name,
      response: z.object({}),
      parts: z.array(z.strictObject({ inlineData })).optional(),
    }),
  })
  .partial();
const Declaration = z.strictObject({ name, description: z.string(), parametersJsonSchema: z.object({}) });
const Tool = z.union([
  z.strictObject({ functionDeclarations: z.array(Declaration).min(1) }),
  z.strictObject({ googleSearch: z.strictObject({}) }),
]);
const Thinking = z.strictObject({ includeThoughts: z.boolean(), thinkingLevel: z.string(), thinkingBudget: z.int() });
const Body = z.strictObject({
  generationConfig: z
    .strictObject({ maxOutputTokens: z.int().positive(), thinkingConfig: Thinking.partial() })
    .partial(),
  systemInstruction: z.strictObject({ parts: z.array(z.strictObject({ text: z.string().min(1) })) }).optional(),
  tools: z.array(Tool).optional(),
  contents: z.array(z.strictObject({ role: z.enum(["user", "model"]), parts: z.array(Part).min(1) })).min(1),
});

function checkThinking(config: Loose, model: string): void {
  const { levels, budget } = MODELS[model]!;
  demand(!config || levels || budget, "the model does not think");
  demand(!config?.thinkingLevel || levels?.includes(config.thinkingLevel), "the model lacks this effort");
  demand(!config?.thinkingBudget || config.thinkingBudget <= (budget ?? 0), "the model lacks this effort");
}

function check(body: Loose, model: string): void {
  demandShape(Body, body);
  checkThinking(body.generationConfig.thinkingConfig, model);
  const recent = MODELS[model]!.levels;
  const turnStart = body.contents.findLastIndex(
    ({ role, parts }: Loose) => role === "user" && !parts[0].functionResponse,
  );
  const ledger = callLedger();
  for (const [index, { role, parts }] of body.contents.entries()) {
    const firstCall = parts.find((part: Loose) => part.functionCall);
    demand(!recent || index < turnStart || !firstCall || firstCall.thoughtSignature, "missing signature on a call");
    for (const { text, thoughtSignature, functionCall, functionResponse } of parts) {
      demand(text === undefined || text.trim() || thoughtSignature, "blank text");
      const valid = [undefined, UNSIGNED, sign(model, functionCall ? "call" : "text")];
      demand(valid.includes(thoughtSignature), "invalid signature");
      if (functionCall) ledger.call(functionCall.id);
      if (functionResponse) ledger.result(functionResponse.id);
      demand(recent || !functionResponse?.parts, "the model takes no files in a function's response");
    }
    if (role === "user") ledger.settled();
  }
  ledger.settled();
}

/** Gemini sends whole calls. Text that is not JSON goes as a string, so that scripts work on every wire. */
function toArgs(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function stream({ model, serial, reasoning, text, calls, search, stop }: Turn, body: Loose) {
  const chunk = (parts: object[], candidate = {}, rest = {}, isText = false) =>
    dataFrame(
      { responseId: `r${serial}`, candidates: [{ content: { role: "model", parts }, ...candidate }], ...rest },
      isText,
    );
  const content = [
    ...reasoning.map((text) => chunk([{ text, thought: true }])),
    ...text.map((text) => chunk([{ text }], {}, {}, true)),
    ...calls.map((call, index) => {
      const functionCall = { id: call.id, name: call.name, args: toArgs(call.arguments) };
      return chunk([{ functionCall, thoughtSignature: index === 0 ? sign(model, "call") : undefined }]);
    }),
  ];
  const usageMetadata = {
    promptTokenCount: TOKENS.prompt,
    cachedContentTokenCount: TOKENS.cached,
    candidatesTokenCount: TOKENS.output - TOKENS.reasoning,
    thoughtsTokenCount: TOKENS.reasoning,
  };
  // A reply with no calls is signed last, on an empty text.
  const last = { text: "", thoughtSignature: calls.length || stop ? undefined : sign(model, "text") };
  const finishReason = stop ? { length: "MAX_TOKENS", refusal: "SAFETY" }[stop] : "STOP";
  const groundingMetadata = body.tools?.[0].googleSearch &&
    search && {
      webSearchQueries: [search.query],
      groundingChunks: search.sources.map(({ url, title }) => ({ web: { uri: url, title } })),
    };
  return { content, ending: [chunk([last], { finishReason, groundingMetadata }, { usageMetadata })] };
}

const STATUSES: Record<number, string> = { 400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED" };
const errorBody = (code: number, message: string) => ({
  error: { code, message, status: STATUSES[code] ?? "INTERNAL" },
});

/** The Gemini API. */
export const google: Wire = {
  prefix: "google",
  models: Object.keys(MODELS),
  basePath: "/v1beta",
  settings: (baseUrl, key) => ({ BELAY_GOOGLE_BASE_URL: baseUrl, GEMINI_API_KEY: key }),
  keyOf: (headers) => headers.get("x-goog-api-key"),
  modelOf: (url) => /^\/v1beta\/models\/(.+):streamGenerateContent\?alt=sse$/.exec(url.pathname + url.search)?.[1],
  check,
  assistantTurns: (body) => body.contents.filter(({ role }: Loose) => role === "model").length,
  errorBody,
  errorFrame: (status, message) => dataFrame(errorBody(status, message)),
  ping: ": ping\n\n",
  stream,
};
