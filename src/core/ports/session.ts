import type { Approval } from "../../protocol/approvals.ts";
import type { Budget } from "../../protocol/budget.ts";
import type { OutboundRequest } from "../../protocol/egress.ts";
import type { ErrorStatus } from "../../protocol/errors.ts";
import type { EventPage, EventQuery, SessionEvent } from "../../protocol/events.ts";
import type { Requester } from "../../protocol/feed.ts";
import type { Input } from "../../protocol/inputs.ts";
import type { RepositoryResource } from "../../protocol/repositories.ts";
import type { FileResource } from "../../protocol/resources.ts";
import type { SessionSettingsParams } from "../../protocol/run-settings.ts";
import type { Session, SessionAgent } from "../../protocol/sessions.ts";
import type { Thread, ThreadPage, ThreadQuery } from "../../protocol/threads.ts";
import type { TraceQuery } from "../../protocol/trace.ts";
import type {
  CheckpointPage,
  CheckpointQuery,
  DiffPage,
  DiffQuery,
  FileQuery,
  UploadTarget,
} from "../../protocol/workspace.ts";
import type { Entry, SessionConfig } from "../log/records.ts";
import type { SplicedJson } from "../log/spliced-json.ts";
import type { LoggedFile } from "./model.ts";
import type { OutputsApi } from "./outputs.ts";
import type { RequestIdentity } from "./receipts.ts";
import type { SecretsAsked, SecretsLent } from "./secrets.ts";

/** What a session starts with. Its agent and environment are frozen. */
export type SessionPlan = Omit<SessionConfig, "id" | "prompt" | "promptTier">;
export type NewSession = SessionPlan & { initialEvents: Input[] };

/** A field that is left out stays as it is. */
export interface SessionPatch {
  title?: string | null;
  /** A null value deletes its key, and null for the whole deletes them all. */
  metadata?: Record<string, string | null> | null;
  /** Refused unless they are the ones that the session has. */
  vaultIds?: string[];
  tools?: SessionAgent["tools"];
  mcpServers?: SessionAgent["mcp_servers"];
  settings?: SessionSettingsParams | null;
  budget?: Budget | null;
}

export interface ForkPage {
  entries: Entry[];
  isLast: boolean;
}

/** What the lists of all sessions know of one. A row with a higher revision replaces one with a lower. */
export interface IndexRow {
  session: Session;
  approvals: Approval[];
  revision: number;
}

export interface RunEnding {
  status: "succeeded" | "failed" | "cancelled";
  message: string | null;
}

/** How a deployment's run is doing. One that is `waiting` goes on only if someone answers it or raises a limit. */
export type RunStanding = { status: "working" } | { status: "waiting" } | RunEnding;

/** What the Worker can ask of a session. Every method throws `ApiError`, with 404 if there is no such session. */
export interface SessionApi extends OutputsApi {
  /** Returns the session as it is, if it exists already. `tokens` are its repositories', by resource id. */
  create(session: NewSession, tokens?: Record<string, string>): Promise<Session>;
  retrieve(): Promise<Session>;
  update(patch: SessionPatch, request: RequestIdentity): Promise<Session>;
  archive(request: RequestIdentity): Promise<Session>;
  remove(): Promise<void>;
  addResource(resource: FileResource, request: RequestIdentity): Promise<FileResource>;
  replaceToken(resourceId: string, token: string, request: RequestIdentity): Promise<RepositoryResource>;
  removeResource(resourceId: string): Promise<void>;
  /** With `filePlaces`, events with large files come as the JSON of `{data: events}`. */
  send(
    inputs: Input[],
    request: RequestIdentity,
    filePlaces?: boolean,
  ): Promise<SessionEvent[] | { echo: SplicedJson }>;
  listEvents(query: EventQuery): Promise<EventPage | SplicedJson>;
  /** At most `LIMITS.filePieceBytes` of a file that a page or a feed has named. */
  readLoggedFile(piece: LoggedFile): Promise<string>;
  listThreads(query: ThreadQuery): Promise<ThreadPage>;
  retrieveThread(threadId: string): Promise<Thread>;
  archiveThread(threadId: string): Promise<Thread>;
  /** OTLP JSON, as a stream. */
  readTrace(query: TraceQuery): Promise<Response>;
  readFile(query: FileQuery): Promise<Response>;
  listCheckpoints(query: CheckpointQuery): Promise<CheckpointPage>;
  diff(query: DiffQuery): Promise<DiffPage>;
  upload(target: UploadTarget, body: ReadableStream<Uint8Array>): Promise<void>;
  rewind(eventId: string, request: RequestIdentity): Promise<Session>;
  /** What a fork at that event is created with. */
  planFork(eventId: string): Promise<SessionPlan>;
  /** For a fork's object: its next entries. The stored objects that it names are pinned for that fork by then. */
  shareWithFork(forkId: string, span: { from: number; to: number }): Promise<ForkPage>;
  /** For the gateway: the secrets to put into a request, and those to keep out of its answer. */
  lendSecrets(generation: number, asked: SecretsAsked): Promise<SecretsLent>;
  /** For the gateway: why the request must not be sent, or null. An unsafe one is on durable record by then. */
  admitRequest(generation: number, request: OutboundRequest): Promise<string | null>;
  /** For `belay-checkpoint`: resolves once the sandbox's files are durable. */
  checkpoint(generation: number): Promise<void>;
  /** For the queue for sandboxes: the session may have one, and others may be waiting. Does it still want it? */
  reviewClaim(isContended: boolean): Promise<boolean>;
  /** For its deployment. With `stopIfWaiting`, a session that waits for someone is archived, and so has failed. */
  reviewRun(stopIfWaiting: boolean): Promise<RunStanding>;
  /** A drill: ends the sandbox with no checkpoint, and tells the loop nothing. */
  killSandbox(): Promise<void>;
}

/** An `ApiError` loses its class on its way out of the object, so it travels as a value. */
export type Answer<Value> = { value: Value } | { refusal: { status: ErrorStatus; message: string; code?: string } };

/** The RPC methods of a session's object. */
export interface SessionEndpoint {
  invoke(method: keyof SessionApi, args: unknown[], requester?: Requester): Promise<Answer<unknown>>;
  /** A drill: aborts the object, and so never answers. */
  crash(): Promise<void>;
}
