import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { shellWord } from "../../src/client/text.ts";
import { messageOf } from "../../src/core/errors.ts";
import { failed, passed, warned } from "../../src/features/diagnostics/findings.ts";
import type { Finding } from "../../src/features/diagnostics/schemas.ts";
import { checkSettings } from "../../src/features/diagnostics/settings.ts";
import { vaultKeyProblem } from "../../src/features/vaults/keyring.ts";
import { readDevSettings } from "../dev/settings.ts";
import type { TierProbes } from "../dev/tier.ts";
import { type findBrowser, HOW_TO_GET_BROWSER } from "../local-sandbox/index.ts";
import { accountsOf } from "./cloudflare.ts";
import { checkDockerfile } from "./plan.ts";
import { readKeys, readSettings } from "./secrets.ts";
import { readRecord, type Tenant } from "./tenant.ts";
import type { Wrangler } from "./wrangler.ts";

/** A missing tier is not an error, since the isolate tier always works. */
export async function checkSandboxes(probes: TierProbes): Promise<Finding[]> {
  const [docker, bubblewrap] = await Promise.all([probes.container(), probes.local()]);
  return [
    docker === undefined
      ? passed("docker", "A Docker engine answers.")
      : warned("docker", docker, "Start Docker for the container tier, or deploy with --no-containers."),
    bubblewrap === undefined
      ? passed("bubblewrap", "The local tier works.")
      : warned("bubblewrap", bubblewrap, "On Linux, install bubblewrap to run real programs without Docker."),
  ];
}

export function checkBrowser(found: ReturnType<typeof findBrowser>): Finding {
  return "problem" in found
    ? warned("browser", found.problem, HOW_TO_GET_BROWSER)
    : passed("browser", "Agents on the local tier have a browser.");
}

/** The settings that `belay dev` would start with. */
export async function checkDevSettings(project: string, environment: NodeJS.ProcessEnv): Promise<Finding[]> {
  const { file, settings, warnings } = await readDevSettings(project, environment);
  const how = `in ${file} or the environment.`;
  const vaultProblem = settings.BELAY_VAULT_KEY && vaultKeyProblem(settings.BELAY_VAULT_KEY);
  return [
    ...warnings.map((warning) => warned("settings", warning, "Correct that line, or take it out.")),
    ...(vaultProblem ? [failed("vault key", vaultProblem, `Correct it ${how}`)] : []),
    ...checkSettings(settings, how),
  ];
}

export async function checkLogin(wrangler: Wrangler, cwd: string): Promise<Finding> {
  try {
    const accounts = (await accountsOf(wrangler, cwd)).map(({ id, name }) => `${name} (${id})`);
    if (accounts.length > 0) return passed("cloudflare", `Logged in to ${accounts.join(", ")}.`);
    return failed("cloudflare", "The login reaches no account.", "Give the token access to one.");
  } catch (error) {
    return failed("cloudflare", messageOf(error), "`npx wrangler whoami` says more.");
  }
}

/** What would stop a deploy of the tenant, or give its secrets away. */
export async function checkTenantFiles(tenant: Tenant): Promise<Finding[]> {
  try {
    const [record] = await Promise.all([readRecord(tenant), readSettings(tenant), readKeys(tenant)]);
    if (record) await checkDockerfile(tenant, record);
  } catch (error) {
    return [failed("tenant", messageOf(error), `Correct it before you deploy ${tenant.name}.`)];
  }
  const findings = [passed("tenant", `The files of ${tenant.name} are valid.`)];
  for (const file of [tenant.keysFile, ...tenant.settingsFiles].filter(existsSync)) {
    if (((await stat(file)).mode & 0o044) === 0) continue;
    findings.push(
      warned("tenant", `Other users of this machine can read ${file}.`, `Run: chmod 600 ${shellWord(file)}`),
    );
  }
  return findings;
}
