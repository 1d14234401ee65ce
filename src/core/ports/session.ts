import type { EnvironmentSettings } from "../../protocol/environments.ts";
import type { ErrorStatus } from "../../protocol/errors.ts";
import type { EventPage, EventQuery, SessionEvent } from "../../protocol/events.ts";
import type { Input, UserMessageInput } from "../../protocol/inputs.ts";
import type { Session, SessionAgent, SessionSettings } from "../../protocol/sessions.ts";
import type { FileQuery, UploadTarget } from "../../protocol/workspace.ts";
import type { RequestIdentity } from "./receipts.ts";

export interface NewSession {
  /** Frozen, with any overrides applied. */
  agent: SessionAgent;
  environment: { id: string; settings: EnvironmentSettings };
  title: string | null;
  metadata: Record<string, string>;
  settings: SessionSettings;
  initialEvents: UserMessageInput[];
}

/** A field that is left out stays as it is. */
export interface SessionPatch {
  title?: string | null;
  /** A null value deletes its key, and null for the whole deletes them all. */
  metadata?: Record<string, string | null> | null;
  tools?: SessionAgent["tools"];
  settings?: SessionSettings;
}

/** What the Worker can ask of a session. Every method throws `ApiError`, with 404 if there is no such session. */
export interface SessionApi {
  /** Returns the session as it is, if it exists already. */
  create(session: NewSession): Promise<Session>;
  retrieve(): Promise<Session>;
  update(patch: SessionPatch, request: RequestIdentity): Promise<Session>;
  archive(request: RequestIdentity): Promise<Session>;
  remove(): Promise<void>;
  send(inputs: Input[], request: RequestIdentity): Promise<SessionEvent[]>;
  listEvents(query: EventQuery): Promise<EventPage>;
  readFile(query: FileQuery): Promise<Response>;
  upload(target: UploadTarget, body: ReadableStream<Uint8Array>): Promise<void>;
}

/** An `ApiError` loses its class on its way out of the object, so it travels as a value. */
export type Answer<Value> = { value: Value } | { refusal: { status: ErrorStatus; message: string } };

/** The one RPC method of a session's object. */
export interface SessionEndpoint {
  invoke(method: keyof SessionApi, args: unknown[]): Promise<Answer<unknown>>;
}
