import { z } from "zod";
import { REF_CHANGES } from "../../../core/agent.ts";
import { isRefPattern } from "../../../core/pushes.ts";
import { OutputSchema } from "../../../features/structured-output/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { HostPattern, namedStrictObject } from "../../../store/fields.ts";
import { ServerToolChoice, ServerToolsParams } from "./server-tools.ts";

const Pattern = z.string().max(LIMITS.rulePatternChars).regex(/\S/, "must not be blank");

const CommandPattern = Pattern.regex(
  /^(?!\s*\w+=)[^\p{Cc};&|<>()`$'"\\]*$/u,
  "must be the plain words of one command, such as git push, with no quotes, operators or variables",
).refine((command) => !/\*\S/.test(command), "may have * only at the end of a word");

const PathPattern = Pattern.regex(/^(?!!)[^\p{Cc}{}]*$/u, "must be one glob such as src/**/*.ts, with no braces or !")
  .refine((path) => !path.split("/").includes(".."), "must not contain ..")
  .refine((path) => !/^~[^/]/.test(path), "may start with ~/, but not with another user's home");

const Method = z
  .string()
  .regex(/^[A-Za-z-]{1,32}$/, "must be an HTTP method such as POST")
  .toUpperCase();

const RefPattern = Pattern.refine(
  isRefPattern,
  "must be a branch or a ref with at most one *, such as main, !agent/* or refs/tags/*",
);

const RuleFields = z.strictObject({
  action: z.enum(["allow", "ask", "deny"]),
  command: CommandPattern.optional().describe("A program and its arguments, such as `git push`."),
  path: PathPattern.optional().describe("A glob as in .gitignore, such as `.env*`."),
  host: z
    .union([HostPattern, z.literal("*")])
    .optional()
    .describe("`example.com`, `*.example.com`, or `*` for every host."),
  access: z
    .enum(["read", "write"])
    .optional()
    .describe("Narrows a path or host rule. A request is a read if it is safe, as a GET or a git fetch is."),
  methods: z.array(Method).min(1).max(LIMITS.ruleMethods).optional().describe("Narrows a host rule."),
  git_refs: z
    .array(RefPattern)
    .min(1)
    .max(LIMITS.ruleRefs)
    .optional()
    .describe("Narrows a host rule to pushes of these refs: `main`, `refs/tags/*`, `*` for all, `!agent/*` to except."),
  git_changes: z
    .array(z.enum(REF_CHANGES))
    .min(1)
    .max(REF_CHANGES.length)
    .optional()
    .describe("Narrows a rule with `git_refs` to what the push does to the ref. `update` includes `force`."),
});

const Rule = RuleFields.superRefine((rule, context) => {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
  const [subject, extra] = (["command", "path", "host"] as const).filter((field) => rule[field] !== undefined);
  if (subject === undefined) return refuse([], "must have one of command, path and host");
  if (extra !== undefined) return refuse([extra], `cannot be in the same rule as ${subject}`);
  if (subject === "command" && rule.access) refuse(["access"], "belongs in a path or host rule");
  if (subject !== "host" && rule.methods) refuse(["methods"], "belongs in a host rule");
  if (subject !== "host" && rule.git_refs) refuse(["git_refs"], "belongs in a host rule");
  if (rule.git_changes && !rule.git_refs) refuse(["git_changes"], 'needs git_refs, such as ["*"]');
  if (rule.git_refs && rule.access === "read") refuse(["access"], "cannot be read in a rule about pushes");
  if (rule.git_refs && rule.methods) refuse(["methods"], "cannot be in the same rule as git_refs");
  if (rule.git_refs && rule.action === "allow") {
    refuse(["action"], "must be ask or deny. To leave refs free, except them from such a rule, as in !agent/*");
  } else if (subject === "host" && rule.action === "allow") {
    refuse(["action"], "must be ask or deny for a host, which only the environment's networking can allow");
  }
}).meta({ id: "Rule", description: "Has exactly one of `command`, `path` and `host`." });

export const Rules = z
  .array(Rule)
  .max(LIMITS.agentRules)
  .describe("Deny beats ask, and ask beats allow, whatever the order.");

const SessionRules = z
  .array(Rule.refine(({ host }) => host !== undefined, "must be a host rule. Only an agent has other rules"))
  .max(LIMITS.agentRules)
  .describe("Host rules that bind the session beside its agent's. Only an admin key can remove one.");

const LIMIT_FIELDS = {
  max_steps: z.int().min(1).max(LIMITS.turnSteps).describe("Model calls in one turn."),
  max_tokens: z.int().min(1).describe("Tokens of all the session's model calls, in and out."),
  max_active_s: z.int().min(1).describe("Seconds that the session runs, over all its turns."),
};
const ApprovalTimeout = z
  .int()
  .min(1)
  .max(LIMITS.approvalMs / 1000)
  .describe("Seconds after which a call that nobody has approved is denied.");

const ConcurrentSubagents = z.int().min(1).max(LIMITS.parallelThreads).describe("Subagents that work at a time.");

const RetentionDays = z
  .int()
  .min(1)
  .max(LIMITS.retentionDays)
  .describe("Days after its last activity at which the session is deleted, with its files.");

const AllowedHosts = z
  .array(HostPattern)
  .max(LIMITS.allowedHosts)
  .describe("Hosts to allow besides the environment's.");
const AllowRegistries = z.boolean().describe("Allows the package registries, even if the environment does not.");

const RunLimits = z.object(LIMIT_FIELDS).partial().meta({ id: "RunLimits" });

/** The `belay` object of a session. A limit that it sets outranks its agent's. */
export const SessionSettings = z
  .object({
    limits: RunLimits,
    retention_days: RetentionDays,
    allowed_hosts: AllowedHosts,
    allow_package_managers: AllowRegistries,
    rules: SessionRules,
    output_schema: OutputSchema,
  })
  .partial()
  .meta({ id: "SessionSettings" });
type SessionSettings = z.infer<typeof SessionSettings>;

/** The `belay` object of an agent. */
export const AgentSettings = z
  .object({
    limits: RunLimits,
    rules: Rules,
    tools: z.array(ServerToolChoice),
    approval_timeout_s: ApprovalTimeout,
    max_concurrent_subagents: ConcurrentSubagents,
    output_schema: OutputSchema,
  })
  .partial()
  .meta({ id: "AgentSettings" });
export type AgentSettings = z.infer<typeof AgentSettings>;

const limits = z
  .strictObject({
    max_steps: LIMIT_FIELDS.max_steps.nullish(),
    max_tokens: LIMIT_FIELDS.max_tokens.nullish(),
    max_active_s: LIMIT_FIELDS.max_active_s.nullish(),
  })
  .nullish();

export const SessionSettingsParams = namedStrictObject("SessionSettingsParams", {
  limits,
  retention_days: RetentionDays.nullish(),
  allowed_hosts: AllowedHosts.nullish(),
  allow_package_managers: AllowRegistries.nullish(),
  rules: SessionRules.nullish(),
  output_schema: OutputSchema.nullish(),
});
export type SessionSettingsParams = z.infer<typeof SessionSettingsParams>;

export const AgentSettingsParams = namedStrictObject("AgentSettingsParams", {
  limits,
  rules: Rules.nullish(),
  tools: ServerToolsParams.nullish(),
  approval_timeout_s: ApprovalTimeout.nullish(),
  max_concurrent_subagents: ConcurrentSubagents.nullish(),
  output_schema: OutputSchema.nullish(),
});
type AgentSettingsParams = z.infer<typeof AgentSettingsParams>;

/** At any level, a field that is left out stays, and a null clears it. */
export function patchSettings(
  current: AgentSettings & SessionSettings,
  patch: (AgentSettingsParams & SessionSettingsParams) | null | undefined,
): AgentSettings & SessionSettings {
  if (patch === null) return {};
  const merged = patch?.limits === null ? {} : withoutNulls({ ...current.limits, ...patch?.limits });
  return withoutNulls({ ...current, ...patch, limits: Object.keys(merged).length > 0 ? merged : null });
}

function withoutNulls<Fields extends object>(fields: Fields): { [Name in keyof Fields]?: NonNullable<Fields[Name]> } {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null)) as object;
}
