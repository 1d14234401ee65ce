// A periodic automation is a schedule, and an invocation is one of its runs.

import type { InputContent } from "openai/resources/beta/agents/agents";
import type { Automation, AutomationDeleted } from "openai/resources/beta/agents/automations/automations";
import type { AutomationInvocation } from "openai/resources/beta/agents/automations/invocations";
import { z } from "zod";
import type { Content } from "../../../core/content.ts";
import { RequestError } from "../../../core/errors.ts";
import { libraryOf } from "../../../features/files/library.ts";
import { ADMIN, BROWSE, requireAccess, RUN } from "../../../features/keys/access.ts";
import { checkSchedule } from "../../../features/schedules/cron.ts";
import { getRun } from "../../../features/schedules/rows.ts";
import { CronSchedule, type DeploymentRun } from "../../../features/schedules/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { Metadata, Name, otherVariants, Reference } from "../../../store/fields.ts";
import type { RequestIdentity } from "../../../store/receipts.ts";
import type { Statement } from "../../../store/store.ts";
import {
  readSchedule,
  replacing,
  saveAgent,
  type SavedSchedule,
  saveEnvironment,
  type ScheduledRun,
  SCHEDULES,
  Schedules,
} from "../../catalog.ts";
import { identify } from "../../http/posts.ts";
import type { ApiContext } from "../../http/router.ts";
import { usableVaults } from "../../planning/start.ts";
import { seconds } from "../ids.ts";
import { mapPage, PageQuery, storedPage } from "../paging.ts";
import { chooseAgent, chooseEnvironment, resourcesOf } from "../plan.ts";
import { AgentFields } from "../schemas/agent.ts";
import { EnvironmentParams } from "../schemas/environment.ts";
import { lacking } from "../schemas/fields.ts";
import { Messages } from "../schemas/inputs.ts";
import { decodeContent } from "../translate/inputs.ts";
import { filePath } from "./environments.ts";
import { openAiGroup } from "./route.ts";

export const automations = openAiGroup();

const ONE = "/agents/automations/{id}";

const Target = z.discriminatedUnion(
  "type",
  [
    z.strictObject({
      type: z.literal("new_session"),
      agent_id: Reference.optional(),
      agent: AgentFields.optional(),
      environment: EnvironmentParams,
      input: Messages,
      vault_ids: z.array(Reference).max(LIMITS.sessionVaults).nullish(),
      metadata: lacking("a run's session is found by its invocation"),
    }),
  ],
  otherVariants("each invocation starts a new session"),
);

const Fields = z.strictObject({
  name: Name,
  expression: CronSchedule.shape.expression,
  timezone: CronSchedule.shape.timezone,
  target: Target,
  metadata: Metadata.optional(),
});

const AutomationCreate = z.discriminatedUnion(
  "type",
  [Fields.extend({ type: z.literal("periodic") })],
  otherVariants("an automation is periodic"),
);
const AutomationUpdate = Fields.partial().extend({ run_at: lacking("an automation is periodic") });

function schedules(c: ApiContext, identity = c.var.identity): Schedules {
  return new Schedules(c.var.store, c.env, identity);
}

/** The identity of one write among a request's several, so that a retry repeats none of them. */
function partOf(request: RequestIdentity, part: string): RequestIdentity {
  return { ...request, key: request.key && `${request.key}\n${part}`, fingerprint: `${request.fingerprint} ${part}` };
}

/** A run starts from a saved agent and a saved environment, so those that the target defines are saved under its name. */
async function saveTarget(c: ApiContext, name: string, target: z.infer<typeof Target>): Promise<ScheduledRun> {
  const { store, caller, identity } = c.var;
  const hosted = target.environment.type === "openai_hosted" ? target.environment : null;
  const { type: _, environment_template_id, files, ...overrides } = hosted ?? {};
  let agent = hosted && !target.agent ? target.agent_id : undefined;
  let environment_id = Object.keys(overrides).length === 0 ? environment_template_id : undefined;
  if (!agent || !environment_id) requireAccess(caller, ADMIN, "A target that is not just an agent_id and a template");
  const mounts = (files ?? []).map((file) => {
    if (file.type === "inline")
      throw new RequestError("invalid", "target.environment.files: inline is not supported here");
    return { file_id: file.file_id, path: filePath(file, "target.environment.files.") };
  });

  const chosen = await Promise.all([chooseAgent(store, target), chooseEnvironment(store, target)]);
  if (!environment_id && environment_template_id)
    throw new RequestError("invalid", "target.environment: changes to a template are not supported here");
  // Whatever would refuse the run is tried first, so that a refusal leaves nothing saved.
  const vaultIds = await usableVaults(store, target.vault_ids);
  await resourcesOf({ store, files: libraryOf(store, c.env) }, chosen[1], mounts);
  agent ??= (await saveAgent(store, { ...chosen[0], name }, {}, partOf(identity, "agent"))).spec.id;
  const environment = { name, spec: chosen[1] };
  environment_id ??= (await saveEnvironment(store, c.env, environment, partOf(identity, "environment"))).spec.id;
  const messages = target.input.map(({ content }) => decodeContent(content));
  return { agentId: agent, environmentId: environment_id, files: mounts, vaultIds, messages };
}

function partView(part: Content): InputContent[] {
  if (part.type === "text") return [{ type: "input_text", text: part.text }];
  return part.type === "image"
    ? [{ type: "input_image", image_url: `data:${part.mediaType};base64,${part.data}` }]
    : [];
}

