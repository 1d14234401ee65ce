import { LIMITS } from "../../limits.ts";
import type { LoggedCall } from "../log/records.ts";
import type { Json, JsonObject, RawCallPart, ToolSpec } from "../ports/model.ts";
import { mendInput } from "./mend-input.ts";

const QUOTED_CHARS = 200;

/** Checks a call as the model wrote it. Whatever is wrong with it, the result can be replayed to a provider. */
export function routeCall(raw: RawCallPart, tools: readonly ToolSpec[], cutOff: boolean): LoggedCall {
  const { arguments: source, ...call } = raw;
  const input = parseArguments(source);
  const invalid = (problem: string): LoggedCall => ({ ...call, input: input ?? {}, kind: "invalid", problem });

  if (cutOff) {
    return invalid(
      "Not run: the reply reached the output limit in this call. Send less, or split it over several calls.",
    );
  }
  const tool = tools.find(({ name }) => name === raw.name);
  if (!tool) {
    const known = tools.map(({ name }) => name).join(", ") || "none";
    return invalid(`Not run: there is no tool named ${quote(raw.name)}. The tools are: ${known}.`);
  }
  if (!input) {
    return invalid(
      `Not run: the arguments must be one valid JSON object, nested at most ${LIMITS.jsonDepthLevels} deep. ` +
        `They began: ${quote(source)}`,
    );
  }
  const { name: _name, description: _description, inputSchema, ...route } = tool;
  const mended = mendInput(input, inputSchema, LIMITS.jsonDepthLevels);
  const isMended = fitsDepth(mended, LIMITS.jsonDepthLevels) && JSON.stringify(mended) !== JSON.stringify(input);
  return { ...call, ...(isMended ? { input: mended, written: input } : { input }), ...route };
}

function parseArguments(source: string): JsonObject | null {
  // Some servers send nothing at all for a call with no arguments.
  if (!source.trim()) return {};
  try {
    const value = JSON.parse(source) as Json;
    const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
    return isObject && fitsDepth(value, LIMITS.jsonDepthLevels) ? value : null;
  } catch {
    return null;
  }
}

export function fitsDepth(value: Json, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((child) => fitsDepth(child, levels - 1));
}

function quote(text: string): string {
  return JSON.stringify(text.slice(0, QUOTED_CHARS).toWellFormed());
}
