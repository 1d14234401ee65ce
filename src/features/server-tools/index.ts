import { type ToolChoice, toolsetsOf } from "../../core/agent.ts";
import { answer, type ToolOutput } from "../../core/content.ts";
import { messageOf, RequestError, StepFailed } from "../../core/errors.ts";
import type { RemoteCall } from "../../core/feature.ts";
import { eventId } from "../../core/ids.ts";
import type { JsonObject } from "../../core/json.ts";
import { REMOTE_OUTCOME_UNKNOWN } from "../../core/notices.ts";
import { LIMITS } from "../../limits.ts";
import type { FeatureStep, SessionFeature } from "../../runtime/parts.ts";
import { parseInput } from "../../sandbox/tools/input.ts";
import { BODY_ROOM, headOf, withNotes } from "../../sandbox/tools/text.ts";
import { within } from "../../util/deadline.ts";
import { SERVER_ROUTE, type ServerTool, type ToolContext, type ToolEnv } from "./definition.ts";
import { installedTools, type Toolbox } from "./toolbox.ts";

type ToolText = [text: string, isError: boolean];

/** The call has had its effect, so a value that cannot be shown must not look like a failure. */
function show(value: unknown): string {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  } catch (error) {
    return `[The tool ran, but its result is not JSON: ${messageOf(error)}]`;
  }
}

function fitted(text: string): string {
  if (text.trim() === "") return "[The tool returned nothing.]";
  const head = headOf(text, BODY_ROOM);
  return head === text ? text : withNotes(head, ["The result is too large, so the rest was left out."]);
}

async function run(tool: ServerTool, input: JsonObject, context: ToolContext): Promise<ToolText> {
  const parsed = await parseInput(tool.input, input);
  if ("problem" in parsed) return [parsed.problem, true];
  context.signal.throwIfAborted();
  return [show(await tool.run(parsed.data, context)), false];
}

function failure(error: unknown): ToolText {
  if (error instanceof StepFailed) return [`Outcome unknown: ${error.message} It may have taken effect.`, true];
  return [`The tool failed: ${error instanceof Error ? error.message : show(error)}`, true];
}

/** Carries out the calls of a team's own tools. */
async function runServerTool(
  { name, input, callId, isRepeat }: RemoteCall,
  { log, secrets, signal, platform }: FeatureStep,
): Promise<ToolOutput> {
  const attempt = async (): Promise<ToolText> => {
    const tool = installedTools().get(name)?.tool;
    // The log says what the tool was when the session began. A deploy may have changed it since.
    if (isRepeat && !tool?.repeatable) return [REMOTE_OUTCOME_UNKNOWN, true];
    if (!tool) return ["Not run: this server no longer has the tool.", true];
    const sessionId = log.state.config.id;
    const deadline = { what: "the call", ms: tool.timeoutMs ?? LIMITS.serverToolMs, signal };
    return within(deadline, (stop) =>
      run(tool, input, {
        env: platform.toolEnv,
        namespace: platform.store.namespace,
        sessionId,
        callId: eventId(sessionId, callId),
        signal: stop,
      }),
    );
  };
  const [text, isError] = await attempt().catch(failure);
  // It is redacted before it is cut, since half a secret would not be recognised.
  return answer(fitted(secrets.redactor.redact(text).toWellFormed()), isError);
}

/** Throws if a tool is enabled that the server does not have. `field` is where the request has the list. */
export function checkInstalled(
  toolbox: Toolbox,
  choices: readonly Pick<ToolChoice, "name" | "enabled">[],
  field: string,
): void {
  const missing = choices.find(({ name, enabled }) => enabled && !toolbox.has(name));
  if (!missing) return;
  const known = toolbox.size > 0 ? [...toolbox.keys()].join(", ") : "none. They are defined in belay.config.ts";
  throw new RequestError("invalid", `${field}: this server has no tool named ${missing.name}. It has ${known}.`);
}

declare module "../../runtime/parts.ts" {
  interface Platform {
    /** What a team's own tools are given. */
    toolEnv: ToolEnv;
  }
}

export const serverTools: SessionFeature = {
  prompt(agent) {
    const choices = toolsetsOf(agent, SERVER_ROUTE).flatMap(({ tools }) => tools);
    return { tools: choices.flatMap(({ name, enabled }) => (enabled && installedTools().get(name)?.spec) || []) };
  },
  tools: { [SERVER_ROUTE]: runServerTool },
};
