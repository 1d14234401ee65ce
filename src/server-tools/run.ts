import type { z } from "zod";
import { eventId } from "../core/log/places.ts";
import { REMOTE_OUTCOME_UNKNOWN } from "../core/loop/notices.ts";
import { answer } from "../core/loop/remote-calls.ts";
import type { RemoteTool } from "../core/loop/steps.ts";
import { messageOf, StepFailed } from "../core/ports/faults.ts";
import type { JsonObject } from "../core/ports/model.ts";
import { LIMITS } from "../limits.ts";
import { parseInput } from "../tools/input.ts";
import { BODY_ROOM, headOf, withNotes } from "../tools/text.ts";
import { within } from "../util/deadline.ts";
import type { ServerTool, ToolContext, ToolEnv } from "./definition.ts";
import { installedTools } from "./installed.ts";

type Said = [text: string, isError: boolean];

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

/** The input is first tried as it is, since a schema may want the nulls that `parseInput` drops. */
async function parse(schema: z.ZodObject, input: JsonObject): Promise<ReturnType<typeof parseInput<z.ZodObject>>> {
  const exact = await schema.safeParseAsync(input);
  if (exact.success) return { data: exact.data };
  try {
    return parseInput(schema, input);
  } catch {
    // The schema has an asynchronous check, which `parseInput` cannot wait for.
    return { problems: exact.error.issues.map(({ path, message }) => `${path.join(".")} ${message}`.trim()) };
  }
}

async function run(tool: ServerTool, input: JsonObject, context: ToolContext): Promise<Said> {
  const parsed = await parse(tool.input, input);
  if ("problems" in parsed) return [`Nothing was done: ${parsed.problems.join("; ")}.`, true];
  context.signal.throwIfAborted();
  return [show(await tool.run(parsed.data, context)), false];
}

function failure(error: unknown): Said {
  if (error instanceof StepFailed) return [`Outcome unknown: ${error.message} It may have taken effect.`, true];
  return [`The tool failed: ${error instanceof Error ? error.message : show(error)}`, true];
}

/** Carries out the calls of a team's own tools. */
export function runServerTool(env: ToolEnv): RemoteTool {
  return async ({ name, input, callId, isRepeat }, { log, secrets, signal }) => {
    const attempt = async (): Promise<Said> => {
      const tool = installedTools().get(name)?.tool;
      // The log says what the tool was when the session began. A deploy may have changed it since.
      if (isRepeat && !tool?.repeatable) return [REMOTE_OUTCOME_UNKNOWN, true];
      if (!tool) return ["Not run: this server no longer has the tool.", true];
      const sessionId = log.state.config.id;
      const deadline = { what: "the call", ms: tool.timeoutMs ?? LIMITS.serverToolMs, signal };
      return within(deadline, (stop) =>
        run(tool, input, { env, sessionId, callId: eventId(sessionId, callId), signal: stop }),
      );
    };
    const [text, isError] = await attempt().catch(failure);
    // It is redacted before it is cut, since half a secret would not be recognised.
    return answer(fitted(secrets.redactor.redact(text).toWellFormed()), isError);
  };
}
