import { z } from "zod";
import { namedObject, namedStrictObject, orNull, Reference } from "../../store/fields.ts";
import { AgentOverrides } from "../anthropic/schemas/agents.ts";
import { ModelParams } from "../anthropic/schemas/model-config.ts";
import { AgentChoice } from "../anthropic/schemas/sessions.ts";

export const Fault = namedStrictObject("Fault", { kill: z.enum(["harness", "sandbox"]) });
export type Fault = z.infer<typeof Fault>;

const Provider = namedObject("Provider", {
  type: z.literal("provider"),
  prefix: z.string().describe("What the names of its models have before the first `/`."),
  default_model: z.string().nullable().describe("Its current model for everyday work. Null for a compatible server."),
});

export const ProviderList = namedObject("ProviderList", { data: z.array(Provider) });
export type ProviderList = z.infer<typeof ProviderList>;

export const ForkParams = namedStrictObject("ForkParams", {
  at: Reference.describe("The id of the event just after which the fork begins."),
  agent: AgentChoice.nullish().describe("Takes the place of the parent's agent, as when a session is created."),
  model: orNull(ModelParams).optional(),
  system: AgentOverrides.shape.system.describe("Takes the place of the agent's. Null or an empty text removes it."),
  environment_id: Reference.nullish(),
});
export type ForkParams = z.infer<typeof ForkParams>;

export const RewindParams = namedStrictObject("RewindParams", {
  to: Reference.describe("The id of the event just after which the session goes on."),
});

export const CommandOutput = namedObject("CommandOutput", {
  text: z.string().nullable().describe("Raw, with a terminal's escapes. Null unless the call or its job is running."),
  is_cut: z.boolean().describe("Earlier output is left out."),
});
export type CommandOutput = z.infer<typeof CommandOutput>;
