import type { VariableAuth } from "../../protocol/credentials.ts";
import { hostOf } from "../../protocol/hosts.ts";
import { covers } from "./network.ts";

/** Why a credential may not go into that place of a request, or null if it may. The environment is asked elsewhere. */
export function credentialRefusal(auth: VariableAuth, url: URL, place: "header" | "body"): string | null {
  const { secret_name: name, networking, injection_location } = auth;
  if (networking.type === "limited" && !networking.allowed_hosts.some((pattern) => covers(pattern, hostOf(url)))) {
    return `The credential ${name} is not for this host. An operator can add the host to its networking.allowed_hosts.`;
  }
  if (url.protocol !== "https:") return `The credential ${name} is sent only over HTTPS.`;
  if (injection_location[place]) return null;
  return `The credential ${name} is not for a request's ${place}. An operator can change its injection_location.`;
}
