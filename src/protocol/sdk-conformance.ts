import type { BidirectionalPageCursorResponse, PageCursorResponse } from "@anthropic-ai/sdk/core/pagination";
// Nothing imports this file. It fails the type check when a response stops fitting the official SDK's type for it.
import type * as Agents from "@anthropic-ai/sdk/resources/beta/agents/agents";
import type { BetaErrorResponse } from "@anthropic-ai/sdk/resources/beta/beta";
import type * as Environments from "@anthropic-ai/sdk/resources/beta/environments/environments";
import type * as Events from "@anthropic-ai/sdk/resources/beta/sessions/events";
import type * as Sessions from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { Agent, AgentPage } from "./agents.ts";
import type { DeletedEnvironment, Environment, EnvironmentPage } from "./environments.ts";
import type { ErrorBody } from "./errors.ts";
import type { PreviewEvent, SessionEvent } from "./events.ts";
import type { DeletedSession, Session, SessionPage } from "./sessions.ts";

type Fits<Ours extends Theirs, Theirs> = Ours;

type SharedEvent = Exclude<SessionEvent, { type: `belay.${string}` }>;

/** Anthropic's API sends `request_too_large` too, but the SDK's types leave it out. */
type TypedError<Type = Exclude<ErrorBody["error"]["type"], "request_too_large">> = Type extends string
  ? Omit<ErrorBody["error"], "type"> & { type: Type }
  : never;

export type Conformance = [
  Fits<Agent, Agents.BetaManagedAgentsAgent>,
  Fits<AgentPage, PageCursorResponse<Agents.BetaManagedAgentsAgent>>,
  Fits<Environment, Environments.BetaEnvironment>,
  Fits<EnvironmentPage, PageCursorResponse<Environments.BetaEnvironment>>,
  Fits<DeletedEnvironment, Environments.BetaEnvironmentDeleteResponse>,
  Fits<Session, Sessions.BetaManagedAgentsSession>,
  Fits<SessionPage, BidirectionalPageCursorResponse<Sessions.BetaManagedAgentsSession>>,
  Fits<DeletedSession, Sessions.BetaManagedAgentsDeletedSession>,
  Fits<SharedEvent, Events.BetaManagedAgentsSessionEvent>,
  Fits<SharedEvent | PreviewEvent, Events.BetaManagedAgentsStreamSessionEvents>,
  Fits<Omit<ErrorBody, "error"> & { error: TypedError }, BetaErrorResponse>,
];
