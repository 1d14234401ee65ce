// Only compiled. Each expected error shows that a type is not `any`.
import { type AgentSettingsParams, type BelayEvent, defineTool, type EventOf, type ForkParams, z } from "belay";
import { watchSession } from "belay/client";

export const settings: AgentSettingsParams = { tools: ["stock"], rules: [{ action: "deny", command: "git push" }] };
// @ts-expect-error
export const misspelt: AgentSettingsParams = { limits: { max_step: 1 } };
// @ts-expect-error
export const fork: ForkParams = { model: "demo" };
// @ts-expect-error
export const vendor: BelayEvent["type"] = "agent.message";
// @ts-expect-error
defineTool({ name: "a", description: "A.", input: z.object({ n: z.number() }), run: ({ n }): string => n });

export async function checkpoint(): Promise<EventOf<"belay.checkpoint"> | undefined> {
  for await (const seen of watchSession({ baseURL: "", apiKey: async () => "", sessionId: "" })) {
    if (seen.kind === "event" && seen.event.type === "belay.checkpoint") return seen.event;
  }
  return undefined;
}