function view({ id, name, metadata, spec, cron, status, pausedItself, created_at }: SavedSchedule): Automation {
  const input = spec.messages.map((parts) => ({
    type: "message" as const,
    role: "user" as const,
    content: parts.flatMap(partView),
  }));
  const unset = { capability_directories: null, container_size: null, desktop: null, environment_id: null };
  const environment = {
    type: "openai_hosted",
    environment_template_id: spec.environmentId,
    ...unset,
    files: spec.files.map((file) => ({ type: "file_id" as const, ...file })),
    network: null,
    packages: null,
    plugins: null,
    skills: null,
  } as const;
  return {
    object: "agent.automation",
    type: "periodic",
    id,
    name,
    metadata,
    ...cron,
    status,
    pause_reason: pausedItself ? "target_session_failed" : null,
    target: {
      type: "new_session",
      agent_id: spec.agentId,
      agent: null,
      environment,
      input,
      metadata: {},
      vault_ids: spec.vaultIds,
    },
    created_by: { type: "developer" },
    created_at: seconds(created_at),
  };
}

/** An invocation is complete once its session has the input. */
function invocationView(run: DeploymentRun, automation: SavedSchedule): AutomationInvocation {
  const { id, session_id, error, trigger_context: trigger, belay } = run;
  const isSkipped = belay.status === "skipped";
  const unstarted = belay.status === "starting" ? "queued" : "failed";
  return {
    object: "agent.automation.invocation",
    id,
    automation_id: automation.id,
    session_id,
    status: isSkipped ? "skipped" : session_id ? "completed" : unstarted,
    skip_reason: isSkipped ? "pending_delivery" : null,
    error: error && !isSkipped ? { code: error.type, message: error.message } : null,
    source: trigger.type === "manual" ? trigger : { type: "automation", automation: view(automation) },
    scheduled_at: trigger.type === "manual" ? null : seconds(trigger.scheduled_at),
    created_at: seconds(run.created_at),
  };
}

async function find(c: ApiContext, id: string): Promise<SavedSchedule> {
  const found = await readSchedule(c.var.store, id);
  if (found) return found;
  throw new RequestError("not_found", `There is no automation with the id ${JSON.stringify(id)}.`);
}

automations.add(
  "POST /agents/automations",
  "Create a periodic automation",
  { id: "openAiCreateAutomation", scopes: RUN, body: AutomationCreate },
  async ({ c, body: { name, expression, timezone, target, metadata } }) => {
    const schedule = { type: "cron", expression, timezone } as const;
    checkSchedule(schedule, Date.now());
    return view(await schedules(c).create({ name, schedule, metadata }, await saveTarget(c, name, target)));
  },
);

automations.add(
  "GET /agents/automations",
  "List automations",
  {
    id: "openAiListAutomations",
    scopes: BROWSE,
    query: PageQuery.extend({ session_id: lacking("no automation belongs to a session") }),
  },
  async ({ store, query }) => mapPage(await storedPage(store, SCHEDULES, query), view),
);

automations.add(
  `GET ${ONE}`,
  "Get an automation",
  { id: "openAiGetAutomation", scopes: BROWSE },
  async ({ c, params }) => view(await find(c, params.id)),
);

automations.add(
  `POST ${ONE}`,
  "Update an automation",
  { id: "openAiUpdateAutomation", scopes: RUN, body: AutomationUpdate },
  async ({ c, params, body }) => {
    const current = await find(c, params.id);
    const { name, expression, timezone } = { ...view(current), ...body } as z.infer<typeof Fields>;
    const schedule = { type: "cron", expression, timezone } as const;
    checkSchedule(schedule, Date.now());
    const target = body.target && (await saveTarget(c, name, body.target));
    const changes = { name, schedule, metadata: replacing(current.metadata, body.metadata) };
    return view(await schedules(c).update(current.id, changes, target));
  },
);

automations.add(
  `DELETE ${ONE}`,
  "Archive an automation",
  { id: "openAiDeleteAutomation", scopes: RUN },
  async ({ c, params }): Promise<AutomationDeleted> => {
    const { id } = await find(c, params.id);
    await schedules(c, identify(c, "")).change(id, "archive");
    return { object: "agent.automation.deleted", id, deleted: true };
  },
);

for (const [verb, action] of [
  ["Pause", "pause"],
  ["Resume", "unpause"],
] as const) {
  automations.add(
    `POST ${ONE}/${verb.toLowerCase() as Lowercase<typeof verb>}`,
    `${verb} an automation`,
    { id: `openAi${verb}Automation`, scopes: RUN },
    async ({ c, params }) => view(await schedules(c).change((await find(c, params.id)).id, action)),
  );
}

automations.add(
  `POST ${ONE}/invocations`,
  "Run an automation now",
  { id: "openAiInvokeAutomation", scopes: RUN },
  async ({ c, params }) => {
    const automation = await find(c, params.id);
    return invocationView(await schedules(c).run(automation.id), automation);
  },
);

automations.add(
  `GET ${ONE}/invocations`,
  "List invocations",
  { id: "openAiListInvocations", scopes: BROWSE, query: PageQuery },
  async ({ c, store, params, query }) => {
    const automation = await find(c, params.id);
    const conditions: Statement[] = [["deployment_id = ?", automation.id]];
    const listing = { table: "deployment_runs", index: "runs_by_deployment", conditions } as const;
    const decode = (run: DeploymentRun): AutomationInvocation => invocationView(run, automation);
    return storedPage(store, { ...listing, decode }, query);
  },
);

automations.add(
  `GET ${ONE}/invocations/{invocation_id}`,
  "Get an invocation",
  { id: "openAiGetInvocation", scopes: BROWSE },
  async ({ c, store, params }) => {
    const [automation, run] = await Promise.all([find(c, params.id), getRun(store, params.invocation_id)]);
    if (run.deployment_id === automation.id) return invocationView(run, automation);
    throw new RequestError("not_found", "The automation has no invocation with this id.");
  },
);
