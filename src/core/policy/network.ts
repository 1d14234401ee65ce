import type { Networking } from "../../protocol/environments.ts";
import { hostOf } from "../../protocol/hosts.ts";

/** `*.example.com` covers every name under `example.com`, but not that name itself. */
function covers(pattern: string, host: string): boolean {
  return pattern.startsWith("*.") ? host.endsWith(pattern.slice(1)) : host === pattern;
}

/** Why a sandbox may not reach `url`, or null if it may. */
export function networkRefusal(networking: Networking, url: URL): string | null {
  if (networking.allowed_hosts.some((pattern) => covers(pattern, hostOf(url)))) return null;
  return "The host is not allowed. An operator can add it to networking.allowed_hosts of the environment, for new sessions.";
}
