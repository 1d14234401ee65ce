import type { HonoRequest, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import { RequestError } from "../../core/errors.ts";
import { type Access, requireAccess, requireServerAccess } from "../../features/keys/access.ts";
import { authenticate } from "../../features/keys/authenticate.ts";
import { isWorker } from "../../features/keys/caller.ts";
import { countRequest } from "../../features/keys/rate-limit.ts";
import { TOKEN_PREFIX } from "../../features/keys/tokens.ts";
import { admitWorker } from "../../features/self-hosted/access.ts";
import { inNamespace } from "../../store/namespace.ts";
import { Store } from "../../store/store.ts";
import { missingRoute } from "./failures.ts";
import type { ApiContext, ApiEnv, Route } from "./router.ts";

/** The path of middleware. */
const EVERY_PATH = "/*";

/** An SDK may fill one header from its own environment, so a key of Belay's in either is enough. */
function presentedSecrets(request: HonoRequest): string[] {
  const bearer = /^Bearer +(.+)$/i.exec(request.header("authorization") ?? "")?.[1];
  const inAddress = request.query("access_token");
  if (inAddress !== undefined && !inAddress.startsWith(TOKEN_PREFIX)) {
    throw new RequestError(
      "unauthenticated",
      "access_token takes a session token, and never a key: addresses end up in logs.",
    );
  }
  return [bearer ?? "", request.header("x-api-key") ?? "", inAddress ?? ""].filter((secret) => secret !== "");
}

/** A route that spells out the whole path answers, if it comes first. A later one's `:id` then never sees the request. */
function routesOf(c: ApiContext): { method: string; path: string }[] {
  const routes = matchedRoutes(c).filter(({ path }) => path !== EVERY_PATH);
  return routes[0]?.path === c.req.path && !c.req.path.includes(":")
    ? routes.filter(({ path }) => path === c.req.path)
    : routes;
}

function paramOf(c: ApiContext, route: string, name: string): string | undefined {
  return c.req.path.split("/")[route.split("/").indexOf(name)];
}

/** Checks the routes that the router matched, so that no spelling of a path can reach one under another's scope. */
function authorize(c: ApiContext, scopes: Map<string, Access>): void {
  const { caller } = c.var;
  const lacking = c.var.dialect?.lacks(c.req.method, c.req.path);
  if (lacking) throw lacking;
  const routes = routesOf(c);
  if (routes.length === 0) throw missingRoute(c.req.method, c.req.path);
  for (const { method, path } of routes) {
    const route = `${method} ${path}`;
    const access = scopes.get(route);
    if (!access)
      throw new RequestError("forbidden", `${route} is refused to all, because its definition gives it no scope.`);
    if (access.worker && isWorker(caller)) continue;
    requireAccess(caller, access, route);
    requireServerAccess(caller, access, route);
    if (caller.token && caller.token.sessionId !== paramOf(c, path, ":id"))
      throw new RequestError("forbidden", "This token is for another session.");
  }
}

async function discard({ body }: Response, error: unknown): Promise<never> {
  await body?.cancel();
  throw error;
}

/** Lets a request on to `routes` if its key or token is good, is within its rate, and has the route's scope. */
export function admitTo(routes: readonly Route[]): MiddlewareHandler<ApiEnv> {
  const known = new Map(routes.map(({ method, pattern, scopes }) => [`${method} ${pattern}`, scopes]));
  return async (c, next) => {
    const needsNoD1 = routesOf(c).every(({ method, path }) => known.get(`${method} ${path}`)?.needsNoD1);
    const caller = await authenticate(c.env, presentedSecrets(c.req), c.req.header("belay-namespace"), needsNoD1);
    c.set("caller", caller);
    await countRequest(c.env, caller);
    authorize(c, known);
    c.set("store", new Store(c.env, caller.namespace.id));
    c.env = inNamespace(c.env, caller.namespace.id);
    const [{ method, path } = c.req] = routesOf(c);
    const reach = known.get(`${method} ${path}`)?.worker;
    if (!reach || !isWorker(caller)) return next();
    const ids = {
      id: paramOf(c, path, ":id") ?? "",
      workId: paramOf(c, path, ":work_id"),
      isStream: path.endsWith("/stream"),
    };
    const requireLease = await admitWorker(c.env, caller, reach, ids);
    c.set("requireLease", requireLease);
    await next();
    // The lease may have ended meanwhile, and the calls that were read may be the next worker's.
    if (reach === "calls" && c.res.ok) await requireLease().catch((error: unknown) => discard(c.res, error));
  };
}
