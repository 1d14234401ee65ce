// Which web tools a model is offered.
import { searchProblem } from "../models/search.ts";
import { type AgentTool, enabledWebTools } from "../protocol/agent-tools.ts";
import type { Networking } from "../protocol/environments.ts";
import { ApiError } from "../protocol/errors.ts";
import type { WebToolName } from "../protocol/web-tools.ts";

interface Equipped {
  model: { id: string };
  tools: AgentTool[];
}

/** A provider's search is outside the gateway, so it comes by default only where the gateway would allow every host. */
function comesByDefault(name: WebToolName, networking: Networking): boolean {
  if (networking.type === "unrestricted") return true;
  return name === "web_fetch" && (networking.allowed_hosts.length > 0 || networking.allow_package_managers);
}

export function offeredWebTools({ model, tools }: Equipped, networking: Networking): WebToolName[] {
  return [...enabledWebTools(tools)]
    .filter(([name, { named }]) => named || comesByDefault(name, networking))
    .filter(([name, tool]) => name !== "web_search" || searchProblem(model.id, tool) === undefined)
    .map(([name]) => name);
}

/** Throws a 400 if `web_search` is enabled by name, and the model cannot do it. */
export function checkSearch({ model, tools }: Equipped): void {
  const search = enabledWebTools(tools).get("web_search");
  const problem = search?.named ? searchProblem(model.id, search) : undefined;
  if (problem !== undefined) throw new ApiError(400, `tools: web_search is not supported: ${problem}.`);
}
