import { createHash } from "node:crypto";
import type { z } from "zod";

/** JSON from a wire, and the like. Schemas and assertions check its shape, so the compiler need not. */
// oxlint-disable-next-line typescript/no-explicit-any
export type Loose = any;

export interface ScriptedCall {
  name: string;
  input?: unknown;
  /** The arguments as text, in place of `input`. They need not be JSON. */
  arguments?: string;
  id?: string;
}

export interface ScriptedError {
  status: number;
  headers?: Record<string, string>;
  message?: string;
  /** The whole body, in place of the provider's usual one. */
  body?: string;
}

export interface ScriptedSearch {
  query: string;
  sources: { url: string; title: string }[];
  /** Anthropic's code for a search that failed. */
  errorCode?: string;
}

export interface ScriptedReply {
  /** One block for each string. Where the wire has redacted blocks, `REDACTED` makes one. */
  reasoning?: string | string[];
  text?: string | string[];
  calls?: ScriptedCall[];
  /** One search by the provider's own tool, which the request must have, and what it finds. */
  search?: ScriptedSearch;
  stop?: "length" | "refusal";
  /** Awaited after each chunk of text. `ping` sends bytes that carry nothing. */
  between?(index: number, ping: () => void): unknown;
  /** Ends the response before its final event: cleanly, or with `"reset"` by breaking the connection. */
  cut?: true | "reset";
  /** Falls silent before the final event. */
  stall?: true;
  /** An error inside the stream, in place of the final event. */
  error?: ScriptedError;
}

export type Reply = ScriptedReply | ScriptedError;

export const REDACTED = "<redacted>";

/** Every reply costs this: 100 input tokens, 40 of them read from the cache, and 20 output tokens, 5 of them reasoning. */
export const TOKENS = { prompt: 100, cached: 40, output: 20, reasoning: 5 };

/** A scripted reply with nothing left out. */
export interface Turn {
  model: string;
  /** Differs between the requests to one server. */
  serial: number;
  reasoning: string[];
  text: string[];
  calls: { id: string; name: string; arguments: string }[];
  search?: ScriptedSearch;
  stop?: "length" | "refusal";
}

export interface Frame {
  sse: string;
  isText?: boolean;
}

/** One provider's HTTP API. */
export interface Wire {
  prefix: string;
  /** The first is the one that tests get. Any other name gets a 404. */
  models: string[];
  basePath: string;
  settings(baseUrl: string, key: string): Record<string, string>;
  keyOf(headers: Headers): string | null | undefined;
  /** The model that a request asks for, if its path is right. */
  modelOf(url: URL, body: Loose): string | undefined;
  /** Throws a `Refusal` for what the provider would refuse. */
  check(body: Loose, model: string, headers: Headers): void;
  assistantTurns(body: Loose): number;
  errorBody(status: number, message: string): object;
  /** The error as an event of a stream that has begun. */
  errorFrame(status: number, message: string): Frame;
  ping: string;
  /** The reply up to its final event, and from there on. */
  stream(turn: Turn, body: Loose): { content: Frame[]; ending: Frame[] };
}

export class Refusal extends Error {}

export function demand(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new Refusal(complaint);
}

export function demandShape(schema: z.ZodType, body: unknown): void {
  const issue = schema.safeParse(body).error?.issues[0];
  demand(!issue, `${issue?.path.join(".")}: ${issue?.message}`);
}

export function demandWellFormed(value: unknown): void {
  if (typeof value === "string") demand(value.isWellFormed(), "the body holds a lone surrogate");
  else if (typeof value === "object" && value !== null) Object.values(value).forEach(demandWellFormed);
}

export function demandObjectSchema(schema: Loose): void {
  demand(schema.type === "object" && schema.properties, "a tool's schema must be an object with properties");
  demand(!(schema.oneOf || schema.anyOf || schema.allOf), "a tool's schema may not have a combinator at the top level");
}

/** Tracks calls and results through a conversation. */
export function callLedger() {
  const seen = new Set<string>();
  const open = new Set<string>();
  return {
    call(id: string) {
      demand(!seen.has(id), `call id used twice: ${id}`);
      seen.add(id);
      open.add(id);
    },
    result: (id: string) => demand(open.delete(id), `result without a call: ${id}`),
    settled: () => demand(open.size === 0, `call without a result: ${[...open].join()}`),
  };
}

/** Stands for a provider's signature. It needs no state, so any server of the same kind can check it. */
export function sign(...signed: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(signed)).digest("base64");
}

export function dataFrame(data: unknown, isText = false): Frame {
  return { sse: `data: ${JSON.stringify(data)}\n\n`, isText };
}

export function eventFrame(type: string, fields: object = {}, isText = false): Frame {
  return { sse: `event: ${type}\n${dataFrame({ type, ...fields }).sse}`, isText };
}

/** Arguments arrive in pieces. */
export function halves(text: string): string[] {
  const points = Array.from(text);
  return [points.slice(0, points.length / 2).join(""), points.slice(points.length / 2).join("")];
}

export function bearerOf(headers: Headers): string | undefined {
  return headers.get("authorization")?.replace(/^Bearer /, "");
}
