// The types of what Belay adds to the SDK's API, from the schemas that the server validates with.
import type { z } from "zod";
import type { AgentCreate } from "../src/protocol/agents.ts";
import type { Deployment, DeploymentCreate } from "../src/protocol/deployments.ts";
import type { EnvironmentCreate } from "../src/protocol/environments.ts";
import type { SessionEvent } from "../src/protocol/events.ts";
import type * as keys from "../src/protocol/keys.ts";
import type { SessionCreate } from "../src/protocol/sessions.ts";
import type * as timeTravel from "../src/protocol/time-travel.ts";
import type * as tokens from "../src/protocol/tokens.ts";
import type * as webhooks from "../src/protocol/webhooks.ts";

type SettingsIn<Params extends { belay?: unknown }> = NonNullable<Params["belay"]>;

// The `belay` object of a request.
export type AgentSettingsParams = SettingsIn<z.input<typeof AgentCreate>>;
export type EnvironmentSettingsParams = SettingsIn<z.input<typeof EnvironmentCreate>>;
export type SessionSettingsParams = SettingsIn<z.input<typeof SessionCreate>>;
export type DeploymentSettingsParams = SettingsIn<z.input<typeof DeploymentCreate>>;

// The `belay` object of a response.
export type { EnvironmentSettings } from "../src/protocol/environments.ts";
export type { Rule } from "../src/protocol/rules.ts";
export type { AgentSettings, RunLimits, SessionSettings } from "../src/protocol/run-settings.ts";
export type DeploymentSettings = Deployment["belay"];

// The SDK's resources as Belay gives them.
export type { Agent } from "../src/protocol/agents.ts";
export type { DeploymentRun } from "../src/protocol/deployment-runs.ts";
export type { Environment } from "../src/protocol/environments.ts";
export type { Session } from "../src/protocol/sessions.ts";
export type { Deployment };

// Events.
export type { EventPage, PreviewEvent, SessionEvent } from "../src/protocol/events.ts";
export type BelayEvent = Extract<SessionEvent, { type: `belay.${string}` }>;
export type EventOf<Type extends SessionEvent["type"]> = Extract<SessionEvent, { type: Type }>;

// The bodies of the routes under `/v1/belay`.
export type { Approval, ApprovalPage } from "../src/protocol/approvals.ts";
export type { Diagnostics, Finding } from "../src/protocol/diagnostics.ts";
export type { ErrorBody } from "../src/protocol/errors.ts";
export type { ApiKey, ApiKeyPage, NewApiKey } from "../src/protocol/keys.ts";
export type { SessionToken } from "../src/protocol/tokens.ts";
export type { Trace, TraceSpan } from "../src/protocol/trace.ts";
export type { Reencryption } from "../src/protocol/vaults.ts";
export type { DeletedWebhook, NewWebhook, Webhook, WebhookEvent, WebhookPage } from "../src/protocol/webhooks.ts";
export type { WebhookDelivery, WebhookDeliveryPage } from "../src/protocol/webhooks.ts";
export type { Checkpoint, CheckpointPage, DiffPage, FileChange } from "../src/protocol/workspace.ts";
export type { WorkspaceEntry, WorkspaceListing } from "../src/protocol/workspace.ts";
export type ApiKeyCreate = z.input<typeof keys.ApiKeyCreate>;
export type ForkParams = z.input<typeof timeTravel.ForkParams>;
export type RewindParams = z.input<typeof timeTravel.RewindParams>;
export type SessionTokenCreate = z.input<typeof tokens.SessionTokenCreate>;
export type WebhookCreate = z.input<typeof webhooks.WebhookCreate>;
