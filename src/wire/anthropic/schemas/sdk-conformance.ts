// Nothing imports this file. It fails the type check when a response stops fitting the official SDK's type for it.

import type { Anthropic } from "@anthropic-ai/sdk";
import type { BidirectionalPageCursorResponse, PageCursorResponse } from "@anthropic-ai/sdk/pagination";
import type { z } from "zod";
import type { DeletedFile, FileMetadata, FilePage } from "../../../features/files/schemas.ts";
import type {
  DeletedMemory,
  DeletedMemoryStore,
  MemoryPage,
  MemoryStorePage,
  MemoryVersionPage,
} from "../../../features/memory/schemas.ts";
import type { DeploymentRunPage } from "../../../features/schedules/schemas.ts";
import type { Heartbeat, QueueStats, Work, WorkPage } from "../../../features/self-hosted/schemas.ts";
import type {
  DeletedSkill,
  DeletedSkillVersion,
  Skill,
  SkillPage,
  SkillVersion,
  SkillVersionPage,
} from "../../../features/skills/schemas.ts";
import type { CredentialValidation } from "../../../features/vaults/mcp-schemas.ts";
import type {
  Credential,
  CredentialPage,
  DeletedCredential,
  DeletedVault,
  Vault,
  VaultPage,
} from "../../../features/vaults/schemas.ts";
import type { WebhookEvent } from "../../../features/webhooks/schemas.ts";
import type { ErrorBody } from "../../http/errors.ts";
import type { Agent, AgentPage } from "./agents.ts";
import type { DeploymentPage } from "./deployments.ts";
import type { DeletedEnvironment, Environment, EnvironmentPage } from "./environments.ts";
import type { EventPage, PreviewEvent, SessionEvent } from "./events.ts";
import type { DeletedResource, ResourcePage } from "./resources.ts";
import type { DeletedSession, Session, SessionPage } from "./sessions.ts";
import type { Thread } from "./threads.ts";

type Fits<Ours extends Theirs, Theirs> = Ours;
type Parses<Schema extends z.ZodType<Theirs>, Theirs> = Schema;

type SharedEvent = Exclude<SessionEvent, { type: `belay.${string}` }>;

/** Anthropic's API sends `request_too_large` too, but the SDK's types leave it out. */
type TypedError<Type = Exclude<ErrorBody["error"]["type"], "request_too_large">> = Type extends string
  ? Omit<ErrorBody["error"], "type" | "details"> & { type: Type }
  : never;

type SharedWebhookData<Type = Exclude<WebhookEvent["data"]["type"], `belay.${string}`>> = Type extends string
  ? WebhookEvent["data"] & { type: Type }
  : never;

