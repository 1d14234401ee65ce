// Reads the OpenAPI document: its routes, which of them a search means, who may call one, and how it can fail.

import type { Schema, Schemas } from "./schema.tsx";

export interface Body {
  description?: string;
  content?: Record<string, { schema?: Schema; example?: object }>;
}

interface Operation {
  operationId: string;
  summary?: string;
  description?: string;
  tags?: string[];
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema?: Schema }[];
  requestBody?: Body;
  responses: Record<string, Body>;
  /** Absent if it needs no key. */
  "x-belay-scopes"?: { key: string[]; token: string[]; only?: "server_key" | "default_namespace" };
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Schemas };
}

export type Route = Operation & { method: string; path: string };

export function routesOf({ paths }: OpenApi): Route[] {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
}

const FILLERS = new Set(["a", "an", "the", "to", "of", "in", "for", "from", "my", "how", "do", "i"]);

/** What people call things, and what the API does. */
const SYNONYMS = new Map([
  ["schedule", "deployment"],
  ["start", "create"],
  ["make", "create"],
  ["new", "create"],
  ["add", "create"],
  ["edit", "update"],
  ["change", "update"],
  ["rename", "update"],
  ["remove", "delete"],
  ["cancel", "stop"],
  ["secret", "credential"],
  ["spending", "usage"],
]);

/** The routes that have every word, best first: a word counts more in a route's name and summary than elsewhere. */
export function search(routes: Route[], query: string): Route[] {
  const words = query
    .toLowerCase()
    .split(/[\s?,]+/)
    .filter((word) => word !== "" && !FILLERS.has(word))
    .map((word) => word.replace(/(?<=\w{3})s$/, ""));
  const scoreOf = ({ operationId, summary, description, method, path, tags = [] }: Route): number => {
    const fields = [[method, path, ...tags].join(" "), description, summary, operationId];
    const scores = words.map((word) => {
      const forms = [word, SYNONYMS.get(word) ?? word];
      return 1 + fields.findLastIndex((field) => forms.some((form) => field?.toLowerCase().includes(form)));
    });
    // These repeat the main routes for another SDK, so they come after them.
    const weight = path.startsWith("/openai/") ? 0.5 : 1;
    return scores.includes(0) ? 0 : weight * scores.reduce((sum, score) => sum + score, 1);
  };
  return routes
    .map((route) => ({ route, score: scoreOf(route) }))
    .filter(({ score }) => score > 0)
    .toSorted((a, b) => b.score - a.score || a.route.operationId.length - b.route.operationId.length)
    .map(({ route }) => route);
}

const EITHER = new Intl.ListFormat("en-GB", { type: "disjunction" });
const either = (scopes: string[]): string => EITHER.format(scopes.map((scope) => `\`${scope}\``));

/** In Markdown, as the causes of errors are. */
export function scopeOf({ "x-belay-scopes": access }: Route): string {
  if (!access) return "It needs no key.";
  const { key, token, only } = access;
  if (only === "server_key") return "Only the server's own `BELAY_API_KEY`.";
  const where = only === "default_namespace" ? ", in the namespace `default`" : "";
  const orToken = token.length > 0 ? ` Or a token for the session, with ${either(token)}.` : "";
  return `A key with ${either(key)}${where}.${orToken}`;
}

/** The errors that follow from the route's shape, with those that it describes itself. */
export function errorsOf(route: Route): [status: string, cause: string][] {
  const { method, path, requestBody, responses } = route;
  if (!route["x-belay-scopes"]) return [];
  const example = JSON.stringify(requestBody?.content?.["application/json"]?.example ?? {});
  const conflicts = [
    responses[409]?.description,
    method === "post" && "The `Idempotency-Key` was used for another request.",
  ];
  const causes = {
    400: `A ${requestBody ? "field or a " : ""}parameter is unknown, invalid or not supported. The message names it.`,
    401: "The key is missing, wrong or revoked.",
    403: "The key or token may not do this.",
    404: (path.includes("{") || example.includes("_ID")) && "Something that it names does not exist in this namespace.",
    409: conflicts.filter(Boolean).join(" "),
    413: requestBody && "The body is too large.",
    429: "A rate or another limit is reached. Wait, and try again.",
    500: "A fault in Belay. The server's log has it under the `request_id`.",
    503: "Storage or the session cannot be reached. Try again.",
  };
  return Object.entries(causes).flatMap(([status, cause]) => (cause ? [[status, cause]] : []));
}
