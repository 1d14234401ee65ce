import type { z } from "zod";
import { answer, type ToolOutput } from "../../core/content.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonObject } from "../../core/json.ts";
import { agentOf } from "../../core/log/threads.ts";
import type { StepContext } from "../../core/loop/step.ts";
import type { ToolSpec } from "../../core/ports/model.ts";
import { parseInput } from "../../sandbox/tools/input.ts";
import { inputSchemaOf } from "../../sandbox/tools/tool.ts";
import { enabledWebTools, type WebTool } from "./offer.ts";
import type { WebToolName } from "./schemas.ts";

/** Both web tools only read, so a call that a kill cut off is made again. */
export function webToolSpec(name: WebToolName, description: string, input: z.ZodType): ToolSpec {
  return { name, description, inputSchema: inputSchemaOf(input), kind: "remote", via: name, repeatable: true };
}

/** The options of the thread's agent, and those of the session's agent, which bind a subagent too. */
export function optionsOf(
  { log, thread }: StepContext,
  name: WebToolName,
): [own: Partial<WebTool>, session: Partial<WebTool>] {
  const agents = [agentOf(log.state, thread), log.state.config.agent];
  const [own = {}, session = {}] = agents.map((agent) => enabledWebTools(agent).get(name));
  return [own, session];
}

/** Makes an error result of bad input, and of whatever `run` throws. */
export async function runWebTool<Schema extends z.ZodType>(
  schema: Schema,
  input: JsonObject,
  run: (input: z.output<Schema>) => Promise<ToolOutput>,
): Promise<ToolOutput> {
  const parsed = await parseInput(schema, input);
  if ("problem" in parsed) return answer(parsed.problem, true);
  return run(parsed.data).catch((error: unknown) => answer(messageOf(error), true));
}
