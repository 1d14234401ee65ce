import { RequestError } from "../../core/errors.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { ADMIN_KEY, type Caller, isWorker, type NamespacedCaller } from "./caller.ts";
import type { KeyScope, TokenScope } from "./schemas.ts";

/** What a worker touches by a route: its environment's queue, one work item, or a part of the session that it holds. */
export type WorkerReach = "queue" | "item" | "session" | "calls" | "results" | "skill" | "memory_read" | "memory_write";

/** The scopes of which a key, or a token for the session in question, needs one. */
export interface Access {
  key: KeyScope[];
  token: TokenScope[];
  /** For a route about the whole server: the key must also be `BELAY_API_KEY`, or work in the namespace `default`. */
  only?: "server_key" | "default_namespace";
  /** It only reaches a session's object, so `BELAY_API_KEY` may name a namespace without D1 being asked if it exists. */
  needsNoD1?: true;
  /** A worker may use it too, within that reach. */
  worker?: WorkerReach;
}

/** `admin` is always enough. */
const allow = (key: KeyScope[], token: TokenScope[] = []): Access => ({ key: [...key, "admin"], token });

export const orWorker = (access: Access, worker: WorkerReach): Access => ({ ...access, worker });

export const ADMIN = allow([]);
export const SERVER_KEY: Access = { ...ADMIN, only: "server_key" };
export const DEFAULT_ADMIN: Access = { ...ADMIN, only: "default_namespace" };
export const BROWSE = allow(["read", "run"]);
export const RUN = allow(["run"]);
export const STOP: Access = { ...RUN, needsNoD1: true };
export const ANY_KEY = allow(["read", "run", "approve"]);
/** An approver must see the call that it is asked about, what led to it, and the files that it would run. */
export const WATCH = allow(["read", "run", "approve"], ["read"]);
export const UPLOAD = allow(["run"], ["upload"]);
export const SEND = allow(["run"], ["send"]);
const APPROVE = allow(["approve"], ["approve"]);
/** `requireToSend` then judges each event. */
export const SEND_OR_APPROVE = allow(["run", "approve"], ["send", "approve"]);

/** What a key must be allowed itself to pass each scope on to a token. */
const GRANTS: Record<TokenScope, Access> = { read: WATCH, send: SEND, upload: UPLOAD, approve: APPROVE };

/** The events that need other than `SEND`. A system message speaks for the operator, so no browser may send one. */
const EVENTS: Record<string, Access> = {
  "user.tool_confirmation": APPROVE,
  "agent.session.input.mcp_approval_request_result": APPROVE,
  "system.message": RUN,
  "agent.session.input.set_outcome": RUN,
  "agent.session.input.clear_outcome": RUN,
  "user.tool_result": RUN,
};

const RESULTS = new Set(["user.tool_result", "user.custom_tool_result"]);

/** Throws a `forbidden` error that begins with `action` unless the caller has the access. */
export function requireAccess({ key, token }: Caller, access: Access, action: string): void {
  const held: string[] = (token ?? key).scopes;
  const enough: string[] = token ? access.token : access.key;
  if (enough.some((scope) => held.includes(scope))) return;
  if (enough.length === 0) throw new RequestError("forbidden", `${action} needs a key. A session token is not enough.`);
  const holder = token ? "token" : "key";
  throw new RequestError(
    "forbidden",
    `${action} needs the scope ${enough.join(" or ")}. This ${holder} has ${held.join(", ") || "none"}.`,
  );
}

/** Enforces `Access.only`. */
export function requireServerAccess({ key, namespace }: NamespacedCaller, { only }: Access, action: string): void {
  if (only === undefined || key.id === ADMIN_KEY.id) return;
  if (only === "default_namespace" && namespace.id === DEFAULT_NAMESPACE) return;
  throw new RequestError("forbidden", `${action} is about the whole server. Use BELAY_API_KEY.`);
}

export function requireToSend(caller: Caller, events: { type: string }[]): void {
  for (const { type } of events) {
    if (!(isWorker(caller) && RESULTS.has(type))) requireAccess(caller, EVENTS[type] ?? SEND, `Sending ${type}`);
  }
}

export function requireToGrant(caller: Caller, scopes: TokenScope[]): void {
  for (const scope of scopes) requireAccess(caller, GRANTS[scope], `Making a token with ${scope}`);
}
