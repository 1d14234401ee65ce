import { z } from "zod";
import {
  bearerOf,
  callLedger,
  demand,
  demandObjectSchema,
  demandShape,
  eventFrame,
  halves,
  REDACTED,
  sign,
  TOKENS,
  type Frame,
  type Turn,
  type Wire,
  type Loose,
} from "./wire.ts";

const EFFORTS: Record<string, string[]> = {
  "gpt-5.5": ["none", "low", "medium", "high", "xhigh"],
  "gpt-5": ["minimal", "low", "medium", "high"],
  "gpt-4.1": [],
  "gpt-9-unlisted": ["low", "medium", "high", "xhigh", "max"],
};

const text = z.string().regex(/\S/, "blank text");
const call_id = z.string().regex(/^[\w-]{1,64}$/, "bad call id");
const name = z.string().regex(/^[\w-]{1,128}$/, "bad tool name");
const item = (type: string, shape: z.ZodRawShape) => z.strictObject({ type: z.literal(type), ...shape });

const Shown = z.array(
  z.discriminatedUnion("type", [
    item("input_text", { text }),
    item("input_image", { image_url: z.string().regex(/^data:image\//) }),
    item("input_file", { filename: z.string().endsWith(".pdf"), file_data: z.string().regex(/^data:/) }),
  ]),
);
const Message = z.discriminatedUnion("role", [
  z.strictObject({ role: z.enum(["system", "developer"]), content: text }),
  z.strictObject({ role: z.literal("user"), content: Shown.min(1) }),
  z.strictObject({ role: z.literal("assistant"), content: text, phase: z.string().optional() }),
]);
const Item = z.discriminatedUnion("type", [
  item("reasoning", {
    id: z.string(),
    encrypted_content: z.string("missing signature"),
    summary: z.array(item("summary_text", { text: z.string() })),
  }),
  item("function_call", { call_id, name, arguments: z.string() }),
  item("function_call_output", { call_id, output: z.union([z.string(), Shown]) }),
]);
// Left out, `strict` is on, and then most schemas are refused.
const Tool = item("function", { name, description: z.string(), parameters: z.object({}), strict: z.literal(false) });
const Domains = z.array(z.string().regex(/^[\w.-]+$/)).optional();
const Search = item("web_search", {
  filters: z.strictObject({ allowed_domains: Domains, blocked_domains: Domains }).optional(),
  user_location: z.record(z.string(), text).optional(),
});
const ENCRYPTED = "reasoning.encrypted_content";
const Body = z.strictObject({
  model: z.string(),
  stream: z.literal(true),
  store: z.boolean().optional(),
  include: z.array(z.enum([ENCRYPTED, "web_search_call.action.sources"])).optional(),
  prompt_cache_key: z.string().max(64).optional(),
  max_output_tokens: z.int().min(16).optional(),
  reasoning: z.strictObject({ effort: z.string(), summary: z.enum(["auto", "detailed"]).optional() }).optional(),
  tools: z.array(z.discriminatedUnion("type", [Tool, Search])).optional(),
  max_tool_calls: z.int().positive().optional(),
  input: z.array(z.object({})).min(1),
});

const isOutput = (entry: Loose) => entry?.role === "assistant" || ["reasoning", "function_call"].includes(entry?.type);

function check(body: Loose): void {
  demandShape(Body, body);
  const efforts = EFFORTS[body.model]!;
  demand(!body.reasoning || efforts.includes(body.reasoning.effort), "the model lacks this effort");
  demand(!body.include?.includes(ENCRYPTED) || efforts.length > 0, "the model has no encrypted content");
  for (const tool of body.tools ?? []) if (tool.type === "function") demandObjectSchema(tool.parameters);
  const ledger = callLedger();
  for (const [index, entry] of body.input.entries()) {
    demandShape(entry.role ? Message : Item, entry);
    if (entry.type === "function_call") ledger.call(entry.call_id);
    if (entry.type === "function_call_output") ledger.result(entry.call_id);
    if (entry.type === "reasoning") {
      demand(entry.encrypted_content === sign(body.model, entry.id), "invalid signature in encrypted_content");
      demand(isOutput(body.input[index + 1]), "reasoning without its following item");
    }
  }
  ledger.settled();
}

type Output = (at: { output_index: number }) => Frame[];

function outputItem(opened: Loose, closed: object, events: [type: string, fields: object][]): Output {
  return (at) => [
    eventFrame("response.output_item.added", { ...at, item: opened }),
    ...events.map(([type, fields]) =>
      eventFrame(`response.${type}`, { ...at, item_id: opened.id, ...fields }, type === "output_text.delta"),
    ),
    eventFrame("response.output_item.done", { ...at, item: { ...opened, ...closed } }),
  ];
}

/** One item, with a summary part for each string. Its encrypted content is whole only at the end. */
function reasoningItem({ model, serial, reasoning }: Turn, body: Loose): Output {
  const id = `rs_${serial}`;
  const encrypted = body.include?.includes(ENCRYPTED) ? sign(model, id) : undefined;
  const events = reasoning
    .filter((summary) => summary && summary !== REDACTED)
    .flatMap((delta, summary_index): [string, object][] => [
      ["reasoning_summary_part.added", { summary_index }],
      ["reasoning_summary_text.delta", { summary_index, delta }],
      ["reasoning_summary_part.done", { summary_index }],
    ]);
  const opened = { type: "reasoning", id, encrypted_content: encrypted?.slice(0, 8) };
  return outputItem(opened, { encrypted_content: encrypted }, events);
}

function stream(turn: Turn, body: Loose) {
  const { model, serial, reasoning, text, calls, search, stop } = turn;
  const outputs = reasoning.length ? [reasoningItem(turn, body)] : [];
  if (search && body.tools?.some((tool: Loose) => tool.type === "web_search")) {
    const action = {
      type: "search",
      query: search.query,
      sources: search.sources.map(({ url }) => ({ type: "url", url })),
    };
    const opened = { type: "web_search_call", id: `ws_${serial}`, status: "in_progress" };
    outputs.push(outputItem(opened, { status: "completed", action }, []));
  }
  if (text.length) {
    const message = { type: "message", id: `msg_${serial}`, phase: calls.length ? "commentary" : "final_answer" };
    outputs.push(
      outputItem(
        message,
        {},
        text.map((delta) => ["output_text.delta", { delta }]),
      ),
    );
  }
  for (const [index, call] of calls.entries()) {
    const opened = { type: "function_call", id: `fc_${serial}_${index}`, call_id: call.id, name: call.name };
    const status = stop === "length" && index === calls.length - 1 ? "incomplete" : "completed";
    const events = halves(call.arguments).map((delta): [string, object] => [
      "function_call_arguments.delta",
      { delta },
    ]);
    outputs.push(outputItem({ ...opened, arguments: "" }, { arguments: call.arguments, status }, events));
  }
  const response = { id: `resp_${serial}`, created_at: 1, model };
  const usage = {
    input_tokens: TOKENS.prompt,
    input_tokens_details: { cached_tokens: TOKENS.cached },
    output_tokens: TOKENS.output,
    output_tokens_details: { reasoning_tokens: TOKENS.reasoning },
  };
  const incomplete_details = stop && { reason: { length: "max_output_tokens", refusal: "content_filter" }[stop] };
  const last = stop ? "response.incomplete" : "response.completed";
  return {
    content: [
      eventFrame("response.created", { response }),
      ...outputs.flatMap((output, output_index) => output({ output_index })),
    ],
    ending: [eventFrame(last, { response: { ...response, usage, incomplete_details } })],
  };
}

const CODES: Record<number, string> = { 400: "invalid_value", 429: "rate_limit_exceeded", 503: "server_is_overloaded" };
const errorOf = (status: number, message: string) => ({ code: CODES[status] ?? "server_error", message });

/** The Responses API, with nothing stored. */
export const openai: Wire = {
  prefix: "openai",
  models: Object.keys(EFFORTS),
  basePath: "/v1",
  settings: (baseUrl, key) => ({ BELAY_OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: key }),
  keyOf: bearerOf,
  modelOf: (url, body) => (url.pathname === "/v1/responses" ? body.model : undefined),
  check,
  assistantTurns: ({ input }) =>
    input.filter((entry: Loose, i: number) => isOutput(entry) && !isOutput(input[i - 1])).length,
  errorBody: (status, message) => ({ error: errorOf(status, message) }),
  errorFrame: (status, message) =>
    eventFrame("response.failed", { sequence_number: 99, response: { error: errorOf(status, message) } }),
  ping: eventFrame("keepalive").sse,
  stream,
};
