// How an agent opts in to the tools that a team has added to its server.
import { z } from "zod";
import { RequestError } from "../../../core/errors.ts";
import { ServerToolName } from "../../../features/server-tools/definition.ts";
import { LIMITS } from "../../../limits.ts";
import { namedObject, orNull } from "../../../store/fields.ts";
import { type AgentTool, PermissionPolicy } from "./agent-tools.ts";

export const ServerToolChoice = namedObject("ServerToolChoice", {
  name: z.string(),
  enabled: z.boolean(),
  permission_policy: PermissionPolicy,
});
export type ServerToolChoice = z.infer<typeof ServerToolChoice>;

const ChoiceParams = z.strictObject({
  name: ServerToolName,
  enabled: z.boolean().nullish(),
  permission_policy: orNull(PermissionPolicy).optional(),
});

function resolveChoice(params: string | z.infer<typeof ChoiceParams>): ServerToolChoice {
  const { name, enabled, permission_policy } = typeof params === "string" ? { name: params } : params;
  return { name, enabled: enabled ?? true, permission_policy: permission_policy ?? { type: "always_allow" } };
}

export const ServerToolsParams = z
  .array(z.union([ServerToolName, ChoiceParams]))
  .max(LIMITS.agentServerTools)
  .transform((params) => params.map(resolveChoice))
  .refine((choices) => new Set(choices.map(({ name }) => name)).size === choices.length, "names a tool twice")
  .describe("Tools of the server's `belay.config.ts`, each by its name alone or with a policy.");

interface AgentWithTools {
  tools: AgentTool[];
  belay: { tools?: ServerToolChoice[] | undefined };
}

/** Throws a 400 if a custom tool has the name of a server tool that is enabled. */
export function checkServerToolNames({ tools, belay }: AgentWithTools): void {
  const twice = belay.tools?.find(
    ({ name, enabled }) => enabled && tools.some((tool) => tool.type === "custom" && tool.name === name),
  );
  if (twice) throw new RequestError("invalid", `tools: the agent's belay.tools also has a tool named ${twice.name}`);
}
