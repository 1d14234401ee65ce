// What a trigger asks and tells one repository, as its App.

import { z } from "zod";
import { nullIfMissing } from "../../core/errors.ts";
import { LIMITS } from "../../limits.ts";
import type { GitHubApi } from "./api.ts";

const PAGE_ITEMS = 100;

const Author = z.object({ login: z.string(), type: z.string() }).nullable();

const Pull = z.object({
  number: z.int(),
  state: z.string(),
  title: z.string(),
  user: Author,
  /** `repo` is null once a fork has been deleted. */
  head: z.object({ ref: z.string(), sha: z.string(), repo: z.object({ full_name: z.string() }).nullable() }),
});
export type Pull = z.infer<typeof Pull>;

const Branch = z.object({ commit: z.object({ sha: z.string(), commit: z.object({ message: z.string() }) }) });
const Comments = z.array(z.object({ body: z.string().nullish(), user: Author }));

export class Repository {
  readonly #api: GitHubApi;
  readonly #fullName: string;
  readonly #root: string;

  constructor(api: GitHubApi, fullName: string) {
    this.#api = api;
    this.#fullName = fullName;
    this.#root = `/repos/${fullName}`;
  }

  /** A payload's `author_association` would not do: a member of the organization may only be able to read. */
  async canWrite(login: string): Promise<boolean> {
    const path = `${this.#root}/collaborators/${encodeURIComponent(login)}/permission`;
    const found = await this.#api.get(path, z.object({ permission: z.string() })).catch(nullIfMissing);
    // GitHub maps each role to one of admin, write, read and none.
    return found?.permission === "admin" || found?.permission === "write";
  }

  pull(number: number): Promise<Pull> {
    return this.#api.get(`${this.#root}/pulls/${number}`, Pull);
  }

  /** Open or not, newest first. */
  pullsFrom(branch: string): Promise<Pull[]> {
    const query = new URLSearchParams({ head: `${this.#fullName.split("/")[0]}:${branch}`, state: "all" });
    return this.#api.get(`${this.#root}/pulls?${query.toString()}`, z.array(Pull));
  }

  /** Null if there is no such branch. */
  async tipOf(branch: string): Promise<{ sha: string; message: string } | null> {
    const path = `${this.#root}/branches/${branch.split("/").map(encodeURIComponent).join("/")}`;
    const found = await this.#api.get(path, Branch).catch(nullIfMissing);
    return found && { sha: found.commit.sha, message: found.commit.commit.message };
  }

  openPull(fields: { head: string; base: string; title: string; body: string }): Promise<Pull> {
    return this.#api.send("POST", `${this.#root}/pulls`, fields, Pull);
  }

  async comment(number: number, body: string): Promise<void> {
    await this.#api.send("POST", `${this.#root}/issues/${number}/comments`, { body }, z.unknown());
  }

  /** Whether a bot has written one since then that starts with `mark`. If there are too many to tell, it has. */
  async hasComment(number: number, mark: string, since: number): Promise<boolean> {
    const query = `since=${new Date(since).toISOString().replace(/\.\d+/, "")}&per_page=${PAGE_ITEMS}`;
    for (let page = 1; page <= LIMITS.githubCommentPages; page++) {
      const comments = await this.#api.get(`${this.#root}/issues/${number}/comments?${query}&page=${page}`, Comments);
      if (comments.some(({ body, user }) => user?.type === "Bot" && body?.startsWith(mark))) return true;
      if (comments.length < PAGE_ITEMS) return false;
    }
    return true;
  }
}
