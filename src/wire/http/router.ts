import type { Context } from "hono";
import { z } from "zod";
import type { Env } from "../../env.ts";
import type { Access } from "../../features/keys/access.ts";
import type { NamespacedCaller } from "../../features/keys/caller.ts";
import { LIMITS } from "../../limits.ts";
import { Reference } from "../../store/fields.ts";
import type { RequestIdentity } from "../../store/receipts.ts";
import type { Store } from "../../store/store.ts";
import type { Dialect } from "./dialect.ts";
import { parseOrRefuse, refusal } from "./validation.ts";

export interface ApiEnv {
  Bindings: Env;
  Variables: {
    requestId: string;
    dialect?: Dialect;
    caller: NamespacedCaller;
    /** The caller's store. Only a request that was admitted has one. */
    store: Store;
    /** Set for a worker. Throws once the lease that admitted its request is over. */
    requireLease?: () => Promise<unknown>;
    /** Set on every POST that is no upload. */
    identity: RequestIdentity;
    json: unknown;
  };
}

export type ApiContext = Context<ApiEnv>;

/** Media types, each with its schema. */
type Content = Record<string, { schema: z.ZodType | object }>;

/** A route as it is both served and described, so that the two cannot differ. */
interface Spec<Query = unknown, Body = unknown, Answer = unknown> {
  /** Its `operationId`. */
  id: string;
  /** Who may call it. A token must also be for the session that is the path's `{id}`. */
  scopes: Access;
  description?: string;
  /** Without one, it takes no parameter. */
  query?: z.ZodType<Query>;
  /** Of a POST. Without one, it takes only `{}`. */
  body?: z.ZodType<Body>;
  /** In place of `body`, one that the handler reads itself. */
  upload?: Content;
  /** The handler reads these itself too. */
  headers?: z.ZodObject;
  /** The JSON of a 200, and its description in the OpenAPI document. */
  answer?: z.ZodType<Answer>;
  says?: string;
  /** Responses that are not JSON, or not a 200. */
  responses?: Record<string, { description: string; content?: Content }>;
}

export interface Route extends Spec {
  method: string;
  /** As OpenAPI spells it, and as the router does. */
  path: string;
  pattern: string;
  summary: string;
  tag: string;
  query: z.ZodType;
  serve: (c: ApiContext) => Promise<Response>;
}

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamsOf<Rest> : never;

/** An admitted request, with its parts checked against the route's schemas. */
interface ApiRequest<Path, Query, Body> extends Pick<ApiEnv["Variables"], "store" | "caller" | "identity"> {
  c: ApiContext;
  env: Env;
  params: Record<ParamsOf<Path>, string>;
  query: Query;
  body: Body;
}

export const NOTHING = z.strictObject({});
const Params = z.record(z.string(), Reference);

/** A group of routes. The first that matches answers, so one with no `{id}` is added first. */
export class Routes {
  readonly all: Route[] = [];
  readonly #tag: string;
  readonly #prefix: string;
  readonly #defaults: Partial<Spec>;

  constructor(tag: string, prefix = "", defaults: Partial<Spec> = {}) {
    this.#tag = tag;
    this.#prefix = prefix;
    this.#defaults = defaults;
  }

  /**
   * `name` is such as `GET /v1/agents/{id}`. A final `{path}` spans slashes, and is for the handler to read. The handler
   * returns a `Response`, or the JSON of a 200.
   */
  add<Name extends `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`, Query = object, Body = object, Answer = object>(
    name: Name,
    summary: string,
    own: Spec<Query, Body, Answer>,
    handle: (
      request: ApiRequest<Name, Query, Body>,
    ) => NoInfer<Answer> | Response | Promise<NoInfer<Answer> | Response>,
  ): void {
    const [method = "", below = ""] = name.split(" ");
    const path = this.#prefix + below;
    const pattern = path.replace(/{path}$/, "*").replaceAll(/{(\w+)}/g, ":$1");
    const { query = NoQuery, ...spec }: Spec = { ...this.#defaults, ...own };
    const body = method === "POST" && !spec.upload ? (spec.body ?? NOTHING) : undefined;
    const serve = async (c: ApiContext): Promise<Response> => {
      const { store, caller, identity, json } = c.var;
      const answer = await handle({
        c,
        env: c.env,
        store,
        caller,
        identity,
        query: queryOf(c, query) as Query,
        params: parseOrRefuse(Params, c.req.param()) as Record<ParamsOf<Name>, string>,
        body: (body && parseOrRefuse(body, json)) as Body,
      });
      return answer instanceof Response ? answer : c.json(answer as object);
    };
    this.all.push({ ...spec, method, path, pattern, summary, tag: this.#tag, query, body, serve });
  }
}

export function asJson(schema: z.ZodType): Content {
  return { "application/json": { schema } };
}

export const BINARY = z.string().meta({ format: "binary" });

const beta = z.literal("true").optional().describe("Sent by older SDKs, and ignored.");

/** A query that refuses unknown parameters. */
export function strictQuery<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape & { beta: typeof beta }, z.core.$strict> {
  return z.strictObject({ ...shape, beta }) as z.ZodObject<Shape & { beta: typeof beta }, z.core.$strict>;
}

const NoQuery = strictQuery({});

function queryOf<Schema extends z.ZodType>(c: ApiContext, schema: Schema): z.output<Schema> {
  const given = Object.entries(c.req.queries()).map(([name, values]) => [
    name,
    values?.length === 1 ? values[0] : values,
  ]);
  const query = schema.safeParse(Object.fromEntries(given));
  if (!query.success) throw refusal(query.error, "query parameter ");
  return query.data;
}

/** An optional parameter that may be repeated, such as `types[]`. */
export function arrayParam<Item extends z.ZodType>(
  item: Item,
  most: number = LIMITS.queryValues,
): z.ZodOptional<z.ZodType<z.output<Item>[]>> {
  const items = z.array(item).max(most);
  return z.preprocess((value) => (typeof value === "string" ? [value] : value), items).optional();
}

/** The agent writes these files, so a browser must never run one in Belay's origin. */
export const INERT_HEADERS = {
  "x-content-type-options": "nosniff",
  "content-security-policy": "default-src 'none'; sandbox",
  "cache-control": "no-store",
};
