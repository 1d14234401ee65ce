import type { Trace } from "../../src/features/trace/schemas.ts";
import { sessionRoute } from "../client/workspace.ts";
import { traceSummary, waterfall } from "../output/waterfall.ts";
import type { Context } from "./context.ts";

export async function trace(
  { api, terminal }: Context,
  sessionId: string,
  { content }: { content?: true },
): Promise<void> {
  const body = await api.get<Trace>(sessionRoute(sessionId, "trace"), { include: content && "content" });
  terminal.value(body);
  const spans = body.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans).flatMap((scope) => scope.spans);
  for (const { text, style } of waterfall(spans, terminal.columns)) terminal.line(text, style);
  terminal.line(traceSummary(spans), "dim");
}
