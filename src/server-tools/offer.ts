// Which of the server's tools an agent may name, and is offered.
import type { ToolSpec } from "../core/ports/model.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ServerToolChoice } from "../protocol/server-tools.ts";
import type { Toolbox } from "./toolbox.ts";

/** Throws a 400 if a tool is enabled that the server does not have. `field` is where the request has the list. */
export function checkInstalled(toolbox: Toolbox, choices: readonly ServerToolChoice[], field: string): void {
  const missing = choices.find(({ name, enabled }) => enabled && !toolbox.has(name));
  if (!missing) return;
  const known = toolbox.size > 0 ? [...toolbox.keys()].join(", ") : "none. They are defined in belay.config.ts";
  throw new ApiError(400, `${field}: this server has no tool named ${missing.name}. It has ${known}.`);
}

export function offeredServerTools(toolbox: Toolbox, choices: readonly ServerToolChoice[] = []): ToolSpec[] {
  return choices.flatMap(({ name, enabled }) => (enabled && toolbox.get(name)?.spec) || []);
}
