// What a sandbox must have for its setup to work, so that a request that cannot be honoured is refused at once.
import type { Networking } from "../../protocol/environments.ts";
import { ApiError } from "../../protocol/errors.ts";
import { managersUsed, type Packages } from "../../protocol/packages.ts";
import { addressOf, cloneUrl } from "../../protocol/repositories.ts";
import type { Tier } from "../../protocol/sandbox.ts";
import type { SessionConfig } from "../log/records.ts";
import { networkOf, networkRefusal } from "./network.ts";

/** Why the packages cannot be installed, starting with the field, or null. A null `tier` is not known yet. */
export function packagesProblem(
  { packages, networking }: { packages: Packages; networking: Networking },
  tier: Tier | null,
): string | null {
  const [first] = managersUsed(packages);
  if (first === undefined) return null;
  const field = `config.packages.${first}`;
  if (networking.type === "limited" && !networking.allow_package_managers) {
    return `${field}: needs networking.allow_package_managers, or unrestricted networking`;
  }
  if (tier === "isolate") return `${field}: needs the container or local tier, since the isolate tier runs no programs`;
  if (tier !== "local" || packages.apt.length === 0) return null;
  return "config.packages.apt: needs the container tier, since the local tier's system is read-only";
}

/** Why the repository cannot be cloned, or null. Attaching one does not widen the environment's network. */
function cloneProblem(url: string, networking: Networking, tier: Tier): string | null {
  if (tier === "isolate") return `${url} needs the container or local tier, since the isolate tier has no git`;
  const address = addressOf(url);
  if (networkRefusal(networking, new URL(cloneUrl(address))) === null) return null;
  return `${url} needs ${address.host} in networking.allowed_hosts of the environment`;
}

/** Throws a 400 unless a sandbox of that tier can be set up for the session. */
export function refuseImpossibleSetup(
  { environment, settings, resources }: Pick<SessionConfig, "environment" | "settings" | "resources">,
  tier: Tier,
): void {
  const ofPackages = packagesProblem(environment, tier);
  if (ofPackages !== null) throw new ApiError(400, `environment_id: its ${ofPackages}.`);
  const networking = networkOf({ environment, settings });
  for (const [index, resource] of resources.entries()) {
    const problem = resource.type === "github_repository" && cloneProblem(resource.url, networking, tier);
    if (problem) throw new ApiError(400, `resources[${index}]: ${problem}.`);
  }
}
