// What a folder can declare.
import type { z } from "zod";
import { MemoryStoreCreate } from "../../src/features/memory/schemas.ts";
import { checkSchedule } from "../../src/features/schedules/cron.ts";
import { VaultCreate } from "../../src/features/vaults/schemas.ts";
import { defineAgent } from "../../src/wire/anthropic/catalog/agent-definition.ts";
import { defineEnvironment } from "../../src/wire/anthropic/catalog/environment-definition.ts";
import { AgentCreate } from "../../src/wire/anthropic/schemas/agents.ts";
import { DeploymentCreate } from "../../src/wire/anthropic/schemas/deployments.ts";
import { EnvironmentCreate } from "../../src/wire/anthropic/schemas/environments.ts";
import { TriggerCreate } from "../../src/wire/anthropic/schemas/triggers.ts";
import { parseOrRefuse } from "../../src/wire/http/validation.ts";
import { sourceSchemaFor } from "./secrets.ts";
import type { Body } from "./tree.ts";

/** Each comes after those that it can refer to. A kind's folder is its plural. */
export const KINDS = ["skill", "environment", "memory_store", "vault", "agent", "deployment", "trigger"] as const;
export type Kind = (typeof KINDS)[number];
/** A skill is a folder, and every other kind is one file. */
export type FileKind = Exclude<Kind, "skill">;

interface Format {
  schema: z.ZodType;
  /** The field that a Markdown file's text fills. */
  prose?: string;
  /** Lists in which a path stands for the entries of that file. */
  includes?: string[];
  /** The fields, single or lists, in which a path stands for what that file declares. */
  references?: Record<string, Kind>;
  /** Throws what the server would, as far as that can be known without asking it. */
  check(body: Body): unknown;
}

const RUN_REFERENCES: Format["references"] = {
  agent: "agent",
  environment_id: "environment",
  vault_ids: "vault",
  resources: "memory_store",
};

export const FORMATS: Record<FileKind, Format> = {
  environment: {
    schema: EnvironmentCreate,
    prose: "description",
    check: (body) => defineEnvironment("", parseOrRefuse(EnvironmentCreate, body), ""),
  },
  memory_store: {
    schema: MemoryStoreCreate,
    prose: "description",
    check: (body) => parseOrRefuse(MemoryStoreCreate, body),
  },
  vault: { schema: VaultCreate, check: (body) => parseOrRefuse(VaultCreate, body) },
  agent: {
    schema: AgentCreate,
    prose: "system",
    includes: ["tools", "mcp_servers"],
    references: { skills: "skill", "multiagent.agents": "agent", "multiagent.subagents.predefined_agents": "agent" },
    check: (body) => defineAgent("", { ...parseOrRefuse(AgentCreate, body), multiagent: null }, ""),
  },
  deployment: {
    schema: DeploymentCreate,
    prose: "initial_events",
    references: RUN_REFERENCES,
    check(body) {
      const { schedule } = parseOrRefuse(DeploymentCreate, body);
      if (schedule) checkSchedule(schedule, Date.now());
    },
  },
  trigger: {
    schema: TriggerCreate,
    prose: "instructions",
    references: RUN_REFERENCES,
    check: (body) => parseOrRefuse(TriggerCreate.extend({ source: sourceSchemaFor(body.source) }), body),
  },
};

export const routeOf = (kind: Kind): string => (kind === "trigger" ? "/v1/belay/triggers" : `/v1/${kind}s`);

export const nameField = (kind: Kind): "name" | "display_name" =>
  kind === "skill" || kind === "vault" ? "display_name" : "name";

export const nounOf = (kind: Kind): string => kind.replace("_", " ");
