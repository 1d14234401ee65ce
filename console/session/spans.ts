import type { Attribute, Trace, TraceSpan } from "../../src/protocol/trace.ts";

/** One line of the waterfall. `start` and `end` are milliseconds on an axis that leaves idle time out. */
export interface Bar {
  span: TraceSpan;
  depth: number;
  start: number;
  end: number;
}

const NANOS_DIGITS = 6;

export const msOf = (nanos: string): number => Number(nanos.slice(0, -NANOS_DIGITS));
const startOf = (span: TraceSpan): number => msOf(span.startTimeUnixNano);
const endOf = (span: TraceSpan): number => msOf(span.endTimeUnixNano);

export const durationOf = (span: TraceSpan): number => endOf(span) - startOf(span);

export function textOfValue({ value }: Attribute): string {
  if ("arrayValue" in value) return value.arrayValue.values.map(({ stringValue }) => stringValue).join(", ");
  return Object.values(value).join();
}

/** Parents come before their children, and siblings in the order of their starts. */
export function barsOf({ resourceSpans }: Trace): Bar[] {
  const spans = resourceSpans
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
    .toSorted((a, b) => startOf(a) - startOf(b));
  const ids = new Set(spans.map(({ spanId }) => spanId));
  const children = Map.groupBy(spans, ({ parentSpanId = "" }) => (ids.has(parentSpanId) ? parentSpanId : null));

  // A session may rest for days between turns of a few seconds.
  const starts = new Map<TraceSpan, number>();
  let idleMs = 0;
  let busyUntil = 0;
  for (const span of spans.filter(({ parentSpanId }) => parentSpanId !== undefined)) {
    idleMs += Math.max(startOf(span) - busyUntil, 0);
    busyUntil = Math.max(busyUntil, endOf(span));
    starts.set(span, startOf(span) - idleMs);
  }

  const below = (parent: string | null, depth: number): Bar[] =>
    (children.get(parent) ?? []).flatMap((span) => {
      const start = starts.get(span);
      const end = start === undefined ? busyUntil - idleMs : start + durationOf(span);
      return [{ span, depth, start: start ?? 0, end }, ...below(span.spanId, depth + 1)];
    });
  return below(null, 0);
}

/** A span's bar, and those of all below it. */
export function branchOf(bars: Bar[], spanId: string | undefined): Bar[] {
  const first = bars.findIndex(({ span }) => span.spanId === spanId);
  const top = bars[first];
  if (top === undefined) return bars;
  const end = bars.findIndex(({ depth }, index) => index > first && depth <= top.depth);
  return bars.slice(first, end === -1 ? undefined : end);
}
