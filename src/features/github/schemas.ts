import { z } from "zod";
import { LIMITS } from "../../limits.ts";
import { namedObject, namedStrictObject, Timestamp } from "../../store/fields.ts";
import { pageOf } from "../../store/paging.ts";

const Host = z
  .string()
  .max(LIMITS.nameChars)
  .regex(/^[a-z\d-]+(\.[a-z\d-]+)+$/, "must be a host in lower case, such as github.example.com")
  .describe("By default github.com. Any other is taken for GitHub Enterprise Server.");

export const RepositoryPatterns = z
  .array(
    z
      .string()
      .max(LIMITS.nameChars)
      .regex(/^[\w-]+\/([\w.-]+|\*)$/, "must be OWNER/NAME or OWNER/*"),
  )
  .max(LIMITS.githubListItems);

/** `fullName` is `OWNER/NAME`. GitHub ignores the case of both. */
export function isListed(patterns: string[], fullName: string): boolean {
  const spellings = [fullName, fullName.replace(/\/.*/, "/*")].map((name) => name.toLowerCase());
  return patterns.some((pattern) => spellings.includes(pattern.toLowerCase()));
}

const RunRepositories = RepositoryPatterns.describe(
  "The repositories for which a key with only the scope `run` may use it. An admin key may use it for any.",
);

const PrivateKey = z
  .string()
  .max(LIMITS.githubKeyChars)
  .meta({ writeOnly: true, description: "The text of the .pem file that GitHub gave." });

export const GitHubApp = namedObject("GitHubApp", {
  type: z.literal("github_app"),
  id: z.string().describe("Give it as a repository's `authorization_token`."),
  host: z.string(),
  number: z.int().describe("GitHub's App ID."),
  slug: z.string().describe("People mention it as @SLUG."),
  install_url: z.string(),
  run_repositories: RunRepositories,
  created_at: Timestamp,
  updated_at: Timestamp,
});
export type GitHubApp = z.infer<typeof GitHubApp>;

export const GitHubAppPage = pageOf(GitHubApp, "GitHubAppPage");

export const GitHubAppCreate = namedStrictObject("GitHubAppCreate", {
  host: Host.nullish(),
  code: z
    .string()
    .max(LIMITS.nameChars)
    .regex(/^[\w-]+$/, "must be the code that GitHub gave")
    .nullish()
    .describe("From GitHub's manifest flow, in place of `number` and `private_key`."),
  number: z.int().min(1).nullish().describe("GitHub's App ID."),
  private_key: PrivateKey.nullish(),
  run_repositories: RunRepositories.nullish(),
});
export type GitHubAppCreate = z.infer<typeof GitHubAppCreate>;

export const GitHubAppUpdate = namedStrictObject("GitHubAppUpdate", {
  private_key: PrivateKey.optional(),
  run_repositories: RunRepositories.nullish(),
});
export type GitHubAppUpdate = z.infer<typeof GitHubAppUpdate>;

export const DeletedGitHubApp = namedObject("DeletedGitHubApp", {
  type: z.literal("github_app_deleted"),
  id: z.string(),
});
export type DeletedGitHubApp = z.infer<typeof DeletedGitHubApp>;
