// A code host can move a ref without a push, as by a merge, and gains new ways to. So where rules on refs bind a host,
// it takes only the writes that are listed here.
import { isJsonObject, type JsonObject } from "../../core/json.ts";
import { hostOf } from "../../core/policy/hosts.ts";
import { mutationsIn } from "./graphql.ts";

/** The host whose repositories `url` reaches: `github.com` for `api.github.com`. */
export function siteOf(url: URL): string {
  return hostOf(url).replace(/^(api|uploads|www)\./, "");
}

/** As the most lenient server would read it. */
export function loosely(text: string): string {
  return text
    .replaceAll(/%(?:25)*([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
    .toLowerCase();
}

/** Whether some server might take a write to `url` for a push. */
export function isPushUrl({ pathname, search }: URL): boolean {
  return /[/\\=]git-receive-pack(?![\w-])/.test(loosely(pathname + search));
}

export function isApi(url: URL): boolean {
  return /^(api|uploads)\./.test(hostOf(url)) || /^[/\\]+api[/\\]/.test(loosely(url.pathname));
}

/** GitHub Enterprise Server can have any name, and is known by the paths of its API. */
export function isGitHub(url: URL): boolean {
  const isHosted = /^(github|.+\.ghe)\.com$/.test(siteOf(url));
  return isHosted || /[/\\]api[/\\]+(v3|graphql|uploads)\b/.test(loosely(url.pathname));
}

interface Write {
  /** Matches the method, a space and the path. */
  route: RegExp;
  /** For a route that can also do more. */
  allows?: (body: JsonObject) => boolean;
}

function restRoute(method: string, path: string): RegExp {
  return new RegExp(
    String.raw`^${method} /(repos/[\w.-]+/[\w.-]+|repositories/\d+)/(${path.replaceAll("#", "\\d+")})$`,
  );
}

const MUTATIONS = new Set([
  "__typename",
  "addAssigneesToAssignable",
  "addComment",
  "addLabelsToLabelable",
  "addPullRequestReviewThreadReply",
  "addReaction",
  "closeIssue",
  "closePullRequest",
  "convertPullRequestToDraft",
  "createIssue",
  "createPullRequest",
  "markPullRequestReadyForReview",
  "removeLabelsFromLabelable",
  "reopenIssue",
  "reopenPullRequest",
  "requestReviews",
  "updateIssue",
  "updateIssueComment",
  "updatePullRequest",
]);

function allowsGraphql(body: JsonObject): boolean {
  const mutations = typeof body.query === "string" ? mutationsIn(body.query) : null;
  if (mutations?.includes("updatePullRequest") && JSON.stringify(body).includes("baseRefName")) return false;
  return mutations?.every((name) => MUTATIONS.has(name)) ?? false;
}

// With auto-merge on, an approving review sets off a merge, and a new base chooses the branch that gets it.
const API_WRITES: Write[] = [
  { route: restRoute("POST", "issues|issues/#/(comments|labels|assignees|reactions)") },
  { route: restRoute("POST", "pulls|pulls/#/(comments|comments/#/replies|requested_reviewers)") },
  { route: restRoute("POST", "(issues|pulls)/comments/#/reactions") },
  { route: restRoute("PATCH", "issues/#|(issues|pulls)/comments/#") },
  { route: restRoute("PATCH", "pulls/#"), allows: (body) => !("base" in body) },
  {
    route: restRoute("POST", "pulls/#/reviews"),
    allows: ({ event }) => event === "COMMENT" || event === "REQUEST_CHANGES",
  },
  { route: /^POST \/graphql$/, allows: allowsGraphql },
];

/** Git LFS stores objects and locks, which are not refs. */
const LFS: Write = { route: /^(POST|PUT) (\/[\w.-]+)+\/(info\/lfs|gitlab-lfs)\/(objects|locks)[\w/]*$/ };

function listedWrite(method: string, url: URL): Write | undefined {
  // A server may take a field from the query, and prefer it to the body's.
  if (url.search !== "") return undefined;
  const path = url.pathname.replace(/^\/api(\/v3(?=\/)|(?=\/graphql$))/, "");
  return (isApi(url) ? API_WRITES : [LFS]).find(({ route }) => route.test(`${method} ${path}`));
}

/** Whether some body would make it a write that leaves refs alone. */
export function maySpareRefs(method: string, url: URL): boolean {
  return listedWrite(method, url) !== undefined;
}

interface Body {
  type: string | null;
  /** Null if it was not read. */
  text: string | null;
}

function objectIn({ type, text }: Body): JsonObject | null {
  // GitHub reads any body as JSON, and `curl -d` relies on that. Another server would read the fields of a form.
  if (text === null || (text.includes("=") && !/^application\/([\w.]+\+)?json\b/i.test(type ?? ""))) return null;
  try {
    const value: unknown = JSON.parse(text);
    return isJsonObject(value) ? value : null;
  } catch {
    return null;
  }
}

/** Whether it is a write that is known to leave refs, and what protects them, alone. */
export function sparesRefs(method: string, url: URL, body: Body): boolean {
  const write = listedWrite(method, url);
  if (!write?.allows) return write !== undefined;
  const fields = objectIn(body);
  return fields !== null && write.allows(fields);
}
