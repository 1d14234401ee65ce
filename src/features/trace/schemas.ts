// The part of OTLP's JSON encoding that Belay writes.
import { z } from "zod";
import { namedObject } from "../../store/fields.ts";

const Int64 = z.string().describe("A whole number in decimal.");
const StringValue = z.object({ stringValue: z.string() });

const Attribute = namedObject("TraceAttribute", {
  key: z.string(),
  value: z.union([
    StringValue,
    z.object({ intValue: Int64 }),
    z.object({ doubleValue: z.number() }),
    z.object({ boolValue: z.boolean() }),
    z.object({ arrayValue: z.object({ values: z.array(StringValue) }) }),
  ]),
});
export type Attribute = z.infer<typeof Attribute>;

const IDS = { traceId: z.string(), spanId: z.string() };

export const SPAN_KIND = { internal: 1, client: 3 } as const;
export const STATUS_ERROR = 2;

export const TraceSpan = namedObject("TraceSpan", {
  ...IDS,
  parentSpanId: z.string().optional(),
  name: z.string(),
  kind: z.int().describe("1 is internal, and 3 is a client's."),
  startTimeUnixNano: Int64,
  endTimeUnixNano: Int64,
  attributes: z.array(Attribute),
  links: z.array(z.object(IDS)).optional(),
  status: z.object({ code: z.int().optional().describe("2 is an error."), message: z.string().optional() }),
});
export type TraceSpan = z.infer<typeof TraceSpan>;

const ScopeSpans = z.object({ scope: z.object({ name: z.string(), version: z.string() }), spans: z.array(TraceSpan) });
const ResourceSpans = z.object({
  resource: z.object({ attributes: z.array(Attribute) }),
  scopeSpans: z.array(ScopeSpans),
});

export const Trace = namedObject("Trace", { resourceSpans: z.array(ResourceSpans) });
export type Trace = z.infer<typeof Trace>;

export interface TraceQuery {
  /** Whether spans have what people, models and tools wrote. */
  content: boolean;
}
