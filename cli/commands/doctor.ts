import { failed, isError, passed } from "../../src/features/diagnostics/findings.ts";
import type { Finding } from "../../src/features/diagnostics/schemas.ts";
import { Api } from "../client/api.ts";
import { apiKeyOf, baseOf, chooseServer, type Server } from "../client/server.ts";
import {
  checkBrowser,
  checkDevSettings,
  checkLogin,
  checkSandboxes,
  checkTenantFiles,
} from "../deploy/check-machine.ts";
import { checkServer } from "../deploy/check-server.ts";
import { readKeys } from "../deploy/secrets.ts";
import { readRecord, type Tenant, tenantAt, tenantNames } from "../deploy/tenant.ts";
import { realWrangler } from "../deploy/wrangler.ts";
import { findLocalServer } from "../dev/discovery.ts";
import { dockerProblem } from "../dev/docker.ts";
import { examineLive, type LiveOptions } from "../live/examine.ts";
import { findBrowser, localSandboxProblem } from "../local-sandbox/index.ts";
import { printFinding, skipped, type Verdict } from "../output/findings.ts";
import { BELAY } from "../output/invocation.ts";
import type { Terminal } from "../output/terminal.ts";
import { EXIT } from "./context.ts";

export interface DoctorOptions extends LiveOptions {
  login?: true;
  live?: true;
}

async function examineMachine(project: string): Promise<Finding[]> {
  const tenants = (await tenantNames(project)).map((name) => checkTenantFiles(tenantAt(project, name)));
  const findings = await Promise.all([
    checkSandboxes({ container: dockerProblem, local: async () => localSandboxProblem() }),
    Promise.resolve(process.platform === "linux" ? [checkBrowser(findBrowser())] : []),
    checkDevSettings(project, process.env),
    ...tenants,
  ]);
  return [passed("node", `Node ${process.versions.node} on ${process.platform} ${process.arch}.`), ...findings.flat()];
}

/** What was found, and the server if there is a key for it. */
interface Examined {
  findings: Finding[];
  server?: Server;
}

async function examineServer(url: string, apiKey: string | undefined): Promise<Examined> {
  return { findings: await checkServer(url, apiKey, fetch), ...(apiKey !== undefined && { server: { url, apiKey } }) };
}

async function examineTenant(tenant: Tenant): Promise<Examined> {
  const files = await checkTenantFiles(tenant);
  if (files.some(isError)) return { findings: files };
  const url = (await readRecord(tenant))?.url;
  if (!url) {
    const advice = `Run: ${BELAY} deploy ${tenant.name}`;
    return { findings: [failed("tenant", `${tenant.name} has no address on record in this folder.`, advice)] };
  }
  // The environment's key may be another tenant's, so it is not sent.
  const examined = await examineServer(url, (await readKeys(tenant)).BELAY_API_KEY);
  return { ...examined, findings: [...files, ...examined.findings] };
}

async function examineAddress(address: string): Promise<Examined> {
  const url = baseOf(address);
  const local = await findLocalServer();
  return examineServer(url, apiKeyOf(process.env) ?? (local?.url === url ? local.apiKey : undefined));
}

async function examine(project: string, name: string | undefined, isLive: boolean): Promise<Examined> {
  if (name !== undefined) return examineTenant(tenantAt(project, name));
  if (process.env.BELAY_URL) return examineAddress(process.env.BELAY_URL);
  if (!isLive) return { findings: await examineMachine(project) };
  const { url, apiKey } = await chooseServer(process.env, findLocalServer);
  return examineServer(url, apiKey);
}

/** Resolves to whether it was interrupted. The first signal waits for the clean-up, and a second does not. */
async function tryLive(
  terminal: Terminal,
  server: Server,
  options: DoctorOptions,
  report: (verdict: Verdict) => void,
): Promise<boolean> {
  const note = (text: string): void => terminal.note(text, "yellow");
  const stop = new AbortController();
  const stopListening = (): void => void process.off("SIGINT", onSignal).off("SIGTERM", onSignal);
  function onSignal(): void {
    stopListening();
    terminal.note("Cleaning up…");
    stop.abort();
  }
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
  await examineLive(new Api(server, note), options, { report, note, signal: stop.signal }).finally(stopListening);
  return stop.signal.aborted;
}

export async function doctor(terminal: Terminal, name: string | undefined, options: DoctorOptions): Promise<number> {
  const { live = false, model, repository, environment, timeout } = options;
  if (!live && (model ?? repository ?? environment ?? timeout) !== undefined)
    throw new Error("--model, --repository, --environment and --timeout need --live.");
  const verdicts: Verdict[] = [];
  const report = (verdict: Verdict): void => {
    verdicts.push(verdict);
    terminal.value({ type: "cli.finding", ...verdict });
    printFinding(terminal, verdict);
  };

  const { findings, server } = await examine(".", name, live);
  for (const finding of findings) report(finding);
  if (options.login) {
    const wrangler = realWrangler((line) => terminal.note(line));
    report(await checkLogin(wrangler, "."));
  }
  if (live) {
    const isShut = findings.some(
      (finding) => isError(finding) && ["tenant", "health", "access"].includes(finding.check),
    );
    if (isShut) report(skipped("live", "It needs a server that answers, and takes the key."));
    else if (!server)
      report(failed("live", "The live checks need an admin key.", "Give it as the warning above says."));
    else if (await tryLive(terminal, server, options, report)) return EXIT.interrupted;
  }
  return verdicts.some(({ status }) => status === "error") ? EXIT.failed : EXIT.ok;
}