export type Conformance = [
  Fits<Omit<WebhookEvent, "data"> & { data: SharedWebhookData }, Anthropic.Beta.BetaWebhookEvent>,
  Fits<Agent, Anthropic.Beta.BetaManagedAgentsAgent>,
  Parses<typeof AgentPage, PageCursorResponse<Anthropic.Beta.BetaManagedAgentsAgent>>,
  Fits<Skill, Anthropic.Beta.BetaSkill>,
  Parses<typeof SkillPage, PageCursorResponse<Anthropic.Beta.BetaSkill>>,
  Parses<typeof DeletedSkill, Anthropic.Beta.BetaDeletedSkill>,
  Fits<SkillVersion, Anthropic.Beta.Skills.BetaSkillVersion>,
  Parses<typeof SkillVersionPage, PageCursorResponse<Anthropic.Beta.Skills.BetaSkillVersion>>,
  Parses<typeof DeletedSkillVersion, Anthropic.Beta.Skills.BetaDeletedSkillVersion>,
  Fits<Environment, Anthropic.Beta.BetaEnvironment>,
  Parses<typeof EnvironmentPage, PageCursorResponse<Anthropic.Beta.BetaEnvironment>>,
  Parses<typeof DeletedEnvironment, Anthropic.Beta.BetaEnvironmentDeleteResponse>,
  Fits<Work, Anthropic.Beta.Environments.BetaSelfHostedWork>,
  Parses<typeof WorkPage, PageCursorResponse<Anthropic.Beta.Environments.BetaSelfHostedWork>>,
  Fits<Heartbeat, Anthropic.Beta.Environments.BetaSelfHostedWorkHeartbeatResponse>,
  Fits<QueueStats, Anthropic.Beta.Environments.BetaSelfHostedWorkQueueStats>,
  Fits<Vault, Anthropic.Beta.BetaManagedAgentsVault>,
  Parses<typeof VaultPage, PageCursorResponse<Anthropic.Beta.BetaManagedAgentsVault>>,
  Parses<typeof DeletedVault, Anthropic.Beta.BetaManagedAgentsDeletedVault>,
  Fits<Credential, Anthropic.Beta.Vaults.BetaManagedAgentsCredential>,
  Parses<typeof CredentialPage, PageCursorResponse<Anthropic.Beta.Vaults.BetaManagedAgentsCredential>>,
  Parses<typeof DeletedCredential, Anthropic.Beta.Vaults.BetaManagedAgentsDeletedCredential>,
  Fits<FileMetadata, Anthropic.FileMetadata & Anthropic.Beta.BetaFileMetadata>,
  Parses<typeof FilePage, PageCursorResponse<Anthropic.Beta.BetaFileMetadata>>,
  Parses<typeof DeletedFile, Anthropic.DeletedFile & Anthropic.Beta.BetaDeletedFile>,
  Parses<typeof MemoryStorePage, PageCursorResponse<Anthropic.Beta.BetaManagedAgentsMemoryStore>>,
  Parses<typeof DeletedMemoryStore, Anthropic.Beta.BetaManagedAgentsDeletedMemoryStore>,
  Parses<typeof MemoryPage, PageCursorResponse<Anthropic.Beta.MemoryStores.BetaManagedAgentsMemoryListItem>>,
  Parses<typeof DeletedMemory, Anthropic.Beta.MemoryStores.BetaManagedAgentsDeletedMemory>,
  Parses<typeof MemoryVersionPage, PageCursorResponse<Anthropic.Beta.MemoryStores.BetaManagedAgentsMemoryVersion>>,
  Parses<typeof ResourcePage, PageCursorResponse<Anthropic.Beta.Sessions.BetaManagedAgentsSessionResource>>,
  Parses<typeof DeletedResource, Anthropic.Beta.Sessions.BetaManagedAgentsDeleteSessionResource>,
  Fits<CredentialValidation, Anthropic.Beta.Vaults.BetaManagedAgentsCredentialValidation>,
  Parses<typeof DeploymentPage, PageCursorResponse<Anthropic.Beta.BetaManagedAgentsDeployment>>,
  Parses<typeof DeploymentRunPage, PageCursorResponse<Anthropic.Beta.BetaManagedAgentsDeploymentRun>>,
  Fits<Session, Anthropic.Beta.BetaManagedAgentsSession>,
  Parses<typeof SessionPage, BidirectionalPageCursorResponse<Anthropic.Beta.BetaManagedAgentsSession>>,
  Parses<typeof DeletedSession, Anthropic.Beta.BetaManagedAgentsDeletedSession>,
  Fits<Thread, Anthropic.Beta.Sessions.BetaManagedAgentsSessionThread>,
  Fits<SharedEvent, Anthropic.Beta.Sessions.BetaManagedAgentsSessionEvent>,
  Fits<
    Omit<EventPage, "data"> & { data: SharedEvent[] },
    PageCursorResponse<Anthropic.Beta.Sessions.BetaManagedAgentsSessionEvent>
  >,
  Fits<SharedEvent | PreviewEvent, Anthropic.Beta.Sessions.BetaManagedAgentsStreamSessionEvents>,
  Fits<Omit<ErrorBody, "error">, Omit<Anthropic.Beta.BetaErrorResponse, "error">>,
  Fits<TypedError, Anthropic.Beta.MemoryStores.BetaManagedAgentsErrorObject>,
];
