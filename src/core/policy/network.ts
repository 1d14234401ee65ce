import type { Networking } from "../../protocol/environments.ts";
import { hostOf } from "../../protocol/hosts.ts";
import type { SessionConfig } from "../log/records.ts";

/** Where each package manager downloads from. No code host is among them, since anyone can receive data there. */
export const PACKAGE_HOSTS = {
  apt: ["deb.debian.org", "security.debian.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"],
  cargo: ["crates.io", "index.crates.io", "static.crates.io"],
  gem: ["rubygems.org", "index.rubygems.org"],
  go: ["proxy.golang.org", "sum.golang.org"],
  maven: ["repo.maven.apache.org", "repo1.maven.org"],
  npm: ["registry.npmjs.org", "registry.yarnpkg.com"],
  pip: ["pypi.org", "files.pythonhosted.org"],
};

export const HOST_NOT_ALLOWED =
  "The host is not allowed. An operator can add it to networking.allowed_hosts of the environment, for new sessions, or to belay.allowed_hosts of this one.";

/** `*.example.com` covers every name under `example.com`, but not that name itself. `*`, which only a rule may have, covers all. */
export function covers(pattern: string, host: string): boolean {
  return pattern.startsWith("*") ? host.endsWith(pattern.slice(1)) : host === pattern;
}

/** What a session may reach: what its environment allows, and what an admin has added for it. */
export function networkOf({ environment, settings }: Pick<SessionConfig, "environment" | "settings">): Networking {
  const { networking } = environment;
  if (networking.type === "unrestricted") return networking;
  return {
    ...networking,
    allowed_hosts: [...new Set([...networking.allowed_hosts, ...(settings.allowed_hosts ?? [])])],
    allow_package_managers: networking.allow_package_managers || settings.allow_package_managers === true,
  };
}

/** Why a sandbox may not reach `url`, or null if it may. The gateway refuses private addresses whatever this says. */
export function networkRefusal(networking: Networking, url: URL): string | null {
  if (networking.type === "unrestricted") return null;
  const registries = networking.allow_package_managers ? Object.values(PACKAGE_HOSTS).flat() : [];
  if ([...networking.allowed_hosts, ...registries].some((pattern) => covers(pattern, hostOf(url)))) return null;
  return HOST_NOT_ALLOWED;
}

/** The same for Belay's own MCP client. A sandbox gains nothing by `allow_mcp_servers`: it would call tools unapproved. */
export function mcpRefusal(networking: Networking, url: URL): string | null {
  if (networking.type === "unrestricted" || networking.allow_mcp_servers || !networkRefusal(networking, url))
    return null;
  return "The host is not allowed. An operator can set networking.allow_mcp_servers of the environment, for new sessions.";
}
