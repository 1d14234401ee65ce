// What Belay asks of an App, and of each token. The command line and the console import this too.

export type Permissions = Record<string, "read" | "write">;

const READ = { contents: "read", issues: "read", pull_requests: "read", checks: "read", actions: "read" } as const;

/** None has `workflows`, so GitHub refuses a push that changes one. */
export const TOKEN_PERMISSIONS = {
  read: READ,
  push: { ...READ, contents: "write" },
  write: { ...READ, contents: "write", issues: "write", pull_requests: "write" },
} satisfies Record<string, Permissions>;
export type AccessLevel = keyof typeof TOKEN_PERMISSIONS;

const EVENTS = [
  "issues",
  "issue_comment",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "check_run",
];

/** GitHub refuses a webhook that it could never reach. */
export function canReceiveEvents(serverUrl: string): boolean {
  return !/^(127\.[\d.]+|\[::1\]|(.*\.)?localhost)$/.test(new URL(serverUrl).hostname);
}

/** GitHub's API can move a webhook but cannot turn one on. So it starts out on, at an address that takes nothing. */
function unconnectedUrl(serverUrl: string): string {
  return new URL("/github-app-is-not-connected", serverUrl).href;
}

export function manifestFor(serverUrl: string, redirectUrl: string): object {
  return {
    url: new URL("/", serverUrl).href,
    redirect_url: redirectUrl,
    public: false,
    default_permissions: { ...TOKEN_PERMISSIONS.write, metadata: "read" },
    ...(canReceiveEvents(serverUrl) && { hook_attributes: { url: unconnectedUrl(serverUrl) }, default_events: EVENTS }),
  };
}

/** Where an App is registered, for an organization or else for whoever is signed in. */
export function registrationUrl(host: string, organization?: string): string {
  const account = organization ? `/organizations/${encodeURIComponent(organization)}` : "";
  return `https://${host}${account}/settings/apps/new`;
}

/** The manifest's settings as a plain link, for a page that may not post a form to GitHub. */
export function registrationLink(serverUrl: string, host: string, organization?: string): string {
  const home = new URL("/", serverUrl).href;
  const query = new URLSearchParams({ url: home, public: "false", ...TOKEN_PERMISSIONS.write });
  if (canReceiveEvents(serverUrl)) {
    query.set("webhook_active", "true");
    query.set("webhook_url", unconnectedUrl(serverUrl));
    for (const event of EVENTS) query.append("events[]", event);
  }
  return `${registrationUrl(host, organization)}?${query.toString()}`;
}
