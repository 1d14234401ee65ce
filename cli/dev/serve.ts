import { constants } from "node:os";
import { messageOf } from "../../src/core/errors.ts";
import { vaultKeyProblem } from "../../src/features/vaults/keyring.ts";
import { LIMITS } from "../../src/limits.ts";
import type { Server } from "../client/server.ts";
import { shortPath } from "../disk/paths.ts";
import { BELAY } from "../output/invocation.ts";
import { banner, shortBanner } from "./banner.ts";
import { SignInLinks } from "./console.ts";
import { beginRun, type Run } from "./discovery.ts";
import { startServer } from "./server.ts";
import { readDevSettings } from "./settings.ts";
import { keptApiKey, keptVaultKey, keyPath } from "./state.ts";
import { chooseTier, type SandboxFlag, type TierProbes } from "./tier.ts";
import { workerEntry } from "./worker-entry.ts";

export interface DevOptions {
  port: number;
  state: string;
  sandbox?: SandboxFlag;
}

const PROBES: TierProbes = {
  async container() {
    const { prepareDocker } = await import("./docker.ts");
    const onBuild = (): void => console.error("Building the sandbox image. The first build takes a few minutes.");
    return prepareDocker(onBuild).then(() => undefined, messageOf);
  },
  async local() {
    const { localSandboxProblem } = await import("../local-sandbox/index.ts");
    return localSandboxProblem();
  },
};

/** The server works without its record, as it must where the home folder is read-only. */
async function tryBeginRun(): Promise<Run | undefined> {
  try {
    const run = await beginRun();
    process.env.TMPDIR = run.scratch;
    return run;
  } catch (error) {
    console.error(`Client commands will need BELAY_URL and BELAY_API_KEY to find this server: ${messageOf(error)}`);
    return undefined;
  }
}

/** Repeats of the signal are ignored, since a terminal and npm may each send it. The stop has a deadline instead. */
function stopSignal(): Promise<undefined> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => {
        setTimeout(() => process.exit(128 + constants.signals[signal]), LIMITS.devStopMs).unref();
        resolve(undefined);
      });
    }
  });
}

/** Resolves once the server and its sandboxes have stopped: at a signal, or when `untilUnused` resolves. */
export async function serve(
  { port, state, sandbox }: DevOptions,
  untilUnused?: (server: Server) => Promise<undefined>,
): Promise<void> {
  const { file, settings, warnings } = await readDevSettings(".", process.env);
  for (const warning of warnings) console.error(warning);
  // workerd reads these too, and would send the collector its own logs.
  for (const name of Object.keys(process.env)) if (name.startsWith("OTEL_")) delete process.env[name];

  await using run = await tryBeginRun();
  if (untilUnused && !run) throw new Error("No command could find this server. Start one with belay dev.");
  const choice = await chooseTier(sandbox, PROBES);
  const apiKey = settings.BELAY_API_KEY ?? (await keptApiKey(state));
  const vaultKey = settings.BELAY_VAULT_KEY ?? (await keptVaultKey(state));
  const vaultProblem = vaultKeyProblem(vaultKey);
  if (vaultProblem !== null) throw new Error(vaultProblem);

  const stopped = stopSignal();
  const links: SignInLinks = new SignInLinks(apiKey, () =>
    console.log(`A new console link: ${links.issue(server.url)}`),
  );
  const server = await startServer({
    links,
    port,
    state,
    tier: choice.tier,
    entry: await workerEntry("."),
    settings: { ...settings, BELAY_API_KEY: apiKey, BELAY_VAULT_KEY: vaultKey },
  });
  try {
    const address = { url: server.url, apiKey };
    // The command that started this server shows its output until it is announced.
    if (untilUnused) console.log(shortBanner(choice, state));
    await run?.announce(address);
    if (!untilUnused) {
      console.log(
        banner({
          ...choice,
          url: server.url,
          link: links.issue(server.url),
          state: shortPath(state),
          settings,
          settingsFile: shortPath(file),
          keyFile: settings.BELAY_API_KEY ? undefined : shortPath(keyPath(state)),
          command: BELAY,
        }),
      );
    }
    const failure = await Promise.race([stopped, server.failed, ...(untilUnused ? [untilUnused(address)] : [])]);
    if (failure) throw failure;
  } finally {
    await server.close();
  }
}
