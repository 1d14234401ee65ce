import { z } from "zod";
import type { Network, Tier } from "../../core/config.ts";
import { networkRefusal } from "../../core/policy/network.ts";
import { LIMITS } from "../../limits.ts";
import { namedObject, namedStrictObject, Timestamp } from "../../store/fields.ts";

const REPOSITORY_URL = /^https:\/\/([a-z\d-]+(?:\.[a-z\d-]+)+)\/([\w-]+)\/([\w.-]+?)(?:\.git)?\/?$/i;

export interface RepositoryAddress {
  /** In lower case. */
  host: string;
  owner: string;
  /** Without `.git`. */
  name: string;
}

/** Null unless `url` is exactly `https://HOST/OWNER/NAME`, which leaves no room for a password in it. */
function parseRepositoryUrl(url: string): RepositoryAddress | null {
  const [, host, owner, name] = REPOSITORY_URL.exec(url) ?? [];
  if (!host || !owner || !name || /^\.\.?$|\.git$/i.test(name) || !URL.canParse(url)) return null;
  return { host: host.toLowerCase().replace(/^www\.(?=github\.com$)/, ""), owner, name };
}

/** For a URL that has been validated. */
export function addressOf(url: string): RepositoryAddress {
  const address = parseRepositoryUrl(url);
  if (!address) throw new Error("A repository's URL is not valid.");
  return address;
}

export function cloneUrl({ host, owner, name }: RepositoryAddress): string {
  return `https://${host}/${owner}/${name}.git`;
}

/** The same for all spellings of a repository's URL. GitHub ignores the case of names. */
export function repositoryKey(url: string): string {
  return cloneUrl(addressOf(url)).toLowerCase();
}

/** Why the repository cannot be cloned, or null. Attaching one does not widen the environment's network. */
export function cloneProblem(url: string, network: Network, tier: Tier): string | null {
  if (tier === "isolate") return `${url} needs the container or local tier, since the isolate tier has no git`;
  const address = addressOf(url);
  if (networkRefusal(network, new URL(cloneUrl(address))) === null) return null;
  return `${url} needs ${address.host} in networking.allowed_hosts of the environment`;
}

const RepositoryUrl = z
  .string()
  .max(LIMITS.repositoryUrlChars)
  .refine(parseRepositoryUrl, "must be https://HOST/OWNER/NAME, with any token in authorization_token");

/** What `git check-ref-format --branch` refuses. */
const BAD_BRANCH = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|^[-/]|(^|\/)\.|\/\/|[/.]$|\.lock(\/|$)|^(@|HEAD)?$/u;

const Checkout = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("branch"),
    name: z
      .string()
      .max(LIMITS.nameChars)
      .refine((name) => !BAD_BRANCH.test(name), "is not a name that git allows for a branch"),
  }),
  z.strictObject({
    type: z.literal("commit"),
    sha: z.string().regex(/^[\da-f]{7,64}$/i, "must be a commit's hash, in 7 to 64 hexadecimal digits"),
  }),
]);

export const RepositoryToken = z
  .string()
  .min(LIMITS.shortestSecretChars)
  .max(LIMITS.credentialSecretChars)
  .regex(/^[!-~]*$/, "must be printable ASCII with no spaces");

export const RepositoryResource = namedObject("RepositoryResource", {
  type: z.literal("github_repository"),
  id: z.string(),
  url: z.string(),
  mount_path: z.string(),
  checkout: Checkout.nullable(),
  created_at: Timestamp,
  updated_at: Timestamp,
});
export type RepositoryResource = z.infer<typeof RepositoryResource>;

export function repositoriesIn(resources: readonly { type: string }[]): RepositoryResource[] {
  return resources.filter((resource): resource is RepositoryResource => resource.type === "github_repository");
}

export const RepositoryParams = namedStrictObject("RepositoryParams", {
  type: z.literal("github_repository"),
  url: RepositoryUrl,
  authorization_token: RepositoryToken.nullish().describe("A token, or the id of a GitHub App that mints them."),
  checkout: Checkout.nullish(),
  mount_path: z
    .string()
    .max(LIMITS.pathBytes)
    .nullish()
    .describe("Under /workspace or /mnt. By default /workspace/NAME."),
});
export type RepositoryParams = z.infer<typeof RepositoryParams>;

export const RepositoryErrorType = z.enum([
  "repository_authentication_error",
  "repository_forbidden_error",
  "repository_not_found_error",
  "repository_checkout_error",
  "repository_clone_error",
]);
export type RepositoryErrorType = z.infer<typeof RepositoryErrorType>;

/** In the `.git` of an upload by the command line: what `git status --porcelain` printed then. */
export const UNCOMMITTED_LIST = "belay-uncommitted";
