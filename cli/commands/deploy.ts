import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/core/errors.ts";
import { readBaseConfig } from "../deploy/config.ts";
import { deploy, type DeployPorts, rehearse } from "../deploy/deploy.ts";
import type { ImageOptions } from "../deploy/plan.ts";
import { type Tenant, tenantAt, tenantNames } from "../deploy/tenant.ts";
import { realWrangler } from "../deploy/wrangler.ts";
import { migrationFiles } from "../dev/config.ts";
import { dockerProblem } from "../dev/docker.ts";
import { printFinding } from "../output/findings.ts";
import { BELAY } from "../output/invocation.ts";
import type { Terminal } from "../output/terminal.ts";
import { EXIT } from "./context.ts";

export interface DeployOptions extends ImageOptions {
  all?: true;
  dryRun?: true;
}

export async function realPorts(terminal: Terminal): Promise<DeployPorts> {
  return {
    wrangler: realWrangler((line) => terminal.note(`  ${line}`)),
    base: await readBaseConfig(),
    migrations: (await migrationFiles()).map((file) => path.basename(file)),
    accountId: process.env.CLOUDFLARE_ACCOUNT_ID?.trim() || undefined,
    dockerProblem,
    fetch,
    sleep: (ms) => sleep(ms),
    note: (text) => terminal.note(text, "cyan"),
  };
}

async function dryRun(terminal: Terminal, ports: DeployPorts, tenant: Tenant, options: DeployOptions): Promise<void> {
  const { configFile, record, settings } = await rehearse(ports, tenant, options);
  const image = `containers from ${record.dockerfile ?? "Belay's Dockerfile"}, which was not built`;
  terminal.value({ type: "cli.deploy_dry_run", tenant: tenant.name, config: configFile, settings });
  terminal.line(`${tenant.name} builds. Nothing was sent to Cloudflare.`, "green");
  terminal.line(`  Worker, D1, R2  ${tenant.resource}`);
  terminal.line(`  Sandboxes       ${record.containers ? image : "the isolate tier alone"}`);
  terminal.line(`  Settings        ${settings.join(", ") || `none in ${tenant.settingsFiles[1]}`}`);
  terminal.line(`  Configuration   ${configFile}`);
}

async function realRun(terminal: Terminal, ports: DeployPorts, tenant: Tenant, options: DeployOptions): Promise<void> {
  const { url, apiKey, isKeyNew, findings } = await deploy(ports, tenant, options);
  // Existing keys are not printed with `--all`, since the output of such a run is often logged.
  const shownKey = options.all && !isKeyNew ? null : apiKey;
  terminal.value({ type: "cli.deploy", tenant: tenant.name, url, api_key: shownKey, findings });
  for (const finding of findings) if (finding.status !== "ok") printFinding(terminal, finding);
  terminal.line(`${tenant.name} is deployed.`, "green");
  terminal.line(`  BELAY_URL=${url}`);
  if (shownKey !== null) terminal.line(`  BELAY_API_KEY=${shownKey}`);
  if (apiKey !== null) terminal.line(`Its keys are in ${tenant.keysFile}. Keep a copy: Cloudflare never shows them.`);
}

export async function chooseTenants(project: string, name: string | undefined, all: boolean): Promise<Tenant[]> {
  if ((name === undefined) !== all) throw new Error("Name one tenant, or give --all.");
  const names = name === undefined ? await tenantNames(project) : [name];
  if (names.length === 0) {
    throw new Error(`There is no tenant in ${path.resolve(project, "tenants")}. Make one with: ${BELAY} deploy NAME`);
  }
  return names.map((each) => tenantAt(project, each));
}

/** Stops at the first failure, so that a bad release reaches one tenant and not all. */
export async function deployTenants(
  terminal: Terminal,
  ports: DeployPorts,
  tenants: Tenant[],
  options: DeployOptions,
): Promise<number> {
  for (const [index, tenant] of tenants.entries()) {
    if (options.all) terminal.note(`${tenant.name} (${index + 1} of ${tenants.length})`, "bold");
    await (options.dryRun ? dryRun : realRun)(terminal, ports, tenant, options).catch((error: unknown) => {
      const rest = tenants.slice(index + 1).map(({ name }) => name);
      const skipped = rest.length > 0 ? ` Not tried: ${rest.join(", ")}.` : "";
      const again = `${tenant.name} is not done, and it is safe to run this again.${skipped}`;
      throw new Error(`${messageOf(error)}\n${again}`, { cause: error });
    });
  }
  return EXIT.ok;
}
