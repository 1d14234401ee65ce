// Which requests get a repository's token. A request that is in doubt goes without it.
import { hostOf } from "../../core/policy/hosts.ts";
import { loosely } from "../../sandbox/egress/code-hosts.ts";
import type { RepositoryAddress } from "./schemas.ts";

type RepositoryService = "git" | "api";

const GIT_ENDPOINT = /^\/(info\/refs|git-upload-pack|git-receive-pack|info\/lfs\/.*)$/;

/** What follows `prefix`, if that is whole segments of the path. GitHub ignores the case of names. */
function after(prefix: string, path: string): string | null {
  const rest = path.slice(prefix.length);
  const matches = path.slice(0, prefix.length).toLowerCase() === prefix.toLowerCase() && /^(\/|$)/.test(rest);
  return matches ? rest : null;
}

/**
 * Whether the path may hide a `..`. `URL` has resolved plain ones, but a server may first decode `%2F` or `%5C`, which
 * branch names need, or may decode twice.
 */
function mayClimb(path: string): boolean {
  return /[/\\]\.\.(?![\w.-])|%[\da-f]{2}/i.test(loosely(path));
}

/** GitHub Enterprise Server has its API on its own host. */
function apiOf(host: string): { host: string; root: string } {
  return host === "github.com" ? { host: "api.github.com", root: "" } : { host, root: "/api/v3" };
}

/** The service of the repository that `url` belongs to, or null if it is anything else. */
export function serviceAt({ host, owner, name }: RepositoryAddress, url: URL): RepositoryService | null {
  const path = url.pathname;
  if (url.protocol !== "https:" || url.port !== "" || mayClimb(path)) return null;
  const api = apiOf(host);
  if (hostOf(url) === api.host && after(`${api.root}/repos/${owner}/${name}`, path) !== null) return "api";
  const endpoint = after(`/${owner}/${name}.git`, path) ?? after(`/${owner}/${name}`, path) ?? "";
  return hostOf(url) === host && GIT_ENDPOINT.test(endpoint) ? "git" : null;
}

/** The `Authorization` header. GitHub's git endpoints take a token only as a password. */
export function authorizationFor(service: RepositoryService, token: string): string {
  return service === "api" ? `Bearer ${token}` : `Basic ${btoa(`x-access-token:${token}`)}`;
}
