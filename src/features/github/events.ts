// Reads a webhook's payload for what may be meant for the agent. Most of what GitHub sends is not.

import { z } from "zod";

/** The branch's name is what ties a pull request to its issue, so no table of them can fall behind. */
export function issueOfBranch(branch: string | null | undefined): number | undefined {
  const [, number] = /^agent\/issue-([1-9]\d{0,9})$/.exec(branch ?? "") ?? [];
  return number === undefined ? undefined : Number(number);
}

export function branchOfIssue(number: number): string {
  return `agent/issue-${number}`;
}

const Person = z.object({ login: z.string(), type: z.string() });
const Text = z.string().nullish();

const Item = z.object({
  number: z.int(),
  title: z.string(),
  body: Text,
  html_url: z.string(),
  user: Person.nullish(),
  /** On an issue that is a pull request. */
  pull_request: z.unknown().optional(),
});

const Remark = z.object({
  body: Text,
  html_url: z.string(),
  state: Text,
  path: Text,
  line: z.int().nullish(),
  diff_hunk: Text,
});

const CheckRun = z.object({
  id: z.int(),
  name: z.string(),
  conclusion: Text,
  head_sha: z.string(),
  html_url: Text,
  output: z.object({ title: Text, summary: Text, text: Text }),
  check_suite: z.object({ head_branch: Text }).optional(),
  /** It has none that comes from a fork. */
  pull_requests: z.array(z.object({ number: z.int() })),
});

const Payload = z.object({
  action: z.string(),
  sender: Person,
  repository: z.object({ full_name: z.string().regex(/^[\w-]+\/[\w.-]+$/), default_branch: z.string() }),
  issue: Item.optional(),
  pull_request: Item.optional(),
  label: z.object({ name: z.string() }).optional(),
  comment: Remark.optional(),
  review: Remark.optional(),
  check_run: CheckRun.optional(),
});
type Payload = z.infer<typeof Payload>;

/** Edits are left out: an editor need not be the author, and a corrected typo must not repeat the work. */
const ACTIONS = new Set([
  "issues.opened",
  "issues.labeled",
  "issue_comment.created",
  "pull_request.opened",
  "pull_request.labeled",
  "pull_request_review.submitted",
  "pull_request_review_comment.created",
  "check_run.completed",
]);

export function isRelevant(name: string, action: unknown): boolean {
  return ACTIONS.has(`${name}.${String(action)}`);
}

type Place = { path: string; line: number | null; diff_hunk: string | null };

export type Cause =
  | { type: "mention"; text: string }
  /** `isFeedback` if it is on a bot's pull request, and so may need no mention. */
  | { type: "review"; text: string; place: Place | null; isFeedback: boolean }
  | { type: "label"; label: string }
  | { type: "failed_check"; id: number; name: string; commit: string; output: string };

export type GitHubEvent = {
  /** `OWNER/NAME`. */
  repository: string;
  defaultBranch: string;
  number: number;
  /** A check of an issue's branch may end before there is a pull request, and is then about the issue. */
  isPull: boolean;
  /** Of the issue or pull request. A check's payload has neither. */
  title: string;
  description: string;
  url: string;
  sender: z.infer<typeof Person>;
  cause: Cause;
};

function mayMention(text: string): boolean {
  return /@[a-z\d]/i.test(text);
}

function causeOf(name: string, payload: Payload): Cause | null {
  const { action, issue, pull_request, label, comment, review, check_run } = payload;
  if (check_run) {
    const { id, conclusion, head_sha: commit, output } = check_run;
    if (conclusion !== "failure" && conclusion !== "timed_out") return null;
    const said = [output.title, output.summary, output.text].filter(Boolean).join("\n\n");
    return { type: "failed_check", id, name: check_run.name, commit, output: said };
  }
  if (action === "labeled") return label ? { type: "label", label: label.name } : null;
  const text = (comment ?? review ?? issue ?? pull_request)?.body ?? "";
  if (!name.startsWith("pull_request_review")) return mayMention(text) ? { type: "mention", text } : null;
  // A review's comments on lines arrive on their own, so one with no words of its own adds nothing.
  const isFeedback = pull_request?.user?.type === "Bot" && review?.state !== "approved" && text.trim() !== "";
  const place = comment?.path
    ? { path: comment.path, line: comment.line ?? null, diff_hunk: comment.diff_hunk ?? null }
    : null;
  return isFeedback || mayMention(text) ? { type: "review", text, place, isFeedback } : null;
}

/** `name` is the header `X-GitHub-Event`. Null if it is of no concern. Throws if it is, but is not as GitHub sends it. */
export function readEvent(name: string, json: unknown): GitHubEvent | null {
  if (!isRelevant(name, (Object(json) as { action?: unknown }).action)) return null;
  const payload = Payload.parse(json);
  const { repository, sender, issue, pull_request, comment, review, check_run } = payload;
  const item = issue ?? pull_request;
  const pull = pull_request ?? check_run?.pull_requests[0];
  const number = (issue ?? pull)?.number ?? issueOfBranch(check_run?.check_suite?.head_branch);
  const cause = causeOf(name, payload);
  if (!cause || number === undefined) return null;
  return {
    repository: repository.full_name,
    defaultBranch: repository.default_branch,
    number,
    isPull: Boolean(issue ? issue.pull_request : pull),
    title: item?.title ?? "",
    description: item?.body ?? "",
    url: (comment ?? review ?? check_run ?? item)?.html_url ?? "",
    sender,
    cause,
  };
}
