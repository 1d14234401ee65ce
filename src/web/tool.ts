import type { z } from "zod";
import { agentOf } from "../core/log/threads.ts";
import { answer } from "../core/loop/remote-calls.ts";
import type { RemoteOutcome, StepContext } from "../core/loop/steps.ts";
import { messageOf } from "../core/ports/faults.ts";
import type { JsonObject, ToolSpec } from "../core/ports/model.ts";
import { enabledWebTools, type WebTool } from "../protocol/agent-tools.ts";
import type { WebToolName } from "../protocol/web-tools.ts";
import { parseInput } from "../tools/input.ts";
import { inputSchemaOf } from "../tools/tool.ts";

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
  const [own = {}, session = {}] = agents.map(({ tools }) => enabledWebTools(tools).get(name));
  return [own, session];
}

/** Makes an error result of bad input, and of whatever `run` throws. */
export async function runWebTool<Schema extends z.ZodType>(
  schema: Schema,
  input: JsonObject,
  run: (input: z.output<Schema>) => Promise<RemoteOutcome>,
): Promise<RemoteOutcome> {
  const parsed = parseInput(schema, input);
  if ("problems" in parsed) return answer(`Nothing was done: ${parsed.problems.join("; ")}.`, true);
  return run(parsed.data).catch((error: unknown) => answer(messageOf(error), true));
}
